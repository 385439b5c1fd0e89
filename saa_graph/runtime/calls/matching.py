"""Matches the questions and child runs of a node to those of its earlier runs.

A call takes the record with its key or, without a key, one with an equal value. Failing that, its value may merely
vary, so it takes a record that the same line of code made in the same position, where that is safe. Any other call is
new: asking twice is safe, and a borrowed answer is not.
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
    timeless_value: str
    graph: str = ""
    site: str = ""
    task: str = ""

    def identity(self) -> tuple[object, ...]:
        return (self.kind, self.scope, frozenset(self.value.items()) if self.key is None else self.key)

    def flow(self) -> tuple[str, str]:
        """The calls of one flow are made one after another."""
        return self.scope, self.task


class Record(NamedTuple):
    call: Call
    number: int
    """Counts the node's questions, or its children. Answers and namespaces are named after it."""
    position: int | None
    """Among its flow's calls in the node's latest run, unless that run went another way."""
    is_steady: bool = False
    """Whether the question has come again with an equal value, which shows that it does not vary by itself."""
    has_failed: bool = False
    is_edited: bool = False
    has_taken_edit: bool = False
    """Whether the child, which runs on its node's whole state, has been given an edit of that state."""

    def stored(self) -> list[Any]:
        return [*self.call, *self[1:]]

    @staticmethod
    def restored(stored: list[Any]) -> Record:
        return Record(Call(*stored[: len(Call._fields)]), *stored[len(Call._fields) :])

    def may_vary(self) -> bool:
        """False if another value would be a correction, or another question."""
        if self.call.kind == QUESTION:
            return not self.is_steady
        return self.has_taken_edit or not (self.has_failed or self.is_edited)


class StepCalls:
    """The records of one node in one step, over all its runs."""

    def __init__(self) -> None:
        self._records: dict[tuple[str, int], Record] = {}
        self._by_position: dict[tuple[tuple[str, str], int | None], tuple[str, int]] = {}
        self._unsaved: dict[tuple[str, int], None] = {}
        self.results: dict[str, Any] = {}
        """What its durable calls returned, packed, by their keys."""
        self.changed_inputs: dict[int, Mapping[str, str]] = {}
        """For a retry: the digests of a child's inputs as that child left them, by its number."""

    def __iter__(self) -> Iterator[Record]:
        return iter(sorted(self._records.values(), key=lambda record: record.number))

    def get(self, kind: str, number: int) -> Record | None:
        return self._records.get((kind, number))

    def at(self, flow: tuple[str, str], position: int) -> Record | None:
        slot = self._by_position.get((flow, position))
        return None if slot is None else self._records[slot]

    def put(self, record: Record, is_saved: bool = False) -> None:
        slot = (record.call.kind, record.number)
        if (old := self._records.get(slot)) == record:
            return
        if old is not None and self._by_position.get((old.call.flow(), old.position)) == slot:
            del self._by_position[old.call.flow(), old.position]
        self._records[slot] = record
        if record.position is not None:
            self._by_position[record.call.flow(), record.position] = slot
        if not is_saved:
            self._unsaved[slot] = None

    def take_unsaved(self) -> list[Record]:
        unsaved, self._unsaved = self._unsaved, {}
        return [self._records[slot] for slot in unsaved]

    def note_failure(self) -> None:
        for record in self:
            if record.call.key is None:
                self.put(record._replace(has_failed=True, has_taken_edit=False))

    def note_edit(self) -> None:
        for record in self:
            if record.call.key is None:
                self.put(record._replace(is_edited=True, has_taken_edit=False))


class Match(NamedTuple):
    number: int
    is_guess: bool
    """Whether the call has taken a record with another value."""
    has_passed_over: bool
    """Whether it is new, though it might have been one of the records from its line."""


