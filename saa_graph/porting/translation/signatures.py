"""Writes a function's definition."""

from __future__ import annotations

from collections.abc import Sequence

from saa_graph.porting.python.code import Block, Statement
from saa_graph.porting.report import Cause, Untranslatable
from saa_graph.porting.translation.scopes import Frame


def definition(name: str, params: Sequence[str], frame: Frame, body: Sequence[Statement], result: str = "") -> Block:
    """A `def` that keeps the loop variables that it uses, and may assign those of the function around it."""
    if frame.captures_pattern:
        raise Untranslatable(Cause.CONSTRUCT, "a block lambda in a loop that uses the variable of an instanceof")
    bound = [f"{each}={each}" for each in frame.bound if each not in frame.nonlocals]
    star = ["*"] if bound and not any(each.startswith("*") for each in params) else []
    declared = [f"nonlocal {', '.join(frame.nonlocals)}"] if frame.nonlocals else []
    return Block(f"def {name}({', '.join([*params, *star, *bound])}){result and f' -> {result}'}", [*declared, *body])
