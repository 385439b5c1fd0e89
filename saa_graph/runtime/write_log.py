"""What a child run has written, which is all that it hands back."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from saa_graph.state.action_state import ActionState
from saa_graph.state.rules import StateRules
from saa_graph.state.strategies import unshared


class WriteLog:
    def __init__(self, receiver: StateRules | None) -> None:
        self.by_key: dict[str, list[Any]] = {}
        self._receiver = receiver
        """A subgraph's parent's rules. A branch has none, as it shares its parent's."""
        self._lengths: dict[str, int] = {}
        """Of the append lists that are the child's own, and no longer its parent's."""

    def record(self, before: Mapping[str, Any], state: ActionState) -> None:
        """Adds a step's writes. `before` is the data that the step started with."""
        rules = state._rules if self._receiver is None else self._receiver
        for key, length in self._lengths.items():
            if rules.appends(key) and len(before[key]) > length:
                # The step added these in place, to a list that the parent will never see.
                self.by_key[key].append(before[key][length:])
                state._touched[key] = None
        for key, value in state._writes:
            writes = self.by_key.setdefault(key, [])
            if rules.reducer(key) is None:
                # A subgraph's state holds the value already.
                writes[:] = [value] if self._receiver is None else []
            elif rules.appends(key) and state._rules.reducer(key) is None:
                writes.append(_added(before.get(key), value))
            else:
                writes.append(unshared(value))
        self.measure(state._data, state._rules)

    def measure(self, data: Mapping[str, Any], rules: StateRules) -> None:
        self._lengths = {
            key: len(data[key]) for key in self.by_key if type(data.get(key)) is list and rules.appends(key)
        }


def _added(old: Any, new: Any) -> Any:
    """For a list that a subgraph replaces and its parent appends to: of `old + more`, only `more`."""
    if type(old) is list and type(new) is list:
        is_longer = len(new) > len(old) and all(kept is item for kept, item in zip(old, new, strict=False))
        if is_longer or new is old:
            return new[len(old) :]
    return unshared(new)
