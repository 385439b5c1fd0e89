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
    """The exception that is ending a node, or None. Call it in a listener's `after`.

    `handled_before` is what `sys.exception()` gave in the listener's `before`. The engine calls `after` in a `finally`
    block, and `on_error` only later.
    """
    return None if sys.exception() is handled_before else sys.exception()
