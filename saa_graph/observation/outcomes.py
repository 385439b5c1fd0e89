"""Tells how a graph, a node or a condition ended."""

import sys
from typing import Literal, TypeAlias

from saa_graph.runtime.interrupts import Paused
from saa_graph.runtime.step import ParentJump

Outcome: TypeAlias = Literal["completed", "failed", "paused", "stopped"]


def outcome_of(raised: BaseException | None) -> Outcome:
    if raised is None or isinstance(raised, ParentJump):
        return "completed"
    if isinstance(raised, Paused):
        return "paused"
    return "failed" if isinstance(raised, Exception) else "stopped"


def raised_since(handled_before: BaseException | None) -> BaseException | None:
    """For a listener's `after`: what ends the node, given what `sys.exception()` was in its `before`.

    The engine calls `after` in a `finally` block, and `on_error` only later.
    """
    return None if sys.exception() is handled_before else sys.exception()
