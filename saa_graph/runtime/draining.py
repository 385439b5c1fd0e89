"""Drains the iterators in a node's update, showing each item as a chunk."""

from __future__ import annotations

from collections.abc import AsyncIterator, Iterator, Mapping
from copy import copy
from functools import partial
from typing import Any

from saa_graph.runtime.drivers import Driver, SyncDriver
from saa_graph.runtime.lifetime import Lifetime, Stopped
from saa_graph.runtime.outputs import InterruptionMetadata, NodeOutput, StreamingOutput
from saa_graph.runtime.visit import Visit
from saa_graph.state.action_state import ActionState, Streams
from saa_graph.state.over_all_state import state_over

_MAX_READ_AHEAD = 256
_WARM_UP = 8


async def drain(visit: Visit, streams: Streams) -> None:
    driver = visit.driver
    try:
        while streams:
            key, source = streams.pop(0)
            chunks, is_async = _Chunks(visit), _is_pulled_async(source, driver)
            pump = partial(chunks.pump_async if is_async else chunks.pump, source)
            result = await (pump(driver) if is_async == driver.is_async else driver.elsewhere(pump, on_loop=is_async))
            # A mapping that a generator returns may hold generators in turn.
            visit.state._write(result if isinstance(result, Mapping) else {key: chunks.joined()}, streams)
    finally:
        for _, source in streams:
            await _discard(source, driver)


def _is_pulled_async(source: object, driver: Driver) -> bool:
    return isinstance(source, AsyncIterator) and (driver.is_async or not isinstance(source, Iterator))


async def _discard(source: Any, driver: Driver) -> None:
    if not _is_pulled_async(source, driver):
        _close(source)
    elif driver.is_async:
        await _aclose(source)
    else:
        await SyncDriver(Lifetime()).settled(_aclose(source))


def _close(source: Any) -> None:
    if hasattr(source, "close"):
        source.close()


async def _aclose(source: Any) -> None:
    close = getattr(source, "aclose", None) or getattr(source, "close", None)
    if close is not None and hasattr(closing := close(), "__await__"):
        await closing


class _Chunks:
    """The items of one iterator.

    A producer that runs beside the consumer waits for it after each of the first chunks, and then ever less often,
    since a hand-over costs far more than a chunk. It always waits at the end, so a closed stream saves nothing.
    """

    def __init__(self, visit: Visit) -> None:
        self._visit = visit
        self._run = visit.run
        self._items: list[Any] = []
        self._shown = state_over(visit.state._data, visit.state._rules)
        self._count = 0
        self._next_wait = 0

    def joined(self) -> Any:
        items = self._items
        return "".join(items) if all(isinstance(item, str) for item in items) else items

    async def pump(self, source: Any, driver: Driver) -> Any:
        outbox, lifetime, take = self._run.outbox, driver.lifetime, self._take
        try:
            while not lifetime.is_over:
                try:
                    item = next(source)
                except StopIteration as end:
                    return await self._finish(driver, end.value)
                if take(item, driver) and outbox is not None:
                    await driver.catch_up(outbox)
            raise Stopped
        finally:
            _close(source)

    async def pump_async(self, source: Any, driver: Driver) -> Any:
        outbox, lifetime, take = self._run.outbox, driver.lifetime, self._take
        try:
            while not lifetime.is_over:
                try:
                    item = await anext(source)
                except StopAsyncIteration as end:
                    return await self._finish(driver, end.args[0] if end.args else None)
                if take(item, driver) and outbox is not None:
                    await driver.catch_up(outbox)
                elif self._count % _MAX_READ_AHEAD == 0:
                    await driver.breathe()
            raise Stopped
        finally:
            await _aclose(source)

    async def _finish(self, driver: Driver, result: Any) -> Any:
        if self._count > _WARM_UP and self._run.is_paced and self._run.outbox is not None:
            await driver.catch_up(self._run.outbox)
        return result

    def _take(self, item: Any, driver: Driver) -> bool:
        """Keeps an item and shows it. Says whether to wait for the consumer now."""
        run = self._run
        self._count += 1
        is_plain = type(item) is str or not isinstance(item, NodeOutput)
        if is_plain or isinstance(item, StreamingOutput):
            self._items.append(item if is_plain else item.chunk())
        if run.outbox is None:
            return False
        state = self._visit.state
        if self._shown._data is not state._data:
            self._shown = state_over(state._data, state._rules)
        if is_plain:
            output = StreamingOutput(item, state._node_id, self._shown)
            if run.namespace:
                output._namespace = run.namespace
            run.outbox.put(output)
        elif (relayed := self._relayed(item)) is not None:
            run.outbox.put(relayed)
        if not driver.can_run_ahead or self._count >= self._next_wait:
            self._next_wait = self._count + min(self._count // _WARM_UP, _MAX_READ_AHEAD)
            return run.is_paced
        return False

    def _relayed(self, item: NodeOutput) -> NodeOutput | None:
        """A chunk that the node labelled itself, or an output of a graph whose stream it returned."""
        assert self._run.outbox is not None
        is_step = not isinstance(item, (StreamingOutput, InterruptionMetadata))
        if is_step and (item.is_start() or item.is_end() or not self._run.outbox.shows_subgraphs):
            return None
        output = copy(item)
        output._node = item._node or self._visit.step.id
        output._namespace = item._namespace or self._run.namespace
        output._is_sub_graph = True
        if not is_step and (item._state is None or isinstance(item._state, ActionState)):
            output._state = self._shown
        return output
