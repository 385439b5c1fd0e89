"""Warnings about programs that run, but hardly as their author meant."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Sequence

from saa_graph.checkpoint.log.copying import same
from saa_graph.constants import entered_node
from saa_graph.errors import listed, log_problem
from saa_graph.runnable_config import RunnableConfig
from saa_graph.runtime.children.branches import FinishedBranch
from saa_graph.runtime.program import Program
from saa_graph.state.action_state import ActionState


def warn_of_unused_executors(program: Program, node_ids: Iterable[str]) -> None:
    plans = [each.plan for each in (program, *program.subgraphs())]
    forks = [step for plan in plans for step in plan.steps.values() if step.source is not None]
    sources = {fork.source.label: fork for fork in forks if fork.source is not None}
    for node_id in node_ids:
        # An unknown id may belong to a graph that some node invokes.
        if node_id not in (*sources, RunnableConfig.AGENT_TOOL_NAME) and any(node_id in plan.steps for plan in plans):
            before = [label for label, fork in sources.items() if node_id == fork.id or node_id in fork.starts]
            log_problem(
                "The executor for node %r is never used, as no branches leave that node. Add it under the id of the "
                "node whose edges fork: %s.",
                node_id,
                listed(before or sources),
            )


def warn_of_unused_aggregations(program: Program, node_ids: Iterable[str]) -> None:
    entrances = Counter(
        entered_node(target)
        for each in (program, *program.subgraphs())
        for step in each.plan.steps.values()
        for target in step.successors()
    )
    has_routers = any(step.router for each in (program, *program.subgraphs()) for step in each.plan.steps.values())
    for node_id in node_ids:
        # The copies of a `Send` join at a node with a single edge.
        if entrances[node_id] < (1 if has_routers else 2):
            log_problem(
                "The aggregation strategy for %r is not used, as no branches of this graph join there.", node_id
            )


def warn_of_stale_copy(key: str, state: ActionState, branches: Sequence[FinishedBranch]) -> None:
    """Call it before the merge, for a key that several branches have replaced."""
    old, writers = state.contents.get(key), [each for each in branches if each.writes.get(key)]
    if old is not None and same(old, writers[-1].writes[key][-1]):
        undone = next((each for each in reversed(writers) if not same(old, each.writes[key][-1])), None)
        if undone is not None:
            log_problem(
                "Branch %r changed the key %r, and the later branch %r wrote the old value back, which wins. "
                "Return only the keys that a node changes.",
                undone.branch.head,
                key,
                writers[-1].branch.head,
            )
