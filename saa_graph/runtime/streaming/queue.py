"""Carries outputs from wherever a run works to the stream's consumer."""

from __future__ import annotations

from collections import deque
from collections.abc import Awaitable, Generator, Iterator
from types import coroutine
from typing import Any, TypeVar

from saa_graph.concurrency.cancel_scope import CancelScope, Stopped
from saa_graph.concurrency.drivers import Driver, SyncDriver
from saa_graph.concurrency.signals import Signal
from saa_graph.outputs.node_output import NodeOutput

T = TypeVar("T")

_MAX_READ_AHEAD = 256
_WARM_UP = 8


class OutputQueue:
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


class Pacer:
    """Keeps a stream of chunks from running away from its consumer.

    It waits after each of the first chunks, and then ever less often, since a wait costs far more than a chunk.
    It always waits at the end, so a node whose stream was closed saves nothing.
    """

    def __init__(self, outbox: OutputQueue | None, is_paced: bool, driver: Driver) -> None:
        self._outbox, self._is_paced, self._driver = outbox, is_paced, driver
        self._count = 0
        self._next_wait = 0

    def put(self, output: NodeOutput | None) -> bool:
        """Says whether it is time to wait."""
        if self._driver.lifetime.is_over:
            # The source was still blocked when its node was given up.
            raise Stopped
        if output is not None and self._outbox is not None:
            self._outbox.put(output)
        self._count += 1
        return self._count >= self._next_wait

    async def wait(self) -> None:
        self._next_wait = self._count + min(self._count // _WARM_UP, _MAX_READ_AHEAD)
        if self._outbox is not None and self._is_paced:
            await self._driver.wait_for_consumer(self._outbox)
        else:
            await self._driver.yield_to_loop()

    async def finish(self, result: T) -> T:
        if self._count > _WARM_UP:
            await self.wait()
        return result


@coroutine
def _consumers_turn(outputs: Iterator[NodeOutput] | None = None) -> Generator[Any, Any, Any]:
    return (yield outputs)


class TurnTakingDriver(SyncDriver):
    """Drives a run on the thread of its `for` loop. The run is suspended whenever there is an output to hand over."""

    def __init__(self, lifetime: CancelScope, outbox: OutputQueue) -> None:
        super().__init__(lifetime)
        self.outbox = outbox

    def wait_for_consumer(self, outbox: OutputQueue) -> Awaitable[object]:
        return _consumers_turn()

    def hand_over(self, outputs: Iterator[NodeOutput]) -> Awaitable[Any]:
        """Lets the consumer pull these itself. The run goes on with what the iterator returns or raises."""
        return _consumers_turn(outputs)

    def _sleep(self, signal: Signal, seconds: float | None, stoppable: bool) -> Awaitable[None]:
        self.outbox.sleeper = signal
        return _consumers_turn() if stoppable and self.outbox.items else signal.sleep(seconds)
