"""The lines of a parallel step: what each one sees, and when those that meet may start."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

from saa_graph.checkpoint.log.copying import clone
from saa_graph.checkpoint.log.journal import Entry
from saa_graph.checkpoint.log.namespaces import branch_segment, track_name
from saa_graph.concurrency.semaphore import SharedSemaphore
from saa_graph.constants import END
from saa_graph.errors import GraphRunnerException
from saa_graph.model.plan import Step
from saa_graph.runtime.children.write_log import WriteLog
from saa_graph.runtime.run import Run, writes_in
from saa_graph.state.action_state import ActionState

MAX_THREADS = 256
"""For the blocking nodes of one fork, unless `max_concurrency` says otherwise."""


class Branch(Run):
    """A line of a fork. It sees the state at the fork and the writes of its own line, and saves only those writes."""

    __slots__ = ("shape", "head", "after", "runs_its_head", "raised", "_inherited")

    log: WriteLog

    def __init__(
        self, fork: Fork, index: int, head: str, sent: Mapping[str, Any] | None, after: Sequence[Branch]
    ) -> None:
        parent = fork.parent
        segment = branch_segment(head, parent.visit, index)
        config = parent.config._pointing_at((*parent.namespace, segment), None, None)
        super().__init__(parent.session, parent.program, parent.driver, config)
        parent.start_child(self, segment, index)
        self.is_branch = True
        self.raised: BaseException | None = None
        self.lineage, self.memory_path, self.notes = parent.lineage, parent.memory_path, fork.notes
        self.watchers, self.transient_keys, self.rules = parent.watchers, parent.transient_keys, parent.rules
        self.shows_steps, self.executor = fork.shows_steps, fork.executor
        self.slots = self.branch_slots = parent.branch_slots
        self.thread_slots, self.has_limits = fork.thread_slots, bool(self.slots or fork.thread_slots)
        self.log = WriteLog(None)
        self.shape, self.head, self.after = fork.shape, head, after
        """`after` holds the lines that arrived at its head, and theirs."""
        self.runs_its_head = sent is not None or bool(after)
        """Whether it does so even if that is where branches meet. A plain edge to such a node only arrives there."""
        self.stops = fork.stops - {head} if self.runs_its_head and head in fork.stops else fork.stops
        self.data = self._inherited = {**parent.data, **sent} if sent else parent.data
        self.next = head
        self.gate = self.gate_between(None, head, None) if self.plan.has_gates else None

    def open_track(self, parent: Run) -> None:
        if parent.track is not None:
            self.track = self.session.track(track_name(self.namespace), self.lineage)

    def may_go_to(self, node_id: str) -> bool:
        shape, own_head = self.shape, self.shape.head_of.get(self.head)
        if node_id in (END, shape.join) or node_id in shape.leads_to.get(own_head or END, ()):
            return True
        return own_head is not None and shape.head_of.get(node_id) == own_head

    def load(self) -> None:
        """Finds what it did in an earlier run, and lays that and its forerunners' writes over its view."""
        if self.may_have_children and self.track is not None and (entry := self.track.newest(self.session.rewinds)):
            self.restore(entry)
        if not self.is_finished():
            self.look_back()

    def look_back(self) -> None:
        inherited = self.flags.copy()
        for line in self.after:
            self.flags.take_changes(inherited, line.flags)
            self.rules = self.rules.adopting(line.rules) if line.rules is not self.rules else self.rules
        self.data = self._view(self.log.by_key)
        self.log.measure(self.data, self.rules)

    def view_at(self, entry: Entry) -> dict[str, Any]:
        log = WriteLog(None)
        log.restore(writes_in(entry))
        return clone(self._view(log.by_key))  # type: ignore[no-any-return]

    def _view(self, own_writes: Mapping[str, list[Any]]) -> dict[str, Any]:
        state = ActionState(self._inherited, self.rules, self.flags, self.head)
        state._write_all(writes_by_key(self.after))
        state._write_all(own_writes)
        return state._data

    def is_finished(self) -> bool:
        return self.next in self.stops and self.gate is None

    def retire(self, parent: Run) -> None:
        """Lets go of all that the merge does not need. A fork may hold many thousands of finished lines."""
        self.track, self.config, self.data, self._inherited = None, parent.config, parent.data, parent.data
        if self.flags.equals(parent.flags):
            self.flags = parent.flags

    def start_over(self) -> None:
        """Forgets its writes, so that a resume runs it again."""
        self.log.by_key, self.node, self.next, self.sends, self.arrivals = {}, None, self.head, None, ()
        if self.track is not None:
            self.save_step(())


