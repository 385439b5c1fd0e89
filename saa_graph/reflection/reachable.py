"""Finds the classes that type annotations lead to."""

from collections.abc import Callable, Iterable, Iterator
from enum import Enum
from typing import Annotated, Any, ClassVar, TypeVar, get_args, get_origin

from saa_graph.reflection.annotations import annotations_of, local_names, resolved
from saa_graph.reflection.fields import attrs_fields, pydantic_field_infos
from saa_graph.reflection.kinds import is_pydantic_model, is_record, is_typed_dict

_HOLD_NO_INSTANCE = (ClassVar, Callable, type)


def reachable_classes(annotations: Iterable[Any]) -> list[type]:
    """Every class that the annotations name, and those that the fields of these classes name, to any depth."""
    pending = list(annotations)
    seen: dict[int, Any] = {}
    while pending:
        annotation = pending.pop()
        if id(annotation) not in seen:
            seen[id(annotation)] = annotation
            pending += _field_types(annotation) if _is_class(annotation) else _inside(annotation)
    return [cls for cls in seen.values() if _is_class(cls) and not is_typed_dict(cls)]


def _is_class(annotation: Any) -> bool:
    return isinstance(annotation, type) and get_origin(annotation) is None and annotation is not _Undefined


def _inside(annotation: Any) -> Iterable[Any]:
    origin, arguments = get_origin(annotation), get_args(annotation)
    if origin is Annotated:
        return arguments[:1]
    if origin is not None:
        return () if origin in _HOLD_NO_INSTANCE else (origin, *arguments)
    if isinstance(annotation, Enum):
        return (type(annotation),)
    if isinstance(annotation, TypeVar):
        return (annotation.__bound__, *annotation.__constraints__)
    # By name, since typing_extensions has its own copies.
    if type(annotation).__name__ == "TypeAliasType":
        try:
            return (annotation.__value__,)
        except NameError:
            return ()
    return (annotation.__supertype__,) if type(annotation).__name__ == "NewType" else ()


def _field_types(cls: Any) -> Iterator[Any]:
    if not (is_record(cls) or is_typed_dict(cls)):
        return
    if is_pydantic_model(cls):
        yield from (info.annotation for info in pydantic_field_infos(cls).values())
    yield from (field.hint.type for field in attrs_fields(cls) if field.hint.type is not Any)
    for base in cls.__mro__:
        if not base.__module__.startswith("pydantic."):
            declared = list(annotations_of(base).values())
            for parent in vars(base).get("__orig_bases__", ()):
                declared += get_args(parent)
            yield from _resolved(declared, base)


class _Absorbing(type):
    def __getattr__(cls, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        return cls

    def __getitem__(cls, arguments: Any) -> Any:
        return tuple.__class_getitem__(arguments)

    def __call__(cls, *args: Any, **kwargs: Any) -> Any:
        return cls


class _Undefined(metaclass=_Absorbing):
    """Stands in for a name that only type checkers can see, so that it does not hide the names around it."""


def _resolved(annotations: list[Any], owner: type) -> Iterator[Any]:
    if not annotations:
        return
    names = local_names(owner)
    for annotation in annotations:
        while True:
            try:
                annotation = resolved(annotation, owner, names)
            except NameError as error:
                if error.name and error.name not in names:
                    names[error.name] = _Undefined
                    continue
            except Exception:  # An annotation is any expression. Saving reports the classes that this one hides.
                pass
            break
        yield annotation
