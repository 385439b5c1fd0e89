"""The operators that read sources in the background."""

from __future__ import annotations

from functools import partial
from threading import Lock
from typing import Any

from saa_graph.concurrency.drivers import Driver
from saa_graph.concurrency.semaphore import SharedSemaphore
from saa_graph.reactor.channel import OVERDUE, Channel
from saa_graph.reactor.origins import source_of
from saa_graph.reactor.source import END, Emit, Source, detach, send
from saa_graph.reactor.steps import detached
from saa_graph.reactor.subscription import Background

CONCURRENCY = 256
_READ_AHEAD = 32


def flattened(streams: Source, concurrency: int, *, keeps_order: bool) -> Source:
    """Reads the streams that a source emits, up to `concurrency` of them at once."""
    return lambda driver, emit: _Flattening(driver, emit, concurrency, keeps_order).run(streams)


class _Flattening:
    """Streams emit straight to the reader, and so in order, until one of them has to wait. Then all use channels."""

    def __init__(self, driver: Driver, emit: Emit, concurrency: int, keeps_order: bool) -> None:
        self._driver, self._emit, self._keeps_order = driver, emit, keeps_order
        self._background = Background(driver)
        self._slots = SharedSemaphore(concurrency)
        self._merged = Channel(_READ_AHEAD)
        """Holds the items or, if the order is kept, a channel for each stream."""
        self._lock = Lock()
        self._unfinished = 1

    async def run(self, streams: Source) -> None:
        try:
            await self._background.start(partial(self._read_streams, streams))
            await self._merged.drain(self._driver, self._drain_in_turn if self._keeps_order else self._emit)
        finally:
            await self._background.stop()

    async def _drain_in_turn(self, channel: Channel) -> None:
        await channel.drain(self._driver, self._emit)
        self._slots.release()

    async def _read_streams(self, streams: Source, driver: Driver) -> None:
        await self._read(streams, self._merged, driver, partial(self._start, driver))

    async def _start(self, driver: Driver, stream: Any) -> None:
        source, channel = source_of(stream), Channel(_READ_AHEAD) if self._keeps_order else self._merged
        await self._slots.acquire(driver)
        with self._lock:
            self._unfinished += 1
        if is_queued := self._keeps_order and self._background.has_detached:
            self._merged.add(channel)
        await self._background.start(partial(self._read_stream, source, channel))
        if not self._background.has_detached:
            self._slots.release()
            return
        if self._keeps_order and not is_queued:
            self._merged.add(channel)
        await detach(driver)

    async def _read_stream(self, source: Source, channel: Channel, driver: Driver) -> None:
        def emit(item: Any) -> Any:
            return channel.put(driver, item) if self._background.has_detached else self._emit(item)

        await self._read(source, channel, driver, emit)
        if self._background.has_detached and not self._keeps_order:
            self._slots.release()

    async def _read(self, source: Source, channel: Channel, driver: Driver, emit: Emit) -> None:
        try:
            await source(driver, emit)
        except BaseException as raised:
            if isinstance(raised, GeneratorExit) or not self._background.has_detached:
                raise
            channel.end(raised)
        if channel is not self._merged:
            channel.end()
        with self._lock:
            self._unfinished -= 1
            if not self._unfinished:
                self._merged.end()


def on_a_thread(source: Source) -> Source:
    async def run(driver: Driver, emit: Emit) -> None:
        if not driver.is_async:
            await detached(source)(driver, emit)
            return
        background, channel = Background(driver), Channel(_READ_AHEAD)
        try:
            await background.start(partial(channel.fill, detached(source)), on_thread=True)
            await channel.drain(driver, emit)
        finally:
            await background.stop()

    return run


def timed(source: Source, seconds: float, fallback: Source | None) -> Source:
    async def run(driver: Driver, emit: Emit) -> None:
        background, channel, item = Background(driver), Channel(1), None
        try:
            await background.start(partial(channel.fill, detached(source)))
            while (item := await channel.take(driver, seconds)) is not END and item is not OVERDUE:
                await send(emit, item)
        finally:
            if item is OVERDUE:
                background.cancel()  # The source may be blocked, and waiting for it would make the timeout late.
            else:
                await background.stop()
        if item is OVERDUE:
            if fallback is None:
                raise TimeoutError(f"The stream gave no item and did not end within {seconds:g} s.")
            await fallback(driver, emit)

    return run
