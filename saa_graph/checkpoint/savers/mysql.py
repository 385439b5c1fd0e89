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

    The saver connects on first use. Any call raises `CheckpointStoreException` if the server cannot be reached.

    Args:
        source: A `mysql://` URL, your own connection, or a function that opens one. `close()` leaves your own
            connection open, and closes those that the function opened.
        serializer: Turns values into text. Defaults to the serializer of the graph that writes the checkpoint.
        prefix: Starts the names of the tables. Up to 40 of `a-z`, `0-9` and `_`, beginning with a letter.
        create_tables: Whether to create missing tables on first use. If False, they must exist.
        timeout: Seconds to wait for a connection or a reply. A client of your own keeps its own timeouts.

    Raises:
        GraphStateException: An argument is invalid, or the `mysql` extra is not installed. A missing driver's
            error is also an `ImportError`.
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
