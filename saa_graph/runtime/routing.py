"""Decides what follows a step: by its goto, its edge or its router."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, TypeAlias

from saa_graph.constants import END, parallel_node_id
from saa_graph.errors import GraphRunnerException, listed, quoted, suggestion
from saa_graph.model.commands import Command, Send
from saa_graph.model.joins import UnjoinableFork
from saa_graph.model.plan import Names, Step, Work
from saa_graph.runtime.actions import perform
from saa_graph.runtime.step import ParentJump, StepExecution

Route: TypeAlias = tuple[str, list[list[Any]] | None, str | None]
"""The next step; its branches, if a router forked; and a flattened subgraph that was left and is to be paused after."""


async def route(visit: StepExecution, goto: Command[Any] | str | None) -> Route:
    """Routes on from the visit's step, through any junctions. A `goto` that is a string is a flat id already."""
    run, step = visit.run, visit.step
    plan, gate = run.plan, None
    target = _destination(visit, step.names, goto) if isinstance(goto, Command) else goto
    while True:
        if target is None:
            target = step.target
        if target is None:
            if step.router is None:
                raise GraphRunnerException(
                    f"Node {step.label!r} has no outgoing edge. Add one, to END if it is the last, or return a Command."
                )
            if run.watchers is None:
                choice = await perform(visit, step.router, is_router=True)
            else:
                choice = await _watched(visit, step, step.router)
            if type(choice) is str and choice in step.mappings:
                target = step.mappings[choice]
            elif isinstance(choice, Command):
                target = _destination(visit, step.names, choice)
            elif isinstance(choice, (list, tuple, Send)):
                return parallel_node_id(step.label), _branches(visit, step, choice), gate
            else:
                target = _mapped(step, choice)
        if target in run.stops or not plan.steps[target].is_junction:
            return target, None, gate
        step, target = plan.steps[target], None
        if step.id in plan.pauses_before_edge:
            return step.id, None, step.label
        if step.id in plan.pauses_after:
            gate = step.label


async def _watched(visit: StepExecution, step: Step, router: Work) -> Any:
    async def choose() -> Any:
        choice = await perform(visit, router, is_router=True)
        if isinstance(choice, str):
            # Inside the span, so that a label without a mapping counts against the edge.
            _mapped(step, choice)
        return choice

    assert visit.run.watchers is not None
    return await visit.run.watchers.traced("edge", step.label, visit.run, choose())


def _mapped(step: Step, label: object) -> str:
    try:
        return step.mappings[label]
    except (KeyError, TypeError):
        raise GraphRunnerException(
            f"The router of {step.label!r} returned {quoted(label)}, which has no mapping. "
            f"Return one of {listed(step.mappings)}, or add it to the mappings."
        ) from None


def _destination(visit: StepExecution, names: Names, command: Command[Any]) -> str:
    if command._graph is not None:
        if names.outer is None:
            raise ParentJump(command)
        names = names.outer
        visit.state._write(command._update)
    node_id = command._goto_node
    if not isinstance(node_id, str) or node_id not in names.flat:
        raise GraphRunnerException(
            f"Node {visit.step.id!r} wants to go to {quoted(node_id)}, which is not a node. "
            + suggestion(node_id, names.flat)
        )
    if not visit.run.may_go_to(names.flat[node_id]):
        raise GraphRunnerException(
            f"Node {visit.step.id!r} runs in a branch and wants to go to {node_id!r}, which is outside it. "
            "Go to a node of the same branch or to its join, or give the node a conditional edge that names the target."
        )
    return names.flat[node_id]


def _branches(visit: StepExecution, step: Step, choice: Send | Sequence[object]) -> list[list[Any]]:
    plan = visit.run.plan
    fork, branches, labelled = plan.steps[parallel_node_id(step.label)], list[list[Any]](), set()
    for each in [choice] if isinstance(choice, Send) else choice:
        if isinstance(each, Send):
            branches.append([_sent_to(step, fork, each._node), dict(each._data)])
        elif (target := _mapped(step, each)) not in labelled:
            labelled.add(target)
            branches.append([target, None])
    try:
        plan.shape(fork, branches)
    except UnjoinableFork as error:
        raise GraphRunnerException(str(error)) from None
    return branches


def _sent_to(step: Step, fork: Step, node_id: str) -> str:
    target = step.names.flat.get(node_id) if isinstance(node_id, str) else None
    if target not in fork.starts and isinstance(node_id, str):
        target = step.mappings.get(node_id)
    if target is None or target == step.names.flat[END]:
        known = [name for name, flat in step.names.flat.items() if flat in fork.starts and name != END]
        raise GraphRunnerException(
            f"The router of {step.label!r} returned a Send to {quoted(node_id)}, which is not a node in its mappings. "
            + suggestion(node_id, known)
        )
    return target
