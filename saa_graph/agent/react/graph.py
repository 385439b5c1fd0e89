"""Lays out a `ReactAgent`'s graph, under Java's node ids."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from itertools import pairwise
from typing import Any, NamedTuple

import attrs

from saa_graph import v1_1
from saa_graph.agent.history import MESSAGES, History
from saa_graph.agent.hooks.approval import HumanInTheLoopHook
from saa_graph.agent.hooks.base import JUMP_TO, Hook, HookPosition, JumpTo
from saa_graph.agent.hooks.nodes import HookNode, hook_nodes
from saa_graph.agent.hooks.pii import PIIDetectionHook
from saa_graph.agent.methods import is_job
from saa_graph.agent.react.model_node import ModelNode
from saa_graph.agent.react.routing import AfterModel, AfterTools, Router
from saa_graph.agent.react.tool_node import ToolNode
from saa_graph.agent.redaction import Redacting
from saa_graph.ai.output import BeanOutputConverter
from saa_graph.constants import END, START
from saa_graph.errors import GraphStateException
from saa_graph.runnable_config import RunnableConfig
from saa_graph.state.key_strategy_factory import BuiltStrategies
from saa_graph.state.over_all_state import OverAllState
from saa_graph.state.strategies import AppendStrategy, KeyStrategy, StrategyLike, as_strategy
from saa_graph.state_graph import StateGraph


class _Node(NamedTuple):
    id: str
    action: Any
    jumps: Sequence[JumpTo] = ()


@attrs.frozen(kw_only=True)
class Layout:
    name: str
    model: ModelNode
    tools: ToolNode | None
    hooks: Sequence[Hook]
    """In their order."""
    plain_hooks: Mapping[str, Any]
    """Java 1.0's four, by node id. Any may be None."""
    strategies: Sequence[Mapping[str, StrategyLike]]
    should_continue: Callable[[OverAllState], Any] | None
    converter: BeanOutputConverter[Any] | None
    serializer: Any

    def graph(self) -> StateGraph:
        before, after = self._hooks_at(HookPosition.BEFORE_AGENT), self._hooks_at(HookPosition.AFTER_AGENT)[::-1]
        to_model = [*self._hooks_at(HookPosition.BEFORE_MODEL), *self._plain("preLlm")]
        from_model = [*self._plain("postLlm"), *self._hooks_at(HookPosition.AFTER_MODEL)[::-1]]
        reasoning = [*to_model, _Node(RunnableConfig.AGENT_MODEL_NAME, self.model), *from_model]
        tool_node = _Node(RunnableConfig.AGENT_TOOL_NAME, self.tools)
        acting = [] if self.tools is None else [*self._plain("preTool"), tool_node, *self._plain("postTool")]
        jumps = {JumpTo.tool: acting[0].id} if acting else {}
        jumps |= {JumpTo.model: reasoning[0].id, JumpTo.end: after[0].id if after else END}

        run_keys = [key for hook in self.hooks for key in hook.get_run_keys()]
        self.model.instruction.set_other_hooks(run_keys, any(_may_write_any_key(each) for each in before + to_model))
        graph = v1_1.StateGraph(self.name, self._strategies(), self.serializer)
        redactors = [hook.redact for hook in self.hooks if isinstance(hook, PIIDetectionHook)]
        for node in (*before, *reasoning, *acting, *after):
            needs_rules = isinstance(node.action, (HookNode, ModelNode))
            graph.add_node(
                node.id, Redacting(node.action, redactors, self.model.fixed_parts) if needs_rules else node.action
            )
        graph.add_edge(START, before[0].id)
        # A jump to the tools goes by way of the approval hook, unless that has just run.
        chain = [*before, *reasoning]
        approval = next((place for place, node in enumerate(chain) if _asks_approval(node)), 0)
        unapproved = jumps | {JumpTo.tool: chain[approval].id} if approval and acting else jumps
        _connect(graph, chain[: approval + 1], unapproved)
        _connect(graph, chain[approval:], jumps)
        self._leave_model(graph, reasoning[-1], jumps)
        if acting:
            _connect(graph, acting, jumps)
            targets = [jumps[JumpTo.model], jumps[JumpTo.end]]
            graph.add_conditional_edges(acting[-1].id, AfterTools(*targets), targets)
        # The after-agent hooks are where other jumps to the end lead.
        _connect(graph, [*after, _Node(END, None)], unapproved | {JumpTo.end: END})
        return graph

    def _hooks_at(self, position: HookPosition) -> list[_Node]:
        nodes = hook_nodes(self.hooks, position, self.model.output_key)
        return [_Node(node.id, node, list(map(JumpTo.from_string, node.hook.can_jump_to() or ()))) for node in nodes]

    def _plain(self, node_id: str) -> list[_Node]:
        return [] if self.plain_hooks[node_id] is None else [_Node(node_id, self.plain_hooks[node_id])]

    def _leave_model(self, graph: StateGraph, last: _Node, jumps: Mapping[JumpTo, str]) -> None:
        if self.tools is None and self.converter is None and last.action is self.model:
            graph.add_edge(last.id, jumps[JumpTo.end])
            return
        router = AfterModel(
            source=last.id,
            default=jumps[JumpTo.end],
            jumps=jumps,
            agent_name=self.name,
            should_continue=self.should_continue,
            converter=self.converter,
        )
        graph.add_conditional_edges(last.id, router, router.targets())

    def _strategies(self) -> BuiltStrategies:
        strategies = BuiltStrategies({JUMP_TO: KeyStrategy.REPLACE}, ())
        for more in (*self.strategies, *(hook.get_key_strategys() or {} for hook in self.hooks)):
            strategies.update(more)
        if MESSAGES in strategies and not isinstance(as_strategy(MESSAGES, strategies[MESSAGES]), AppendStrategy):
            raise GraphStateException(
                f"The agent {self.name!r} appends to 'messages', so that key takes no other strategy. "
                "To replace the history, write ReplaceAllWith.of(messages), or use a MessagesModelHook."
            )
        strategies[MESSAGES] = History()
        return strategies


def _asks_approval(node: _Node) -> bool:
    return isinstance(node.action, HookNode) and isinstance(node.action.hook, HumanInTheLoopHook)


def _connect(graph: StateGraph, nodes: Sequence[_Node], targets: Mapping[JumpTo, str]) -> None:
    """Leads each node to the next, or to where it may jump."""
    for node, following in pairwise(nodes):
        if node.jumps:
            jumps = {jump: targets[jump] for jump in node.jumps if jump in targets}
            router = Router(source=node.id, default=following.id, jumps=jumps)
            graph.add_conditional_edges(node.id, router, router.targets())
        else:
            graph.add_edge(node.id, following.id)


def _may_write_any_key(node: _Node) -> bool:
    """True for a user's hook that gets the state, which may set the variables of the instruction."""
    return not isinstance(node.action, HookNode) or not (node.action.takes_messages or is_job(node.action.method))
