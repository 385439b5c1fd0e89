"""Keeps a user's strategy from changing, in place, values that a child run shares with its parent."""

from __future__ import annotations

from collections.abc import Sequence
from copy import deepcopy
from operator import is_
from typing import Any

from saa_graph.state.strategies import KeyStrategy

_CONTAINERS = (dict, list, set)


def apply_apart(strategy: KeyStrategy, old: Any, writes: Sequence[Any]) -> Any:
    """Applies writes to copies, since the parent will apply them again. What stayed unchanged is shared as before."""
    copies = _Copies()
    if old is None or isinstance(old, _CONTAINERS):
        old = copies.of(old)
    else:
        try:
            old = deepcopy(old)
        except Exception:
            return strategy.apply_all(old, writes)
    return copies.reshared(strategy.apply_all(old, [copies.of(write) for write in writes]), set())


class _Copies:
    def __init__(self) -> None:
        self._copies: dict[int, Any] = {}
        self._originals: dict[int, Any] = {}

    def of(self, value: Any) -> Any:
        if not isinstance(value, _CONTAINERS):
            return value
        if id(value) not in self._copies:
            copy: Any = value.copy()
            self._copies[id(value)] = copy
            self._originals[id(copy)] = value
            for place, item in _nested(copy):
                copy[place] = self.of(item)
        return self._copies[id(value)]

    def reshared(self, value: Any, seen: set[int]) -> Any:
        if not isinstance(value, _CONTAINERS):
            return value
        if id(value) not in seen:
            seen.add(id(value))
            for place, item in _nested(value):
                if (shared := self.reshared(item, seen)) is not item:
                    value[place] = shared  # type: ignore[index]
        original = self._originals.get(id(value))
        return original if original is not None and has_same_items(original, value) else value


def _nested(container: Any) -> list[tuple[Any, Any]]:
    items = container.items() if isinstance(container, dict) else enumerate(container)
    return [(place, item) for place, item in items if isinstance(item, _CONTAINERS)]


def has_same_items(one: Any, other: Any) -> bool:
    """True if two dicts, lists or sets hold the very same objects."""
    if isinstance(one, set):
        return bool(one == other)
    if len(one) != len(other) or not all(map(is_, one, other)):
        return False
    return not isinstance(one, dict) or all(map(is_, one.values(), other.values()))
