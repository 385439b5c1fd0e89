"""A queue from producers on any thread or task to the one reader of a stream."""

from __future__ import annotations

from collections import deque
from threading import Lock
from typing import Any

from saa_graph.concurrency.cancel_scope import Stopped
from saa_graph.concurrency.drivers import Driver
from saa_graph.concurrency.signals import Signal
from saa_graph.reactor.source import END, Emit, Source, detach, idle

OVERDUE: Any = object()


class Channel:
    def __init__(self, capacity: float) -> None:
        self._capacity = capacity
        self._items: deque[Any] = deque()
        self._lock = Lock()
        self._reader: Signal | None = None
        self._writers: list[Signal] = []
        self._error: BaseException | None = None
        self.has_ended = False
        self.is_closed = False
        """Whether the reader has gone."""

    def __len__(self) -> int:
        return len(self._items)

    def is_full(self) -> bool:
        return len(self._items) >= self._capacity

    def add(self, item: Any) -> None:
        """Adds an item even if the channel is full. After the end, it drops the item."""
        with self._lock:
            if not self.has_ended and not self.is_closed:
                self._items.append(item)
                self._wake_reader()

    async def put(self, driver: Driver, item: Any) -> None:
        """Adds an item, and then waits until there is room for another."""
        self.add(item)
        while self.is_full():
            await detach(driver)
            signal = driver.signal()
            with self._lock:
                if not self.is_full():
                    return
                self._writers.append(signal)
            await driver.wait(signal)

    def end(self, error: BaseException | None = None) -> None:
        """The reader gets the end, or the error, after the items so far. Only the first call counts."""
        with self._lock:
            if not self.has_ended:
                self._error, self.has_ended = error, True
                self._wake_reader()

    def close(self) -> None:
        with self._lock:
            self.is_closed = True
            self._items.clear()
            self._wake_writers()

    async def fill(self, source: Source, driver: Driver) -> None:
        """Puts a source's items, and then its end or its error."""
        try:
            await source(driver, lambda item: self.put(driver, item))
        except GeneratorExit:
            raise
        except BaseException as raised:
            self.end(raised)
        else:
            self.end()

    async def take(self, driver: Driver, timeout: float | None = None, *, stays_inline: bool = False) -> Any:
        """The next item, `END` or `OVERDUE`. Raises the error that the channel ended with."""
        while not driver.scope.is_cancelled:
            with self._lock:
                if self._items:
                    item = self._items.popleft()
                    self._wake_writers()
                    return item
                if self._error is not None:
                    raise self._error
                if self.has_ended:
                    return END
                signal = self._reader = driver.signal()
            if not stays_inline:
                await detach(driver)
            if not await idle(driver, signal, timeout):
                return OVERDUE
        raise Stopped

    async def drain(self, driver: Driver, emit: Emit) -> None:
        try:
            while (item := await self.take(driver)) is not END:
                if (pending := emit(item)) is not None:
                    await pending
        finally:
            self.close()

    def _wake_reader(self) -> None:
        if self._reader is not None:
            self._reader.set()
            self._reader = None

    def _wake_writers(self) -> None:
        while self._writers:
            self._writers.pop().set()
