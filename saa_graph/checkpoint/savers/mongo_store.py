"""The store in MongoDB. It needs no transactions, because every write takes effect by changing one document.

A thread's document holds its head and a `tail` of its newest records, so an append is one conditional update. A full
tail is first copied to the records collection, under the thread's `generation` (`stored` is the last `seq` there).
A replace fills a new generation there, and then switches the thread's document to it.
"""

from __future__ import annotations

import os
from collections.abc import Iterable, Sequence
from contextlib import suppress
from typing import Any

from bson.codec_options import CodecOptions
from pymongo import MongoClient, ReadPreference, ReplaceOne, WriteConcern
from pymongo.collection import Collection
from pymongo.database import Database
from pymongo.errors import AutoReconnect, DuplicateKeyError, OperationFailure, PyMongoError

from saa_graph.checkpoint.log.store import FORMAT_VERSION, Head, Record
from saa_graph.checkpoint.savers.address import Address, bad_source, bad_url
from saa_graph.checkpoint.savers.checks import check_version, checked_prefix, checked_timeout, missing_tables
from saa_graph.checkpoint.savers.encoding import digest, to_bytes, to_text
from saa_graph.checkpoint.savers.server_store import ServerStore
from saa_graph.errors import CheckpointStoreException

SCHEMES = ("mongodb", "mongodb+srv")

Document = dict[str, Any]

_DEFAULT_DATABASE = "saa_graph"
_MAX_RECORD = 15 * 2**20  # A document holds 16 MiB, and a record shares one with the rest of the tail.
_FULL_TAIL = 64 * 2**10
_ENTRY_OVERHEAD = 512  # Overestimated, so that a tail of small records stays short too.
_MAX_SEQ = 2**63 - 1
_MAX_LIMIT = 2**31 - 1


