"""Reads a thread: rebuilds its runs from their checkpoints, without running anything."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import TypeVar

from saa_graph.checkpoint.log.journal import Entry, NamespaceLog
from saa_graph.checkpoint.log.namespaces import Segment, checkpoint_behind, namespace_of, track_name
from saa_graph.concurrency.cancel_scope import CancelScope
from saa_graph.concurrency.drivers import SyncDriver
from saa_graph.constants import END, START
from saa_graph.errors import ConcurrentRunException, MissingCheckpointException, require_positive
from saa_graph.optional import Optional
from saa_graph.outputs.node_output import StateSnapshot
from saa_graph.runnable_config import Namespace
from saa_graph.runtime.children.branches import Branch, Fork
from saa_graph.runtime.children.write_log import WriteLog
from saa_graph.runtime.interrupts import shown
from saa_graph.runtime.run import Run
from saa_graph.runtime.saved.resume import load_pauses, load_root
from saa_graph.runtime.session import Session
from saa_graph.state.action_state import SavedState

T = TypeVar("T")

_READ_ATTEMPTS = 50


def snapshot_of(session: Session) -> StateSnapshot:
    config = session.config
    return _read(session, lambda thread: thread.snapshot(thread.require(config._namespace, config._check_point_id)))


def snapshot_if_any(session: Session) -> Optional[StateSnapshot]:
    try:
        return Optional(snapshot_of(session))
    except MissingCheckpointException:
        return Optional.empty()


def history_of(session: Session, limit: int | None, before: str | None) -> list[StateSnapshot]:
    if limit is not None:
        require_positive("limit", limit)
    return _read(session, lambda thread: thread.history(session.config._namespace, limit, before))


def _read(session: Session, look: Callable[[SavedThread], T]) -> T:
    """Looks again if the thread was pruned under the reader."""
    for _ in range(_READ_ATTEMPTS):
        with suppress(ConcurrentRunException):
            return look(SavedThread(session))
        session = Session(session.program, session.saver, session.config)
    return look(SavedThread(session))


class SavedSubgraph(Run):
    """A subgraph read back. If this process lacks its graph, the nearest graph around it stands in."""

    def __init__(self, session: Session, namespace: Namespace, track: NamespaceLog, entry: Entry) -> None:
        lineage = session.lineage_of(entry.notes["graphs"])
        program = lineage[-1] if lineage else session.program
        super().__init__(session, program, SyncDriver(CancelScope()), session.config)
        self.has_own_graph = program.fingerprint == entry.notes["graphs"][-1]
        self.namespace, self.lineage, self.track = namespace, lineage, track
        self.path = namespace_of(entry.notes["call"]) if "call" in entry.notes else namespace
        self.notes = {
            name: note
            for name, note in entry.notes.items()
            if name in ("graphs", "inherits", "reduces", "call", "name")
        }
        self.log = WriteLog(None)
        self.restore(entry)


class SavedThread:
    def __init__(self, session: Session, root: Run | None = None) -> None:
        self.session = session
        self.root = root or Run(session, session.program, SyncDriver(CancelScope()), session.config)
        self._subgraphs: dict[tuple[Namespace, str], list[SavedSubgraph]] | None = None

    def locate(self, namespace: Namespace, checkpoint_id: str | None) -> Run | None:
        """The run at a namespace, as of one of its checkpoints or the newest."""
        if load_root(self.root, None if namespace else checkpoint_id) is None:
            return None
        if namespace and Segment.parse(namespace[0]).visit not in (None, self.root.visit):
            # An earlier visit's child is history, and stays readable even if a fork has left it behind.
            self.session.rewinds = ()
        return self.child(namespace, checkpoint_id) if namespace else self.root

    def require(self, namespace: Namespace, checkpoint_id: str | None) -> Run:
        run = self.locate(namespace, checkpoint_id)
        if run is None:
            place = (f"the namespace {namespace!r} of " if namespace else "") + self.session.thread_label()
            raise MissingCheckpointException(
                f"There is no checkpoint for {place}. Run the graph first, or check the id."
            )
        return run

    def _track(self, namespace: Namespace) -> NamespaceLog:
        session = self.session
        return session.opened().track(
            track_name(namespace),
            lambda notes: session.program.serializer_along(session.lineage_of(notes.get("graphs", ()))),
        )

    def child(self, namespace: Namespace, checkpoint_id: str | None = None) -> Run | None:
        if Segment.parse(namespace[-1]).is_branch:
            return self._branch(namespace, checkpoint_id)
        track = self._track(namespace)
        entry = track.newest(self.session.rewinds) if checkpoint_id is None else track.find(checkpoint_id)
        return None if entry is None else SavedSubgraph(self.session, namespace, track, entry)

    def _branch(self, namespace: Namespace, checkpoint_id: str | None) -> Branch | None:
        """A branch holds only its writes, so its parent is rebuilt as it was at the fork."""
        outer, visit = namespace[:-1], Segment.parse(namespace[-1]).visit or ""
        parent = self.child(outer) if outer else self.root
        if parent is not None and parent.visit != visit:
            amended = (entry.id for entry in self._track(outer).history() if entry.visit == visit)
            earlier = next(amended, checkpoint_behind(visit))
            parent = self.child(outer, earlier) if outer else self._root_at(earlier)
            if parent is not None:
                parent.visit = visit
        lines = self.lines(parent) if parent is not None else []
        branch = next((line for line in lines if line.namespace == namespace), None)
        if branch is None or branch.track is None:
            return None
        if checkpoint_id not in (None, branch.checkpoint_id):
            if (entry := branch.track.find(checkpoint_id or "")) is None:
                return None
            branch.restore(entry)
        branch.look_back()
        return branch

    def _root_at(self, checkpoint_id: str) -> Run | None:
        run = Run(self.session, self.session.program, self.root.driver, self.session.config)
        run.track = self._track(())
        if (entry := run.track.find(checkpoint_id)) is None:
            return None
        run.restore(entry)
        return run

    def lines(self, run: Run) -> list[Branch]:
        step = run.plan.steps.get(run.next)
        if step is None or step.source is None or not run.has_own_graph or (step.source.router and run.sends is None):
            return []
        run.may_have_children = True
        return Fork(run, step).loaded_lines()

    def unfinished_subgraphs(self, run: Run) -> list[SavedSubgraph]:
        if self._subgraphs is None:
            self._subgraphs = self._find_subgraphs()
        return self._subgraphs.get((run.path, run.visit), [])

    def _find_subgraphs(self) -> dict[tuple[Namespace, str], list[SavedSubgraph]]:
        """The unfinished subgraphs under the root's visit, by the run and the visit that called them."""
        found: dict[tuple[Namespace, str], list[SavedSubgraph]] = {}
        for name in sorted(
            self.session.opened().tracks_written_after(self.root.visit_began), key=lambda each: (len(each), each)
        ):
            namespace = namespace_of(name)
            if not namespace or Segment.parse(namespace[-1]).is_branch:
                continue
            track = self._track(namespace)
            entry = track.newest(self.session.rewinds)
            if entry is not None and entry.next != END:
                child = SavedSubgraph(self.session, namespace, track, entry)
                visit = Segment.parse(child.path[-1]).visit or ""
                found.setdefault((child.path[:-1], visit), []).append(child)
        return found

    def snapshot(self, run: Run) -> StateSnapshot:
        """With its pending pauses and unfinished children, unless the thread has moved on since."""
        if self.root.is_unanchored() or self.root.next == END:
            return StateSnapshot(run.node or START, run.saved_state(run.data), run.checkpoint_config())
        load_pauses(self.root)
        return self._snapshot(run)

    def _snapshot(self, run: Run) -> StateSnapshot:
        unfinished: list[Run] = [line for line in self.lines(run) if not line.is_finished()]
        children = tuple(map(self._snapshot, [*unfinished, *self.unfinished_subgraphs(run)] if run.next != END else ()))
        state = run.saved_state(run.data)
        pending = [each for each in self.session.pauses.pending.values() if run.encloses(each.key)]
        state._interruptions = tuple(shown(self.session, question, state) for question in pending)
        return StateSnapshot(run.node or START, state, run.checkpoint_config(), children)

    def history(self, namespace: Namespace, limit: int | None, before: str | None) -> list[StateSnapshot]:
        newest = self.locate(namespace, None)
        if newest is None:
            return []
        snapshots = []
        for entry in self._track(namespace).history(limit, before):
            if entry.id == newest.checkpoint_id:
                snapshots.append(self.snapshot(newest))
            else:
                config = self.session.config._pointing_at(namespace, entry.id, entry.next)
                snapshots.append(StateSnapshot(entry.node or START, partial(_state_at, newest, entry), config))
        return snapshots


def _state_at(newest: Run, entry: Entry) -> SavedState:
    return newest.saved_state(newest.view_at(entry))
