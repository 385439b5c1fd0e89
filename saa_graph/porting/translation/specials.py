"""The library calls that a template cannot express. A table names one as `@name`."""

from __future__ import annotations

import ast
import re

from attrs import evolve

from saa_graph.porting.python import trees
from saa_graph.porting.python.code import Block, Statement
from saa_graph.porting.python.simplifying import simplified
from saa_graph.porting.report import Cause, Untranslatable
from saa_graph.porting.symbols import lombok
from saa_graph.porting.symbols.model import BOOLEAN, VOID, WHOLE, Type
from saa_graph.porting.symbols.tables import jdk
from saa_graph.porting.syntax import Node
from saa_graph.porting.translation.context import Context
from saa_graph.porting.translation.invocations import Call, Special, arguments, lambda_parameters, written
from saa_graph.porting.translation.operators import instance_test
from saa_graph.porting.translation.references import class_tree
from saa_graph.porting.translation.scopes import Jump
from saa_graph.porting.translation.values import (
    Value,
    as_present,
    as_text,
    concatenated,
    converted,
    default_of,
    prints_as_in_java,
    string,
)

_WRITES = re.compile("add|remove|set|clear|sort|retainAll|replaceAll|reverse|shuffle|swap")
_DATE_FIELDS = {"yyyy": "%Y", "yy": "%y", "MM": "%m", "dd": "%d", "HH": "%H", "mm": "%M", "ss": "%S"}
_LEVELS = {"trace": "debug", "warn": "warning"}


def with_template(cx: Context, call: Call, template: str, statement: str = "") -> Value:
    return written(cx, evolve(call, method=evolve(call.method, template=template, statement=statement)))


def _receiver(call: Call) -> Value:
    assert call.receiver is not None
    return call.receiver


def _map_of(cx: Context, call: Call) -> Value:
    count = len(call.args) // 2
    keys, values = Type("K", is_variable=True), Type("V", is_variable=True)
    args, kind = arguments(
        cx, evolve(call, method=evolve(call.method, params=(keys, values) * count, is_varargs=False))
    )
    return Value(ast.Dict([each.tree for each in args[::2]], [each.tree for each in args[1::2]]), kind, is_present=True)


def _list_of(cx: Context, call: Call) -> Value:
    """`Arrays.asList(array)` is the array itself, since changes go through to it."""
    args, kind = arguments(cx, call)
    if len(args) == 1 and isinstance(args[0].tree, ast.Starred):
        return Value(args[0].tree.value, kind, is_present=True)
    return Value(ast.List([each.tree for each in args], ast.Load()), kind, is_present=True)


def _equals(cx: Context, call: Call) -> Value:
    receiver, [other] = _receiver(call), arguments(cx, call)[0]
    if receiver.type.name == "String" or (receiver.type.cls and receiver.type.cls.kind == "enum"):
        return Value(ast.Compare(as_present(receiver), [ast.Eq()], [other.tree]), BOOLEAN)
    return Value(trees.call("java.equals", receiver.tree, other.tree), BOOLEAN)


def _to_string(cx: Context, call: Call) -> Value:
    receiver = _receiver(call)
    return string(as_text(Value(as_present(receiver), receiver.type, is_present=True)))


def _contains(cx: Context, call: Call) -> Value:
    """Python's `in` finds 1 equal to True and to 1.0, which matters only among mixed values."""
    args, _ = arguments(cx, call)
    kind = args[0].type
    is_safe = kind.name == "String" or (
        kind.cls is not None and (kind.cls.node is not None or kind == call.owner.arg(0))
    )
    is_safe = (is_safe and kind.name not in ("Object", "Number")) or (
        kind.is_primitive and kind.unboxed == call.owner.arg(0).unboxed
    )
    return with_template(cx, evolve(call, args=list(args)), "a in it" if is_safe else "java.contains(it, a)")


def formatted(template: Value, args: list[Value]) -> Value:
    """`String.format`. A literal with only `%s`, `%d` and `%n` becomes an f-string."""
    text = trees.string(template.tree)
    pieces = re.split(r"(%.?)", text or "%", flags=re.DOTALL)
    fields = [piece for piece in pieces[1::2] if piece not in ("%n", "%%")]
    is_plain = len(fields) == len(args) and all(
        not isinstance(arg.tree, ast.Starred) and (field == "%s" or (field == "%d" and arg.type.unboxed in WHOLE))
        for field, arg in zip(fields, args, strict=True)
    )
    if not is_plain:
        return string(trees.call("java.format", template.tree, *(each.tree for each in args)))
    rest = iter(args)
    literal = {"%n": "\n", "%%": "%"}
    return concatenated(
        [next(rest) if piece in ("%s", "%d") else string(trees.constant(literal.get(piece, piece))) for piece in pieces]
    )


def _format(cx: Context, call: Call) -> Value:
    args, _ = arguments(cx, call)
    if call.method.name == "formatted":
        return formatted(_receiver(call), args)
    return formatted(args[0], args[1:])


