"""Changes a saved state by hand. History only grows: an edit is a new checkpoint."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from saa_graph.checkpoint.log.copying import same
from saa_graph.checkpoint.log.journal import PAUSES
from saa_graph.checkpoint.log.namespaces import forked_visit
from saa_graph.concurrency.drivers import Driver
from saa_graph.constants import END, START
from saa_graph.errors import GraphRunnerException, listed, quoted, suggestion
from saa_graph.model.commands import Command, ParentCommand
from saa_graph.runnable_config import RunnableConfig
from saa_graph.runtime.interrupts import HUMAN
from saa_graph.runtime.routing import route
from saa_graph.runtime.run import Run
from saa_graph.runtime.saved.read import SavedThread
from saa_graph.runtime.saved.resume import load_pauses
from saa_graph.runtime.session import Session
from saa_graph.runtime.step import ParentJump, StepExecution, current_step
from saa_graph.state.action_state import ActionState, SavedState, is_state_of, owner_of
from saa_graph.state.rules import StateRules

_EDITOR = "update_state"


async def update_state(
    session: Session, driver: Driver, values: Mapping[str, Any] | None, as_node: str | None
) -> RunnableConfig:
    if values is not None and not isinstance(values, Mapping):
        raise GraphRunnerException(f"update_state takes a mapping of values, not {type(values).__name__}.")
    thread, config = SavedThread(session), session.config
    run = await session.with_store(driver, _locate, thread)
    if as_node is None:
        await session.with_store(driver, _edit, thread, run, (values or {},))
    else:
        await _edit_as_node(run, driver, values or {}, as_node)
        if run.path:
            await session.with_store(driver, _update_questions, run, thread.root, True)
    return config._pointing_at(run.namespace, run.checkpoint_id, None if as_node is None else run.next)


def _locate(thread: SavedThread) -> Run:
    config = thread.session.config
    run = thread.require(config._namespace, config._check_point_id)
    load_pauses(thread.root)
    if config._namespace and config._check_point_id is not None:
        newest = thread.child(config._namespace)
        if newest is not None and newest.visit != run.visit:
            # The child is wound back, and so asks its questions again.
            run.visit = forked_visit(config._check_point_id)
    return run


def _update_questions(run: Run, root: Run, is_moved: bool) -> None:
    """Marks the questions under an edited run as edited, or drops them if it no longer stands at their node."""
    pauses = run.session.pauses
    pending = {}
    for key, question in pauses.pending.items():
        if not run.encloses(key):
            pending[key] = question
        elif not is_moved and (not run.path or run.visit in key):
            pending[key] = question._replace(is_edited=question.kind == HUMAN)
    if pending != pauses.pending:
        pauses.pending = pending
        pauses.save(run.session, root.visit)


def edit(run: Run, *updates: Mapping[str, Any]) -> None:
    """Edits a root that has been loaded already."""
    _edit(SavedThread(run.session, run), run, updates)


def goto_target(run: Run, command: Command[Any] | None) -> str | None:
    """The step that a `Command` as a run's inputs names, if it names one."""
    if command is None or command.goto_node() is None:
        return None
    if command.graph() is not None:
        raise ParentCommand(command)
    targets = {**{node_id: node_id for node_id in run.plan.node_ids()}, **run.plan.steps[START].names.flat}
    node_id = command.goto_node()
    if not isinstance(node_id, str) or node_id not in targets:
        raise GraphRunnerException(
            f"The run cannot go to {quoted(node_id)}, which is not a node. {suggestion(node_id, targets)}"
        )
    return targets[node_id]


def go_to(run: Run, target: str) -> None:
    """Moves a root that has been loaded already to another node."""
    run.next, run.sends, run.is_unsaved = target, None, True
    run.save_step(())


def _written(run: Run, updates: tuple[Mapping[str, Any], ...]) -> ActionState:
    state = run.new_state(_EDITOR)
    for values in updates:
        if not run.has_own_graph:
            _refuse_unknown_strategies(run, values)
            state._rules = StateRules(run.rules.table)
        if is_state_of(values, run.origin()):
            _write_changes(state, values)
        else:
            state._write(values)
    if run.has_own_graph:
        run.program.definition.validate(state, [key for key in state._touched if key in state._data])
    return state


