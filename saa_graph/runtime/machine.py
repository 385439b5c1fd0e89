"""The step machine: run a node, route, save, show, and stop where the run should.

It drives the root, every branch and every subgraph alike, and does no I/O but through the run's driver and session.
"""

from __future__ import annotations

from collections.abc import Awaitable
from contextlib import suppress

from saa_graph.concurrency.cancel_scope import Stopped
from saa_graph.constants import END, INTERRUPTED, START
from saa_graph.errors import GraphRunnerException, MaxIterationsException, suggestion
from saa_graph.model.plan import Step
from saa_graph.runtime.actions import perform
from saa_graph.runtime.children.scheduler import run_fork
from saa_graph.runtime.interrupts import GATE, Paused
from saa_graph.runtime.routing import route
from saa_graph.runtime.run import Run
from saa_graph.runtime.step import StepExecution, current_step
from saa_graph.state.action_state import ActionState
from saa_graph.state.over_all_state import state_over

_STEPS_PER_YIELD = 64
"""Async nodes that never wait would otherwise keep the event loop to themselves."""


async def run_graph(run: Run, inputs: ActionState | None) -> None:
    """Runs a root or a subgraph to END: from START with these inputs written, or else from where it stands."""
    watchers = run.watchers
    outer_visit = current_step.set(None)
    try:
        if inputs is not None:
            run.data, run.rules = inputs._data, inputs._rules
            run.is_unsaved |= inputs._rewrote_items
            run.node, run.next, run.iterations = START, START, 1
            if watchers is not None:
                await watchers.tell("on_start", run, START)
            await _start(run, inputs)
        await advance(run)
    except Exception as error:
        if watchers is not None and not run.has_reported_failure:
            await watchers.tell("on_error", run, _blamed(run), error)
        raise
    finally:
        current_step.reset(outer_visit)
    if watchers is not None:
        await watchers.tell("on_complete", run, END)


def traced_graph(run: Run, work: Awaitable[None]) -> Awaitable[None]:
    return work if run.watchers is None else run.watchers.traced("graph", run.program.name or "", run, work)


def _blamed(run: Run) -> str:
    """The node that Java names for a failure between steps."""
    return run.next if run.node is None or run.node == START else run.node


async def _start(run: Run, inputs: ActionState) -> None:
    visit = StepExecution(run, run.plan.steps[START], run.new_state(START), run.driver)
    visit.state._touched = inputs._touched
    try:
        await _take(visit)
    except Paused:
        if not run.path and run.checkpoint_id is None and run.track is not None:
            # START's router has asked, and nothing holds the inputs yet.
            await run.session.with_store(run.driver, run.save_amendment)
        raise
    if run.owns_outbox:
        await run.emit(run.output(START, inputs._writes + visit.state._writes))


async def advance(run: Run) -> None:
    """Takes steps until the run reaches END or, in a branch, a node where it meets others."""
    steps, driver, marks = run.plan.steps, run.driver, run.config._marks
    while True:
        if run.gate is not None or marks:
            await _stop_if_interrupted(run)
        if run.next in run.stops:
            return
        if driver.lifetime.is_over:
            raise Stopped
        step = steps.get(run.next)
        if step is None or step.is_junction:
            await _follow_edge(run)
            continue
        run.iterations += 1
        if run.iterations > run.program.max_iterations:
            raise _out_of_iterations(run)
        if run.iterations % _STEPS_PER_YIELD == 0:
            await driver.yield_to_loop()
        visit = StepExecution(run, step, ActionState(run.data, run.rules, run.flags, step.id), driver)
        await (_take(visit) if run.watchers is None else run.watchers.node(visit, _take))
        if run.shows_steps:
            await run.emit(run.output(step.id, visit.state._writes))