def _printf(cx: Context, call: Call) -> Value:
    args, _ = arguments(cx, call)
    template = "print(a, end=''" + (", file=sys.stderr)" if call.named.name == "ErrorStream" else ")")
    return with_template(cx, evolve(call, args=[formatted(args[0], args[1:])]), template)


def _log(cx: Context, call: Call) -> Value:
    """slf4j's `{}` becomes logging's `%s`, and a last argument that is an exception its `exc_info`."""
    (template, *args), _ = arguments(cx, call)
    keywords = {"exc_info": args.pop().tree} if args and args[-1].type.as_a("Throwable") else {}
    text = trees.string(template.tree)
    if not args:
        given = [as_text(template)]
    elif text is None or text.count("{}") != len(args) or "\\{}" in text or isinstance(args[-1].tree, ast.Starred):
        given = [trees.call("java.log_text", template.tree, *(each.tree for each in args))]
    else:
        given = [trees.constant(text.replace("%", "%%").replace("{}", "%s"))]
        given += [each.tree if prints_as_in_java(each) else as_text(each) for each in args]
    level = _LEVELS.get(call.method.name, call.method.name)
    return Value(trees.call(trees.attribute(_receiver(call).tree, level), *given, **keywords), VOID)


def _get_logger(cx: Context, call: Call) -> Value:
    [given] = call.args
    is_named = isinstance(given, Node) and given.kind == "string_literal"
    name = arguments(cx, call)[0][0].tree if is_named else trees.name("__name__")
    return Value(trees.call("logging.getLogger", name), jdk("Logger"), is_present=True)


def _configure_logging(cx: Context, call: Call) -> Value:
    cx.note(call.node, Cause.MEANING, "Java's logging configuration is not read. Python's logging is set up by default")
    return Value(trees.call("logging.basicConfig"), VOID)


def _resource(cx: Context, call: Call) -> Value:
    cx.note(call.node, Cause.MEANING, "a resource is looked for on Python's path. Copy it into the output folder")
    return with_template(cx, call, "java.resource(a)" if call.method.name == "new" else "java.resource_stream(a)")


def _interrupt(cx: Context, call: Call) -> Value:
    """Nothing interrupts a Python thread, so a handler of `InterruptedException` has no flag to restore."""
    handlers = (each.children[0].text for each in call.node.ancestors() if each.kind == "catch_clause")
    if not any("InterruptedException" in each for each in handlers) or "currentThread" not in call.node.text:
        raise Untranslatable(Cause.METHOD, "Thread.interrupt")
    return Value(None, VOID, statements=[])


def inlinable_lambda(cx: Context, call: Call, position: int) -> Node | None:
    """The lambda at that position, if the call is a statement and the lambda's body can stand in its place."""
    given = call.args[position]
    if not isinstance(given, Node) or given.kind != "lambda_expression" or call.node.kind != "method_invocation":
        return None
    returns = any(each.kind == "return_statement" for each in given.walk(skip=("lambda_expression", "class_body")))
    return None if returns else given


def inlined_body(cx: Context, function: Node) -> list[Statement]:
    body = function["body"]
    return cx.body(body) if body.kind == "block" else cx.attempt(body, lambda: cx.value(body).as_statements())


def _for_each(cx: Context, call: Call) -> Value:
    """`forEach` with a lambda becomes a `for` loop around the lambda's body."""
    is_map = call.owner.name == "Map"
    function = inlinable_lambda(cx, call, 0)
    if function is None:
        return with_template(cx, call, "", "for k, v in it.items(): a(k, v)" if is_map else "for x in it: a(x)")
    source = trees.call(trees.attribute(_receiver(call).tree, "items")) if is_map else _receiver(call).tree
    with cx.frame.block(), cx.frame.jump(Jump("loop", ())):
        names = [
            cx.frame.declare((each.get("name") or each).text, call.owner.arg(position)).python
            for position, each in enumerate(lambda_parameters(function))
        ]
        return Value(
            None,
            VOID,
            statements=[Block(f"for {', '.join(names)} in {trees.show(source)}", inlined_body(cx, function))],
        )


def _is_instance(cx: Context, call: Call) -> Value:
    [subject], _ = arguments(cx, call)
    kind = call.owner.arg(0)
    if kind.cls is not None and trees.dotted_name(_receiver(call).tree) == kind.cls.python:
        return Value(instance_test(cx, subject.tree, kind), BOOLEAN)
    return Value(trees.call("isinstance", subject.tree, _receiver(call).tree), BOOLEAN)


def _enum_class(cx: Context, call: Call) -> Value:
    """`values()` and `valueOf(name)`."""
    assert call.named.cls is not None
    cls, (args, _) = trees.name(cx.names.of_class(call.named.cls)), arguments(cx, call)
    if not args:
        return Value(trees.call("list", cls), jdk("Array", call.named), is_present=True)
    return Value(trees.call("java.value_of", cls, args[0].tree), call.named, is_present=True)


