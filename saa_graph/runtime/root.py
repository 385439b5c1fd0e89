"""A run that a caller starts: from its inputs to its result, its pause or its failure."""

from __future__ import annotations

from collections.abc import Mapping
from functools import partial
from typing import Any

from saa_graph.checkpoint.saver import BaseCheckpointSaver
from saa_graph.concurrency.cancel_scope import CancelScope, Dropped
from saa_graph.concurrency.drivers import AsyncDriver, Driver
from saa_graph.concurrency.semaphore import SharedSemaphore
from saa_graph.constants import END, START
from saa_graph.errors import GraphException, GraphRunnerException
from saa_graph.model.commands import Command, ParentCommand
from saa_graph.outputs.node_output import InterruptionMetadata, NodeOutput
from saa_graph.runnable_config import RunnableConfig
from saa_graph.runtime.interrupts import Paused
from saa_graph.runtime.machine import run_graph, traced_graph
from saa_graph.runtime.program import Program
from saa_graph.runtime.run import Run
from saa_graph.runtime.saved.edit import edit, go_to, goto_target
from saa_graph.runtime.saved.read import SavedThread
from saa_graph.runtime.saved.resume import (
    Resume,
    answered_already,
    claim,
    load_pauses,
    load_root,
    require_root,
    take_replies,
)
from saa_graph.runtime.session import Session
from saa_graph.runtime.step import ParentJump
from saa_graph.runtime.streaming.queue import OutputQueue
from saa_graph.state.action_state import ActionState, RunFlags, SavedState, is_state_of
from saa_graph.state.over_all_state import OverAllState


def as_resume(inputs: object, config: RunnableConfig) -> Resume | None:
    """What the caller brought, if these inputs go on with the thread and do not start it anew."""
    if type(inputs) is dict and not config._metadata:
        return None
    if inputs is None:
        return Resume()
    if isinstance(inputs, Command):
        return Resume(inputs, None, (inputs.update(),))
    if not isinstance(inputs, Mapping):
        raise GraphRunnerException(
            f"A run's inputs are a mapping, a Command, or None to resume; not {type(inputs).__name__}."
        )
    if isinstance(inputs, OverAllState) and (inputs.is_resume() or config.is_resume()):
        edits = inputs._edits if isinstance(inputs, SavedState) else []
        return Resume(None, inputs.human_feedback(), tuple({key: value} for key, value in edits))
    return Resume(None, None, (inputs,)) if config.is_resume() else None


