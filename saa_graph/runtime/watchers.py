"""Tells a run's listeners and tracer what it does."""

from __future__ import annotations

from collections.abc import Awaitable, Callable, Mapping
from time import time_ns
from typing import TYPE_CHECKING, Any, Literal, TypeVar

from saa_graph.concurrency.cancel_scope import CancelScope
from saa_graph.concurrency.drivers import Driver, SyncDriver
from saa_graph.runtime.listeners import GraphLifecycleListener, Tracer
from saa_graph.state.read_only import ReadOnlyDict

if TYPE_CHECKING:
    from saa_graph.runtime.run import Run
    from saa_graph.runtime.step import StepExecution

T = TypeVar("T")


def log_problem(message: str, *args: object, with_traceback: bool = False) -> None:
    import logging

    logging.getLogger("saa_graph").log(
        logging.ERROR if with_traceback else logging.WARNING, message, *args, exc_info=with_traceback
    )


class Watchers:
    """A graph's own listeners hear all events. Those of the graphs around it hear only of its nodes."""

    def __init__(
        self,
        own: tuple[GraphLifecycleListener, ...],
        tracer: Tracer | None,
        outer: tuple[GraphLifecycleListener, ...] = (),
    ) -> None:
        self._own = tuple(each for each in own if not any(each is other for other in outer))
        self._all = self._own + outer
        self.tracer = tracer

    def inside(self, outer: Watchers) -> Watchers:
        return Watchers(self._own, self.tracer or outer.tracer, outer._all)

    async def tell(self, event: str, run: Run, node_id: str, *extra: object) -> None:
        await _tell(self._own, event, run.driver, node_id, run.data, *extra, run.config)

    async def paused(self, asker: Run, node_id: str, driver: Driver) -> None:
        await _tell(self._all, "on_interrupt", driver, node_id, asker.data, asker.config)

    def node(self, visit: StepExecution, take: Callable[[StepExecution], Awaitable[None]]) -> Awaitable[None]:
        return self.traced("node", visit.step.id, visit.run, self._heard(visit, take))

    async def _heard(self, visit: StepExecution, take: Callable[[StepExecution], Awaitable[None]]) -> None:
        run, node_id = visit.run, visit.step.id
        try:
            try:
                await _tell(self._all, "before", run.driver, node_id, run.data, run.config, time_ns() // 1_000_000)
                await take(visit)
            finally:
                await _tell(self._all, "after", run.driver, node_id, run.data, run.config, time_ns() // 1_000_000)
        except Exception as error:
            run.has_reported_failure = True
            await _tell(self._all, "on_error", run.driver, node_id, run.data, error, run.config)
            raise

    async def traced(self, kind: Literal["graph", "node", "edge"], name: str, run: Run, work: Awaitable[T]) -> T:
        if self.tracer is None:
            return await work
        span = self.tracer.start(kind, name, run.program.name, run.data, run.config)
        try:
            result = await work
        except BaseException as raised:
            span.end(run.data, raised)
            raise
        span.end(run.data, None)
        return result


async def _tell(
    listeners: tuple[GraphLifecycleListener, ...],
    event: str,
    driver: Driver,
    node_id: str,
    data: Mapping[str, Any],
    *rest: object,
) -> None:
    for listener in listeners:
        try:
            result = getattr(listener, event)(node_id, ReadOnlyDict(data), *rest)
            if isinstance(result, Awaitable):
                # A driver of its own, as the run's may be over by now.
                await (result if driver.is_async else SyncDriver(CancelScope()).resolve(result))
        except Exception:
            log_problem("%s.%s failed at node %r.", type(listener).__name__, event, node_id, with_traceback=True)
