"""One description of the fields of TypedDicts, attrs classes, dataclasses and pydantic models."""

from __future__ import annotations

import inspect
from collections.abc import Callable, Iterator, Mapping
from functools import partial
from typing import Any, get_origin
from weakref import WeakKeyDictionary

import attrs

from saa_graph.state.annotations import Hint, hint_of, local_names, resolved


@attrs.frozen
class Field:
    """A field of a class."""

    name: str
    hint: Hint
    required: bool
    default: Callable[[], Any] | None = None
    """Makes a fresh default."""
    default_reads_others: bool = False
    """Whether `default` may look for other fields, and then raises AttributeError or KeyError."""
    parameter: str | None = None
    """The constructor's name for the field, if it takes it."""
    has_converter: bool = False
    unresolved: str | None = None
    """Why the annotation cannot be evaluated. The type is then Any."""

    @property
    def defaults_to_none(self) -> bool:
        """Whether it is declared like `name: str = None`, which allows None in all but name."""
        return isinstance(self.default, partial) and self.default.func is _fresh and self.default.args[0] is None


def is_typed_dict(cls: type) -> bool:
    return issubclass(cls, dict) and hasattr(cls, "__required_keys__")


def is_pydantic(cls: type) -> bool:
    return hasattr(cls, "__pydantic_validator__")


def has_fields(cls: object) -> bool:
    """Whether this is a class that `fields_of` can describe."""
    return isinstance(cls, type) and (
        is_typed_dict(cls) or attrs.has(cls) or hasattr(cls, "__dataclass_fields__") or is_pydantic(cls)
    )


_known: WeakKeyDictionary[type, Mapping[str, Field]] = WeakKeyDictionary()


def fields_of(cls: type, *, retry: bool = False) -> Mapping[str, Field]:
    """A class's fields by name. With `retry`, annotations that could not be evaluated before are tried again."""
    fields = _known.get(cls)
    if fields is None or (retry and any(field.unresolved for field in fields.values())):
        fields = _known[cls] = {field.name: field for field in _read(cls)}
    return fields


def _read(cls: type) -> Iterator[Field]:
    if is_pydantic(cls):
        return _pydantic_fields(cls)
    if is_typed_dict(cls):
        return _typed_dict_fields(cls)
    return _attrs_fields(cls) if attrs.has(cls) else _dataclass_fields(cls)


def _field(owner: type, name: str, annotation: Any, **details: Any) -> Field:
    try:
        return Field(name, hint_of(resolved(annotation, owner)), **details)
    except Exception as error:
        return Field(name, Hint(Any), unresolved=f"{type(error).__name__}: {error}", **details)


def _declarer(cls: type, name: str) -> type:
    """The class whose module and scope a field's annotation was written in."""
    return next((base for base in cls.__mro__ if name in inspect.get_annotations(base)), cls)


def _typed_dict_fields(cls: Any) -> Iterator[Field]:
    # A TypedDict copies its bases' annotations, and before Python 3.12 may not remember the bases.
    bases = [base for given in getattr(cls, "__orig_bases__", ()) if has_fields(base := get_origin(given) or given)]
    for name, annotation in cls.__annotations__.items():
        base = next((base for base in bases if base.__annotations__.get(name) is annotation), None)
        if base is not None:
            yield fields_of(base, retry=True)[name]
            continue
        field = _field(cls, name, annotation, required=name in cls.__required_keys__)
        # `__required_keys__` cannot see into a postponed annotation.
        marks = field.hint.qualifiers
        yield attrs.evolve(field, required="Required" in marks or (field.required and "NotRequired" not in marks))


def _attrs_fields(cls: Any) -> Iterator[Field]:
    for field in attrs.fields(cls):
        default = None
        if hasattr(field.default, "takes_self"):
            default = field.default.factory
            if field.default.takes_self:
                default = partial(default, _NoFields())
        elif field.default is not attrs.NOTHING:
            default = partial(_fresh, field.default)
        yield _field(
            _declarer(cls, field.name),
            field.name,
            Any if field.type is None else field.type,
            required=field.init and default is None,
            default=default,
            parameter=field.alias if field.init else None,
            default_reads_others=getattr(field.default, "takes_self", False),
            has_converter=field.converter is not None,
        )


class _NoFields:
    """Stands in for `self` in a default that is made before there is an instance."""


def _dataclass_fields(cls: Any) -> Iterator[Field]:
    from dataclasses import MISSING, fields

    for field in fields(cls):
        default: Any = field.default_factory
        if default is MISSING:
            default = None if field.default is MISSING else partial(_fresh, field.default)
        yield _field(
            _declarer(cls, field.name),
            field.name,
            field.type,
            required=field.init and default is None,
            default=default,
            parameter=field.name if field.init else None,
        )


def _pydantic_fields(cls: Any) -> Iterator[Field]:
    is_model = hasattr(cls, "model_rebuild")
    if is_model and not cls.__pydantic_complete__:
        cls.model_rebuild(raise_errors=False, _types_namespace=local_names(cls))
    for name, info in (cls.model_fields if is_model else cls.__pydantic_fields__).items():
        default = info.default_factory
        reads_others = bool(getattr(info, "default_factory_takes_validated_data", False))
        if reads_others:
            default = partial(_from_no_data, default)
        elif default is None and not info.is_required():
            default = partial(_fresh, info.default)
        field = _field(_declarer(cls, name), name, info.annotation, required=info.is_required(), default=default)
        hint = Hint(field.hint.type, (*field.hint.metadata, *info.metadata))
        yield attrs.evolve(field, hint=hint, default_reads_others=reads_others)


def _from_no_data(factory: Callable[[dict[str, Any]], Any]) -> Any:
    return factory({})


def _fresh(default: Any) -> Any:
    """A copy of a default that can change, so that threads don't share it."""
    try:
        hash(default)
    except TypeError:
        from copy import deepcopy

        return deepcopy(default)
    return default