class Matcher:
    """Hands out the records of a step to the calls of one run of its node. Each record goes to one call."""

    def __init__(self, calls: StepCalls, is_another_graph: Callable[[str], bool]) -> None:
        self.calls = calls
        self._is_another_graph = is_another_graph
        self._free = {(record.call.kind, record.number): record for record in calls}
        self._by_identity: dict[tuple[object, ...], dict[tuple[str, int], Record]] = {}
        for slot, record in self._free.items():
            changed = calls.changed_inputs.get(record.number) if record.call.kind == CHILD else None
            for call in (record.call, record.call._replace(value=changed or record.call.value)):
                self._by_identity.setdefault(call.identity(), {})[slot] = record
        self._served: dict[str, int] = {}
        """By site, how many calls from tasks have found their records."""
        self._next_number = {QUESTION: 1, CHILD: 0}
        self._positions: dict[tuple[str, str], int] = {}
        self._out_of_order: set[tuple[str, str]] = set()

    def new_number(self, kind: str) -> int:
        """The first unused number. Format 1 has no records, so there each call finds its answer by order."""
        number = self._next_number[kind]
        while self.calls.get(kind, number) is not None:
            number += 1
        self._next_number[kind] = number + 1
        return number

    def match(self, call: Call, tasks: int) -> Match:
        """`tasks` is how many asyncio tasks the node has had at once, or 0 if that is not known."""
        position = here = None
        if call.key is None:
            position = self._positions[call.flow()] = self._positions.get(call.flow(), -1) + 1
            stored = None if call.flow() in self._out_of_order else self.calls.at(call.flow(), position)
            here = stored and self._free.get((stored.call.kind, stored.number))
        equal = self._equal(call, here)
        alike = [] if equal or call.key is not None else [each for each in self._free.values() if _has_site(each, call)]
        found = equal or _varied(call, alike, here, tasks and max(1, tasks - self._served.get(call.site, 0)))
        if call.task and found is not None:
            self._served[call.site] = self._served.get(call.site, 0) + 1
        if position is not None and (found is None or found is not here):
            self._forget_positions(call.flow(), position)
        number = self.new_number(call.kind) if found is None else found.number
        self._free.pop((call.kind, number), None)
        self.calls.put(Record(call, number, position, is_steady=call.kind == QUESTION and equal is not None))
        is_guess = found is not None and equal is None and not found.has_taken_edit
        return Match(
            number, is_guess, has_passed_over=found is None and bool(call.task) and any(map(Record.may_vary, alike))
        )

    def _equal(self, call: Call, here: Record | None) -> Record | None:
        """Equal calls take their turns in order. A child's graph may have been changed since, but not swapped."""
        records = self._by_identity.get(call.identity(), {})
        while records and (first := next(iter(records))) not in self._free:
            del records[first]
        free = (record for slot, record in records.items() if slot in self._free)
        if call.key is not None:
            # One key that is used twice must not swap two answers.
            return min(free, key=lambda record: record.call.timeless_value != call.timeless_value, default=None)
        if (found := next((record for record in free if record.call.graph == call.graph), None)) is not None:
            return found
        is_changed = here is not None and (here.call.kind, here.number) in records
        return here if here and is_changed and not self._is_another_graph(here.call.graph) else None

    def _forget_positions(self, flow: tuple[str, str], first: int) -> None:
        """The flow has gone another way than in the last run, so that run's later positions mean nothing now."""
        if flow not in self._out_of_order:
            self._out_of_order.add(flow)
            while (record := self.calls.at(flow, first)) is not None:
                self.calls.put(record._replace(position=None))
                first += 1


def _has_site(record: Record, call: Call) -> bool:
    """True if the record was made by the same code."""
    other = record.call
    return other.key is None and (other.kind, other.scope, other.site) == (call.kind, call.scope, call.site)


def _varied(call: Call, alike: list[Record], here: Record | None, tasks: int) -> Record | None:
    """The record of a call whose value merely varies, by the surest sign first."""
    for record in alike:
        is_due = record.call.graph == call.graph and (call.kind == QUESTION or not record.has_failed)
        if call.timeless_value and record.call.timeless_value == call.timeless_value and is_due:
            return record
    if here in alike and here and here.may_vary():
        return here
    if not call.task or not tasks:
        return None
    # Tasks start in any order, and a pause ends the node before the slower ones have asked. So the order of their
    # calls counts only if there is a record for every task that may still come.
    waiting = [record for record in alike if record.may_vary() and not (record.is_edited or record.has_failed)]
    return waiting[0] if waiting and len(waiting) >= tasks else None
