"""The store on PostgreSQL and MySQL: one table, where an append is one statement.

An append locks the row it expects to be the head and inserts the next `seq`, which the primary key refuses if someone
was quicker. Pruning leaves gaps, so the rows that it keeps are marked `superseded` and cannot be appended to. Row 0
holds the thread's id, and stops a second start of the thread in the same way.

The column `lane` is the digest of a thread id and a namespace. It indexes the records of one namespace.
"""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Sequence
from contextlib import AbstractContextManager
from typing import Any

from saa_graph.checkpoint.log.store import Head, Record
from saa_graph.checkpoint.savers.address import Address
from saa_graph.checkpoint.savers.checks import check_version, checked_prefix, missing_tables
from saa_graph.checkpoint.savers.encoding import DIGEST_SIZE, digest, to_bytes, to_records, to_text
from saa_graph.checkpoint.savers.server_store import ServerStore
from saa_graph.errors import CheckpointStoreException

Row = tuple[Any, ...]

_THREADS_LANE = bytes(DIGEST_SIZE)
_NO_LIMIT = 2**63 - 1
_ROW = "%s, %s, %s, %s, %s, %s, %s"


class Session(ABC):
    """A borrowed connection. Without `begin`, each write is committed by the time the connection is returned."""

    @abstractmethod
    def query(self, statement: str, *values: object) -> Sequence[Row]: ...

    @abstractmethod
    def insert(self, statement: str, *values: object) -> bool:
        """Whether the statement added rows. It adds none if a key is taken."""

    @abstractmethod
    def insert_many(self, statement: str, rows: Sequence[Row]) -> None: ...

    @abstractmethod
    def begin(self) -> None:
        """Starts a transaction that lasts until the connection is returned."""


class SqlStore(ServerStore):
    def __init__(self, address: Address, prefix: str, create_tables: bool) -> None:
        super().__init__(address)
        self._prefix = checked_prefix(prefix)
        self._create = create_tables
        self._table = f"{prefix}records"
        self._insert = f"INSERT INTO {self._table} (thread, seq, lane, superseded, namespace, id, body)"

    @abstractmethod
    def _session(self) -> AbstractContextManager[Session]: ...

    @abstractmethod
    def _create_tables(self, session: Session) -> None:
        """Makes the tables and, last, the row that names their version. Safe when processes race."""

    @abstractmethod
    def _is_missing_table(self, error: Exception) -> bool: ...

    def _prepare(self) -> None:
        version = self._version()
        if version is None:
            if not self._create:
                raise missing_tables(self, self._prefix)
            with self._session() as session:
                self._create_tables(session)
            version = self._version()
        check_version(self, version)

    def _version(self) -> object:
        try:
            return self._query(f"SELECT max(version) FROM {self._prefix}format")[0][0]
        except Exception as error:
            if self._is_missing_table(error):
                return None
            raise

    def _query(self, statement: str, *values: object) -> Sequence[Row]:
        with self._session() as session:
            return session.query(statement, *values)

    def _head(self, thread_id: str) -> Head | None:
        rows = self._query(
            f"SELECT seq, id FROM {self._table} WHERE thread = %s ORDER BY seq DESC LIMIT 1", digest(thread_id)
        )
        return Head(rows[0][0], to_text(rows[0][1])) if rows else None

    def _append(self, thread_id: str, expected: Head | None, record: Record) -> bool:
        with self._session() as session:
            return self._add(session, thread_id, expected, record)

    def _add(self, session: Session, thread_id: str, expected: Head | None, record: Record) -> bool:
        row = _row(thread_id, record, superseded=False)
        if expected is None:
            thread_row = (row[0], 0, _THREADS_LANE, True, b"", b"", to_bytes(thread_id))
            return session.insert(f"{self._insert} VALUES ({_ROW}), ({_ROW})", *thread_row, *row)
        return session.insert(
            f"{self._insert} SELECT {_ROW} FROM {self._table} "
            "WHERE thread = %s AND seq = %s AND id = %s AND NOT superseded FOR UPDATE",
            *row,
            row[0],
            expected.seq,
            to_bytes(expected.id),
        )

    def _replace(self, thread_id: str, expected: Head | None, records: Sequence[Record]) -> bool:
        rows = [_row(thread_id, record, superseded=record.seq < records[-1].seq) for record in records]
        with self._session() as session:
            session.begin()
            # Appending a placeholder checks the head and keeps other writers out until the commit.
            if not self._add(session, thread_id, expected, Record(expected.seq + 1 if expected else 1, "", "", b"")):
                return False
            first_deleted = 1 if records else 0
            session.query(
                f"DELETE FROM {self._table} WHERE thread = %s AND seq >= %s", digest(thread_id), first_deleted
            )
            session.insert_many(f"{self._insert} VALUES ({_ROW})", rows)
        return True

    def _fetch(self, thread_id: str, namespace: str, first: int, last: int, limit: int | None) -> list[Record]:
        rows = self._query(
            f"SELECT seq, id, body FROM {self._table} WHERE lane = %s AND seq BETWEEN %s AND %s "
            "ORDER BY seq DESC LIMIT %s",
            digest(thread_id, namespace),
            first,
            min(last, _NO_LIMIT),
            min(limit or _NO_LIMIT, _NO_LIMIT),
        )
        return to_records(namespace, rows)

    def _find(self, thread_id: str, namespace: str, record_id: str) -> Record | None:
        rows = self._query(
            f"SELECT seq, body FROM {self._table} WHERE lane = %s AND id = %s ORDER BY seq DESC LIMIT 1",
            digest(thread_id, namespace),
            to_bytes(record_id),
        )
        return Record(rows[0][0], record_id, namespace, rows[0][1]) if rows else None

    def _namespaces(self, thread_id: str, after: int) -> list[str]:
        # Grouped by lane because MySQL compares only the start of a long value.
        rows = self._query(
            f"SELECT namespace FROM {self._table} WHERE thread = %s AND seq IN "
            f"(SELECT max(seq) FROM {self._table} WHERE thread = %s AND seq > %s GROUP BY lane)",
            digest(thread_id),
            digest(thread_id),
            after,
        )
        return [to_text(namespace) for (namespace,) in rows]

    def _thread_ids(self) -> list[str]:
        rows = self._query(f"SELECT body FROM {self._table} WHERE lane = %s", _THREADS_LANE)
        return [to_text(thread_id) for (thread_id,) in rows]


def open_transaction(saver: str) -> CheckpointStoreException:
    return CheckpointStoreException(
        f"The connection given to {saver} has a transaction open, which a checkpoint would commit or be lost with. "
        "Commit it first, or give the saver a connection of its own."
    )


def _row(thread_id: str, record: Record, *, superseded: bool) -> Row:
    seq, record_id, namespace, body = record
    lane = digest(thread_id, namespace)
    return digest(thread_id), seq, lane, superseded, to_bytes(namespace), to_bytes(record_id), body
