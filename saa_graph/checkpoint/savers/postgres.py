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

    `source` is a `postgresql://` URL or a libpq connection string, or your own pool, connection or connection
    factory. `close()` leaves a pool or connection of yours open.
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