def writes_by_key(lines: Iterable[Branch]) -> dict[str, list[Any]]:
    writes: dict[str, list[Any]] = {}
    for line in lines:
        for key, values in line.log.by_key.items():
            writes.setdefault(key, []).extend(values)
    return writes


class Fork:
    def __init__(self, parent: Run, step: Step) -> None:
        assert step.source is not None
        if step.source.router is not None and parent.sends is None:
            raise GraphRunnerException(
                f"The checkpoint before {step.id!r} does not say which branches its router chose. "
                f"Route again with update_state(config, {{}}, as_node={step.source.label!r})."
            )
        self.parent = parent
        self.shape = shape = parent.plan.shape(step, parent.sends)
        self.stops = parent.stops | {shape.join, *shape.meetings}
        self.notes = {"graphs": parent.fingerprints()} if parent.lineage else {}
        outbox = parent.outbox
        self.shows_steps = (
            outbox is not None and outbox.shows_branches and (outbox.shows_subgraphs or parent.shows_steps)
        )
        self.executor = parent.config.parallel_executor(step.source.label).or_else(parent.executor)
        self.thread_slots = (
            SharedSemaphore(MAX_THREADS) if parent.driver.is_async and parent.branch_slots is None else None
        )
        self._starts: list[list[Any]] = [[head, None] for head in step.starts] if parent.sends is None else parent.sends
        self.lines: list[Branch] = []
        self._meetings = [meeting for meeting in shape.meetings if meeting not in parent.stops]
        self._arrived: dict[str, list[Branch]] = {meeting: [] for meeting in self._meetings}
        self._awaited = dict.fromkeys(self._meetings, 0)
        self._ranks: dict[str, tuple[int, int]] = {}
        self.has_meetings = bool(self._meetings)
        if self.has_meetings:
            self._count_arrivals()

    def first_lines(self) -> Iterator[Branch]:
        """Makes each line only when it is about to run, since most of a quick one is garbage soon after."""
        for index, (head, sent) in enumerate(self._starts):
            line = Branch(self, index, head, sent, ())
            self.lines.append(line)
            yield line

    def _count_arrivals(self) -> None:
        """Counts the lines that each meeting node waits for, and ranks it right after the last of them."""
        sources = [
            (self._ahead_of(head, sent is not None), (index, 0)) for index, (head, sent) in enumerate(self._starts)
        ]
        for place, meeting in enumerate(self._meetings, 1):
            ranks = [rank for ahead, rank in sources if meeting in ahead]
            if ranks:
                self._awaited[meeting], self._ranks[meeting] = len(ranks), (max(ranks)[0], place)
                sources.append((self.shape.leads_to[meeting], self._ranks[meeting]))

    def _ahead_of(self, head: str, runs_its_head: bool) -> Iterable[str]:
        """The meeting nodes that a line may arrive at."""
        return self.shape.leads_to.get(head, ()) if runs_its_head or head not in self.stops else (head,)

    def _rank(self, line: Branch) -> tuple[int, int]:
        return self._ranks[line.head] if line.after else (line.order[-1], 0)

    def finish(self, line: Branch) -> list[Branch]:
        """Notes that a line is done, and returns the lines that start at the meeting nodes which that frees."""
        freed: list[Branch] = []
        for meeting in (line.next, *line.arrivals):
            if meeting in self._arrived:
                self._arrived[meeting].append(line)
        passed = list(self._ahead_of(line.head, line.runs_its_head))
        for meeting in passed:
            if meeting not in self._awaited:
                continue
            self._awaited[meeting] -= 1
            if self._awaited[meeting]:
                continue
            if arrived := self._arrived[meeting]:
                after = sorted({earlier for each in arrived for earlier in (each, *each.after)}, key=self._rank)
                freed.append(Branch(self, len(self._starts) + self._meetings.index(meeting), meeting, None, after))
            else:
                passed += self.shape.leads_to[meeting]
        self.lines += freed
        return freed

    def loaded_lines(self) -> list[Branch]:
        """The lines as they were saved, without running any."""
        waiting = list(self.first_lines())
        for line in waiting:
            line.open_track(self.parent)
            line.load()
            if line.is_finished():
                waiting += self.finish(line)
        return self.in_declared_order()

    def in_declared_order(self) -> list[Branch]:
        return sorted(self.lines, key=self._rank) if self.has_meetings else self.lines
