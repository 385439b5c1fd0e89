"""Runs a compiled graph as a child of a node: because it is the node, or because the node invokes it."""

from __future__ import annotations

from collections.abc import Mapping
from contextlib import nullcontext
from typing import Any

import attrs

from saa_graph.checkpoint.log.copying import ATOMS, same
from saa_graph.checkpoint.log.journal import Entry
from saa_graph.checkpoint.log.namespaces import call_segment, track_name
from saa_graph.concurrency.drivers import AsyncDriver, Driver
from saa_graph.concurrency.semaphore import SharedSemaphore
from saa_graph.constants import END, INTERRUPTED, START
from saa_graph.errors import GraphRunnerException
from saa_graph.outputs.node_output import NodeOutput
from saa_graph.runnable_config import RunnableConfig
from saa_graph.runtime.children.thread_memory import remembered, sole_use_of_memory
from saa_graph.runtime.children.write_log import WriteLog
from saa_graph.runtime.interrupts import Paused
from saa_graph.runtime.machine import run_graph, traced_graph
from saa_graph.runtime.program import Program, SubgraphMemory
from saa_graph.runtime.run import Run
from saa_graph.runtime.step import ParentJump, StepExecution
from saa_graph.runtime.streaming.queue import OutputQueue
from saa_graph.runtime.watchers import Watchers
from saa_graph.state.action_state import ActionState, SavedState, owner_of


