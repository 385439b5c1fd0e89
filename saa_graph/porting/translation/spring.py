"""Spring's injection, which becomes parameters."""

from __future__ import annotations

import re

from saa_graph.porting.python.imports import LIBRARIES
from saa_graph.porting.report import Untranslatable
from saa_graph.porting.symbols.lombok import annotations_of, instance_fields
from saa_graph.porting.symbols.model import WHOLE, Class, Field, Type
from saa_graph.porting.symbols.naming import snake
from saa_graph.porting.symbols.sources import name_of, parameters_of
from saa_graph.porting.symbols.spring_annotations import INJECTING
from saa_graph.porting.syntax import Node
from saa_graph.porting.translation.globals import BUILTINS
from saa_graph.porting.translation.literals import string_value

_PROPERTY = re.compile(r"\$\{[^:{}]*:([^{}]*)\}|([^{}]*)")


def injected_fields(cls: Class) -> list[Field]:
    return [field for field in instance_fields(cls) if annotations_of(field).keys() & INJECTING]


def default_for(annotations: dict[str, Node], kind: Type) -> str | None:
    """The Python default of a parameter with `@Value("${key:default}")`, `defaultValue` or `required = false`."""
    for name, annotation in annotations.items():
        given = annotation.arguments()
        literal = given.get("value" if name == "Value" else "defaultValue")
        if literal is not None and literal.kind == "string_literal":
            try:
                found = _PROPERTY.fullmatch(string_value(literal))
                return found and _literal(found[2] if found[1] is None else found[1], kind)
            except (ValueError, KeyError, Untranslatable):
                return None
        if (
            name in ("Autowired", "RequestParam", "RequestBody")
            and "required" in given
            and given["required"].text == "false"
        ):
            return "None"
    return None


def _literal(text: str, kind: Type) -> str | None:
    if kind.name == "String":
        return repr(text)
    if kind.unboxed == "boolean":
        return {"true": "True", "false": "False"}[text.strip().lower()]
    if kind.unboxed in (None, "char") or not re.search(r"\d", text):
        return None
    return repr(int(text) if kind.unboxed in WHOLE else float(text))


def is_shared_bean(cls: Class, method: Node) -> bool:
    """Whether other code in a `@Configuration` calls this `@Bean` method, and so gets the one instance."""
    configuration = cls.annotations.get("Configuration") or cls.annotations.get("SpringBootApplication")
    if configuration is None or "Bean" not in method.annotations or "Scope" in method.annotations or cls.node is None:
        return False
    if "static" in method.modifiers or "proxyBeanMethods" in configuration.arguments():
        return False
    calls = (each for each in cls.node.walk() if each.kind == "method_invocation")
    return any(
        each["name"].text == method["name"].text and (each.get("object") or each).kind in ("this", each.kind)
        for each in calls
    )


def set_keywords(cls: Class) -> None:
    """Where a parameter without a default follows one with a default, Python takes both by keyword."""
    for method in cls.all_methods():
        nodes = parameters_of(method.node) if method.node and not method.is_varargs else []
        defaults = [
            default_for(node.annotations, kind) is not None for node, kind in zip(nodes, method.params, strict=False)
        ]
        if any(defaults) and not all(defaults[defaults.index(True) :]):
            names = [snake(name_of(node)) for node in nodes[defaults.index(True) :]]
            method.keywords = tuple(f"{name}_" if name in BUILTINS or name in LIBRARIES else name for name in names)
