"""What a child run has written, which is all that it hands back."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import Any

from saa_graph.constants import ENGINE_KEY
from saa_graph.state.action_state import ActionState
from saa_graph.state.rules import StateRules
from saa_graph.state.strategies import RemoveByHash, ReplaceAllWith, unshared

_MARKERS = frozenset({RemoveByHash, ReplaceAllWith})


class WriteLog:
    __slots__ = ("by_key", "_receiver", "_has_markers", "_lengths")

    def __init__(self, receiver: StateRules | None) -> None:
        self.by_key: dict[str, list[Any]] = {}
        self._receiver = receiver
        """A subgraph's parent's rules. A branch has none, as it shares its parent's."""
        self._has_markers = False
        self._lengths: dict[str, int] = {}
        """The lengths of the append lists that the child has written to, and so no longer shares with its parent."""

    def record(self, before: Mapping[str, Any], state: ActionState) -> None:
        """Adds a step's writes. `before` is the data that the step started with."""
        rules = state.rules if self._receiver is None else self._receiver
        for key, length in self._lengths.items():
            if rules.appends(key) and len(before[key]) > length:
                # The step added these in place, to a list that the parent will never see.
                self.by_key[key].append(before[key][length:])
                state.touch([key])
        for key, value in state.writes:
            writes = self.by_key.setdefault(key, [])
            if rules.reducer(key) is None:
                # A subgraph's state holds the value already.
                writes[:] = [value] if self._receiver is None else []
            elif rules.appends(key) and state.rules.reducer(key) is None:
                writes.append(_added(before.get(key), value))
                self._has_markers = self._has_markers or _holds_markers(value)
            else:
                writes.append(unshared(value))
                self._has_markers = self._has_markers or _holds_markers(value)
        self.measure(state.contents, state.rules)

    def note_replaced(self, key: str) -> None:
        """Counts the value that a subgraph's state holds for this key as written."""
        self.by_key[key] = []

    def forget(self, key: str) -> None:
        self.by_key.pop(key, None)

    def clear(self) -> None:
        self.by_key, self._lengths = {}, {}

    def stored(self) -> dict[str, list[Any]]:
        """The writes with our markers as plain data, since a user's saver or serializer does not expect those."""
        if not self._has_markers:
            return self.by_key
        return {key: [_converted(write, _as_plain) for write in writes] for key, writes in self.by_key.items()}

    def restore(self, stored: Mapping[str, list[Any]]) -> None:
        self.by_key = {key: [_converted(write, _as_marker) for write in writes] for key, writes in stored.items()}
        self._has_markers = any(_holds_markers(write) for writes in self.by_key.values() for write in writes)

    def measure(self, data: Mapping[str, Any], rules: StateRules) -> None:
        self._lengths = {
            key: len(data[key]) for key in self.by_key if type(data.get(key)) is list and rules.appends(key)
        }


def _holds_markers(write: Any) -> bool:
    return not _MARKERS.isdisjoint(map(type, write) if type(write) in (list, tuple) else (type(write),))


def _converted(write: Any, convert: Callable[[Any], Any]) -> Any:
    return type(write)(map(convert, write)) if type(write) in (list, tuple) else convert(write)


def _as_plain(item: Any) -> Any:
    if type(item) is RemoveByHash:
        return {ENGINE_KEY: "remove", "value": item.value()}
    return {ENGINE_KEY: "replace all", "value": item.new_values()} if type(item) is ReplaceAllWith else item


def _as_marker(item: Any) -> Any:
    if type(item) is not dict or ENGINE_KEY not in item:
        return item
    return RemoveByHash(item["value"]) if item[ENGINE_KEY] == "remove" else ReplaceAllWith(item["value"])


def _added(old: Any, new: Any) -> Any:
    """For a list that a subgraph replaces and its parent appends to: of `old + more`, only `more`."""
    if type(old) is list and type(new) is list:
        is_longer = len(new) > len(old) and all(kept is item for kept, item in zip(old, new, strict=False))
        if is_longer or new is old:
            return new[len(old) :]
    return unshared(new)
