"""The saver contract on top of a store. Every built-in saver is one of these."""

from __future__ import annotations

import builtins
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, TypeVar
from weakref import WeakMethod

from saa_graph.checkpoint.checkpoint import Checkpoint
from saa_graph.checkpoint.log import rewriting
from saa_graph.checkpoint.log.journal import ROOT, Entry, Journal
from saa_graph.checkpoint.log.namespaces import track_name
from saa_graph.checkpoint.log.record_journal import RecordJournal, RecordLog
from saa_graph.checkpoint.log.store import CheckpointStore
from saa_graph.checkpoint.saver import BaseCheckpointSaver, thread_id_of
from saa_graph.errors import ConcurrentRunException, GraphStateException, SerializationException, require_positive
from saa_graph.optional import Optional
from saa_graph.runnable_config import RunnableConfig

if TYPE_CHECKING:
    from saa_graph.serializer.base import PlainTextStateSerializer

T = TypeVar("T")

_ATTEMPTS = 200
_GRAPHS_REMEMBERED = 16


class RecordSaver(BaseCheckpointSaver):
    """A saver that stores what each step changed, and detects conflicts between runs, on any `CheckpointStore`.

    Checkpoints use the serializer of the graph that wrote them, unless one is given here.
    """

    _is_overridden = False

    def __init__(self, store: CheckpointStore, serializer: PlainTextStateSerializer | None = None) -> None:
        if serializer is not None and not all(hasattr(serializer, name) for name in ("write", "read", "state_of")):
            raise GraphStateException(
                f"A saver's serializer is a PlainTextStateSerializer, not {type(serializer).__name__}."
            )
        self._store = store
        self._serializer = serializer
        self._graph_serializers: tuple[WeakMethod[Callable[[], PlainTextStateSerializer]], ...] = ()

    def __init_subclass__(cls, **kwargs: Any) -> None:
        super().__init_subclass__(**kwargs)
        # A subclass that overrides one of these expects the engine to call it.
        contract = ("list", "get", "put", "release")
        cls._is_overridden = any(getattr(cls, name) is not getattr(RecordSaver, name) for name in contract)

    def list(self, config: RunnableConfig, /) -> builtins.list[Checkpoint]:
        """A thread's checkpoints, newest first."""
        return self._read(config, lambda track: track.history())

    def page(self, config: RunnableConfig, limit: int, before: str | None = None) -> builtins.list[Checkpoint]:
        """Up to `limit` checkpoints, newest first, that are older than the one with the id `before`."""
        require_positive("limit", limit)
        return self._read(config, lambda track: track.history(limit, before))

    def get(self, config: RunnableConfig, /) -> Optional[Checkpoint]:
        """The checkpoint that the config names, or else the thread's newest."""

        def entries(track: RecordLog) -> builtins.list[Entry]:
            wanted = config._check_point_id
            entry = track.newest() if wanted is None else track.find(wanted)
            return [] if entry is None else [entry]

        return Optional(next(iter(self._read(config, entries)), None))

    def put(self, config: RunnableConfig, checkpoint: Checkpoint, /) -> RunnableConfig:
        """Adds a checkpoint, or replaces the one that the config names. Returns a config that names it."""
        entry, name = Entry.of(checkpoint, 0), track_name(config.namespace())
        if config._check_point_id is None and checkpoint._engine_data is not None:
            # It was read from a thread whose sequence numbers mean nothing here.
            entry.notes = {key: note for key, note in entry.notes.items() if key not in ("rewinds", "since", "visit")}

        def write(journal: RecordJournal, track: RecordLog) -> None:
            if config._check_point_id is None:
                track.newest()
                track.write(entry.node, entry.next, entry.notes, entry.values(), record_id=entry.id)
            else:
                rewriting.replace_checkpoint(journal, name, config._check_point_id, entry, track._codec_for({}))

        self._on_track(config, write)
        return config.with_check_point_id(entry.id)

    def clear(self, config: RunnableConfig, /) -> bool:
        """Removes a thread with its children, and says whether it existed."""
        return self._delete(thread_id_of(config))

    def release(self, config: RunnableConfig, /) -> BaseCheckpointSaver.Tag:
        """Removes a thread with its children, and returns its checkpoints."""
        return self._retry_on_conflict(thread_id_of(config), self._release)

    def delete_thread(self, thread_id: str) -> bool:
        """Removes a thread with its branches, subgraphs and pauses, and says whether it existed."""
        return super().delete_thread(thread_id) if self._is_overridden else self._delete(thread_id)

    def list_threads(self) -> builtins.list[str]:
        """The ids of all threads, sorted."""
        return sorted(self._store.thread_ids())

    def prune(self, thread_id: str, keep_last: int) -> int:
        """Keeps only a thread's newest checkpoints, and returns how many it removed.

        A paused thread stays resumable. A run that is under way fails at its next write.
        """
        require_positive("keep_last", keep_last)
        return self._retry_on_conflict(thread_id, lambda journal: rewriting.prune(journal, keep_last))

    def close(self) -> None:
        """Frees the connections and files that the saver opened itself."""
        self._store.close()

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self._store!r})"

    def _delete(self, thread_id: str) -> bool:
        def delete(journal: RecordJournal) -> bool:
            if journal.head is not None:
                journal.replace([])
            return journal.head is not None

        return self._retry_on_conflict(thread_id, delete)

    def _release(self, journal: RecordJournal) -> BaseCheckpointSaver.Tag:
        entries = journal.track(ROOT, lambda notes: self._serializers()[0]).history()
        if journal.head is not None:
            journal.replace([])
        return BaseCheckpointSaver.Tag(journal.thread_id, [entry.as_checkpoint() for entry in entries])

    def _read(
        self, config: RunnableConfig, select: Callable[[RecordLog], builtins.list[Entry]]
    ) -> builtins.list[Checkpoint]:
        def read(journal: RecordJournal, track: RecordLog) -> builtins.list[Checkpoint]:
            entries = select(track)
            if entries:
                # Decoding the newest now shows whether this serializer knows the thread's types.
                entries[0].values()
            return [entry.as_checkpoint() for entry in entries]

        return self._on_track(config, read)

    def _on_track(self, config: RunnableConfig, work: Callable[[RecordJournal, RecordLog], T]) -> T:
        """Outside a run no graph is at hand, so the serializers of those that use this saver are tried in turn."""
        name, failures = track_name(config.namespace()), []

        def attempt(serializer: Any) -> T:
            return self._retry_on_conflict(
                thread_id_of(config), lambda journal: work(journal, journal.track(name, lambda notes: serializer))
            )

        for serializer in self._serializers() if self.is_durable else [None]:
            try:
                return attempt(serializer)
            except SerializationException as error:
                failures.append(error)
        raise failures[0]

    def _retry_on_conflict(self, thread_id: str, work: Callable[[RecordJournal], T]) -> T:
        """These calls rest on nothing that they saw earlier, so a lost race is simply run again."""
        for _ in range(_ATTEMPTS):
            try:
                return work(RecordJournal(self, self._store, thread_id))
            except ConcurrentRunException:
                continue
        return work(RecordJournal(self, self._store, thread_id))

    def _open(self, config: RunnableConfig) -> Journal:
        if self._is_overridden:
            return super()._open(config)
        return RecordJournal(self, self._store, thread_id_of(config))

    def _may_block(self) -> bool:
        return self.is_durable or self._is_overridden

    def _serve(self, serializer: Callable[[], PlainTextStateSerializer]) -> None:
        if self.is_durable:
            alive = [known for known in self._graph_serializers if known() is not None]
            self._graph_serializers = (WeakMethod(serializer), *alive[: _GRAPHS_REMEMBERED - 1])

    def _serializers(self) -> builtins.list[PlainTextStateSerializer]:
        if self._serializer is not None:
            return [self._serializer]
        methods = [known() for known in self._graph_serializers]
        return [method() for method in methods if method is not None] or super()._serializers()
