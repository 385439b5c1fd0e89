"""Writes logic once for blocking and async callers.

A *job* is an async function of a `Driver` that waits only through that driver: `driver.call` for a user's plain or
async function, `driver.blocking` for blocking I/O, `driver.sleep`, and the functions here.

    def call(self, prompt):
        return run_blocking(partial(self._call, prompt))

    async def acall(self, prompt):
        return await run_async(partial(self._call, prompt))
"""

from __future__ import annotations

from collections.abc import AsyncGenerator, AsyncIterable, Callable, Iterable, Sequence
from contextvars import copy_context
from typing import Any, Generic, Self, TypeVar

from saa_graph.concurrency.cancel_scope import CancelScope, Stopped
from saa_graph.concurrency.drivers import AsyncDriver, Driver, Job, SyncDriver, TaskGroup, complete

T = TypeVar("T")

_END: Any = object()


def run_blocking(job: Job[T]) -> T:
    """Runs a job on this thread. It needs no event loop, and may be called while one is running."""
    return complete(job(SyncDriver(CancelScope())))


async def run_async(job: Job[T]) -> T:
    """Runs a job on the running event loop."""
    return await job(AsyncDriver(CancelScope()))


async def gather(driver: Driver, jobs: Sequence[Job[T]], limit: int | None = None) -> list[T | BaseException]:
    """Runs jobs side by side, at most `limit` at once, and waits for all. Returns what each returned or raised."""
    outcomes: list[T | BaseException] = [Stopped()] * len(jobs)
    waiting = iter(enumerate(jobs))

    async def run_one(place: int, job: Job[T], worker: Driver) -> None:
        try:
            outcomes[place] = await job(worker)
        except BaseException as raised:
            outcomes[place] = raised

    async def take_turns(worker: Driver) -> None:
        while not worker.scope.is_cancelled and (taken := next(waiting, None)) is not None:
            if worker.is_async:
                await run_one(*taken, worker)
            else:
                copy_context().run(complete, run_one(*taken, worker))

    group = TaskGroup(driver)
    try:
        for _ in range(min(len(jobs), limit or len(jobs))):
            group.start(take_turns, on_loop=driver.is_async)
    except BaseException:
        await group.stop()
        raise
    await group.join()
    return outcomes


async def iterate(driver: Driver, source: Iterable[T] | AsyncIterable[T]) -> AsyncGenerator[T, None]:
    """Reads a sync or an async iterable under either driver, and closes it. Use it with `contextlib.aclosing`."""
    if isinstance(source, AsyncIterable) and (driver.is_async or not isinstance(source, Iterable)):
        items: Any = aiter(source)
        try:
            while (item := await driver.resolve(anext(items, _END))) is not _END:
                yield item
        finally:
            if hasattr(items, "aclose"):
                await (driver if driver.is_async else SyncDriver(CancelScope())).resolve(items.aclose())
    else:
        items, is_reading = iter(source), False
        try:
            while True:
                is_reading = driver.is_async
                item, is_reading = await driver.blocking(next, items, _END), False
                if item is _END:
                    return
                yield item
        finally:
            # A generator cannot be closed while a thread is inside it. It is closed when that thread lets go of it.
            if hasattr(items, "close") and not is_reading:
                items.close()


class JobIterator(Generic[T]):
    """An async generator that waits only through its driver, as an iterator for `for` and for `async for`."""

    def __init__(self, generate: Callable[[Driver], AsyncGenerator[T, None]]) -> None:
        self._generate = generate
        self._scope = CancelScope()
        self._items: AsyncGenerator[T, None] | None = None
        self._is_async = False

    def __iter__(self) -> Self:
        return self

    def __aiter__(self) -> Self:
        return self

    def _started(self, is_async: bool) -> AsyncGenerator[T, None]:
        if self._items is None:
            self._is_async = is_async
            self._items = self._generate(AsyncDriver(self._scope) if is_async else SyncDriver(self._scope))
        elif is_async != self._is_async:
            raise RuntimeError("This stream is being read in the other way. Keep to `for`, or to `async for`.")
        return self._items

    def __next__(self) -> T:
        if self._scope.is_cancelled or (item := complete(_next_of(self._started(is_async=False)))) is _END:
            raise StopIteration
        return item

    async def __anext__(self) -> T:
        if self._scope.is_cancelled:
            raise StopAsyncIteration
        return await anext(self._started(is_async=True))

    def close(self) -> None:
        """Stops the generator early. After `async for`, use `aclose`."""
        if self._items is not None and not self._is_async and not self._items.ag_running:  # type: ignore[attr-defined]
            complete(self._items.aclose())
        self._scope.cancel()

    async def aclose(self) -> None:
        if self._items is not None and self._is_async:
            await self._items.aclose()
        self.close()


async def _next_of(items: AsyncGenerator[T, None]) -> T:
    return await anext(items, _END)
