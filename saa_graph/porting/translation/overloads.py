"""Picks the overload that a call means."""

from __future__ import annotations

from collections.abc import Sequence

from saa_graph.porting.report import Cause, Untranslatable
from saa_graph.porting.symbols.inference import Argument, best_overloads
from saa_graph.porting.symbols.model import UNKNOWN, Class, Method, Origin, Type
from saa_graph.porting.symbols.naming import overridden
from saa_graph.porting.symbols.table import find_methods
from saa_graph.porting.syntax import Node
from saa_graph.porting.translation.context import Context
from saa_graph.porting.translation.references import value_or_class
from saa_graph.porting.translation.values import Value

FUNCTION_KINDS = ("lambda_expression", "method_reference")


def lambda_parameters(node: Node) -> list[Node]:
    given = node["parameters"]
    return [given] if given.kind == "identifier" else given.children


def reference_arities(target: Value | Class, name: str) -> frozenset[int]:
    """How many arguments a method reference may get. It is empty if that is not known."""
    methods = [method for method, _ in find_methods(target.type if isinstance(target, Value) else target.type(), name)]
    is_unbound = isinstance(target, Class) and name != "new"
    return frozenset(
        count + (is_unbound and not method.is_static) for method in methods for count in range(8) if method.takes(count)
    )


def _argument(cx: Context, given: Node | Value) -> Argument:
    if isinstance(given, Value):
        return Argument(given.type)
    given = given.bare
    if given.kind == "lambda_expression":
        return Argument(is_function=True, arities=frozenset([len(lambda_parameters(given))]))
    if given.children[0].kind not in ("identifier", "field_access", "this"):
        return Argument(is_function=True)
    name = "new" if "new" in given.tokens else given.children[-1].text
    return Argument(is_function=True, arities=reference_arities(value_or_class(cx, given.children[0]), name))


def choose(
    cx: Context, candidates: Sequence[tuple[Method, Type]], args: Sequence[Node | Value]
) -> tuple[Method, Type, list[Node | Value]] | None:
    """The overload for these arguments, with its owner and the arguments, of which some are now translated."""
    fitting: dict[Method, Type] = {}
    hidden: set[Method] = set()
    for method, owner in candidates:
        if method.takes(len(args)) and method not in hidden:
            fitting[method] = owner
            hidden.update(overridden(method) if method.owner.origin is Origin.SOURCE else ())
    if len(fitting) < 2:
        return next(((method, owner, list(args)) for method, owner in fitting.items()), None)
    given: list[Node | Value] = []
    for position, each in enumerate(args):
        wanted = {method.param(position).substituted(owner.bindings()) for method, owner in fitting.items()}
        is_ready = isinstance(each, Node) and each.bare.kind not in FUNCTION_KINDS
        given.append(cx.raw_value(each, wanted.pop() if len(wanted) == 1 else UNKNOWN) if is_ready else each)  # type: ignore[arg-type]
    ours = [method for method in fitting if method.owner.origin is Origin.API]
    # Our own overloads are one Python function, whose last signature takes what all the others do.
    general = ours[-1:] if ours and all(method.owner is ours[0].owner for method in ours) else ours[:1]
    if ours and next(iter(fitting)) is ours[0]:
        fitting = {method: fitting[method] for method in ours}
    best = best_overloads(list(fitting), [_argument(cx, each) for each in given]) or general
    if not best:
        return None
    if best[0] in ours:
        best = best[:1] if len({method.result for method in best}) == 1 or len(best) <= 2 else general
    elif len({(method.python, method.template, method.statement) for method in best}) > 1:
        raise Untranslatable(Cause.INFERENCE, f"which overload of {best[0].owner.simple_name}.{best[0].name} is meant")
    return best[0], fitting[best[0]], given
