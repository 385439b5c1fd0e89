"""The savers whose checkpoints outlive the process. Each loads its driver only when it is constructed."""

from saa_graph.checkpoint.savers.files import FileSystemSaver
from saa_graph.checkpoint.savers.locate import saver_from_url
from saa_graph.checkpoint.savers.mongo import MongoSaver
from saa_graph.checkpoint.savers.mysql import MysqlSaver
from saa_graph.checkpoint.savers.postgres import PostgresSaver
from saa_graph.checkpoint.savers.redis import RedisSaver
from saa_graph.checkpoint.savers.sqlite import SqliteSaver

__all__ = [
    "FileSystemSaver",
    "SqliteSaver",
    "PostgresSaver",
    "MysqlSaver",
    "RedisSaver",
    "MongoSaver",
    "saver_from_url",
]
