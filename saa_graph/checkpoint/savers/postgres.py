"""Checkpoints in PostgreSQL."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from saa_graph.checkpoint.record_saver import RecordSaver
from saa_graph.checkpoint.savers.checks import DEFAULT_PREFIX, DEFAULT_TIMEOUT, require_driver

if TYPE_CHECKING:
    from psycopg import Connection
    from psycopg_pool import ConnectionPool

    from saa_graph.serializer.base import PlainTextStateSerializer


class PostgresSaver(RecordSaver):
    """Keeps checkpoints in PostgreSQL, through psycopg 3.

    The saver connects on first use. Any call raises `CheckpointStoreException` if the server cannot be reached.

    Args:
        source: A `postgresql://` URL, a libpq connection string, your own pool or connection, or a function that
            opens a connection. `close()` leaves your own pool or connection open.
        serializer: Turns values into text. Defaults to the serializer of the graph that writes the checkpoint.
        prefix: Starts the names of the tables. Up to 40 of `a-z`, `0-9` and `_`, beginning with a letter.
        create_tables: Whether to create missing tables on first use. If False, they must exist.
        timeout: Seconds to wait for a connection or a reply. A client of your own keeps its own timeouts.

    Raises:
        GraphStateException: An argument is invalid, or the `postgres` extra is not installed. A missing driver's
            error is also an `ImportError`.
    """

    def __init__(
        self,
        source: str | ConnectionPool[Any] | Connection[Any] | Callable[[], Connection[Any]],
        serializer: PlainTextStateSerializer | None = None,
        *,
        prefix: str = DEFAULT_PREFIX,
        create_tables: bool = True,
        timeout: float = DEFAULT_TIMEOUT,
    ) -> None:
        require_driver("PostgresSaver", "psycopg", "psycopg_pool", package="psycopg[binary,pool]", extra="postgres")
        from saa_graph.checkpoint.savers.postgres_store import PostgresStore

        super().__init__(PostgresStore(source, prefix, create_tables, timeout), serializer)
