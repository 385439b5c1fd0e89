"""One execution of a step, which `interrupt()` and graphs invoked inside a node find through the context."""

from __future__ import annotations

from contextvars import ContextVar
from threading import Lock
from typing import Any, Final

from saa_graph.concurrency.cancel_scope import Stopped
from saa_graph.concurrency.drivers import Driver, TaskGroup
from saa_graph.errors import GraphRunnerException
from saa_graph.model.commands import Command
from saa_graph.model.plan import Step
from saa_graph.runnable_config import Namespace
from saa_graph.runtime.interrupts import CALL, Paused
from saa_graph.runtime.run import Run
from saa_graph.state.action_state import ActionState, SavedState

_lock = Lock()


class ParentJump(BaseException):
    """Carries a `Command.PARENT` out of its subgraph, past users' handlers."""

    def __init__(self, command: Command[Any]) -> None:
        self.command = command


current_step: ContextVar[StepExecution | None] = ContextVar("saa_graph.current_step", default=None)


def interrupt(value: Any = None) -> Any:
    """Pauses the run with a question, or returns its answer.

    The caller finds the question in `state.interruptions()`, and answers with `invoke(Command(resume=answer), config)`.
    The node then runs again from its first line, and this call returns `answer`.

    Args:
        value: The question. A durable saver must be able to serialize it.

    Returns:
        The answer.

    Raises:
        GraphRunnerException: No node is running, or the graph has no saver.
    """
    execution = current_step.get()
    if execution is None or not execution.is_open:
        raise GraphRunnerException(
            "interrupt() was called outside a running node. Call it in a node or router; "
            "a thread of your own needs the node's context (contextvars.copy_context().run)."
        )
    return execution.ask(CALL, value)


class StepExecution:
    # Most steps leave all of these as they are, so they cost nothing to set up.
    is_open = True
    is_abandoned = False
    """Whether the run has gone on without this execution, though its blocking code may still be running."""
    is_paused = False
    is_on_executor = False
    has_had_children = False
    is_retry_with_children = False
    """Whether an earlier attempt invoked graphs, whose checkpoints are then in the saver."""
    jump: Command[Any] | None = None
    children: TaskGroup | None = None
    """The graphs invoked inside the node."""
    finished_children: dict[object, SavedState] | None = None
    """Results by call, which a later attempt gets again."""
    _questions_asked = 0
    _children_called = 0

    def __init__(self, run: Run, step: Step, state: ActionState, driver: Driver) -> None:
        self.run: Final = run
        self.step: Final = step
        self.state = state
        self.driver = driver

    def ask(self, kind: str, value: Any) -> Any:
        """Returns the answer to the node's next question or, if there is none yet, raises `Paused`."""
        if self.is_abandoned:
            raise Stopped
        run, key = self.run, self._next_key(kind)
        if run.session.pauses.is_answered(key):
            return run.session.pauses.answer_to(key, run.place)
        self.note_question(key, kind, self.step.id, value, run.place.namespace)
        raise Paused

    def _next_key(self, kind: str) -> str:
        """Only `interrupt()` calls are numbered, so an action's hook can stop asking without shifting them."""
        if kind != CALL:
            return self.run.question_key(self.step.id, kind)
        with _lock:
            self._questions_asked += 1
            return self.run.question_key(self.step.id, f"{CALL}{self._questions_asked}")

    def note_question(self, key: str, kind: str, node_id: str, value: Any, namespace: Namespace) -> None:
        self.run.session.pauses.ask(self.run.asker(node_id), key, kind, node_id, value, namespace)
        self.is_paused = True

    def note_signal(self, signal: Paused | ParentJump) -> None:
        """Remembers that a child paused or jumped, which holds even if the node catches the signal."""
        if isinstance(signal, Paused):
            self.is_paused = True
        elif self.jump is None:
            self.jump = signal.command

    def take_jump(self) -> Command[Any] | None:
        jump, self.jump = self.jump, None
        return jump

    def add_child(self) -> tuple[int, TaskGroup]:
        with _lock:
            if self.children is None:
                self.children = TaskGroup(self.driver)
            self._children_called += 1
            self.has_had_children = True
            return self._children_called - 1, self.children

    async def join_children(self) -> None:
        if self.children is not None:
            await self.children.join()
            self.children = None

    def move_to(self, driver: Driver) -> None:
        self.driver = driver

    def move_to_executor(self) -> None:
        self.is_on_executor = True

    def finish(self) -> None:
        self.is_open = False

    def abandon(self) -> None:
        self.is_abandoned = True

    def close(self, raised: BaseException) -> None:
        """Ends an execution that did not succeed, and with it the graphs that are still running inside it."""
        self.is_open = False
        self.is_abandoned = self.is_abandoned or not isinstance(raised, (Exception, Paused, ParentJump))
        if self.children is not None:
            self.children.scope.cancel()

    def new_attempt(self) -> StepExecution:
        """A copy whose writes count only if it is adopted."""
        if self.finished_children is None:
            self.finished_children = {}
        attempt: StepExecution = StepExecution(self.run, self.step, self.state.continued(keep_writes=True), self.driver)
        attempt._questions_asked, attempt._children_called = self._questions_asked, self._children_called
        attempt.finished_children, attempt.is_retry_with_children = self.finished_children, self.has_had_children
        return attempt

    def adopt(self, attempt: StepExecution) -> None:
        attempt.finish()
        self.state = attempt.state
        self._questions_asked, self._children_called = attempt._questions_asked, attempt._children_called

    def discard(self, attempt: StepExecution, raised: BaseException) -> None:
        attempt.close(raised)
        self.has_had_children = self.has_had_children or attempt.has_had_children


def enclosing_step(thread_id: str | None) -> StepExecution | None:
    """The node that a graph invoked here, with this thread id, is a child of."""
    execution = current_step.get()
    if execution is None or thread_id not in (None, execution.run.thread.id):
        return None
    if execution.is_abandoned and (thread_id is not None or not _is_in_a_task()):
        # Blocking code cannot be cancelled, so this is where it learns that its run is over.
        raise Stopped
    return execution if execution.is_open else None


def _is_in_a_task() -> bool:
    import asyncio

    try:
        return asyncio.current_task() is not None
    except RuntimeError:
        return False
