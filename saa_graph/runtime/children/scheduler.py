"""Runs a parallel step: starts its lines, waits for them, and merges their writes in declared order."""

from __future__ import annotations

from collections import deque
from collections.abc import Awaitable, Callable
from contextvars import copy_context
from functools import partial
from itertools import islice
from threading import Lock

from saa_graph.concurrency.drivers import Driver, TaskGroup, complete
from saa_graph.constants import END
from saa_graph.errors import ConcurrentRunException
from saa_graph.runtime.children.branches import MAX_THREADS, Branch, Fork, writes_by_key
from saa_graph.runtime.interrupts import Paused
from saa_graph.runtime.run import Run
from saa_graph.runtime.step import ParentJump, StepExecution, current_step

_LINES_PER_BREATH = 128
"""Starting a huge fork all at once would hold up the event loop, and keep every task in memory together."""
_OTHER_FAILURES_NOTED = 5


async def run_fork(visit: StepExecution, advance: Callable[[Run], Awaitable[None]]) -> str:
    """Runs every line as far as it gets, so that as much as possible is saved. Returns the node that follows."""
    parent = visit.run
    fork = Fork(parent, visit.step)
    await _Scheduler(fork, advance).run()
    lines, join = fork.in_declared_order(), fork.shape.join
    _raise_first([line.raised for line in lines if line.raised is not None])
    await _merge(visit, lines)
    reached = {node_id for line in lines for node_id in (line.next, *line.arrivals)}
    parent.arrivals = tuple(sorted({*parent.arrivals, *(reached & parent.stops - {END, join})}))
    return join if join in reached or not lines else END


async def _merge(visit: StepExecution, lines: list[Branch]) -> None:
    parent, state = visit.run, visit.state
    inherited = parent.flags.copy()
    for line in lines:
        parent.flags.take_changes(inherited, line.flags)
        if line.rules is not parent.rules:
            state._rules = state._rules.adopting(line.rules)
    # Any value may have been changed in place by some branch.
    state._touched.update(state._data)
    for key, writes in writes_by_key(lines).items():
        try:
            state._write_all({key: writes})
        except Exception:
            # Left as finished, these would fail every resume in the same way.
            for line in lines:
                if key in line.log.by_key:
                    line.open_track(parent)
                    await parent.session.with_store(parent.driver, line.start_over)
            raise


def _raise_first(raised: list[BaseException]) -> None:
    """A failure goes before a pause, and a pause before a jump; among equals, the first declared."""
    if not raised:
        return
    kinds = (ConcurrentRunException, Exception, Paused, ParentJump)
    first = min(
        raised, key=lambda each: next((place for place, kind in enumerate(kinds) if isinstance(each, kind)), -1)
    )
    others = [each for each in raised if each is not first and isinstance(each, Exception)]
    for other in others[:_OTHER_FAILURES_NOTED]:
        where = " ".join(getattr(other, "__notes__", ())[-1:])
        first.add_note(f"Another branch failed too, with {type(other).__name__}. {where}".strip())
    raise first


class _Scheduler:
    """Gives each line a task of its own or, without an event loop, a turn on one of a bounded number of threads."""

    def __init__(self, fork: Fork, advance: Callable[[Run], Awaitable[None]]) -> None:
        self._fork, self._advance = fork, advance
        parent = fork.parent
        self._group = TaskGroup(parent.driver)
        self._is_async = parent.driver.is_async
        self._spare_threads = parent.config._max_concurrency or MAX_THREADS
        self._waiting: deque[Branch] = deque()
        self._lock = Lock()

    async def run(self) -> None:
        try:
            lines = self._fork.first_lines()
            while wave := list(islice(lines, _LINES_PER_BREATH)):
                self._start(wave)
                await self._fork.parent.driver.yield_to_loop()
        except BaseException:
            await self._group.stop()
            raise
        await self._group.join()

    def _start(self, lines: list[Branch]) -> None:
        if self._is_async:
            for line in lines:
                self._group.start(partial(self._run_line, line), on_loop=True)
            return
        with self._lock:
            self._waiting += lines
        for _ in lines:
            with self._lock:
                if not self._waiting or not self._spare_threads:
                    return
                self._spare_threads -= 1
            self._group.start(self._take_turns, on_loop=False)

    async def _take_turns(self, driver: Driver) -> None:
        while True:
            with self._lock:
                if not self._waiting or driver.lifetime.is_over:
                    self._spare_threads += 1
                    return
                line = self._waiting.popleft()
            # What one line sets in its context must not reach the next on this thread.
            copy_context().run(complete, self._run_line(line, driver))

    async def _run_line(self, line: Branch, driver: Driver) -> None:
        line.driver = driver
        current_step.set(None)
        try:
            line.open_track(self._fork.parent)
            if line.may_have_children:
                await line.session.with_store(driver, line.load)
            elif line.after:
                line.look_back()
            await self._advance(line)
            line.retire(self._fork.parent)
            if self._fork.has_meetings:
                with self._lock:
                    freed = self._fork.finish(line)
                self._start(freed)
        except BaseException as raised:
            line.raised = raised
