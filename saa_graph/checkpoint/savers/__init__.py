"""The built-in savers. Each loads its driver only when it is constructed."""

from typing import TYPE_CHECKING

from saa_graph.exports import lazy_exports

if TYPE_CHECKING:
    from saa_graph.checkpoint.savers.files import FileSystemSaver
    from saa_graph.checkpoint.savers.locate import saver_from_url
    from saa_graph.checkpoint.savers.mongo import MongoSaver
    from saa_graph.checkpoint.savers.mysql import CreateOption, MysqlSaver
    from saa_graph.checkpoint.savers.postgres import PostgresSaver
    from saa_graph.checkpoint.savers.redis import RedisSaver
    from saa_graph.checkpoint.savers.sqlite import SqliteSaver
else:
    __getattr__ = lazy_exports(
        __name__,
        {
            ".files": ("FileSystemSaver",),
            ".locate": ("saver_from_url",),
            ".mongo": ("MongoSaver",),
            ".mysql": ("CreateOption", "MysqlSaver"),
            ".postgres": ("PostgresSaver",),
            ".redis": ("RedisSaver",),
            ".sqlite": ("SqliteSaver",),
        },
    )

__all__ = [
    "CreateOption",
    "FileSystemSaver",
    "SqliteSaver",
    "PostgresSaver",
    "MysqlSaver",
    "RedisSaver",
    "MongoSaver",
    "saver_from_url",
]
