"""Ordering, deltas and conflicts for every built-in saver, on top of its store."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from functools import partial
from threading import Lock
from time import time_ns
from typing import Any

from saa_graph.checkpoint.log.codecs import COPIES, Codec, Codecs
from saa_graph.checkpoint.log.copying import clone
from saa_graph.checkpoint.log.deltas import Chain, Delta, decode
from saa_graph.checkpoint.log.journal import (
    ROOT,
    TAKEOVERS,
    Entry,
    Journal,
    NamespaceLog,
    Rewinds,
    SerializerSource,
    newest_kept,
)
from saa_graph.checkpoint.log.record_format import damaged, from_bytes, to_bytes
from saa_graph.checkpoint.log.store import CheckpointStore, Head, Record

TAKEOVER = Delta(0, None, None, {}, "json", [])


class RecordJournal(Journal):
    __slots__ = ("store", "codecs", "head", "_release", "_lock")

    def __init__(
        self, store: CheckpointStore, codecs: Codecs, thread_id: str, release: Callable[[RecordJournal], object]
    ) -> None:
        self.store, self.codecs, self._release = store, codecs, release
        self.head = head = store.head(thread_id)
        self._lock = Lock()
        super().__init__(thread_id, 0 if head is None else head.seq)

    def log(self, name: str, serializer: SerializerSource) -> RecordLog:
        return RecordLog(self, name, serializer)

    def logs_written_after(self, seq: int) -> list[str]:
        if seq >= self.seq:
            return []
        return [name for name in self.store.namespaces(self.thread_id, seq) if name != TAKEOVERS]

    def take_over(self) -> None:
        self.append(TAKEOVERS, TAKEOVER)

    def release(self) -> object:
        return self._release(self)

    def record(self, seq: int, record_id: str, namespace: str, delta: Delta) -> Record:
        return Record(
            seq, record_id, namespace, to_bytes(seq, record_id, namespace, delta) if self.codecs.is_durable else delta
        )

    def delta(self, record: Record) -> Delta:
        return from_bytes(self.thread_id, record) if self.codecs.is_durable else record.body

    def append(self, namespace: str, delta: Delta, record_id: str | None = None) -> str:
        with self._lock:
            seq = self.seq + 1
            if record_id is None:
                record_id = self.new_id(seq)
            if self.is_closed or not self.store.append(
                self.thread_id, self.head, self.record(seq, record_id, namespace, delta)
            ):
                raise self.conflict()
            self.head, self.seq = Head(seq, record_id), seq
            return record_id

    def replace(self, records: list[Record]) -> None:
        """Swaps the thread's records for these. A takeover goes last, so that runs which saw the old ones fail."""
        if records:
            seq = self.seq + 1
            records = [*sorted(records), self.record(seq, self.new_id(seq), TAKEOVERS, TAKEOVER)]
        if not self.store.replace(self.thread_id, self.head, records):
            raise self.conflict()

    def has_moved_on(self) -> bool:
        """If so, records that this journal expects may have been pruned."""
        return self.store.head(self.thread_id) != self.head

    def broken_chain(self, seq: int) -> Exception:
        if self.has_moved_on():
            return self.conflict()
        return damaged(self.thread_id, f"a record that record {seq} builds on is missing")