def _sub_list(cx: Context, call: Call) -> Value:
    """Java's is a view and ours a copy, so the code must not write through it."""
    parent = call.node.parent
    name = parent["name"].text if parent and parent.kind == "variable_declarator" else call.node.text
    scope = next((each for each in call.node.ancestors() if each.kind == "block"), call.node)
    for each in (node for node in scope.walk() if node.kind == "method_invocation"):
        subject = each.get("object")
        written_to = each["arguments"].children[:1] if subject and subject.text == "Collections" else [subject]
        if _WRITES.match(each["name"].text) and any(node and node.text == name for node in written_to):
            raise Untranslatable(Cause.CONSTRUCT, "a change to a list through its subList")
    return with_template(cx, call, "java.sub_list(it, a, b)")


def _to_array(cx: Context, call: Call) -> Value:
    return Value(simplified(trees.call("list", _receiver(call).tree)), jdk("Array", call.owner.arg(0)), is_present=True)


def _fill(cx: Context, call: Call) -> Value:
    array, item = arguments(cx, call)[0]
    return with_template(cx, evolve(call, args=[array, converted(item, array.type.arg(0))]), "", "a[:] = [b] * len(a)")


def _copy_of(cx: Context, call: Call) -> Value:
    """A copy that is longer than its array is padded with the elements' default."""
    (array, *bounds), _ = arguments(cx, call)
    start = [trees.constant(0)] if len(bounds) == 1 else []
    tree = trees.call(
        "java.copy_of", array.tree, *start, *(each.tree for each in bounds), default_of(array.type.arg(0))
    )
    return Value(tree, array.type, is_present=True)


def _date_pattern(cx: Context, call: Call) -> Value:
    """A `DateTimeFormatter` is a format for `strftime`."""
    [given], kind = arguments(cx, call)
    pieces = [found[0] for found in re.finditer(r"'[^']+'|([A-Za-z])\1*|.", trees.string(given.tree) or "unknown")]
    if any(re.fullmatch(r"[A-Za-z]+|['\[\]]", piece) and piece not in _DATE_FIELDS for piece in pieces):
        raise Untranslatable(Cause.METHOD, "DateTimeFormatter.ofPattern with this pattern")
    return Value(
        trees.constant("".join(_DATE_FIELDS.get(each) or each.strip("'").replace("%", "%%") for each in pieces)),
        kind,
        True,
    )


def _read_json(cx: Context, call: Call) -> Value:
    args, kind = arguments(cx, call)
    if not _is_plain(kind):
        raise Untranslatable(Cause.METHOD, "ObjectMapper.readValue into a class. Use cattrs or BeanOutputConverter")
    return Value(trees.call("java.from_json", args[0].tree, class_tree(cx, kind)), kind)


def _is_plain(kind: Type) -> bool:
    """Whether JSON's own values are of this type without any conversion."""
    return kind.name in ("Object", "Map", "HashMap", "List", "ArrayList") and all(
        each.name == "String" or _is_plain(each) for each in kind.args
    )


def _new_builder(cx: Context, call: Call) -> Value:
    return Value(trees.call(cx.names.of_class(call.method.owner)), call.method.result, is_present=True)


def _builder_chain(call: Call) -> ast.Call:
    tree = _receiver(call).tree
    built = call.method.owner.outer
    if (
        not isinstance(tree, ast.Call)
        or built is None
        or not (trees.dotted_name(tree.func) or "").endswith(built.python)
    ):
        raise Untranslatable(Cause.CONSTRUCT, "a Lombok builder that is not one chain from builder() to build()")
    return tree


def _set_on_builder(cx: Context, call: Call) -> Value:
    chain, built = _builder_chain(call), call.method.owner.outer
    assert built is not None
    [value], kind = arguments(cx, call)
    keyword = ast.keyword(built.fields[call.method.name].python.lstrip("_"), value.tree)
    return Value(
        ast.Call(chain.func, [], [*(each for each in chain.keywords if each.arg != keyword.arg), keyword]), kind, True
    )


def _build(cx: Context, call: Call) -> Value:
    """Lombok's builder ignores a field's initializer unless the field has `@Builder.Default`."""
    chain, built = _builder_chain(call), call.method.owner.outer
    assert built is not None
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
    "map_of": _map_of,
    "list_of": _list_of,
    "equals": _equals,
    "to_string": _to_string,
    "contains": _contains,
    "format": _format,
    "printf": _printf,
    "log": _log,
    "get_logger": _get_logger,
    "configure_logging": _configure_logging,
    "resource": _resource,
    "interrupt": _interrupt,
    "for_each": _for_each,
    "is_instance": _is_instance,
    "enum_class": _enum_class,
    "sub_list": _sub_list,
    "to_array": _to_array,
    "fill": _fill,
    "copy_of": _copy_of,
    "date_pattern": _date_pattern,
    "read_json": _read_json,
    "new_builder": _new_builder,
    "set_on_builder": _set_on_builder,
    "build": _build,
}
