"""Stores what a step changed, and rebuilds a state from a chain of such changes."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from operator import is_
from typing import Any, NamedTuple, TypeAlias

from saa_graph.checkpoint.log.codecs import Codec
from saa_graph.checkpoint.log.copying import ATOMS

SET, LIST, APPEND, REMOVE = "set", "list", "append", "remove"

Change: TypeAlias = tuple[str, str, int, Any]
"""A key, one of the four operations, the number of list items stored, and the stored form."""

_RECORD_COST = 200
"""What one more record costs a reader, counted in bytes."""
_FREE_COST = 32 * _RECORD_COST
_MAX_WASTE = 3

_ABSENT: Any = object()


class Delta(NamedTuple):
    """A checkpoint as changes to the one before it. At depth 0 it stands alone."""

    depth: int
    node: str | None
    next: str | None
    notes: Mapping[str, Any]
    codec: str
    changes: list[Change]
    created_at: int | None = None


class _StoredList:
    __slots__ = ("segments", "count", "items")

    def __init__(self, segments: list[Any], count: int, items: list[Any] | None) -> None:
        self.segments = segments
        self.count = count
        self.items = items
        """The live objects that were stored, if known: finding them in place is quicker than encoding them again."""


class Chain:
    """The stored form of a state, as of the last delta applied."""

    __slots__ = ("depth", "_stored", "has_lists", "cost", "cost_limit")

    def __init__(self) -> None:
        self.depth = -1
        self._stored: dict[str, Any] = {}
        self.has_lists = False
        self.cost = 0
        self.cost_limit = _FREE_COST
        """Up to this cost of reading it, the chain is not worth checking for waste."""

    def apply(self, depth: int, changes: list[Change], codec: Codec) -> None:
        """Moves on by one delta."""
        if depth == 0:
            self._stored, self.cost, self.cost_limit = {}, 0, _FREE_COST
        self.depth = depth
        slots, cost = self._stored, _RECORD_COST
        for key, operation, count, stored in changes:
            if operation == SET:
                slots[key] = stored
            elif operation == APPEND:
                slots[key].segments.append(stored)
                slots[key].count += count
            elif operation == LIST:
                slots[key], self.has_lists = _StoredList([stored], count, None), True
            else:
                del slots[key]
                continue
            cost += codec.size(stored)
        self.cost += cost

    def is_wasteful(self, codec: Codec) -> bool:
        """Whether reading the chain costs several times what its state does, so that a new one should start.

        Reads thus stay proportional to the state, and the fresh starts to what was written between them.
        """
        live = sum(
            sum(map(codec.size, slot.segments)) if type(slot) is _StoredList else codec.size(slot)
            for slot in self._stored.values()
        )
        self.cost_limit = _MAX_WASTE * live + _FREE_COST
        return self.depth > 0 and self.cost > self.cost_limit

    def whole(self, codec: Codec) -> list[Change]:
        """The state as changes to nothing."""
        changes: list[Change] = []
        for key, slot in self._stored.items():
            if type(slot) is not _StoredList:
                changes.append((key, SET, 0, slot))
            elif (joined := codec.joined(slot.segments)) is not None:
                changes.append((key, LIST, slot.count, joined))
            else:
                # Counts matter only in their sum.
                changes.append((key, LIST, slot.count, slot.segments[0]))
                changes.extend((key, APPEND, 0, segment) for segment in slot.segments[1:])
        return changes

    def restart(self, codec: Codec) -> list[Change]:
        """Starts a new chain with the same state, and returns its first delta's changes."""
        changes, before = self.whole(codec), self._stored
        self.apply(0, changes, codec)
        for key, slot in before.items():
            if type(slot) is _StoredList:
                self._stored[key].items = slot.items
        return changes

    def frozen(self) -> list[tuple[str, Any, int]]:
        """What `decode` needs to rebuild this state later, however the chain moves on."""
        return [
            (key, slot.segments, len(slot.segments)) if type(slot) is _StoredList else (key, slot, -1)
            for key, slot in self._stored.items()
        ]

    def remember(self, values: Mapping[str, Any], changes: Iterable[Change] | None = None) -> None:
        """Notes the live items behind the stored lists: all of them, or those that these changes wrote."""
        for key in self._stored if changes is None else [change[0] for change in changes if change[1] != SET]:
            slot = self._stored.get(key)
            if type(slot) is _StoredList:
                known = slot.items = slot.items or []
                known += values[key][len(known) : slot.count]

    def changes(
        self,
        values: Mapping[str, Any],
        touched: Iterable[str] | None,
        appends: Callable[[str], bool] | None,
        codec: Codec,
    ) -> list[Change]:
        """What turns the stored state into `values`. See `NamespaceLog.write` for the keys that are looked at."""
        slots = self._stored
        if touched is None or self.depth < 0:
            touched, appends = {**slots, **values}, None
        changes: list[Change] = []
        for key in touched:
            value, slot = values.get(key, _ABSENT), slots.get(key, _ABSENT)
            if type(value) is list:
                is_trusted = appends is not None and appends(key)
                items = value if is_trusted else value.copy()
                count = len(items)
                if type(slot) is not _StoredList or not _starts_with(items, slot, key, is_trusted, codec):
                    changes.append((key, LIST, count, codec.dump(key, items[:count])))
                elif count > slot.count:
                    tail = items[slot.count : count]
                    changes.append((key, APPEND, len(tail), codec.dump(key, tail, slot.count)))
            elif value is _ABSENT:
                if slot is not _ABSENT:
                    changes.append((key, REMOVE, 0, None))
            elif slot is _ABSENT or type(slot) is _StoredList:
                changes.append((key, SET, 0, codec.dump(key, value)))
            elif (stored := codec.refresh(key, slot, value)) is not slot:
                changes.append((key, SET, 0, stored))
        return changes


def _starts_with(items: list[Any], slot: _StoredList, key: str, is_trusted: bool, codec: Codec) -> bool:
    """Whether the list begins with the stored items. A trusted item that is still in its place counts as unchanged."""
    if len(items) < slot.count:
        return False
    known = slot.items
    if known is not None and is_trusted:
        # Comparing lists of equal length only compares pointers, where a slice would touch every item.
        known += items[slot.count :]
        try:
            return known == items
        except Exception:
            return False
        finally:
            del known[slot.count :]
    if known is not None and all(map(is_, known, items)) and ATOMS.issuperset(map(type, known)):
        return True
    slot.items = None
    if not codec.holds_items(key, slot.segments, items[: slot.count]):
        return False
    slot.items = items[: slot.count]
    return True


def decode(frozen: list[tuple[str, Any, int]], codec: Codec) -> dict[str, Any]:
    return {
        key: codec.load(key, stored) if segments < 0 else codec.load_items(key, stored[:segments])
        for key, stored, segments in frozen
    }
