"""The operators that read one source at a time. Each takes a source and returns a source."""

from __future__ import annotations

from collections.abc import Awaitable, Callable, Iterable
from enum import Enum
from types import CoroutineType
from typing import Any

from saa_graph.concurrency.cancel_scope import Stopped
from saa_graph.concurrency.drivers import Driver
from saa_graph.reactor.origins import source_of
from saa_graph.reactor.source import END, Emit, Source, clean_up, detach, resolve, send


class SignalType(Enum):
    """How a stream ended, as `do_finally` is told."""

    ON_COMPLETE = "onComplete"
    ON_ERROR = "onError"
    CANCEL = "cancel"


def _function(callback: Callable[..., Any]) -> None:
    if not callable(callback):
        raise TypeError(f"This operator takes a function, not a {type(callback).__name__}.")


# `mapped`, `filtered` and `peeked` are written out because every chunk passes through them.
def mapped(source: Source, mapper: Callable[[Any], Any]) -> Source:
    _function(mapper)

    def run(driver: Driver, emit: Emit) -> Any:
        async def later(value: Any) -> None:
            await send(emit, await resolve(driver, value))

        def step(item: Any) -> Any:
            value = mapper(item)
            return later(value) if type(value) is CoroutineType else emit(value)

        return source(driver, step)

    return run


def filtered(source: Source, predicate: Callable[[Any], Any]) -> Source:
    _function(predicate)

    def run(driver: Driver, emit: Emit) -> Any:
        async def later(item: Any, verdict: Any) -> None:
            if await resolve(driver, verdict):
                await send(emit, item)

        def step(item: Any) -> Any:
            verdict = predicate(item)
            if type(verdict) is CoroutineType:
                return later(item, verdict)
            return emit(item) if verdict else None

        return source(driver, step)

    return run


def peeked(source: Source, consumer: Callable[[Any], Any]) -> Source:
    _function(consumer)

    def run(driver: Driver, emit: Emit) -> Any:
        async def later(item: Any, result: Any) -> None:
            await resolve(driver, result)
            await send(emit, item)

        def step(item: Any) -> Any:
            result = consumer(item)
            return later(item, result) if type(result) is CoroutineType else emit(item)

        return source(driver, step)

    return run


def checked(source: Source, kind: type) -> Source:
    def check(item: Any) -> None:
        if not isinstance(item, kind):
            raise TypeError(f"cast() expected {kind.__name__} and got {type(item).__name__}. of_type() skips others.")

    return peeked(source, check)


def per_reader(make: Callable[[], Source]) -> Source:
    """For an operator that counts or remembers, which must start afresh for each reader."""
    return lambda driver, emit: make()(driver, emit)


def distinct(source: Source, key_of: Callable[[Any], Any]) -> Source:
    def run(driver: Driver, emit: Emit) -> Any:
        seen = set()

        async def step(item: Any) -> None:
            if (key := await resolve(driver, key_of(item))) not in seen:
                seen.add(key)
                await send(emit, item)

        return source(driver, step)

    return run


def concatenated(sources: Iterable[Source]) -> Source:
    async def run(driver: Driver, emit: Emit) -> None:
        for source in sources:
            if driver.scope.is_cancelled:
                raise Stopped
            await source(driver, emit)

    return run


def concat_mapped(source: Source, mapper: Callable[[Any], Any]) -> Source:
    streams = mapped(source, mapper)

    async def run(driver: Driver, emit: Emit) -> None:
        await streams(driver, lambda stream: source_of(stream)(driver, emit))

    return run


def silenced(source: Source) -> Source:
    return filtered(source, lambda item: False)


def or_else(source: Source, other: Source) -> Source:
    async def run(driver: Driver, emit: Emit) -> Any:
        seen: dict[bool, None] = {}
        result = await peeked(source, lambda item: seen.setdefault(True))(driver, emit)
        return result if seen else await other(driver, emit)

    return run


class _Enough(Stopped):
    """Unwinds a source whose further items are not wanted."""


def cut(source: Source, is_last: Callable[[Any], Any], *, keeps_last: bool) -> Source:
    """Ends at the first item that passes the test."""

    async def run(driver: Driver, emit: Emit) -> Any:
        enough = _Enough()

        async def step(item: Any) -> None:
            ends = await resolve(driver, is_last(item))
            if keeps_last or not ends:
                await send(emit, item)
            if ends:
                raise enough

        try:
            return await source(driver, step)
        except _Enough as raised:
            if raised is not enough:
                raise

    return run


