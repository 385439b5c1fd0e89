"""Nodes, edges and actions, and the plan that compiling makes of them."""

from typing import TYPE_CHECKING

from saa_graph.exports import lazy_exports

if TYPE_CHECKING:
    from saa_graph.model.actions import (
        AsyncCommandAction,
        AsyncEdgeAction,
        AsyncEdgeActionWithConfig,
        AsyncMultiCommandAction,
        AsyncNodeAction,
        AsyncNodeActionWithConfig,
        CommandAction,
        EdgeAction,
        EdgeActionWithConfig,
        InterruptableAction,
        MultiCommandAction,
        NodeAction,
        NodeActionWithConfig,
        edge_async,
        node_async,
    )
    from saa_graph.model.commands import Command, MultiCommand, ParentCommand, Send
    from saa_graph.model.edges import Edge, EdgeCondition, EdgeMappings, EdgeValue
    from saa_graph.model.nodes import Node, SubCompiledGraphNode, SubStateGraphNode
    from saa_graph.model.retry import RetryPolicy
else:
    __getattr__ = lazy_exports(
        __name__,
        {
            ".actions": (
                "AsyncEdgeActionWithConfig",
                "AsyncMultiCommandAction",
                "EdgeActionWithConfig",
                "MultiCommandAction",
                "AsyncCommandAction",
                "AsyncEdgeAction",
                "AsyncNodeAction",
                "AsyncNodeActionWithConfig",
                "CommandAction",
                "EdgeAction",
                "InterruptableAction",
                "NodeAction",
                "NodeActionWithConfig",
                "edge_async",
                "node_async",
            ),
            ".commands": ("Command", "MultiCommand", "ParentCommand", "Send"),
            ".edges": ("Edge", "EdgeCondition", "EdgeMappings", "EdgeValue"),
            ".nodes": ("Node", "SubCompiledGraphNode", "SubStateGraphNode"),
            ".retry": ("RetryPolicy",),
        },
    )

__all__ = [
    "AsyncCommandAction",
    "AsyncEdgeAction",
    "AsyncEdgeActionWithConfig",
    "AsyncMultiCommandAction",
    "AsyncNodeAction",
    "AsyncNodeActionWithConfig",
    "Command",
    "CommandAction",
    "Edge",
    "EdgeAction",
    "EdgeActionWithConfig",
    "EdgeCondition",
    "EdgeMappings",
    "EdgeValue",
    "InterruptableAction",
    "MultiCommand",
    "MultiCommandAction",
    "Node",
    "NodeAction",
    "NodeActionWithConfig",
    "ParentCommand",
    "RetryPolicy",
    "Send",
    "SubCompiledGraphNode",
    "SubStateGraphNode",
    "edge_async",
    "node_async",
]
