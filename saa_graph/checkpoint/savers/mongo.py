"""Checkpoints in MongoDB."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from saa_graph.checkpoint.record_saver import RecordSaver
from saa_graph.checkpoint.savers.checks import DEFAULT_PREFIX, DEFAULT_TIMEOUT, require_driver

if TYPE_CHECKING:
    from pymongo import MongoClient
    from pymongo.database import Database

    from saa_graph.serializer.base import PlainTextStateSerializer


class MongoSaver(RecordSaver):
    """Keeps checkpoints in MongoDB, standalone or replicated.

    `source` is a `mongodb://` URL, or your own client or database, which `close()` leaves open. If no database is
    named, it is `saa_graph`.
    """

    def __init__(
        self,
        source: str | MongoClient[Any] | Database[Any],
        serializer: PlainTextStateSerializer | None = None,
        *,
        prefix: str = DEFAULT_PREFIX,
        create_tables: bool = True,
        timeout: float = DEFAULT_TIMEOUT,
    ) -> None:
        require_driver("MongoSaver", "pymongo", package="pymongo", extra="mongo")
        from saa_graph.checkpoint.savers.mongo_store import MongoStore

        super().__init__(MongoStore(source, prefix, create_tables, timeout), serializer)
