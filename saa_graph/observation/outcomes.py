"""Tells how a graph, a node or a condition ended."""

from typing import Literal, TypeAlias

from saa_graph.runtime.pauses import Paused
from saa_graph.runtime.visit import ParentJump

Outcome: TypeAlias = Literal["completed", "failed", "paused", "stopped"]


def outcome_of(raised: BaseException | None) -> Outcome:
    if raised is None or isinstance(raised, ParentJump):
        return "completed"
    if isinstance(raised, Paused):
        return "paused"
    return "failed" if isinstance(raised, Exception) else "stopped"
