"""Assignments and increments, as statements and as values."""

from __future__ import annotations

import ast
from collections.abc import Callable

from attrs import evolve

from saa_graph.porting.python import trees
from saa_graph.porting.python.code import Statement
from saa_graph.porting.report import Cause, Untranslatable
from saa_graph.porting.symbols.model import INT, Type
from saa_graph.porting.syntax import Node
from saa_graph.porting.translation.context import Context, ExpressionRule
from saa_graph.porting.translation.operators import operate
from saa_graph.porting.translation.references import find_variable
from saa_graph.porting.translation.values import Value, as_text, cast, may_be_surrogate

_ONE = Value(trees.constant(1), INT)


def assigned(target: ast.expr, value: Value, kind: Type) -> Value:
    """The assignment of a value to a variable, a field or an element."""
    if isinstance(target, ast.Name):
        tree: ast.expr = ast.NamedExpr(target, value.tree)
    elif isinstance(target, ast.Attribute):
        tree = trees.call("java.assign", target.value, trees.constant(target.attr), value.tree)
    elif isinstance(target, ast.Subscript):
        tree = trees.call("java.store", target.value, target.slice, value.tree)
    else:
        raise Untranslatable(Cause.CONSTRUCT, "an assignment to something that is a constant in Python")
    statement = f"{trees.show(target)} = {trees.show(value.tree)}"
    # Python evaluates the value before the target.
    is_order_free = not _depends(target, value.tree) and not _depends(value.tree, target)
    if isinstance(target, ast.Subscript) and trees.has_effects(value.tree):
        is_order_free &= not _reads_an_object(target.slice)
    return Value(
        tree,
        kind,
        not value.may_be_null,
        statements=[statement] if is_order_free or isinstance(target, ast.Name) else None,
    )


def _reads_an_object(position: ast.expr) -> bool:
    """Whether a call could change what this gives. It cannot change a local variable."""
    inner = position.args[0] if isinstance(position, ast.Call) and trees.is_call(position, "java.index") else position
    return trees.contains(inner, ast.Call, ast.Attribute, ast.Subscript)


def _depends(first: ast.expr, second: ast.expr) -> bool:
    """Whether evaluating `first` may change what `second` gives."""
    changed = {each.target.id for each in ast.walk(first) if isinstance(each, ast.NamedExpr)}
    return bool(changed.intersection(trees.names(second))) or (trees.has_effects(first) and trees.has_effects(second))


def _target(cx: Context, node: Node) -> Value:
    node = node.bare
    found = find_variable(cx, node.text) if node.kind == "identifier" else None
    if found and found[1] is not cx.frame:
        if found[0].python not in cx.frame.nonlocals:
            cx.frame.nonlocals.append(found[0].python)
        return Value(trees.name(found[0].python), found[0].type)
    return cx.value(node)


def _modified(cx: Context, node: Node, operator: str, operand: Callable[[], Value]) -> Value:
    """`target op= operand`, whose target is evaluated once."""
    old = _target(cx, node)
    write = read = old.tree
    if trees.has_effects(read) and isinstance(read, (ast.Attribute, ast.Subscript)):
        write, read = _once(cx, read)
    given = operand()
    new = cast(operate(operator, evolve(old, expression=read), given), old.type)
    new = _wrapped(new, read)
    result = assigned(write, new, old.type)
    if write is not read:
        return evolve(result, statements=None)
    statement: Statement | None = None
    if old.type.name == "String" and not old.may_be_null and not may_be_surrogate(given):
        statement = f"{trees.show(read)} += {trees.show(as_text(given))}"
    elif isinstance(new.tree, ast.BinOp) and new.tree.left is read:
        statement = trees.show(ast.AugAssign(read, new.tree.op, new.tree.right))  # type: ignore[arg-type]
    return evolve(result, statements=[statement]) if statement else result


def _once(cx: Context, target: ast.Attribute | ast.Subscript) -> tuple[ast.expr, ast.expr]:
    """The target twice: as it is evaluated first, which keeps its parts in variables, and as it is read from those."""
    kept: dict[ast.AST, ast.Name] = {}
    for part in ast.iter_child_nodes(target):
        if isinstance(part, ast.expr) and not trees.is_simple(part):
            kept[part] = ast.Name(cx.frame.keep("target" if part is target.value else "position"), ast.Load())
    first = trees.rebuilt(target, lambda part: ast.NamedExpr(kept[part], part) if part in kept else part)
    return first, trees.rebuilt(target, lambda part: kept.get(part, part))


def _assignment(cx: Context, node: Node, expected: Type) -> Value:
    operator = node.tokens[0].removesuffix("=")
    if operator:
        return _modified(cx, node["left"], operator, lambda: cx.value(node["right"]))
    target = _target(cx, node["left"])
    return assigned(target.tree, _wrapped(cx.value(node["right"], target.type), target.tree), target.type)


def _wrapped(value: Value, target: ast.expr) -> Value:
    """A variable that is multiplied into itself, as a hash or a seed is, soon overflows."""
    if value.type.name not in ("int", "long") or not isinstance(value.tree, ast.BinOp):
        return value
    sums = [value.tree]
    for each in sums:
        sums += [side for side in (each.left, each.right) if isinstance(side, ast.BinOp)]
    factors = [side for each in sums if isinstance(each.op, ast.Mult) for side in (each.left, each.right)]
    factors += [side for each in factors if isinstance(each, ast.BinOp) for side in (each.left, each.right)]
    if trees.show(target) not in map(trees.show, factors):
        return value
    return Value(trees.call("java.to_int", value.tree, *[trees.constant(64)] * (value.type.name == "long")), value.type)


def _update(cx: Context, node: Node, expected: Type) -> Value:
    operator = node.tokens[0][0]
    result = _modified(cx, node.children[0], operator, lambda: _ONE)
    if node.children[0].start > node.start:
        return result
    before = cast(operate("-" if operator == "+" else "+", result, _ONE), result.type)
    return evolve(before, statements=result.as_statements())


EXPRESSIONS: dict[str, ExpressionRule] = {"assignment_expression": _assignment, "update_expression": _update}
