"""A chain from Lombok's `builder()` to `build()`, which becomes one call with keywords."""

from __future__ import annotations

import ast

from saa_graph.porting.python import trees
from saa_graph.porting.report import Cause, Untranslatable
from saa_graph.porting.symbols import lombok
from saa_graph.porting.translation.context import Context
from saa_graph.porting.translation.invocations import Call, Special, arguments
from saa_graph.porting.translation.values import (
    Value,
    default_of,
)

_COPY = "attrs.evolve"


def _new_builder(cx: Context, call: Call) -> Value:
    if call.method.name == "toBuilder":
        return Value(trees.call(_COPY, call.instance.tree), call.method.result, is_present=True)
    return Value(trees.call(cx.names.of_class(call.method.owner)), call.method.result, is_present=True)


def _builder_chain(call: Call) -> ast.Call:
    tree = call.instance.tree
    built = call.method.owner.outer
    if (
        not isinstance(tree, ast.Call)
        or built is None
        or not (trees.dotted_name(tree.func) or "").endswith((built.python, _COPY))
    ):
        raise Untranslatable(Cause.CONSTRUCT, "a Lombok builder that is not one chain from builder() to build()")
    return tree


def _set_on_builder(cx: Context, call: Call) -> Value:
    chain, built = _builder_chain(call), call.method.owner.outer
    assert built is not None
    [value], kind = arguments(cx, call)
    keyword = ast.keyword(built.fields[call.method.name].python.lstrip("_"), value.tree)
    return Value(
        ast.Call(chain.func, chain.args, [*(each for each in chain.keywords if each.arg != keyword.arg), keyword]),
        kind,
        True,
    )


def _build(cx: Context, call: Call) -> Value:
    """Lombok's builder ignores a field's initializer unless the field has `@Builder.Default`."""
    chain, built = _builder_chain(call), call.method.owner.outer
    assert built is not None
    if trees.is_call(chain, _COPY):
        return Value(chain, built.type(), is_present=True)
    given = {each.arg for each in chain.keywords}
    unset = [field for field in lombok.settable_fields(built) if field.python.lstrip("_") not in given]
    is_declarative = lombok.is_declarative(built)
    has_defaults = any("Default" in lombok.annotations_of(field) for field in unset)
    if not is_declarative and (
        has_defaults or not any(each.sets and each.python == "__init__" for each in built.own_methods("new"))
    ):
        raise Untranslatable(Cause.CONSTRUCT, "a Lombok builder for a class whose construction has code of its own")
    cleared = [
        ast.keyword(field.python.lstrip("_"), default_of(field.type))
        for field in unset
        if not is_declarative or (lombok.initializer_of(field) and "Default" not in lombok.annotations_of(field))
    ]
    return Value(ast.Call(chain.func, [], [*chain.keywords, *cleared]), built.type(), is_present=True)


SPECIALS: dict[str, Special] = {
    "new_builder": _new_builder,
    "set_on_builder": _set_on_builder,
    "build": _build,
}
