"""The threads and event loops that work is sent to when it cannot run where it is."""

from __future__ import annotations

import os
from collections.abc import Callable
from contextlib import suppress
from contextvars import ContextVar
from queue import Empty, SimpleQueue
from threading import Lock, Thread, get_ident
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from asyncio import AbstractEventLoop

_IDLE_SECONDS = 10

loop_depth: ContextVar[int] = ContextVar("saa_graph.loop_depth", default=0)
"""How many background loops the running code may be blocking. Its own async work goes to the next one."""


class _Workers:
    """Starts a thread whenever none is idle, so nested work cannot starve.

    Unlike a ThreadPoolExecutor's, these threads retire when idle, and one stuck in a node does not block exit.
    """

    def __init__(self) -> None:
        self.reset()

    def reset(self) -> None:
        self._lock = Lock()
        self._idle: list[SimpleQueue[Callable[[], None]]] = []
        self._loops: dict[int, AbstractEventLoop] = {}
        self._loop_threads: set[int] = set()

    def submit(self, job: Callable[[], None]) -> None:
        try:
            inbox = self._idle.pop()
        except IndexError:
            inbox = SimpleQueue()
            Thread(target=self._serve, args=(inbox,), name="saa_graph worker", daemon=True).start()
        inbox.put(job)

    def _serve(self, inbox: SimpleQueue[Callable[[], None]]) -> None:
        while True:
            try:
                inbox.get(timeout=_IDLE_SECONDS)()
            except Empty:
                try:
                    self._idle.remove(inbox)
                except ValueError:
                    continue  # A job is on its way.
                return
            self._idle.append(inbox)

    def loop(self, depth: int) -> AbstractEventLoop:
        """A loop that lasts as long as the process, so that async clients bound to it serve many runs."""
        with self._lock:
            if depth not in self._loops:
                import asyncio

                loop = self._loops[depth] = asyncio.new_event_loop()
                Thread(target=self._keep_running, args=(loop,), name="saa_graph loop", daemon=True).start()
            return self._loops[depth]

    def _keep_running(self, loop: AbstractEventLoop) -> None:
        self._loop_threads.add(get_ident())
        while True:
            # asyncio lets these out of the loop, after it has handed them to whoever awaits the task.
            with suppress(SystemExit, KeyboardInterrupt):
                loop.run_forever()

    def is_on_a_loop(self) -> bool:
        return get_ident() in self._loop_threads


workers = _Workers()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=workers.reset)
