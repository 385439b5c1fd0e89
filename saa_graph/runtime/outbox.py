"""Carries outputs from wherever a run works to the stream's consumer."""

from __future__ import annotations

from collections import deque
from collections.abc import Awaitable, Generator
from typing import Any

from saa_graph.runtime.drivers import SyncDriver
from saa_graph.runtime.lifetime import Lifetime
from saa_graph.runtime.outputs import NodeOutput
from saa_graph.runtime.signals import Signal


class Outbox:
    """A queue of outputs. A signal among them is set once the consumer has come back for what follows it."""

    def __init__(self, shows_subgraphs: bool, shows_branches: bool, takes_snapshots: bool) -> None:
        self.shows_subgraphs = shows_subgraphs
        self.shows_branches = shows_branches
        self.takes_snapshots = takes_snapshots
        self.items: deque[NodeOutput | Signal] = deque()
        self.sleeper: Signal | None = None
        """The consumer's, while it waits for items."""
        self.loop: object = None
        """The consumer's event loop, if it has one."""

    def put(self, item: NodeOutput | Signal) -> None:
        self.items.append(item)
        if self.sleeper is not None:
            self.wake()

    def wake(self) -> None:
        sleeper, self.sleeper = self.sleeper, None
        if sleeper is not None:
            sleeper.nudge()

    def take(self) -> NodeOutput | None:
        items = self.items
        while items:
            item = items.popleft()
            if isinstance(item, NodeOutput):
                return item
            item.set()
        return None


class _ConsumersTurn:
    """Suspends the run until the consumer wants more."""

    def __await__(self) -> Generator[None, Any, None]:
        yield


_CONSUMERS_TURN = _ConsumersTurn()


class TurnTakingDriver(SyncDriver):
    """Drives a run on the thread of its `for` loop. The run is suspended whenever there is an output to hand over."""

    can_run_ahead = False

    def __init__(self, lifetime: Lifetime, outbox: Outbox) -> None:
        super().__init__(lifetime)
        self._outbox = outbox

    def catch_up(self, outbox: Outbox) -> Awaitable[object]:
        return _CONSUMERS_TURN

    def _sleep(self, signal: Signal, seconds: float | None, stoppable: bool) -> Awaitable[None]:
        self._outbox.sleeper = signal
        return _CONSUMERS_TURN if stoppable and self._outbox.items else signal.sleep(seconds)
