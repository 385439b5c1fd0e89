"""`break` and `continue`. Python has no labels, so a jump out of several loops travels in a flag."""

from __future__ import annotations

from collections.abc import Callable

from saa_graph.porting.python.code import Block, Statement, ends_flow
from saa_graph.porting.report import Cause, Untranslatable
from saa_graph.porting.symbols.naming import snake
from saa_graph.porting.syntax import Node
from saa_graph.porting.translation.context import Context, StatementRule
from saa_graph.porting.translation.scopes import Jump

LOOPS = ("for_statement", "enhanced_for_statement", "while_statement", "do_statement")


def labels_of(node: Node) -> list[str]:
    found = []
    while node.parent is not None and node.parent.kind == "labeled_statement":
        node = node.parent
        found.append(node.children[0].text)
    return found


def within(cx: Context, jump: Jump, translate: Callable[[], list[Statement]]) -> list[Statement]:
    """Translates a statement that jumps may leave, and passes on those that are meant for one further out."""
    with cx.frame.jump(jump):
        body = translate()
    if jump.kind != "loop" and jump.is_python_loop:
        body = [Block("while True", body if ends_flow(body) else [*body, "break"])]
    found: list[Statement] = [*(f"{flag} = False" for flag in jump.flags.values()), *body]
    for flag, target in jump.checks.items():
        kind = next(kind for kind, name in target.flags.items() if name == flag)
        reset = [f"{flag} = False"] if kind == "continue" and _innermost(cx) is target else []
        found.append(Block(f"if {flag}", [*reset, *leave(cx, target, kind, is_flagged=True)]))
    return found


def _innermost(cx: Context) -> Jump:
    return next(jump for jump in reversed(cx.frame.jumps) if jump.is_python_loop)


def leave(cx: Context, target: Jump, kind: str, *, is_flagged: bool = False) -> list[Statement]:
    """A "break" or "continue" of the target."""
    inner = _innermost(cx)
    if inner is target:
        return [*target.before_continue(), kind] if kind == "continue" else [kind]
    if kind not in target.flags:
        target.flags[kind] = cx.frame.keep(f"{kind}_{snake(target.labels[0]) if target.labels else target.kind}")
    inner.checks[target.flags[kind]] = target
    return ["break"] if is_flagged else [f"{target.flags[kind]} = True", "break"]


def _jump(cx: Context, node: Node) -> list[Statement]:
    kind = node.tokens[0]
    label = node.children[0].text if node.children else None
    for target in reversed(cx.frame.jumps):
        if label in target.labels if label else target.kind == "loop" or (target.kind, kind) == ("switch", "break"):
            return leave(cx, target, kind) if target.is_python_loop else []
    raise Untranslatable(Cause.CONSTRUCT, f"a {kind} with nothing to leave")


def _labeled(cx: Context, node: Node) -> list[Statement]:
    if len(node.children) < 2:
        return []
    inner = node.children[1]
    if inner.kind in (*LOOPS, "labeled_statement"):
        return cx.statement(inner)
    return within(cx, Jump("block", labels_of(inner)), lambda: cx.body(inner))


STATEMENTS: dict[str, StatementRule] = {
    "break_statement": _jump,
    "continue_statement": _jump,
    "labeled_statement": _labeled,
}
