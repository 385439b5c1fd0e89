"""What the stores on a server share: preparing on first use, retrying, and errors that are safe to show."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Callable, Sequence
from typing import TypeVar

from saa_graph.checkpoint.log.store import CheckpointStore, Head, Record
from saa_graph.checkpoint.savers.address import Address
from saa_graph.checkpoint.savers.checks import closed
from saa_graph.errors import CheckpointStoreException, GraphException

T = TypeVar("T")

_ATTEMPTS = 4
_REASON_LENGTH = 300


class ServerStore(CheckpointStore):
    """The base of stores on a server. A subclass implements one attempt at each operation; this class retries."""

    def __init__(self, address: Address) -> None:
        self._address = address
        self._prepared = False
        self._closed = False

    def head(self, thread_id: str) -> Head | None:
        return self._call(lambda: self._head(thread_id))

    def append(self, thread_id: str, expected: Head | None, record: Record) -> bool:
        return self._write(lambda: self._append(thread_id, expected, record), lambda: self._holds(thread_id, record))

    def replace(self, thread_id: str, expected: Head | None, records: Sequence[Record]) -> bool:
        return self._write(
            lambda: self._replace(thread_id, expected, records),
            lambda: self._holds(thread_id, records[-1]) if records else self._head(thread_id) is None,
        )

    def fetch(self, thread_id: str, namespace: str, first: int, last: int, limit: int | None = None) -> list[Record]:
        if last < max(first, 1) or limit == 0:
            return []
        return self._call(lambda: self._fetch(thread_id, namespace, max(first, 1), last, limit))

    def find(self, thread_id: str, namespace: str, record_id: str) -> Record | None:
        return self._call(lambda: self._find(thread_id, namespace, record_id))

    def namespaces(self, thread_id: str, after: int) -> list[str]:
        return self._call(lambda: self._namespaces(thread_id, max(after, 0)))

    def thread_ids(self) -> list[str]:
        return self._call(self._thread_ids)

    def close(self) -> None:
        self._closed = True
        self._disconnect()

    def __repr__(self) -> str:
        return self._address.shown

    def _holds(self, thread_id: str, record: Record) -> bool:
        return self._fetch(thread_id, record.namespace, record.seq, record.seq, 1) == [record]

    def _write(self, write: Callable[[], bool], landed: Callable[[], bool]) -> bool:
        """Runs a write, and detects one that was stored though its reply was lost, so its retry saw a new head."""
        attempts = 0

        def attempt() -> bool:
            nonlocal attempts
            attempts += 1
            return write() or (attempts > 1 and landed())

        return self._call(attempt)

    def _call(self, attempt: Callable[[], T]) -> T:
        if self._closed:
            raise closed(self)
        for _ in range(_ATTEMPTS):
            try:
                if not self._prepared:
                    self._prepare()
                    self._prepared = True
                return attempt()
            except GraphException:
                raise
            except Exception as error:
                reason = f"{type(error).__name__}: {self._reason(error)}"
                if not self._is_transient(error):
                    break
        # Raised out here so that the driver's exception, which may hold a password or a record, is not chained.
        reason = " ".join(self._address.hide(reason).split())[:_REASON_LENGTH]
        raise CheckpointStoreException(
            f"The checkpoint store at {self} failed ({reason}). Check the server and the connection settings; "
            "the thread can then be resumed."
        )

    def _reason(self, error: Exception) -> str:
        """The driver's error message, without any part that quotes data."""
        return str(error)

    @abstractmethod
    def _is_transient(self, error: Exception) -> bool:
        """True if an immediate retry may work, as after a dropped connection. False after a timeout."""

    @abstractmethod
    def _prepare(self) -> None:
        """Checks the format version and makes what is missing. Threads and processes may race through it."""

    @abstractmethod
    def _disconnect(self) -> None: ...

    @abstractmethod
    def _head(self, thread_id: str) -> Head | None: ...

    @abstractmethod
    def _append(self, thread_id: str, expected: Head | None, record: Record) -> bool: ...

    @abstractmethod
    def _replace(self, thread_id: str, expected: Head | None, records: Sequence[Record]) -> bool: ...

    @abstractmethod
    def _fetch(self, thread_id: str, namespace: str, first: int, last: int, limit: int | None) -> list[Record]: ...

    @abstractmethod
    def _find(self, thread_id: str, namespace: str, record_id: str) -> Record | None: ...

    @abstractmethod
    def _namespaces(self, thread_id: str, after: int) -> list[str]: ...

    @abstractmethod
    def _thread_ids(self) -> list[str]: ...
