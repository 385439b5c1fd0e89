"""JUnit's test classes, as pytest runs them."""

from __future__ import annotations

from collections.abc import Sequence

from saa_graph.porting.python.code import Block, Statement
from saa_graph.porting.symbols.model import Class, Origin
from saa_graph.porting.symbols.sources import members_of
from saa_graph.porting.translation.constructors import Constructors, annotated_methods, superclass
from saa_graph.porting.translation.context import Context
from saa_graph.porting.translation.methods import member_scope


def lifecycle(cx: Context, cls: Class, constructors: Constructors) -> Sequence[Statement]:
    """pytest makes a test's instance without arguments, so `setup_method` does what the constructor did."""
    inherited = [each for each in reversed(cls.ancestry()) if each.origin is Origin.SOURCE]
    base = superclass(cls)
    is_nested = "Nested" in cls.annotations and cls.outer is not None
    with member_scope(cx, cls, None):
        setup: list[Statement] = (
            [f"self.outer = {cls.outer.python}()", "self.outer.setup_method()"] if is_nested and cls.outer else []
        )
        setup += ["super().setup_method()"] if base and base.cls and is_test_class(base.cls) else []
        setup += constructors.initializers("self", None, {}, [], members_of(cls))
    setup += [f"self.{each.python}()" for each in annotated_methods(cls, "BeforeEach")]
    found: list[Statement] = ["__test__ = True", Block("def setup_method(self) -> None", setup)]
    for annotation, name in (
        ("AfterEach", "teardown_method"),
        ("BeforeAll", "setup_class"),
        ("AfterAll", "teardown_class"),
    ):
        owner = "self" if annotation == "AfterEach" else "cls"
        calls = [f"{owner}.{method.python}()" for each in inherited for method in annotated_methods(each, annotation)]
        if is_nested and cls.outer:
            around = "self.outer" if owner == "self" else cls.outer.python
            calls += [f"{around}.{method.python}()" for method in annotated_methods(cls.outer, annotation)]
        if calls:
            found += [*(["@classmethod"] if owner == "cls" else []), Block(f"def {name}({owner}) -> None", calls)]
    return found


def is_test_class(cls: Class) -> bool:
    marks = ("Test", "ParameterizedTest", "BeforeEach")
    has_own = any(annotated_methods(each, mark) for each in cls.ancestry() for mark in marks)
    return has_own or any("Nested" in each.annotations for each in cls.nested.values())
