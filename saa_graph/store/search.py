"""Which items a search matches, and in what order."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from datetime import datetime, timedelta
from decimal import Decimal
from numbers import Real
from typing import Any

from saa_graph.state.store import StoreItem, StoreSearchRequest

_TIMES = ("created_at", "updated_at")


def matching(items: Iterable[StoreItem], request: StoreSearchRequest) -> list[StoreItem]:
    query = request.query.casefold() if request.query and request.query.strip() else ""
    return [
        item
        for item in items
        if all(_is_equal(item.value.get(field), wanted) for field, wanted in request.filter.items())
        and (query in item.key.casefold() or query in _text(item.value).casefold())
    ]


def sort_items(items: list[StoreItem], request: StoreSearchRequest) -> None:
    """Sorts in place. Items that compare equal keep their order."""
    fields = request.sort_fields
    items.sort(key=lambda item: [_rank(_field(item, field)) for field in fields], reverse=not request.ascending)


def _is_equal(value: object, wanted: object) -> bool:
    return isinstance(value, bool) == isinstance(wanted, bool) and bool(value == wanted)


def _text(value: object) -> str:
    """A value as Java prints it, such as `{name=Ann, tags=[a, b]}`. Unlike `repr`, it escapes nothing."""
    if isinstance(value, Mapping):
        return "{" + ", ".join(f"{_text(key)}={_text(each)}" for key, each in value.items()) + "}"
    if isinstance(value, list | tuple | set | frozenset):
        return "[" + ", ".join(map(_text, value)) + "]"
    return "null" if value is None else str(value)


def _field(item: StoreItem, field: str) -> object:
    match field:
        case "createdAt":
            return item.created_at
        case "updatedAt":
            return item.updated_at
        case "key":
            return item.key
        case "namespace":
            return "/".join(item.namespace)
    return item.value.get(field, getattr(item, field) if field in _TIMES else None)


def _rank(value: Any) -> tuple[int, Any]:
    """Orders values of any types: missing ones, numbers, durations, times, and then the rest by their text."""
    if isinstance(value, Real | Decimal):
        return (1, value) if value == value else (0, 0)  # NaN has no order, so it counts as missing.
    if isinstance(value, timedelta):
        return 2, value
    if isinstance(value, datetime):
        return 3, value.replace(tzinfo=None) - datetime.min - (value.utcoffset() or timedelta())
    return (0, 0) if value is None else (4, _text(value))
