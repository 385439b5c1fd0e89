"""Checkpoints, and the savers that keep them."""

from typing import TYPE_CHECKING

from saa_graph.exports import lazy_exports

if TYPE_CHECKING:
    from saa_graph.checkpoint.checkpoint import Checkpoint
    from saa_graph.checkpoint.java_import import import_java_thread
    from saa_graph.checkpoint.saver import BaseCheckpointSaver
    from saa_graph.checkpoint.saver_config import SaverConfig, SaverConstant, SaverEnum
    from saa_graph.checkpoint.savers.files import FileSystemSaver
    from saa_graph.checkpoint.savers.locate import saver_from_url
    from saa_graph.checkpoint.savers.memory import HasVersions, MemorySaver, VersionedMemorySaver
    from saa_graph.checkpoint.savers.mongo import MongoSaver
    from saa_graph.checkpoint.savers.mysql import CreateOption, MysqlSaver
    from saa_graph.checkpoint.savers.postgres import PostgresSaver
    from saa_graph.checkpoint.savers.redis import RedisSaver
    from saa_graph.checkpoint.savers.sqlite import SqliteSaver
else:
    __getattr__ = lazy_exports(
        __name__,
        {
            ".checkpoint": ("Checkpoint",),
            ".java_import": ("import_java_thread",),
            ".savers.memory": ("HasVersions", "MemorySaver", "VersionedMemorySaver"),
            ".saver": ("BaseCheckpointSaver",),
            ".saver_config": ("SaverEnum", "SaverConfig", "SaverConstant"),
            ".savers.files": ("FileSystemSaver",),
            ".savers.locate": ("saver_from_url",),
            ".savers.mongo": ("MongoSaver",),
            ".savers.mysql": ("CreateOption", "MysqlSaver"),
            ".savers.postgres": ("PostgresSaver",),
            ".savers.redis": ("RedisSaver",),
            ".savers.sqlite": ("SqliteSaver",),
        },
    )

__all__ = [
    "BaseCheckpointSaver",
    "Checkpoint",
    "CreateOption",
    "FileSystemSaver",
    "HasVersions",
    "MemorySaver",
    "MongoSaver",
    "MysqlSaver",
    "PostgresSaver",
    "RedisSaver",
    "SaverConfig",
    "SaverConstant",
    "SaverEnum",
    "SqliteSaver",
    "VersionedMemorySaver",
    "import_java_thread",
    "saver_from_url",
]
