"""Checkpoints in MySQL or MariaDB."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from saa_graph.checkpoint.record_saver import RecordSaver
from saa_graph.checkpoint.savers.checks import DEFAULT_PREFIX, DEFAULT_TIMEOUT, require_driver

if TYPE_CHECKING:
    from pymysql.connections import Connection

    from saa_graph.serializer.base import PlainTextStateSerializer


class MysqlSaver(RecordSaver):
    """Keeps checkpoints in MySQL or MariaDB, through PyMySQL.

    `source` is a `mysql://` URL, or your own connection or connection factory. `close()` leaves a connection of yours
    open.
    """

    def __init__(
        self,
        source: str | Connection[Any] | Callable[[], Any],
        serializer: PlainTextStateSerializer | None = None,
        *,
        prefix: str = DEFAULT_PREFIX,
        create_tables: bool = True,
        timeout: float = DEFAULT_TIMEOUT,
    ) -> None:
        require_driver("MysqlSaver", "pymysql", package="PyMySQL", extra="mysql")
        from saa_graph.checkpoint.savers.mysql_store import MysqlStore

        super().__init__(MysqlStore(source, prefix, create_tables, timeout), serializer)
