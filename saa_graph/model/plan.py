"""A graph as the step machine reads it: flat, validated, and fixed at compile time."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from types import FunctionType, MappingProxyType
from typing import TYPE_CHECKING, Any

import attrs

from saa_graph.constants import END, INTERRUPTED
from saa_graph.model.actions import InterruptableAction
from saa_graph.model.invocation import Action
from saa_graph.model.joins import ForkShape, Paths, UnjoinableFork
from saa_graph.model.retry import RetryPolicy

if TYPE_CHECKING:
    from saa_graph.compiled_graph import CompiledGraph


_NO_MAPPINGS: Mapping[Any, str] = MappingProxyType({})


class Names:
    """The flat ids behind the node ids that one graph's own code uses. A flattened subgraph has its own."""

    def __init__(self, outer: Names | None) -> None:
        self.flat: dict[str, str] = {}
        self.outer = outer


class Work:
    """A user's action or a compiled subgraph, with the way it is retried and timed."""

    __slots__ = ("action", "graph", "retry", "timeout", "has_policy", "hook", "can_travel")

    def __init__(
        self, action: Action, graph: CompiledGraph | None, retry: RetryPolicy | None, timeout: float | None
    ) -> None:
        self.action, self.graph, self.retry, self.timeout = action, graph, retry, timeout
        self.has_policy = retry is not None or timeout is not None
        source = action.source
        is_interruptable = type(source) is not FunctionType and isinstance(source, InterruptableAction)
        self.hook = source.interrupt if is_interruptable else None  # type: ignore[attr-defined]
        self.can_travel = not getattr(source, "_stays_with_the_run", False)
        """Whether an executor may run it."""


@attrs.define(eq=False, repr=False)
class Step:
    """A node, a parallel step, or a junction, which only routes: START, or a flattened subgraph's entry or exit."""

    id: str
    names: Names
    label: str
    """The id that users know it by."""
    work: Work | None = None
    target: str | None = None
    """Where its plain edge leads. Several plain edges lead to a parallel step."""
    router: Work | None = None
    mappings: Mapping[Any, str] = _NO_MAPPINGS
    is_junction: bool = False
    starts: tuple[str, ...] = ()
    """For a parallel step, the nodes that its branches can start with."""
    source: Step | None = None
    """For a parallel step, the step whose edges fork."""


class Plan:
    def __init__(self, steps: dict[str, Step], members: Mapping[str, frozenset[str]]) -> None:
        self.steps = steps
        self.pauses_before: frozenset[str] = frozenset()
        self.pauses_after: frozenset[str] = frozenset()
        self.pauses_before_edge: frozenset[str] = frozenset()
        self.has_gates = False
        self._members = members
        """The steps of each flattened subgraph, by its entry."""
        self._paths: Paths | None = None
        self._shapes: dict[tuple[str, tuple[str, ...], frozenset[str]], ForkShape] = {}

    def node_ids(self) -> list[str]:
        return [step.id for step in self.steps.values() if not step.is_junction and step.source is None]

    def successors(self, step: Step) -> tuple[str, ...]:
        if step.source is not None:
            return step.starts
        return tuple(dict.fromkeys(step.mappings.values())) if step.target is None else (step.target,)

    def gate(self, node: str | None, next: str | None) -> str | None:
        """The node whose static interrupt stops a run between these two."""
        if next == END:
            return None
        if next == INTERRUPTED or node in self.pauses_after:
            return node
        return next if next in self.pauses_before else None

    def shape(self, fork: Step, chosen: Sequence[Sequence[Any]] | None = None) -> ForkShape:
        """How a fork's branches meet. All its targets fix that; if they cannot, those that its router chose do.

        `chosen` holds each branch's first node with its `Send`'s data or None. A node that is sent to is no join.
        """
        sent_to = frozenset(node_id for node_id, data in chosen or () if data is not None)
        try:
            shape = self._shape(fork, fork.starts, frozenset())
            return self._shape(fork, fork.starts, sent_to) if shape.join in sent_to else shape
        except UnjoinableFork:
            if chosen is None:
                raise
            return self._shape(fork, tuple(sorted({node_id for node_id, _ in chosen})), sent_to)

    def _shape(self, fork: Step, starts: tuple[str, ...], not_joins: frozenset[str]) -> ForkShape:
        key = (fork.id, starts, not_joins)
        if key not in self._shapes:
            if self._paths is None:
                steps = self.steps.values()
                edges = {step.id: self.successors(step) for step in steps if not step.source or step.source.target}
                self._paths = Paths(edges, self._members)
            assert fork.source is not None
            self._shapes[key] = self._paths.fork(fork.source.id, starts, not_joins)
        return self._shapes[key]
