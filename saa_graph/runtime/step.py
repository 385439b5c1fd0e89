"""One execution of a node, which `interrupt()` and graphs invoked inside the node find through the context."""

from __future__ import annotations

from contextvars import ContextVar
from threading import Lock
from typing import TYPE_CHECKING, Any

import attrs

from saa_graph.checkpoint.log.journal import PAUSES
from saa_graph.concurrency.cancel_scope import Stopped
from saa_graph.concurrency.drivers import Driver, TaskGroup
from saa_graph.errors import GraphRunnerException
from saa_graph.model.commands import Command
from saa_graph.model.plan import Step
from saa_graph.runtime.interrupts import CALL, Paused
from saa_graph.state.action_state import ActionState, SavedState
from saa_graph.state.over_all_state import state_over

if TYPE_CHECKING:
    from saa_graph.runtime.run import Run

_lock = Lock()


class ParentJump(BaseException):
    """Carries a `Command.PARENT` out of its subgraph, past users' handlers."""

    def __init__(self, command: Command[Any]) -> None:
        self.command = command


current_step: ContextVar[StepExecution | None] = ContextVar("saa_graph.current_step", default=None)


def interrupt(value: Any = None) -> Any:
    """Pauses the run with a question, or returns its answer.

    `Command(resume=answer)` runs the node again from its first line, and this call then returns `answer`.
    """
    visit = current_step.get()
    if visit is None or not visit.is_open:
        raise GraphRunnerException(
            "interrupt() was called outside a running node. Call it in a node or router; "
            "a thread of your own needs the node's context (contextvars.copy_context().run)."
        )
    return visit.ask(CALL, value)


@attrs.define(eq=False, repr=False)
class StepExecution:
    run: Run
    step: Step
    state: ActionState
    driver: Driver
    is_open: bool = True
    is_abandoned: bool = False
    """Whether the run has gone on without it, though its blocking code may still be running."""
    is_paused: bool = False
    has_had_children: bool = False
    is_rerun: bool = False
    """Whether an earlier attempt invoked graphs, whose checkpoints are then in the saver."""
    jump: Command[Any] | None = None
    children: TaskGroup | None = None
    """The graphs invoked inside the node."""
    questions_asked: int = 0
    children_called: int = 0
    finished_children: dict[object, SavedState] | None = None
    """Results by call, which a later attempt gets again."""
    is_on_executor: bool = False

    def ask(self, kind: str, value: Any) -> Any:
        """The answer to the node's next question. If there is none yet, pauses."""
        session = self.run.session
        if self.is_abandoned:
            raise Stopped
        track = session.track(PAUSES, self.run.lineage)
        key = self.next_key(kind)
        if key in session.pauses.answers:
            return track.unpack("the answer", session.pauses.answers[key])
        state = state_over(self.run.data, self.run.rules)
        session.pauses.ask(self.run, key, kind, self.step.id, value, state, self.run.namespace)
        self.is_paused = True
        raise Paused

    def next_key(self, kind: str) -> str:
        """Only `interrupt()` calls are numbered, so an action's hook can stop asking without shifting them."""
        if kind != CALL:
            return self.run.key_for(self.step.id, kind)
        with _lock:
            self.questions_asked += 1
            return self.run.key_for(self.step.id, f"{CALL}{self.questions_asked}")

    def add_child(self) -> tuple[int, TaskGroup]:
        with _lock:
            if self.children is None:
                self.children = TaskGroup(self.driver)
            self.children_called += 1
            self.has_had_children = True
            return self.children_called - 1, self.children

    def close(self, raised: BaseException) -> None:
        """Ends a visit that did not succeed, and with it the graphs that are still running inside it."""
        self.is_open = False
        self.is_abandoned = self.is_abandoned or not isinstance(raised, (Exception, Paused, ParentJump))
        if self.children is not None:
            self.children.lifetime.end()

    def attempt(self) -> StepExecution:
        """A copy whose writes count only if it is adopted."""
        if self.finished_children is None:
            self.finished_children = {}
        attempt = StepExecution(self.run, self.step, self.state._copy(), self.driver)
        attempt.questions_asked, attempt.children_called = self.questions_asked, self.children_called
        attempt.finished_children, attempt.is_rerun = self.finished_children, self.has_had_children
        return attempt

    def adopt(self, attempt: StepExecution) -> None:
        self.state = attempt.state
        self.questions_asked, self.children_called = attempt.questions_asked, attempt.children_called


def enclosing_step(thread_id: str | None) -> StepExecution | None:
    """The node that a graph invoked here, with this thread id, is a child of."""
    visit = current_step.get()
    if visit is None or thread_id not in (None, visit.run.config._thread_id):
        return None
    if visit.is_abandoned and (thread_id is not None or not _is_in_a_task()):
        # Blocking code cannot be cancelled, so this is where it learns that its run is over.
        raise Stopped
    return visit if visit.is_open else None


def _is_in_a_task() -> bool:
    import asyncio

    try:
        return asyncio.current_task() is not None
    except RuntimeError:
        return False