def _write_changes(state: ActionState, snapshot: Mapping[str, Any]) -> None:
    """A state of this very thread stands for how it differs: the writes made to it, and then any other change."""

    def changes() -> dict[str, Any]:
        return {key: value for key, value in snapshot.items() if not same(state._data.get(key), value)}

    source, changed = owner_of(snapshot), changes()
    for key, value in source._edits if isinstance(source, SavedState) else ():
        if key in changed or key not in snapshot:
            state._write({key: value})
    changed = changes()
    state._write({key: value for key, value in changed.items() if state._rules.reducer(key) is None})
    state._set(changed)


def _refuse_unknown_strategies(run: Run, values: Mapping[str, Any]) -> None:
    if unknown := [key for key in values if key in run.notes.get("reduces", ()) and run.rules.reducer(key) is None]:
        raise GraphRunnerException(
            f"The subgraph at {run.namespace!r} has strategies for {listed(unknown)}, but is not compiled in this "
            "process. Compile it and keep a reference to it, then edit again."
        )


def _edit(thread: SavedThread, run: Run, updates: tuple[Mapping[str, Any], ...]) -> None:
    state, children = _written(run, updates), _children(thread, run)
    run.commit(state)
    if children or run.session.pauses.pending:
        # The run's own checkpoint comes last, so that a fork from it sees the rest. It must not fail only then.
        for key in state._touched.keys() - run.transient_keys:
            run.session.track(PAUSES, run.lineage).pack(key, run.data.get(key))
    for child in children:
        _pass_down(thread, child, state)
    _update_questions(run, thread.root, is_moved=False)
    run.save_amendment()


def _children(thread: SavedThread, run: Run) -> list[Run]:
    """Finished branches count too, as their writes are yet to be merged."""
    return [] if run.next == END else [*thread.lines(run), *thread.unfinished_subgraphs(run)]


def _pass_down(thread: SavedThread, child: Run, edit: ActionState) -> None:
    """Lets an edit reach a child on the keys that they share. It does not become the child's write."""
    assert child.log is not None
    children = _children(thread, child)
    state = child.new_state(_EDITOR)
    reduced = {key for key, _ in edit._writes if edit._rules.reducer(key) is not None}
    shared = {key for key in edit._touched if child.is_branch or _shares(child, key)}
    state._write_all(
        {
            key: [value for each, value in edit._writes if each == key]
            for key in shared & reduced
            if child.rules.reducer(key)
        }
    )
    state._data = data = state._data.copy()
    for key in shared.difference(state._touched):
        child.rules.store(data, key, edit._data.get(key))
        state._touched[key] = None
        if edit._rules.reducer(key) is None:
            # The edit is newer than whatever the child wrote there.
            child.log.by_key.pop(key, None)
    child.data = data
    child.save_changes_in_place()
    for grandchild in children:
        _pass_down(thread, grandchild, state)


def _shares(child: Run, key: str) -> bool:
    """A child that was given its parent's state shares what it accepts; another, only what it has."""
    if not child.has_own_graph:
        return key in child.data
    return (child.notes["inherits"] or key in child.data) and child.program.definition.accepts(key)


async def _edit_as_node(run: Run, driver: Driver, values: Mapping[str, Any], as_node: str) -> None:
    """Routes on from a node as if it had just written these values."""
    steps = {step.label: step for step in run.plan.steps.values()}
    if as_node not in steps or not run.has_own_graph:
        raise GraphRunnerException(
            f"as_node names {as_node!r}, which is not a node. {suggestion(as_node, run.plan.node_ids())}"
        )
    run.driver, run.watchers = driver, None
    visit = StepExecution(run, steps[as_node], _written(run, (values,)), driver)
    token = current_step.set(None)
    try:
        run.next, run.sends, _ = await route(visit, None)
    except ParentJump as jump:
        raise ParentCommand(jump.command) from None
    finally:
        current_step.reset(token)
    run.commit(visit.state)
    run.gate, run.is_unsaved = None, True
    await run.session.with_store(driver, run.save_step, ())