class MongoStore(ServerStore):
    def __init__(self, source: object, prefix: str, create_tables: bool, timeout: float) -> None:
        self._prefix = checked_prefix(prefix)
        self._create = create_tables
        self._owns_client = isinstance(source, str)
        timeout = checked_timeout(timeout)
        address = Address.of_object(source)
        if isinstance(source, str):
            address = Address.of_url("MongoSaver", source, SCHEMES)
            source = _client(source, timeout)
        if isinstance(source, MongoClient):
            source = source.get_default_database(_DEFAULT_DATABASE)
        if not isinstance(source, Database):
            raise bad_source("MongoSaver", source, "or a sync MongoClient or Database")
        super().__init__(address)
        database: Database[Document] = source.with_options(
            codec_options=CodecOptions(),
            read_preference=ReadPreference.PRIMARY,
            write_concern=WriteConcern(w=source.write_concern.document.get("w") or "majority", j=True),
        )
        self._threads: Collection[Document] = database[f"{prefix}threads"]
        self._records: Collection[Document] = database[f"{prefix}records"]
        self._format: Collection[Document] = database[f"{prefix}format"]

    def _prepare(self) -> None:
        if (marker := self._format.find_one()) is not None:
            check_version(self, marker.get("version"))
        elif self._create:
            self._records.create_index([("thread", 1), ("generation", 1), ("seq", 1)])
            self._records.create_index([("lane", 1), ("seq", 1)])
            with suppress(DuplicateKeyError):
                self._format.insert_one({"_id": "format", "version": FORMAT_VERSION})
        else:
            raise missing_tables(self, self._prefix)

    def _head(self, thread_id: str) -> Head | None:
        thread = self._threads.find_one({"_id": digest(thread_id)}, {"seq": 1, "id": 1})
        return None if thread is None else Head(thread["seq"], to_text(thread["id"]))

    def _append(self, thread_id: str, expected: Head | None, record: Record) -> bool:
        entry, size = _entry(record), _size(record)
        head = {"seq": record.seq, "id": entry["id"]}
        if expected is None:
            fields = {**head, "generation": _new_generation(), "stored": 0, "tail": [entry], "size": size}
            return self._start(thread_id, fields)
        unchanged = _at(thread_id, expected)
        change = {"$set": head, "$push": {"tail": entry}, "$inc": {"size": size}}
        while not self._threads.update_one({**unchanged, "size": {"$lt": _FULL_TAIL}}, change).matched_count:
            if (thread := self._threads.find_one(unchanged)) is None:
                return False
            self._spill(thread)
        return True

    def _start(self, thread_id: str, fields: Document) -> bool:
        try:
            self._threads.insert_one({"_id": digest(thread_id), "thread_id": to_bytes(thread_id), **fields})
        except DuplicateKeyError:
            return False
        return True

    def _spill(self, thread: Document) -> None:
        key, generation = thread["_id"], thread["generation"]
        self._store(key, generation, thread["tail"])
        unchanged = {"_id": key, "generation": generation, "seq": thread["seq"]}
        emptied = self._threads.update_one(unchanged, {"$set": {"stored": thread["seq"], "tail": [], "size": 0}})
        if not emptied.matched_count and not self._is_current(thread):
            self._drop(key, [generation])

    def _store(self, key: bytes, generation: str, entries: Iterable[Document]) -> None:
        """Copies records to the records collection. Safe to repeat, since two writers may copy the same tail."""
        writes = [
            ReplaceOne(
                {"_id": f"{generation}:{entry['seq']}"},
                {"thread": key, "generation": generation, "lane": _lane(generation, entry["namespace"]), **entry},
                upsert=True,
            )
            for entry in entries
        ]
        if writes:
            self._records.bulk_write(writes)

    def _drop(self, key: bytes, generations: list[str]) -> None:
        self._records.delete_many({"thread": key, "generation": {"$in": generations}})

    def _replace(self, thread_id: str, expected: Head | None, records: Sequence[Record]) -> bool:
        if self._head(thread_id) != expected:
            return False
        key, generation = digest(thread_id), _new_generation()
        # The generations that exist now, some left by crashes, can be dropped once the head has moved.
        outdated = self._records.distinct("generation", {"thread": key})
        if (current := self._threads.find_one({"_id": key}, ["generation"])) is not None:
            outdated.append(current["generation"])
        self._store(key, generation, map(_entry, records))
        if records:
            head = {"seq": records[-1].seq, "id": to_bytes(records[-1].id)}
            fields = {**head, "generation": generation, "stored": records[-1].seq, "tail": [], "size": 0}
            if expected is None:
                switched = self._start(thread_id, fields)
            else:
                switched = self._threads.update_one(_at(thread_id, expected), {"$set": fields}).matched_count > 0
        elif expected is None:
            return current is None
        else:
            switched = self._threads.delete_one(_at(thread_id, expected)).deleted_count > 0
        self._drop(key, outdated if switched else [generation])
        return switched

    def _fetch(self, thread_id: str, namespace: str, first: int, last: int, limit: int | None) -> list[Record]:
        return self._newest(thread_id, namespace, first, min(last, _MAX_SEQ), min(limit or _MAX_LIMIT, _MAX_LIMIT))

    def _find(self, thread_id: str, namespace: str, record_id: str) -> Record | None:
        found = self._newest(thread_id, namespace, 1, _MAX_SEQ, 1, id=to_bytes(record_id))
        return found[0] if found else None

    def _newest(self, thread_id: str, namespace: str, first: int, last: int, limit: int, **same: bytes) -> list[Record]:
        encoded = to_bytes(namespace)
        wanted = [
            {"$gte": ["$$this.seq", first]},
            {"$lte": ["$$this.seq", last]},
            *({"$eq": [f"$$this.{name}", value]} for name, value in {"namespace": encoded, **same}.items()),
        ]
        while thread := self._thread(thread_id, {"$filter": {"input": "$tail", "cond": {"$and": wanted}}}):
            entries = thread["tail"][::-1][:limit]
            if len(entries) < limit and first <= thread["stored"]:
                seqs = {"$gte": first, "$lte": min(last, thread["stored"])}
                query = {"lane": _lane(thread["generation"], encoded), "seq": seqs, **same}
                entries += self._records.find(query, sort=[("seq", -1)], limit=limit - len(entries))
                if not self._is_current(thread):
                    continue
            return [Record(entry["seq"], to_text(entry["id"]), namespace, entry["body"]) for entry in entries]
        return []

    def _namespaces(self, thread_id: str, after: int) -> list[str]:
        while thread := self._thread(thread_id, {"seq": 1, "namespace": 1}):
            names = {entry["namespace"] for entry in thread["tail"] if entry["seq"] > after}
            if after < thread["stored"]:
                seqs = {"$gt": after, "$lte": thread["stored"]}
                query = {"thread": thread["_id"], "generation": thread["generation"], "seq": seqs}
                # The server's $group takes quadratic time on binary keys.
                names.update(entry["namespace"] for entry in self._records.find(query, {"_id": 0, "namespace": 1}))
                if not self._is_current(thread):
                    continue
            return [to_text(name) for name in names]
        return []

    def _thread(self, thread_id: str, tail: Document) -> Document | None:
        return self._threads.find_one({"_id": digest(thread_id)}, {"generation": 1, "stored": 1, "tail": tail})

    def _is_current(self, thread: Document) -> bool:
        """False if a replace may have begun to drop the generation that this copy of the thread's document names."""
        return self._threads.find_one({"_id": thread["_id"], "generation": thread["generation"]}, ["_id"]) is not None

    def _thread_ids(self) -> list[str]:
        return [to_text(thread["thread_id"]) for thread in self._threads.find({}, {"thread_id": 1})]

    def _is_transient(self, error: Exception) -> bool:
        return isinstance(error, AutoReconnect) and not error.timeout

    def _reason(self, error: Exception) -> str:
        if isinstance(error, OperationFailure) and error.details:
            return str((error.details.get("writeErrors") or [error.details])[0].get("errmsg"))
        return str(error).partition(", Topology Description")[0]

    def _disconnect(self) -> None:
        if self._owns_client:
            self._threads.database.client.close()


def _client(url: str, timeout: float) -> MongoClient[Document]:
    names = ("serverSelectionTimeoutMS", "connectTimeoutMS", "socketTimeoutMS")
    timeouts: dict[str, Any] = {name: timeout * 1000 for name in names if name.lower() not in url.lower()}
    with suppress(PyMongoError, ValueError):
        return MongoClient(url, connect=False, **timeouts)
    raise bad_url("MongoSaver")


def _at(thread_id: str, head: Head) -> Document:
    return {"_id": digest(thread_id), "seq": head.seq, "id": to_bytes(head.id)}


def _new_generation() -> str:
    return os.urandom(12).hex()


def _lane(generation: str, namespace: bytes) -> bytes:
    return digest(generation, to_text(namespace))


def _size(record: Record) -> int:
    return len(record.body) + len(to_bytes(record.id)) + len(to_bytes(record.namespace)) + _ENTRY_OVERHEAD


def _entry(record: Record) -> Document:
    if _size(record) > _MAX_RECORD:
        raise CheckpointStoreException(
            f"A checkpoint takes {_size(record):,} bytes, and MongoDB's documents leave room for {_MAX_RECORD:,}. "
            "Keep large values out of the state, or use another saver."
        )
    return {"seq": record.seq, "id": to_bytes(record.id), "namespace": to_bytes(record.namespace), "body": record.body}
