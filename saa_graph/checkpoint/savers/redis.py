"""Checkpoints in Redis."""

from __future__ import annotations

from typing import TYPE_CHECKING

from saa_graph.checkpoint.record_saver import RecordSaver
from saa_graph.checkpoint.savers.checks import DEFAULT_PREFIX, DEFAULT_TIMEOUT, require_driver

if TYPE_CHECKING:
    from redis import ConnectionPool, Redis, RedisCluster

    from saa_graph.serializer.base import PlainTextStateSerializer


class RedisSaver(RecordSaver):
    """Keeps checkpoints in Redis, one key a thread, as durably as the server is set to keep them.

    `source` is a `redis://` URL, or your own client, cluster client or connection pool, which `close()` leaves open.
    """

    def __init__(
        self,
        source: str | Redis | RedisCluster | ConnectionPool,
        serializer: PlainTextStateSerializer | None = None,
        *,
        prefix: str = DEFAULT_PREFIX,
        create_tables: bool = True,
        timeout: float = DEFAULT_TIMEOUT,
    ) -> None:
        require_driver("RedisSaver", "redis", package="redis", extra="redis")
        from saa_graph.checkpoint.savers.redis_store import RedisStore

        super().__init__(RedisStore(source, prefix, create_tables, timeout), serializer)
