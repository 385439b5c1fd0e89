"""Matches the questions and child runs of a node to those of its earlier runs.

A call takes the record with its key or, without a key, one with an equal value. Failing that, it takes the record at
its own position, where that is safe. Any other call is new: asking twice is safe, and a borrowed answer is not.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from typing import Any, NamedTuple

QUESTION, CHILD = "question", "child"


class Call(NamedTuple):
    """What a call is known by."""

    kind: str
    scope: str
    """The key of the `durable_call` that it was made in."""
    key: str | None
    value: Mapping[str, str]
    """Digests: of a child's inputs by key, or of the question."""
    code: str
    """The child's fingerprint, or the digest of the source of the node that asks."""

    def identity(self) -> tuple[object, ...]:
        return (self.kind, self.scope, frozenset(self.value.items()) if self.key is None else self.key)


class Record(NamedTuple):
    call: Call
    number: int
    """Counts the node's questions, or its children. Answers and namespaces are named after it."""
    task: str
    position: int | None
    """Among its task's calls in the node's latest run, unless that run went another way."""
    is_steady: bool = False
    """Whether the call has come again with an equal value, which shows that its value does not vary by itself."""
    needs_equal_value: bool = False
    has_taken_edit: bool = False
    """Whether the child, which runs on its node's whole state, has been given an edit of that state."""

    def stored(self) -> list[Any]:
        return [*self.call, *self[1:]]

    @staticmethod
    def restored(stored: list[Any]) -> Record:
        return Record(Call(*stored[: len(Call._fields)]), *stored[len(Call._fields) :])


class StepCalls:
    """The records of one node in one step, over all its runs."""

    def __init__(self) -> None:
        self._records: dict[tuple[str, int], Record] = {}
        self._by_identity: dict[tuple[object, ...], set[int]] = {}
        self._by_position: dict[tuple[str, int], tuple[str, int]] = {}
        self._unsaved: dict[tuple[str, int], None] = {}
        self.results: dict[str, Any] = {}
        """What its durable calls returned, packed, by their keys."""

    def __iter__(self) -> Iterator[Record]:
        return iter(list(self._records.values()))

    def get(self, kind: str, number: int) -> Record | None:
        return self._records.get((kind, number))

    def equal_to(self, call: Call) -> list[Record]:
        return [self._records[call.kind, number] for number in sorted(self._by_identity.get(call.identity(), ()))]

    def at(self, task: str, position: int) -> Record | None:
        slot = self._by_position.get((task, position))
        return None if slot is None else self._records[slot]

    def put(self, record: Record, is_saved: bool = False) -> None:
        slot = (record.call.kind, record.number)
        if (old := self._records.get(slot)) == record:
            return
        if old is not None:
            self._by_identity[old.call.identity()].discard(old.number)
            if old.position is not None and self._by_position.get((old.task, old.position)) == slot:
                del self._by_position[old.task, old.position]
        self._records[slot] = record
        self._by_identity.setdefault(record.call.identity(), set()).add(record.number)
        if record.position is not None:
            self._by_position[record.task, record.position] = slot
        if not is_saved:
            self._unsaved[slot] = None

    def take_unsaved(self) -> list[Record]:
        unsaved, self._unsaved = self._unsaved, {}
        return [self._records[slot] for slot in unsaved]

    def note_failure(self) -> None:
        """After a failure, other inputs for a child are a correction, and no longer a mere variation."""
        for record in self:
            if record.call.kind == CHILD and record.call.key is None:
                self.put(record._replace(needs_equal_value=True))

    def note_edit(self) -> None:
        """After an edit of the state that goes for a question too, if its value is known not to vary by itself."""
        for record in self:
            if record.call.key is None and (record.call.kind == CHILD or record.is_steady):
                self.put(record._replace(needs_equal_value=True))


class Match(NamedTuple):
    number: int
    is_by_position: bool


class Matcher:
    """Hands out the records of a step to the calls of one run of its node. Each record goes to one call."""

    def __init__(self, calls: StepCalls, is_another_graph: Callable[[str], bool]) -> None:
        self.calls = calls
        self._is_another_graph = is_another_graph
        self._taken: set[tuple[str, int]] = set()
        self._next_number = {QUESTION: 1, CHILD: 0}
        self._positions: dict[str, int] = {}
        self._out_of_order: set[str] = set()

    def new_number(self, kind: str) -> int:
        """The first unused number. Format 1 has no records, so there each call finds its answer by order."""
        number = self._next_number[kind]
        while self.calls.get(kind, number) is not None:
            number += 1
        self._next_number[kind] = number + 1
        return number

    def match(self, call: Call, task: str) -> Match:
        position = self._positions[task] = self._positions.get(task, -1) + 1
        here = None if task in self._out_of_order else self._free(self.calls.at(task, position))
        equal = self._equal(call, here)
        found = equal or (here if here is not None and _may_take_by_position(call, here) else None)
        if found is None or found is not here:
            self._forget_positions(task, position)
        number = self.new_number(call.kind) if found is None else found.number
        self._taken.add((call.kind, number))
        is_steady = call.kind == QUESTION and call.key is None and equal is not None
        self.calls.put(Record(call, number, task, position if call.key is None else None, is_steady))
        return Match(number, is_by_position=found is not None and equal is None and not found.has_taken_edit)

    def _free(self, record: Record | None) -> Record | None:
        return None if record is None or (record.call.kind, record.number) in self._taken else record

    def _equal(self, call: Call, here: Record | None) -> Record | None:
        """Equal calls take their turns in order. A child's graph may have been changed since, but not swapped."""
        candidates = list(filter(self._free, self.calls.equal_to(call)))
        for record in candidates:
            if call.kind == QUESTION or call.key is not None or record.call.code == call.code:
                return record
        return here if here in candidates and here and not self._is_another_graph(here.call.code) else None

    def _forget_positions(self, task: str, first: int) -> None:
        """The task has gone another way than in the last run, so that run's later positions mean nothing now."""
        if task not in self._out_of_order:
            self._out_of_order.add(task)
            while (record := self.calls.at(task, first)) is not None:
                self.calls.put(record._replace(position=None))
                first += 1


def _may_take_by_position(call: Call, record: Record) -> bool:
    if call.key is not None or record.call.kind != call.kind or record.needs_equal_value:
        return False
    return call.kind == CHILD or call.code == record.call.code
