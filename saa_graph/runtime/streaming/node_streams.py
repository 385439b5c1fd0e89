"""Drains the iterators in a node's update, showing each item as a chunk."""

from __future__ import annotations

from collections.abc import AsyncIterator, Generator, Iterator, Mapping
from functools import partial
from typing import Any

from saa_graph.concurrency.cancel_scope import CancelScope, Stopped
from saa_graph.concurrency.drivers import Driver, SyncDriver
from saa_graph.outputs.async_generator import AsyncGenerator
from saa_graph.outputs.node_output import InterruptionMetadata, NodeOutput, StreamingOutput
from saa_graph.runtime.step import StepExecution
from saa_graph.runtime.streaming.queue import Pacer, TurnTakingDriver
from saa_graph.state.action_state import ActionState, Streams
from saa_graph.state.over_all_state import state_over


async def drain(visit: StepExecution, streams: Streams) -> None:
    driver = visit.driver
    try:
        while streams:
            key, source = streams.pop(0)
            chunks, is_async = _Chunks(visit), _is_pulled_async(source, driver)
            pump = partial(chunks.pump_async if is_async else chunks.pump, source)
            result = await (
                pump(driver) if is_async == driver.is_async else driver.run_in_worker(pump, on_loop=is_async)
            )
            # A mapping that a generator returns may hold generators in turn.
            visit.state._write(result if isinstance(result, Mapping) else {key: chunks.joined()}, streams)
    finally:
        for _, source in streams:
            await _discard(source, driver)


def _is_pulled_async(source: object, driver: Driver) -> bool:
    if isinstance(source, AsyncGenerator) and source._is_async is not None:
        return source._is_async
    return isinstance(source, AsyncIterator) and (driver.is_async or not isinstance(source, Iterator))


async def _discard(source: Any, driver: Driver) -> None:
    if not _is_pulled_async(source, driver):
        _close(source)
    elif driver.is_async:
        await _aclose(source)
    else:
        await SyncDriver(CancelScope()).resolve(_aclose(source))


def _close(source: Any) -> None:
    if hasattr(source, "close"):
        source.close()


async def _aclose(source: Any) -> None:
    close = getattr(source, "aclose", None) or getattr(source, "close", None)
    if close is not None and hasattr(closing := close(), "__await__"):
        await closing


class _Chunks:
    """The items of one iterator."""

    def __init__(self, visit: StepExecution) -> None:
        self._visit = visit
        self._run = visit.run
        self._items: list[Any] = []
        self._shown = state_over(visit.state._data, visit.state._rules)

    def joined(self) -> Any:
        try:
            return "".join(self._items)
        except TypeError:
            return self._items

    async def pump(self, source: Any, driver: Driver) -> Any:
        outbox, outputs = self._run.outbox, self._outputs(source, driver.lifetime)
        try:
            if isinstance(driver, TurnTakingDriver) and outbox is driver.outbox:
                return await driver.hand_over(outputs)
            pacer = Pacer(outbox, self._run.is_paced, driver)
            while True:
                try:
                    output = next(outputs)
                except StopIteration as end:
                    return await pacer.finish(end.value)
                if pacer.put(output):
                    await pacer.wait()
        finally:
            _close(source)

    def _outputs(self, source: Any, lifetime: CancelScope) -> Generator[NodeOutput, None, Any]:
        take = self._take
        while not lifetime.is_over:
            try:
                item = next(source)
            except StopIteration as end:
                return end.value
            if (output := take(item)) is not None:
                yield output
        raise Stopped

    async def pump_async(self, source: Any, driver: Driver) -> Any:
        pacer = Pacer(self._run.outbox, self._run.is_paced, driver)
        try:
            while not driver.lifetime.is_over:
                try:
                    item = await anext(source)
                except StopAsyncIteration as end:
                    return await pacer.finish(end.args[0] if end.args else None)
                if pacer.put(self._take(item)):
                    await pacer.wait()
            raise Stopped
        finally:
            await _aclose(source)

    def _take(self, item: Any) -> NodeOutput | None:
        """Keeps an item, and returns the output that shows it, if anyone is watching."""
        run, state = self._run, self._visit.state
        if self._shown._data is not state._data:
            self._shown = state_over(state._data, state._rules)
        if type(item) is not str and isinstance(item, NodeOutput):
            return self._relayed(item)
        self._items.append(item)
        if run.outbox is None:
            return None
        output = StreamingOutput(item, state._node_id, self._shown)
        if run.namespace:
            output._namespace = run.namespace
        return output

    def _relayed(self, item: NodeOutput) -> NodeOutput | None:
        """A chunk that the node labelled itself, or an output of a graph whose stream it returned."""
        outbox, is_step = self._run.outbox, not isinstance(item, (StreamingOutput, InterruptionMetadata))
        if isinstance(item, StreamingOutput):
            self._items.append(item.chunk())
        if outbox is None or (is_step and (item.is_start() or item.is_end() or not outbox.shows_subgraphs)):
            return None
        output = object.__new__(type(item))
        output.__dict__.update(item.__dict__)
        output._node = item._node or self._visit.step.id
        output._namespace = item._namespace or self._run.namespace
        output._is_sub_graph = True
        if not is_step and (item._state is None or type(item._state) is ActionState):
            output._state = self._shown
        return output