async def _take(visit: StepExecution) -> None:
    """One step. Nothing that it wrote counts unless all of it succeeds."""
    run, step = visit.run, visit.step
    current_step.set(visit)
    try:
        goto = None
        if step.work is not None:
            goto = await perform(visit, step.work)
        elif step.source is not None:
            goto = await run_fork(visit, advance)
        if goto is None and step.id in run.plan.pauses_before_edge:
            next, sends, gate = INTERRUPTED, None, None
        else:
            next, sends, gate = await route(visit, goto)
        visit.is_open = False
        run.commit(visit.state)
        run.node, run.next, run.sends = step.id, next, sends
        run.gate = run.gate_between(step.id, next, gate) if run.plan.has_gates else None
        if run.track is None:
            run.visit = f"{run.iterations}"
        elif run.session.store_turn is None:
            run.save_step(visit.state._touched)
        else:
            await run.session.with_store(run.driver, run.save_step, visit.state._touched)
    except BaseException as raised:
        await _give_up(visit, raised)
        raise


async def _give_up(visit: StepExecution, raised: BaseException) -> None:
    run, was_working = visit.run, visit.is_open
    visit.close(raised)
    if isinstance(raised, Exception):
        _add_note(raised, f"In node {visit.step.id!r} of {run.session.thread_label()}.")
    has_children = visit.step.source is not None or visit.has_had_children
    if was_working and (isinstance(raised, Paused) or (isinstance(raised, Exception) and has_children)):
        # The children's finished work is saved, so what it changed in place must be too.
        try:
            await run.session.with_store(run.driver, run.save_changes_in_place)
        except GraphRunnerException as error:
            if isinstance(raised, Paused):
                raise error from None
            _add_note(raised, f"What was changed in place could not be saved either: {error}")


async def _follow_edge(run: Run) -> None:
    """Routes without running a node: after a pause before the edge, or from a junction."""
    was_paused = run.next == INTERRUPTED or run.next in run.plan.pauses_before_edge
    step = _step_named(run, (run.node or START) if run.next == INTERRUPTED else run.next)
    visit = StepExecution(run, step, run.new_state(step.id), run.driver)
    current_step.set(visit)
    try:
        run.next, run.sends, gate = await route(visit, None)
    except BaseException as raised:
        await _give_up(visit, raised)
        raise
    visit.is_open = False
    run.commit(visit.state)
    run.is_unsaved = True
    # As in Java, going on from a pause neither pauses again at once nor adds to history before the next node.
    run.gate = None if was_paused else run.gate_between(None, run.next, gate)
    can_wait = was_paused and not run.path and run.next != END and run.sends is None
    if run.track is not None and not can_wait:
        await run.session.with_store(run.driver, run.save_step, ())


def _step_named(run: Run, node_id: str) -> Step:
    if node_id not in run.plan.steps:
        raise GraphRunnerException(
            f"The graph has no node {node_id!r}, which {run.session.thread_label()} is to go on from. "
            f"{suggestion(node_id, run.plan.node_ids())} update_state with as_node moves a thread elsewhere."
        )
    return run.plan.steps[node_id]


async def _stop_if_interrupted(run: Run) -> None:
    """Pauses at a static interrupt that no resume has opened, or after a node that the caller has marked."""
    pauses = run.session.pauses
    if run.gate is not None and run.key_for(run.gate, GATE) in pauses.answers:
        run.gate = None
    node_id = run.gate
    if run.iterations and run.node is not None and run.config.is_interrupted(run.node):
        run.config.with_node_resumed(run.node)
        if node_id is None:
            node_id = run.node
            await run.session.with_store(run.driver, run.save_changes_in_place)
    if node_id is not None:
        state = state_over(run.data, run.rules)
        pauses.ask(run, run.key_for(node_id, GATE), GATE, node_id, None, state, run.namespace)
        raise Paused


def _out_of_iterations(run: Run) -> MaxIterationsException:
    return MaxIterationsException(
        f"Maximum number of iterations ({run.program.max_iterations}) reached before node {run.next!r} of "
        f"{run.session.thread_label()}. Raise it with set_max_iterations or recursion_limit, or resume with None."
    )


def _add_note(error: BaseException, note: str) -> None:
    if note not in getattr(error, "__notes__", ()):
        with suppress(AttributeError, TypeError):  # A frozen exception class.
            error.add_note(note)
