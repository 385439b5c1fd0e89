"""One Java file as one Python module."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence

from attrs import frozen

from saa_graph.porting.python.code import Block, Statement, docstring
from saa_graph.porting.report import Cause, Untranslatable
from saa_graph.porting.symbols.model import Class
from saa_graph.porting.symbols.naming import is_logger
from saa_graph.porting.symbols.sources import members_of
from saa_graph.porting.symbols.table import SymbolTable
from saa_graph.porting.syntax import CLASS_KINDS, Node, SourceFile
from saa_graph.porting.translation import (
    assignments,
    calls,
    classes,
    creation,
    jumps,
    lambdas,
    literals,
    loops,
    operators,
    references,
    statements,
    switches,
)
from saa_graph.porting.translation.constructors import field_notes
from saa_graph.porting.translation.context import Context
from saa_graph.porting.translation.globals import Globals

_EXPRESSIONS = {
    kind: rule
    for each in (assignments, calls, creation, lambdas, literals, operators, references, switches)
    for kind, rule in each.EXPRESSIONS.items()
}
_STATEMENTS = {
    kind: rule for each in (classes, jumps, loops, statements, switches) for kind, rule in each.STATEMENTS.items()
}


@frozen
class TranslatedFile:
    context: Context
    head: list[Statement]
    body: list[Statement]
    main: Class | None


def translate_file(symbols: SymbolTable, file: SourceFile, module: str, declared: Sequence[Class]) -> TranslatedFile:
    """`declared` has all the classes of the file, in source order."""
    own = [cls for cls in declared if not cls.is_local]
    cx = Context(symbols, file, Globals(module, own, symbols.api), _EXPRESSIONS, _STATEMENTS)
    first = next(iter(file.root.children), None)
    # The docstring comes first, so that no comment can be read as an encoding declaration.
    head = [
        *docstring(f"Ported from {file.path.name}."),
        "",
        *cx.comments.between(0, first.start if first else file.root.end),
        "",
    ]
    body = _loggers(cx, declared)
    translated = {cls: _translated(cx, cls) for cls in own}
    body += [line for cls in _ordered(own, _needed_to_define) for line in translated[cls].definition]
    body += [line for cls in _ordered(own, _needed_to_initialize) for line in translated[cls].after]
    for stray in file.root.children:
        if stray.kind not in CLASS_KINDS and stray.kind not in (
            "package_declaration",
            "import_declaration",
            "module_declaration",
        ):
            body += cx.notice(stray, Untranslatable(Cause.CONSTRUCT, "code outside a class"))[0]
    main = next(
        (cls for cls in own if any(each.is_static and len(each.params) == 1 for each in cls.own_methods("main"))), None
    )
    return TranslatedFile(cx, head, [*body, *cx.comments.between(0, file.root.end)], main)


def main_guard(cls: Class, *, is_in_circle: bool, logs: bool) -> list[Statement]:
    """Where other modules import this one, `main` must run in that copy of it, and not in `__main__`."""
    body = [f"from {cls.module} import {cls.python}"] if is_in_circle else []
    body += ["logging.basicConfig(level=logging.INFO)"] if logs else []
    method = next(each for each in cls.own_methods("main") if each.is_static and len(each.params) == 1)
    return [
        Block(
            'if __name__ == "__main__"', [*body, f"{cls.python}.{method.python}({'*' * method.is_varargs}sys.argv[1:])"]
        )
    ]


def _loggers(cx: Context, declared: Sequence[Class]) -> list[Statement]:
    found: list[Statement] = []
    for field in (field for cls in declared for field in cls.fields.values() if is_logger(field)):
        found += field_notes(cx, field.node.parent) if field.node and field.node.parent else []
        given = [each.text for each in field.node.walk() if each.kind == "string_fragment"] if field.node else []
        line = f"{cx.names.logger(field)} = logging.getLogger({repr(given[0]) if len(given) == 1 else '__name__'})"
        found += [] if line in found else [line]
    return found


def _translated(cx: Context, cls: Class) -> classes.Translated:
    assert cls.node is not None
    try:
        return classes.translate_class(cx, cls)
    except Untranslatable as problem:
        notice, place = cx.notice(cls.node, problem)
        return classes.Translated([*notice, f"{cls.python} = java.Untranslated({place!r})"], [])


def _ordered(own: Sequence[Class], needs: Callable[[Class, Class], bool]) -> list[Class]:
    """The classes in source order, except that each comes after those that it needs."""
    found: dict[Class, None] = {}
    started: set[Class] = set()

    def visit(cls: Class) -> None:
        if cls not in started:
            started.add(cls)
            for other in own:
                if other not in started and needs(cls, other):
                    visit(other)
            found[cls] = None

    for each in own:
        visit(each)
    return list(found)


def _names_in(nodes: Iterable[Node]) -> set[str]:
    return {each.text for node in nodes for each in node.walk() if each.kind.endswith("identifier")}


def _needed_to_define(cls: Class, other: Class) -> bool:
    is_base = any(each.cls is other for each in cls.supers)
    return is_base or (
        cls.kind == "enum"
        and other.simple_name in _names_in(each for each in members_of(cls) if each.kind == "enum_constant")
    )


def _needed_to_initialize(cls: Class, other: Class) -> bool:
    return other.outer is cls or (
        other.outer is None
        and cls.outer is None
        and cls.node is not None
        and other.simple_name in _names_in([cls.node])
    )
