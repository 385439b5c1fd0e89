"""The listeners and the tracer of one run."""

from __future__ import annotations

from collections.abc import Awaitable, Iterable, Mapping
from typing import Any, NamedTuple

from saa_graph.concurrency.cancel_scope import CancelScope
from saa_graph.concurrency.drivers import Driver, SyncDriver
from saa_graph.errors import log_problem
from saa_graph.runtime.listeners import GraphLifecycleListener, Tracer
from saa_graph.state.read_only import ReadOnlyDict


class Watchers(NamedTuple):
    own: tuple[GraphLifecycleListener, ...] = ()
    """The graph's own listeners, which hear all its events."""
    tracer: Tracer | None = None
    outer: tuple[GraphLifecycleListener, ...] = ()
    """The listeners of the graphs around it, which hear only of its nodes."""

    def inside(self, parent: Watchers) -> Watchers:
        outer = parent.own + parent.outer
        own = tuple(each for each in self.own if not any(each is other for other in outer))
        return Watchers(own, self.tracer or parent.tracer, outer)


async def tell(
    listeners: Iterable[GraphLifecycleListener],
    event: str,
    node_id: str,
    data: Mapping[str, Any],
    *rest: object,
    driver: Driver,
) -> None:
    for listener in listeners:
        try:
            result = getattr(listener, event)(node_id, ReadOnlyDict(data), *rest)
            if isinstance(result, Awaitable):
                # A driver of its own, as the run's scope may be cancelled by now.
                await (result if driver.is_async else SyncDriver(CancelScope()).resolve(result))
        except Exception:
            log_problem("%s.%s failed at node %r.", type(listener).__name__, event, node_id, with_traceback=True)
