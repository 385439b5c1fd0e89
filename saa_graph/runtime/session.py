"""What a root run shares with its branches and subgraphs."""

from __future__ import annotations

from threading import Lock
from typing import Final

from saa_graph.checkpoint.saver import BaseCheckpointSaver
from saa_graph.runnable_config import RunnableConfig
from saa_graph.runtime.checkpointer import Checkpointer
from saa_graph.runtime.children.thread_memory import MemoryUsers
from saa_graph.runtime.interrupts import Pauses
from saa_graph.runtime.program import Program
from saa_graph.runtime.thread_log import ThreadLog


class Session:
    def __init__(
        self, program: Program, saver: BaseCheckpointSaver | None, config: RunnableConfig, saves_subgraphs: bool = True
    ) -> None:
        self.thread: Final = ThreadLog(program, saver, config)
        self.saves_subgraphs: Final = saves_subgraphs
        self._lock = Lock()
        self.pauses: Final = Pauses(self.thread, self._lock)
        self.memory_users: Final = MemoryUsers(self._lock)
        self._replaying: Checkpointer | None = None

    def renewed(self) -> Session:
        """A session that reads the same thread afresh."""
        return Session(self.thread.program, self.thread.saver, self.thread.config)

    def defer_replay_start(self, root: Checkpointer) -> None:
        self._replaying = root

    def save_replay_start(self) -> None:
        with self._lock:
            if self._replaying is not None:
                self._replaying.save_replay_start()

    def close(self) -> None:
        self._replaying = None
        if self.thread.journal is not None:
            self.thread.journal.close()
