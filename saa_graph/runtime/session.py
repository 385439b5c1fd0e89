"""What a root run shares with its branches and subgraphs."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from threading import Lock
from typing import Any, TypeVar

from saa_graph.checkpoint.log.journal import Journal, NamespaceLog, Rewinds
from saa_graph.checkpoint.saver import BaseCheckpointSaver
from saa_graph.concurrency.drivers import Driver
from saa_graph.concurrency.semaphore import SharedSemaphore
from saa_graph.errors import GraphRunnerException
from saa_graph.runnable_config import Namespace, RunnableConfig
from saa_graph.runtime.interrupts import Pauses
from saa_graph.runtime.program import Program

T = TypeVar("T")

_STORE_GRACE_SECONDS = 10.0
"""A write that has begun is seen to its end even by a cancelled run, so that the thread is settled afterwards."""


class Session:
    journal: Journal | None = None
    rewinds: Rewinds = ()
    saves_subgraphs = True
    anchor: Callable[[], None] | None = None
    """While a fork from an old checkpoint has saved nothing: makes that checkpoint the thread's newest."""

    def __init__(self, program: Program, saver: BaseCheckpointSaver | None, config: RunnableConfig) -> None:
        self.program = program
        self.saver = saver
        self.config = config
        self.pauses = Pauses()
        self.lock = Lock()
        self.memory_users: dict[Namespace, tuple[Namespace, bool, object]] = {}
        """For each `PER_THREAD` subgraph, the last call that used it, whether that is still running, and its nodes."""
        self.store_turn = SharedSemaphore(1) if saver is not None and saver._may_block() else None

    def thread_label(self) -> str:
        thread_id = self.config._thread_id
        return "a run with no thread id" if thread_id is None else f"thread {thread_id!r}"

    def opened(self) -> Journal:
        if self.journal is None:
            if self.saver is None:
                raise GraphRunnerException(
                    "Checkpoints are off, so a run cannot pause for an answer, resume or be inspected. "
                    "Register a saver in the graph's SaverConfig."
                )
            self.journal = self.saver._open(self.config)
        return self.journal

    def track(self, name: str, lineage: Iterable[Program] = ()) -> NamespaceLog:
        program = self.program
        return self.opened().track(name, lambda notes: program.serializer_along(lineage))

    def lineage_of(self, fingerprints: Iterable[str]) -> tuple[Program, ...]:
        """The graphs behind stored fingerprints, as far as this process has them."""
        return tuple(filter(None, map(self.program.find_child, fingerprints)))

    async def with_store(self, driver: Driver, function: Callable[..., T], *args: Any) -> T:
        """Calls a function that uses the saver, off the event loop if that may block."""
        if self.store_turn is None or not driver.is_async:
            return function(*args)
        await self.store_turn.acquire(driver)
        try:
            return await driver.run_in_worker(
                lambda worker: worker.blocking(function, *args), on_loop=False, grace=_STORE_GRACE_SECONDS
            )
        finally:
            self.store_turn.release()