class RecordLog(NamespaceLog):
    __slots__ = ("_journal", "_name", "_serializer", "_chain", "_codec")

    def __init__(self, journal: RecordJournal, name: str, serializer: SerializerSource) -> None:
        self._journal, self._name, self._serializer = journal, name, serializer
        self._chain = Chain()
        self._codec: Codec | None = None

    def newest(self, rewinds: Rewinds = ()) -> Entry | None:
        seen: list[Record] = []

        def newest_up_to(last: int) -> tuple[int, Record] | None:
            seen.extend(found := self._fetch(last, 1))
            return (found[0].seq, found[0]) if found else None

        if (record := newest_kept(self._journal.seq, rewinds, newest_up_to)) is not None:
            return self._entry(record, builds_on_it=record is seen[0])
        if self._name == ROOT and self._journal.head is not None and self._journal.has_moved_on():
            raise self._journal.conflict()
        return None

    def find(self, checkpoint_id: str) -> Entry | None:
        record = self._find(checkpoint_id)
        return None if record is None else self._entry(record, builds_on_it=False)

    def history(self, limit: int | None = None, before: str | None = None, after: int = 0) -> list[Entry]:
        last = self._journal.seq
        if before is not None:
            if (record := self._find(before)) is None:
                raise self._journal.missing(before)
            last = record.seq - 1
        records = [(record, self._journal.delta(record)) for record in reversed(self._fetch(last, limit, after))]
        chain = self._chain_before(*records[0]) if records else Chain()
        entries = []
        for record, delta in records:
            codec = self._advance(chain, record, delta)
            values = partial(decode, chain.frozen(), codec)
            entries.append(Entry(record.id, record.seq, delta.node, delta.next, delta.notes, values, delta.created_at))
        return entries[::-1]

    def _fetch(self, last: int, limit: int | None, after: int = 0) -> list[Record]:
        return self._journal.store.fetch(self._journal.thread_id, self._name, after + 1, last, limit)

    def _find(self, checkpoint_id: str) -> Record | None:
        return self._journal.store.find(self._journal.thread_id, self._name, checkpoint_id)

    def _entry(self, record: Record, builds_on_it: bool) -> Entry:
        """Reads an entry. The next write is a delta to it only if it is the log's newest: chains never branch."""
        delta = self._journal.delta(record)
        chain = self._chain_before(record, delta)
        codec = self._advance(chain, record, delta)
        frozen = chain.frozen()
        self._chain = chain if builds_on_it and codec.name == self.codec_for(delta.notes).name else Chain()

        def values() -> dict[str, Any]:
            decoded = decode(frozen, codec)
            if chain.depth == delta.depth:
                chain.remember(decoded)
            return decoded

        return Entry(record.id, record.seq, delta.node, delta.next, delta.notes, values, delta.created_at)

    def _chain_before(self, record: Record, newest: Delta) -> Chain:
        chain, journal = Chain(), self._journal
        if newest.depth:
            codec = self.codec_for(newest.notes, newest.codec)
            for older in reversed(self._fetch(record.seq - 1, newest.depth)):
                delta = journal.delta(older)
                if delta.depth != chain.depth + 1:
                    raise journal.broken_chain(record.seq)
                chain.apply(delta.depth, delta.changes, codec)
        return chain

    def _advance(self, chain: Chain, record: Record, delta: Delta) -> Codec:
        if delta.depth not in (0, chain.depth + 1):
            raise self._journal.broken_chain(record.seq)
        codec = self.codec_for(delta.notes, delta.codec)
        chain.apply(delta.depth, delta.changes, codec)
        return codec

    def codec_for(self, notes: Mapping[str, Any], name: str | None = None) -> Codec:
        return self._journal.codecs.choose(partial(self._serializer, notes), name)

    def write(
        self,
        node: str | None,
        next: str | None,
        notes: Mapping[str, Any],
        values: Mapping[str, Any],
        touched: Iterable[str] | None = None,
        appends: Callable[[str], bool] | None = None,
        record_id: str | None = None,
    ) -> str:
        codec = self._codec
        if codec is None:
            codec = self._codec = self.codec_for(notes)
        chain = self._chain
        changes = chain.changes(values, touched, appends, codec)
        chain.apply(chain.depth + 1, changes, codec)
        if chain.has_lists:
            chain.remember(values, changes)
        if chain.cost > chain.cost_limit and chain.is_wasteful(codec):
            changes = chain.restart(codec)
        try:
            delta = Delta(chain.depth, node, next, notes, codec.name, changes, time_ns() // 1_000_000)
            return self._journal.append(self._name, delta, record_id)
        except BaseException:
            self._chain = Chain()
            raise

    def pack(self, name: str, value: Any) -> Any:
        codec = self.codec_for({})
        return value if codec is COPIES else [codec.name, codec.dump(name, value)]

    def unpack(self, name: str, packed: Any) -> Any:
        return self.codec_for({}, packed[0]).load(name, packed[1]) if self._journal.codecs.is_durable else clone(packed)

    def differs(self, values: Mapping[str, Any]) -> bool:
        return self._chain.depth < 0 or bool(self._chain.changes(values, None, None, self._codec or self.codec_for({})))