class RootCall:
    lifetime: CancelScope | None = None
    """What the run ends with, apart from its caller."""
    result_value: object = None
    """What Java's generator ends with, if that is not the state."""
    _holds_claim = False

    def __init__(
        self,
        program: Program,
        saver: BaseCheckpointSaver | None,
        inputs: Any,
        resume: Resume | None,
        config: RunnableConfig,
    ) -> None:
        self._session = Session(program, saver, config)
        self._inputs, self._resume = inputs, resume

    async def run(self, driver: Driver, outbox: OutputQueue | None = None) -> SavedState:
        session = self._session
        config = session.config
        if config._check_point_id is not None or config._namespace:
            config = config._pointing_at((), None, config._next_node)
        run = Run(session, session.program, driver, config)
        if outbox is not None:
            run.outbox, run.owns_outbox, run.shows_steps = outbox, True, True
        if config._max_concurrency is not None:
            run.branch_slots = SharedSemaphore(config._max_concurrency)
        try:
            if self._resume is not None:
                await session.with_store(driver, self._go_on, run, self._resume)
                inputs = None
            else:
                inputs = await self._start(run)
            await traced_graph(run, self._run_to_a_stop(run, inputs))
        except Paused:
            return await self._paused(run)
        except BaseException as raised:
            await self._failed(run, raised)
            if isinstance(raised, ParentJump):
                raise ParentCommand(raised.command) from None
            raise
        finally:
            session.anchor = None
            if session.journal is not None:
                # Nodes that were left behind must not write any more.
                session.journal.is_closed = True
        result = self._result(run)
        if outbox is not None:
            await run.emit(NodeOutput(END, result))
        return result

    invoke = run

    def _checkpoint_id(self) -> str | None:
        """A config that points into a child stands for its thread."""
        config = self._session.config
        return None if config._namespace else config._check_point_id

    async def _start(self, run: Run) -> ActionState:
        session, definition = self._session, run.program.definition
        entry = None
        if session.saver is not None:
            entry = await session.with_store(run.driver, load_root, run, self._checkpoint_id())
        if entry is None:
            run.data = definition.seeds()
        if session.journal is not None:
            # What START's router calls or asks belongs to no earlier checkpoint.
            run.gate = run.sends = run.checkpoint_id = run.forked_from = None
            run.visit, run.visit_began = f"start{session.journal.seq}", session.journal.seq
        if type(self._inputs) is not dict and isinstance(self._inputs, OverAllState):
            run.flags = RunFlags(False, self._inputs.human_feedback(), self._inputs.interrupt_message())
        state = run.new_state(START)
        is_own_state = type(self._inputs) is not dict and is_state_of(self._inputs, run.origin())
        definition.take_inputs(state, self._inputs, is_own_state and entry is not None)
        return state

    def _go_on(self, run: Run, resume: Resume) -> None:
        session = self._session
        require_root(run, self._checkpoint_id(), resume)
        if session.config._namespace and session.config._check_point_id is not None:
            _refuse_old_child_checkpoint(run, resume)
        load_pauses(run)
        took_replies = take_replies(run, resume)
        target = goto_target(run, resume.command)
        if any(resume.edits):
            edit(run, *resume.edits)
        if target is not None:
            go_to(run, target)
        self._holds_claim = claim(run, took_replies)
        if run.is_unanchored():
            session.anchor = partial(_anchor, run)

    async def _run_to_a_stop(self, run: Run, inputs: ActionState | None) -> None:
        session = self._session
        try:
            await run_graph(run, inputs)
        except Paused:
            # The root's own static interrupt follows from its checkpoint.
            if session.journal is not None and run.gate is None:
                await session.with_store(run.driver, self._record_questions, run, False)
            raise
        if run.program.releases_thread and session.journal is not None:
            self.result_value = await session.with_store(run.driver, session.journal.release)

    def _record_questions(self, run: Run, keeps_unanswered: bool) -> None:
        pauses = self._session.pauses
        kept = pauses.pending if keeps_unanswered and pauses.visit == run.visit else {}
        pauses.pending = kept | {each.question.key: each.question for each in pauses.asked_in(run.visit)}
        pauses.is_claimed = False
        pauses.save(self._session, run.visit)

    async def _paused(self, run: Run) -> SavedState:
        result = self._result(run)
        asked = self._session.pauses.asked_in(run.visit)
        result._interruptions = tuple(each.shown for each in asked)
        self.result_value = _java_result(asked[0].shown)
        for asker, _, pause in asked:
            if asker.watchers is not None:
                await asker.watchers.paused(asker, pause.node(), run.driver)
            if not pause.is_static() and run.outbox is not None:
                run.outbox.put(pause)
        return result

    async def _failed(self, run: Run, raised: BaseException) -> None:
        """Keeps the questions that other branches asked, and lets the next answer in."""
        session = self._session
        if session.journal is None or isinstance(raised, (GeneratorExit, Dropped)):
            return
        if self._holds_claim or (session.pauses.asked and not run.is_unanchored()):
            driver = AsyncDriver(CancelScope()) if run.driver.is_async else run.driver
            try:
                await session.with_store(driver, self._record_questions, run, True)
            except GraphException:
                return  # Another run has the thread, or the saver is what failed.

    def _result(self, run: Run) -> SavedState:
        result = run.saved_state(run.program.definition.visible(run.data))
        result._interrupt_message = run.flags.interrupt_message
        return result


def _anchor(fork: Run) -> None:
    if fork.is_unanchored():
        fork.save_amendment()


def _refuse_old_child_checkpoint(root: Run, resume: Resume) -> None:
    config, thread = root.session.config, SavedThread(root.session, root)
    named, newest = thread.child(config._namespace, config._check_point_id), thread.child(config._namespace)
    if named is None or newest is None:
        raise root.session.opened().missing(config._check_point_id or "")
    if named.visit != newest.visit:
        if resume.is_reply():
            raise answered_already(root)
        raise GraphRunnerException(
            f"The config names an old checkpoint of the child at {config._namespace!r}, and a run cannot start there. "
            "Wind the child back with update_state(config, {}), and then resume."
        )


def _java_result(pause: InterruptionMetadata) -> object:
    return pause.node() if pause.is_static() else pause
