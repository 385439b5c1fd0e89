"""What a node changed in a dict, list or set without writing it, as a write that a parent can repeat."""

from __future__ import annotations

from contextlib import suppress
from operator import is_
from typing import Any, NamedTuple


class ChangeInPlace(NamedTuple):
    """It goes past the key's strategy, as the change itself did."""

    removed: list[Any]
    """A dict's keys, or a list's or a set's items."""
    added: Any
    """A dict's new and changed entries, or a list's or a set's new items."""
    start: int = 0
    """Where in a list."""

    @staticmethod
    def between(old: Any, new: Any) -> ChangeInPlace:
        if isinstance(new, dict):
            changed = {key: value for key, value in new.items() if key not in old or old[key] is not value}
            return ChangeInPlace([key for key in old if key not in new], changed)
        if isinstance(new, set):
            return ChangeInPlace(list(old - new), list(new - old))
        start = _common_length(old, new)
        end = _common_length(old[start:][::-1], new[start:][::-1])
        return ChangeInPlace(old[start : len(old) - end], new[start : len(new) - end], start)

    def applied_to(self, value: Any) -> Any:
        if isinstance(self.added, dict):
            removed = set(self.removed)
            return {key: item for key, item in {**(value or {}), **self.added}.items() if key not in removed}
        if isinstance(value, set):
            return value.difference(self.removed).union(self.added)
        items, end = list(value or ()), self.start + len(self.removed)
        if items[self.start : end] == self.removed:
            return [*items[: self.start], *self.added, *items[end:]]
        # Another branch has moved the items.
        for item in self.removed:
            with suppress(ValueError):
                items.remove(item)
        return items + self.added


def _common_length(one: list[Any], other: list[Any]) -> int:
    differing = (place for place, (mine, theirs) in enumerate(zip(one, other, strict=False)) if mine is not theirs)
    return next(differing, min(len(one), len(other)))


def has_same_items(one: Any, other: Any) -> bool:
    """True if two dicts, lists or sets hold the very same objects."""
    if isinstance(one, set):
        return bool(one == other)
    if len(one) != len(other) or not all(map(is_, one, other)):
        return False
    return not isinstance(one, dict) or all(map(is_, one.values(), other.values()))
