"""Finds the classes that type annotations lead to."""

import ast
import dataclasses
import inspect
import sys
from collections import ChainMap
from collections.abc import Callable, Iterable, Iterator, Mapping
from enum import Enum
from typing import Annotated, Any, ClassVar, ForwardRef, Literal, TypeVar, get_args, get_origin

import attrs

from saa_graph.serializer.layouts import declares_fields, is_pydantic

_Scope = Mapping[str, Any]
_HOLD_NO_INSTANCE = (ClassVar, Callable, type)


def reachable_classes(annotations: Iterable[Any]) -> list[type]:
    """Every class that the annotations name, and those that the fields of these classes name, to any depth."""
    pending: list[tuple[Any, _Scope]] = [(annotation, {}) for annotation in annotations]
    seen: dict[int, Any] = {}
    while pending:
        annotation, scope = pending.pop()
        if isinstance(annotation, (str, ForwardRef)):
            # Not remembered, since the same text names different classes in different modules.
            found = _named_in(annotation, scope)
            pending += [(named, scope) for named in found if not isinstance(named, (str, ForwardRef))]
        elif id(annotation) not in seen:
            seen[id(annotation)] = annotation
            pending += _fields_of(annotation) if _is_class(annotation) else [(a, scope) for a in _inside(annotation)]
    return [cls for cls in seen.values() if _is_class(cls) and not _is_typed_dict(cls)]


def _is_class(annotation: Any) -> bool:
    return isinstance(annotation, type) and get_origin(annotation) is None


def _is_typed_dict(cls: type) -> bool:
    return issubclass(cls, dict) and hasattr(cls, "__required_keys__")


def _inside(annotation: Any) -> Iterable[Any]:
    origin, arguments = get_origin(annotation), get_args(annotation)
    if origin is Annotated:
        return arguments[:1]
    if origin is Literal:
        return [argument for argument in arguments if isinstance(argument, Enum)]
    if origin is not None:
        return () if origin in _HOLD_NO_INSTANCE else (origin, *arguments)
    if isinstance(annotation, Enum):
        return (type(annotation),)
    if isinstance(annotation, TypeVar):
        return (annotation.__bound__, *annotation.__constraints__)
    if type(annotation).__name__ == "TypeAliasType":
        return (annotation.__value__,)
    return (annotation.__supertype__,) if type(annotation).__name__ == "NewType" else ()


def _fields_of(cls: Any) -> Iterator[tuple[Any, _Scope]]:
    if not (declares_fields(cls) or _is_typed_dict(cls)):
        return
    for base in cls.__mro__:
        if base.__module__.startswith("pydantic."):
            continue
        nested = {name: member for name, member in vars(base).items() if isinstance(member, type)}
        scope = ChainMap({base.__name__: base}, nested, _module_scope(base.__module__))
        declared = list(inspect.get_annotations(base).values())
        declared += [argument for parent in vars(base).get("__orig_bases__", ()) for argument in get_args(parent)]
        if base is cls:
            declared += _field_types(cls)
        yield from ((annotation, scope) for annotation in declared)


def _field_types(cls: Any) -> list[Any]:
    """Types that are known outside the class's annotations. Text is left to the class that wrote it."""
    if is_pydantic(cls):
        types = [field.annotation for field in cls.model_fields.values()]
    elif attrs.has(cls):
        types = [field.type for field in attrs.fields(cls)]
    else:
        types = [field.type for field in dataclasses.fields(cls)] if dataclasses.is_dataclass(cls) else []
    return [declared for declared in types if not isinstance(declared, str)]


def _module_scope(name: str) -> dict[str, Any]:
    return getattr(sys.modules.get(name), "__dict__", {})


def _named_in(annotation: str | ForwardRef, scope: _Scope) -> Iterator[Any]:
    """What a postponed annotation names. It is parsed and not run, so a name that is missing hides no other."""
    if isinstance(annotation, ForwardRef):
        if annotation.__forward_module__:
            scope = {**scope, **_module_scope(annotation.__forward_module__)}
        annotation = annotation.__forward_arg__
    try:
        tree = ast.parse(annotation.strip(), mode="eval")
    except (SyntaxError, ValueError):
        return
    yield from _named_under(tree.body, scope)


def _named_under(node: ast.AST, scope: _Scope) -> Iterator[Any]:
    children: Iterable[ast.AST] = ast.iter_child_nodes(node)
    match node:
        case ast.Name() | ast.Attribute():
            yield _look_up(node, scope)
            return
        case ast.Constant(value=str(text)):
            yield from _named_in(text, scope)
        case ast.Subscript(value=head, slice=index):
            form = _look_up(head, scope)
            arguments = index.elts if isinstance(index, ast.Tuple) else [index]
            if form is Annotated:
                children = arguments[:1]
            elif form is Literal:
                children = [argument for argument in arguments if isinstance(argument, ast.Attribute)]
            elif any((get_origin(form) or form) is other for other in _HOLD_NO_INSTANCE):
                return
    for child in children:
        yield from _named_under(child, scope)


def _look_up(node: ast.AST, scope: _Scope) -> Any:
    if isinstance(node, ast.Attribute):
        return getattr(_look_up(node.value, scope), node.attr, None)
    return scope.get(node.id, type if node.id == "type" else None) if isinstance(node, ast.Name) else None