class ChildCall:
    """One call of a graph from a node. Its place among the node's calls names it, so a rerun finds it again."""

    result_value: object = None

    def __init__(
        self,
        visit: StepExecution,
        program: Program,
        inputs: object,
        config: RunnableConfig | None,
        is_node: bool = False,
    ) -> None:
        if inputs is not None and not isinstance(inputs, Mapping):
            raise GraphRunnerException(
                f"A graph invoked inside node {visit.step.id!r} takes a mapping, not {type(inputs).__name__}. "
                "It is resumed with its parent; to run it apart, give it a thread id of its own."
            )
        self._visit, self._program, self._config, self._is_node = visit, program, config, is_node
        self._inputs: Mapping[str, Any] = {} if inputs is None else inputs
        self._may_be_saved = visit.run.may_have_children or visit.is_rerun
        self._index, self.group = visit.add_child()
        self.lifetime = self.group.lifetime

    async def invoke(self, driver: Driver) -> SavedState:
        self.group.enter()
        try:
            return await self.run(driver)
        finally:
            self.group.leave()

    async def run(self, driver: Driver, outbox: OutputQueue | None = None) -> SavedState:
        """With an outbox, the node reads the child's stream itself, and relays what it wants to."""
        visit = self._visit
        results = visit.finished_children
        call = None if results is None else (self._index, self._program.fingerprint)
        run = self._new_run(driver, outbox)
        inherited = run.flags.copy()
        try:
            if results is not None and call in results:
                result = results[call]
            else:
                result = await self._result_of(run)
        except Paused:
            visit.is_paused = True
            raise
        except ParentJump as jump:
            visit.jump = visit.jump or jump.command
            raise
        visit.run.flags.take_changes(inherited, run.flags)
        if results is not None:
            results[call] = result
        if outbox is not None:
            await run.emit(NodeOutput(END, result))
        return result

    async def _result_of(self, run: Run) -> SavedState:
        session, program = run.session, self._program
        with sole_use_of_memory(run) if program.memory is SubgraphMemory.PER_THREAD else nullcontext():
            is_under_way = run.track is not None and await session.with_store(run.driver, self._load, run)
            run.config = run.config._pointing_at(run.namespace, None, None)
            inputs = None if is_under_way else self._take_inputs(run)
            if inputs is not None or run.next != END:
                await traced_graph(run, run_graph(run, inputs))
        assert run.log is not None
        visible = program.definition.visible
        return SavedState(visible(run.data), run.rules, None, visible(run.log.by_key))

    def _new_run(self, driver: Driver, outbox: OutputQueue | None) -> Run:
        visit, program = self._visit, self._program
        parent, session = visit.run, visit.run.session
        run = Run(session, program, driver, self._merged_config())
        parent.start_child(run, call_segment(visit.step.id, parent.visit, self._index), self._index)
        run.may_have_children = self._may_be_saved
        run.lineage, run.memory_path = (*parent.lineage, program), (*parent.memory_path, visit.step.id)
        run.transient_keys |= parent.transient_keys
        run.log = WriteLog(visit.state._rules)
        if parent.watchers is not None:
            run.watchers = (program.watchers or Watchers((), None)).inside(parent.watchers)
        if program.memory is SubgraphMemory.PER_THREAD:
            run.namespace = run.memory_path
        if session.journal is not None and session.saves_subgraphs:
            session.program.remember_child(program)
            if program.memory is not SubgraphMemory.NONE:
                run.track = session.track(track_name(run.namespace), run.lineage)
                run.notes = _notes_for(run, inherits=isinstance(owner_of(self._inputs), ActionState))
        self._share_outbox(run, outbox)
        self._share_limits(run)
        return run

    def _merged_config(self) -> RunnableConfig:
        inherited, given = self._visit.run.config, self._config
        if given is not None and given is not inherited:
            inherited = attrs.evolve(
                inherited,
                metadata={**inherited._metadata, **given._metadata},
                executors={**inherited._executors, **given._executors},
                max_concurrency=given._max_concurrency or inherited._max_concurrency,
            )
        # A node that waits on an executor's worker for work queued behind it would wait forever.
        return attrs.evolve(inherited, executors={}) if self._visit.is_on_executor else inherited

    def _share_outbox(self, run: Run, own: OutputQueue | None) -> None:
        if own is not None:
            run.outbox, run.owns_outbox, run.shows_steps, run.is_paced = own, True, True, True
        elif run.outbox is not None:
            run.shows_steps = run.outbox.shows_subgraphs
            is_beside_consumer = isinstance(run.driver, AsyncDriver) and run.driver.loop is run.outbox.loop
            run.is_paced = run.is_paced and (self._is_node or is_beside_consumer)

    def _share_limits(self, run: Run) -> None:
        parent, limit = self._visit.run, run.config._max_concurrency
        if self._is_node:
            run.slots, run.branch_slots, run.thread_slots = parent.slots, parent.branch_slots, parent.thread_slots
            run.has_limits, run.executor = parent.has_limits, parent.executor
        elif limit is not None and limit != parent.config._max_concurrency:
            run.branch_slots = SharedSemaphore(limit)
        else:
            run.branch_slots = parent.branch_slots if parent.slots is None else SharedSemaphore(1, lender=parent.slots)

    def _take_inputs(self, run: Run) -> ActionState:
        definition = self._program.definition
        if run.checkpoint_id is None:
            run.data = definition.seeds()
        state = run.new_state(START)
        definition.take_inputs(state, self._inputs, isinstance(owner_of(self._inputs), (ActionState, SavedState)))
        return state

    def _given(self) -> dict[str, Any]:
        return self._program.definition.accepted(self._inputs)

    def _load(self, run: Run) -> bool:
        """Restores the run, and says whether it was this very call that saved it."""
        session = run.session
        with session.lock:
            if session.anchor is not None:
                session.anchor()
        if self._program.memory is SubgraphMemory.PER_THREAD:
            entry = remembered(run)
        else:
            entry = run.track.newest(session.rewinds) if run.track and self._may_be_saved else None
        if entry is None:
            return False
        if self._is_of_another_graph(entry, run):
            run.is_unsaved = True
            return False
        run.restore(entry)
        assert run.log is not None
        if entry.notes.get("call") != run.notes.get("call"):
            run.log = WriteLog(self._visit.state._rules)
            run.gate, run.sends, run.is_unsaved = None, None, True
            return False
        self._share_objects(run)
        return True

    def _is_of_another_graph(self, entry: Entry, run: Run) -> bool:
        """A rerun may pick another graph for the same call. A graph that has only been changed since is not another."""
        stored = entry.notes["graphs"][-1]
        if self._is_node or self._program.memory is SubgraphMemory.PER_THREAD or stored == self._program.fingerprint:
            return False
        is_lost = any(node_id not in (END, INTERRUPTED, *run.plan.steps) for node_id in (entry.node, entry.next))
        return is_lost or run.session.program.has_run(stored)

    def _share_objects(self, run: Run) -> None:
        """Puts the parent's objects back in place of restored copies, so that changes in place still reach it."""
        assert run.log is not None
        parent = self._visit.run
        for key, value in self._given().items():
            if key in run.transient_keys:
                run.data[key] = value
            elif key in run.data and key not in run.log.by_key and type(value) not in ATOMS:
                if same(run.data[key], value) or (self._is_node and parent.is_branch):
                    run.data[key] = value
                elif self._is_node and parent.rules.reducer(key) is None:
                    # The process died before the parent could save what this child had changed in place.
                    run.log.by_key[key] = []


def _notes_for(run: Run, inherits: bool) -> dict[str, Any]:
    notes: dict[str, Any] = {"graphs": run.fingerprints(), "inherits": inherits}
    if reduced := [key for key in run.rules.table if run.rules.reducer(key) is not None]:
        notes["reduces"] = reduced
    if run.namespace != run.path:
        notes |= {"call": track_name(run.path), "name": run.program.name}
    return notes