def negated(predicate: Callable[[Any], Any]) -> Callable[[Any], Any]:
    async def later(verdict: Awaitable[Any]) -> bool:
        return not await verdict

    return lambda item: later(verdict) if type(verdict := predicate(item)) is CoroutineType else not verdict


def scanned(source: Source, combine: Callable[[Any, Any], Any], initial: Any = END) -> Source:
    """Emits each running total. Without `initial`, the first item is the first total."""
    _function(combine)

    def make() -> Source:
        total = initial

        def keep(value: Any) -> None:
            nonlocal total
            total = value

        return peeked(mapped(source, lambda item: item if total is END else combine(total, item)), keep)

    return per_reader(make)


def last_of(source: Source, default: Any = END) -> Source:
    async def run(driver: Driver, emit: Emit) -> None:
        last = {"item": default}
        await source(driver, lambda item: last.update(item=item))
        if last["item"] is not END:
            await send(emit, last["item"])

    return run


def batched(source: Source, size: int | None) -> Source:
    """Emits lists of `size` items and then the rest. Without a size, it emits one list, even an empty one."""

    async def run(driver: Driver, emit: Emit) -> None:
        batch: list[Any] = []

        def add(item: Any) -> Any:
            nonlocal batch
            batch.append(item)
            if len(batch) != size:
                return None
            full, batch = batch, []
            return emit(full)

        await source(driver, add)
        if batch or size is None:
            await send(emit, batch)

    return run


def delayed(source: Source, seconds: float) -> Source:
    def run(driver: Driver, emit: Emit) -> Any:
        async def step(item: Any) -> None:
            await detach(driver)
            await driver.sleep(seconds)
            await send(emit, item)

        return source(driver, step)

    return run


def detached(source: Source) -> Source:
    async def run(driver: Driver, emit: Emit) -> Any:
        await detach(driver)
        return await source(driver, emit)

    return run


class _Downstream:
    """Tells the errors of later operators, which only cancel a source, from the source's own."""

    def __init__(self, emit: Emit) -> None:
        self._emit = emit
        self.has_failed = False

    def emit(self, item: Any) -> Any:
        try:
            pending = self._emit(item)
        except Exception:
            self.has_failed = True
            raise
        return None if pending is None else self._watch(pending)

    async def _watch(self, pending: Awaitable[Any]) -> None:
        try:
            await pending
        except Exception:
            self.has_failed = True
            raise


def preceded(source: Source, action: Callable[[], Any]) -> Source:
    _function(action)

    async def run(driver: Driver, emit: Emit) -> Any:
        await resolve(driver, action())
        return await source(driver, emit)

    return run


def on_completion(source: Source, action: Callable[[], Any]) -> Source:
    _function(action)

    async def run(driver: Driver, emit: Emit) -> Any:
        result = await source(driver, emit)
        if driver.scope.is_cancelled:
            raise Stopped
        await resolve(driver, action())
        return result

    return run


def on_end(source: Source, action: Callable[[SignalType], Any]) -> Source:
    _function(action)

    async def run(driver: Driver, emit: Emit) -> Any:
        downstream, signal = _Downstream(emit), SignalType.CANCEL
        try:
            result = await source(driver, downstream.emit)
            signal = SignalType.CANCEL if driver.scope.is_cancelled else SignalType.ON_COMPLETE
            return result
        except Exception:
            signal = SignalType.CANCEL if downstream.has_failed else SignalType.ON_ERROR
            raise
        finally:
            await clean_up(driver, action(signal))

    return run


def recovered(source: Source, applies: Any, fallback: Callable[[Exception], Any]) -> Source:
    """Goes on with the stream that `fallback` makes of an error. `applies` is an exception class or a test."""
    _function(fallback)

    async def run(driver: Driver, emit: Emit) -> Any:
        downstream = _Downstream(emit)
        try:
            return await source(driver, downstream.emit)
        except Exception as error:
            if downstream.has_failed or not await resolve(driver, _matches(error, applies)):
                raise
            other = source_of(await resolve(driver, fallback(error)))
        return await other(driver, emit)

    return run


def _matches(error: Exception, applies: Any) -> Any:
    return isinstance(error, applies) if isinstance(applies, (type, tuple)) else applies(error)


def retried(source: Source, retries: float) -> Source:
    async def run(driver: Driver, emit: Emit) -> Any:
        downstream, left = _Downstream(emit), retries
        while not driver.scope.is_cancelled:
            try:
                return await source(driver, downstream.emit)
            except Exception:
                if downstream.has_failed or not left:
                    raise
            left -= 1
            if driver.is_async:
                await detach(driver)
                await driver.yield_to_loop()
        raise Stopped

    return run
