"""Lends connections that have no pool: those that a factory opens, or the single one that a user gave."""

import os
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import Any

from saa_graph.errors import CheckpointStoreException

POOL_SIZE = 10


class FactoryConnections:
    """Keeps a bounded number of a factory's connections open."""

    def __init__(self, connect: Callable[[], Any], timeout: float) -> None:
        self._connect = connect
        self._timeout = timeout
        self._start_afresh()

    def _start_afresh(self) -> None:
        self._idle: list[Any] = []
        self._slots = threading.Semaphore(POOL_SIZE)
        self._pid = os.getpid()

    @contextmanager
    def connection(self) -> Iterator[Any]:
        if self._pid != os.getpid():
            self._start_afresh()  # Closing the inherited connections would end them for the parent too.
        slots = self._slots
        if not slots.acquire(timeout=self._timeout):
            raise TimeoutError(f"no connection was free within {self._timeout} seconds")
        try:
            connection = self._take_idle() or self._connect()
            try:
                yield connection
            except BaseException:
                # What broke this connection, such as a restart, has probably broken the idle ones too.
                _close(connection)
                self.close()
                raise
            self._idle.append(connection)
        finally:
            slots.release()

    def _take_idle(self) -> Any:
        try:
            return self._idle.pop()
        except IndexError:
            return None

    def close(self) -> None:
        while self._pid == os.getpid() and (connection := self._take_idle()):
            _close(connection)


class SingleConnection:
    """Lends a user's connection to one thread at a time, and never closes it."""

    def __init__(self, connection: Any) -> None:
        self._connection = connection
        self._lock = threading.Lock()
        self._pid = os.getpid()

    @contextmanager
    def connection(self) -> Iterator[Any]:
        if self._pid != os.getpid():
            raise inherited("connection")
        with self._lock:
            yield self._connection

    def close(self) -> None:
        pass


def inherited(what: str) -> CheckpointStoreException:
    return CheckpointStoreException(
        f"The {what} given to this saver belongs to the process that this one was forked from. "
        "Give the saver a URL or a connection factory, or make it after the fork."
    )


def _close(connection: Any) -> None:
    with suppress(Exception):
        connection.close()
