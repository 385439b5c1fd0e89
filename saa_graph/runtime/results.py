"""Reads what a node or a router returned."""

from __future__ import annotations

from collections.abc import AsyncIterator, Iterator, Mapping
from typing import Any

from saa_graph.errors import GraphRunnerException
from saa_graph.model.commands import Command, MultiCommand
from saa_graph.optional import Optional


def update_and_choice(result: Any, node_id: str, is_router: bool) -> tuple[Mapping[str, Any] | None, Any]:
    """Splits a result into its writes and its say on where to go: a `Command`, a label, or a list of branches."""
    if type(result) is Optional:
        result = result.or_else(None)
    if isinstance(result, Command):
        if result.is_answer():
            raise GraphRunnerException(f"Node {node_id!r} returned an answer. Pass Command(resume=...) to invoke.")
        if result._graph is not None:
            return None, result
        return result._update, result._goto_node if is_router or result._goto_node is None else result
    if is_router:
        if isinstance(result, MultiCommand):
            return result._update, result._goto_nodes
        return None, list(result) if isinstance(result, Iterator) else _in_order(result)
    if result is None or isinstance(result, Mapping):
        return result, None
    remedy = "Return a mapping of updates, a Command or None."
    if isinstance(result, (Iterator, AsyncIterator)):
        remedy += " To stream, return {key: generator}."
    raise GraphRunnerException(f"Node {node_id!r} returned {type(result).__name__}. {remedy}")


def _in_order(labels: Any) -> Any:
    """A set's order differs between processes, and writes merge in the order of their branches."""
    return sorted(labels, key=str) if isinstance(labels, (set, frozenset)) else labels
