"""Turns a `StateGraph` into a plan: flattens its subgraphs, checks its forks and places its interrupts."""

from __future__ import annotations

from collections.abc import Iterable
from typing import TYPE_CHECKING

from saa_graph.constants import END, START, parallel_node_id
from saa_graph.errors import GraphStateException, suggestion
from saa_graph.model.edges import Edge
from saa_graph.model.invocation import Action
from saa_graph.model.nodes import CommandNode, Node, SubCompiledGraphNode, SubStateGraphNode
from saa_graph.model.plan import Names, Plan, Step, Work
from saa_graph.state.definition import StateDefinition

if TYPE_CHECKING:
    from saa_graph.compile_config import CompileConfig
    from saa_graph.state_graph import StateGraph


def make_plan(graph: StateGraph, config: CompileConfig) -> tuple[Plan, StateDefinition]:
    planner = _Planner(config)
    names = Names(None)
    definition = planner.add_graph(graph, "", planner.add(Step(START, names, START, is_junction=True)), END)
    plan = Plan(planner.steps, planner.members)
    for fork in planner.declared_forks:
        plan.shape(fork)
    planner.place_interrupts(plan)
    return plan, definition


class _Planner:
    def __init__(self, config: CompileConfig) -> None:
        self._config = config
        self._subgraphs: dict[str, tuple[Step, Step]] = {}
        self.steps: dict[str, Step] = {}
        self.members: dict[str, frozenset[str]] = {}
        self.declared_forks: list[Step] = []

    def add(self, step: Step) -> Step:
        if self.steps.setdefault(step.id, step) is not step:
            raise GraphStateException(
                f"Two nodes have the id {step.id!r} once subgraphs are flattened. Rename one of them."
            )
        return step

    def add_graph(self, graph: StateGraph, prefix: str, entry: Step, exit_id: str) -> StateDefinition:
        definition, names = graph._define_state(), entry.names
        names.flat[END] = exit_id
        sources = {START: entry}
        for node in graph.nodes.elements:
            flat_id = prefix + node._id
            if isinstance(node, SubStateGraphNode):
                first, sources[node._id] = self._add_subgraph(node, flat_id, names, definition)
                names.flat[node._id] = first.id
            else:
                step = sources[node._id] = self.add(Step(flat_id, names, flat_id))
                names.flat[node._id] = flat_id
                if (action := node._action(self._config)) is not None:
                    child = node._compiled_graph if isinstance(node, SubCompiledGraphNode) else None
                    step.work = Work(action, child, node._retry, node._timeout)
        for edge in graph.edges.elements:
            self._add_edge(sources[edge._source_id], edge, graph.nodes._by_id.get(edge._source_id))
        return definition

    def _add_subgraph(
        self, node: SubStateGraphNode, flat_id: str, names: Names, definition: StateDefinition
    ) -> tuple[Step, Step]:
        already = len(self.steps)
        entry = self.add(Step(f"{flat_id}-{START}", Names(names), f"{flat_id}-{START}", is_junction=True))
        exit = self.add(Step(f"{flat_id}-{END}", names, flat_id, is_junction=True))
        definition.adopt(self.add_graph(node.sub_graph(), flat_id + "-", entry, exit.id))
        self.members[entry.id] = frozenset(list(self.steps)[already:])
        self._subgraphs[flat_id] = (entry, exit)
        return entry, exit

    def _add_edge(self, step: Step, edge: Edge, node: Node | None) -> None:
        flat, condition = step.names.flat, edge._targets[0]._value
        if condition is not None:
            action = Action(condition.action(), f"The router of {step.label!r}")
            policy = (node._retry, node._timeout) if isinstance(node, CommandNode) else (None, None)
            step.router = Work(action, None, *policy)
            step.mappings = {label: flat[target] for label, target in condition._mappings.items()}
            fork = self._add_fork(step, step.mappings.values())
            if condition._is_parallel:
                self.declared_forks.append(fork)
        elif len(edge._targets) == 1:
            step.target = flat[edge._targets[0]._id or END]
        else:
            fork = self._add_fork(step, [flat[target._id or END] for target in edge._targets])
            step.target = fork.id
            self.declared_forks.append(fork)

    def _add_fork(self, source: Step, starts: Iterable[str]) -> Step:
        fork_id = parallel_node_id(source.label)
        return self.add(Step(fork_id, source.names, fork_id, source=source, starts=tuple(dict.fromkeys(starts))))

    def place_interrupts(self, plan: Plan) -> None:
        before, after = set[str](), set[str]()
        for node_id in self._known(plan, "before", self._config.interrupts_before()):
            before.update(
                self._first_steps(plan, self._subgraphs[node_id][0]) if node_id in self._subgraphs else [node_id]
            )
        for node_id in self._known(plan, "after", self._config.interrupts_after()):
            after.add(self._subgraphs[node_id][1].id if node_id in self._subgraphs else node_id)
        plan.pauses_before, plan.pauses_after = frozenset(before), frozenset(after)
        plan.has_gates = bool(before or after)
        if self._config.interrupt_before_edge():
            plan.pauses_before_edge = plan.pauses_after

    def _known(self, plan: Plan, when: str, node_ids: frozenset[str]) -> frozenset[str]:
        for node_id in sorted(node_ids):
            if node_id not in self._subgraphs and (node_id not in self.steps or node_id == START):
                known = [*plan.node_ids(), *self._subgraphs]
                raise GraphStateException(
                    f"interrupt_{when} names {node_id!r}, which is not a node. {suggestion(node_id, known)}"
                )
        return node_ids

    def _first_steps(self, plan: Plan, entry: Step) -> set[str]:
        """The steps that a flattened subgraph can begin with."""
        found, queue = set[str](), [entry.id]
        for step in (self.steps[step_id] for step_id in queue if step_id in self.members[entry.id]):
            if step.id not in found:
                found.add(step.id)
                if step.is_junction:
                    queue += [*plan.successors(step), *([parallel_node_id(step.label)] if step.router else [])]
        return {step_id for step_id in found if not self.steps[step_id].is_junction}
