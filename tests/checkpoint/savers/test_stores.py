"""Every backend keeps the store's contract."""

import os
import random
import threading
import tracemalloc
from concurrent.futures import ThreadPoolExecutor
from gc import collect

import pytest

from saa_graph.checkpoint.log.store import Head, Record
from saa_graph.checkpoint.savers.memory import MemoryStore
from saa_graph.errors import CheckpointStoreException, GraphStateException
from tests.checkpoint.savers.backends import SERVERS, add, everything, head_of, on, record
from tests.counts import count

AWKWARD_IDS = [
    *("", " ", "a", "A", "a ", "ab", "a\0", "a\0b", "\0", "é", "e\u0301", "线程", "\ud800", "\ud83d\ude00", "😀"),
    *("../../escape", "/abs", "a/b", "a\\b", ".", "..", "con", "a\nb", "'; DROP TABLE x; --", '"', "%s", "%", "_", "?"),
    *("*", "{a}", "[a", "(a", "$where", "$$this.seq", "a.b", "x" * 10_000, "x" * 10_000 + "y"),
]


def test_an_unknown_thread_is_empty(store):
    assert store.head("t") is None
    assert store.fetch("t", "", 0, 10) == []
    assert store.find("t", "", "id") is None
    assert store.namespaces("t", 0) == []
    assert store.thread_ids() == []
    assert store.replace("t", None, [])
    assert store.thread_ids() == []


def test_a_write_needs_the_exact_head(store):
    assert not store.append("t", Head(1, "never"), record(2))
    first, second = add(store, "t", "", "child")
    for stale in (None, head_of(first), Head(2, "other"), Head(2, second.id.upper()), Head(3, second.id)):
        seq = stale.seq + 1 if stale else 1
        assert not store.append("t", stale, record(seq))
        assert not store.replace("t", stale, [record(seq)])
        assert not store.replace("t", stale, [])
    assert store.head("t") == head_of(second)
    assert (everything(store, "t"), everything(store, "t", "child")) == ([first], [second])


def test_a_gap_left_by_pruning_cannot_be_written_into(store):
    records = add(store, "t", "", "", "", "")
    last = record(5)
    assert store.replace("t", head_of(records[-1]), [records[1], last])
    assert not store.append("t", head_of(records[1]), record(3))
    assert not store.append("t", None, record(1))
    assert everything(store, "t") == [records[1], last]


def test_a_deleted_thread_refuses_its_old_writers_and_starts_again(store):
    (old,) = add(store, "t", "child")
    assert store.replace("t", head_of(old), [])
    assert not store.append("t", head_of(old), record(2))
    assert not store.replace("t", head_of(old), [])
    assert store.thread_ids() == []
    (new,) = add(store, "t", "")
    assert not store.append("t", head_of(old), record(2))
    assert (store.head("t"), store.namespaces("t", 0)) == (head_of(new), [""])


@pytest.mark.parametrize("seed", range(count(1, long=2)))
def test_random_operations_match_the_memory_store(store, seed):
    rng, model = random.Random(seed), MemoryStore()
    namespaces = ["", *(f"/node:{number}" for number in range(30))]
    for _ in range(300):
        thread, namespace = rng.choice("aab"), rng.choice(["", rng.choice(namespaces)])
        head = model.head(thread)
        seq = head.seq + 1 if head else 1
        new = Record(seq, f"id{rng.randrange(40)}", namespace, rng.randbytes(rng.choice([0, 10, 9000])))
        if rng.random() < 0.03:
            kept = sorted(each for name in namespaces for each in everything(model, thread, name) if rng.random() < 0.7)
            records = [*kept, new] if rng.random() < 0.8 else []
            assert store.replace(thread, head, records) and model.replace(thread, head, records)
        else:
            assert store.append(thread, head, new) and model.append(thread, head, new)
        namespace, first = rng.choice(["", rng.choice(namespaces)]), rng.choice([0, rng.randint(0, seq)])
        window = thread, namespace, first, rng.randint(0, seq + 1), rng.choice([None, 1, 3])
        wanted = thread, namespace, f"id{rng.randrange(40)}"
        assert store.head(thread) == model.head(thread)
        assert store.fetch(*window) == model.fetch(*window)
        assert store.find(*wanted) == model.find(*wanted)
        assert sorted(store.namespaces(thread, first)) == sorted(model.namespaces(thread, first))
    assert sorted(store.thread_ids()) == sorted(model.thread_ids())
    assert store.heads() == {each: model.head(each) for each in model.thread_ids()}


def test_any_text_is_just_a_thread_id(store, tmp_path):
    written = {thread_id: add(store, thread_id, "", "") for thread_id in AWKWARD_IDS}
    assert sorted(store.thread_ids()) == sorted(store.heads()) == sorted(AWKWARD_IDS)
    assert all(path.name.startswith("store") for path in tmp_path.iterdir())
    for thread_id, records in written.items():
        assert everything(store, thread_id) == records
        assert store.replace(thread_id, head_of(records[-1]), [])


def test_any_text_is_just_a_namespace_or_record_id(store):
    head, records = None, []
    for text in AWKWARD_IDS:
        for new in ((text, text), (text, "shared")):
            records.append(Record(len(records) + 1, *new, bytes(range(256))))
            assert store.append("t", head, records[-1])
            head = head_of(records[-1])
            assert store.head("t") == head
    assert sorted(store.namespaces("t", 0)) == sorted([*AWKWARD_IDS, "shared"])
    for each in records:
        assert store.find("t", each.namespace, each.id) == each
        assert each.namespace == "shared" or everything(store, "t", each.namespace) == [each]


def test_find_reaches_the_start_of_a_long_thread(store):
    records = [record(seq) for seq in range(1, 1201)]
    assert store.replace("t", None, records)
    assert store.find("t", "", records[0].id) == records[0]
    assert everything(store, "t") == records


def test_a_record_of_7_mb_works(store):
    records = add(store, "t", "", "", "", body=os.urandom(7_000_000))
    assert everything(store, "t") == records


def test_a_record_of_20_mb_works_or_names_the_limit(store, kind):
    records, body = add(store, "t", ""), os.urandom(20_000_000)
    if limit := {"mysql": "max_allowed_packet", "mongo": "MongoDB's documents"}.get(kind):
        with pytest.raises(CheckpointStoreException, match=limit):
            add(store, "t", "", body=body)
        with pytest.raises(CheckpointStoreException, match=limit):
            store.replace("t", head_of(records[0]), [record(2, body=body)])
    else:
        records += add(store, "t", "", body=body)
    records += add(store, "t", "")
    assert everything(store, "t") == records


def test_prefixes_keep_stores_apart(place, store, closing):
    longer = closing(place.saver(prefix=place.prefix + "a"))._store
    add(store, "one", "")
    add(longer, "two", "")
    assert (store.thread_ids(), longer.thread_ids()) == (["one"], ["two"])
    assert store.head("two") is None


@pytest.mark.parametrize("prefix", ["", "a b", "a;", "A", "1a", "../a", "a*", "a{", "a\n", "é", "a" * 41, None])
def test_a_bad_prefix_is_refused(place, prefix):
    with pytest.raises(GraphStateException, match="prefix"):
        place.saver(prefix=prefix)


@pytest.mark.parametrize("timeout", [0, -1, float("nan"), None, "5"])
def test_a_bad_timeout_is_refused(place, timeout):
    with pytest.raises(GraphStateException, match="timeout"):
        place.saver(timeout=timeout)


@on("sqlite", "postgres", "mysql", "mongo")
def test_making_tables_can_be_turned_off(place, store, closing):
    strict = closing(place.saver(create_tables=False))._store
    for _ in range(2):
        with pytest.raises(CheckpointStoreException, match="create_tables=True"):
            strict.head("t")
    records = add(store, "t", "") + add(strict, "t", "")
    assert everything(store, "t") == records


@on("sqlite", *SERVERS)
def test_a_closed_saver_says_so(saver, store):
    add(store, "t", "")
    saver.close()
    saver.close()
    with pytest.raises(CheckpointStoreException, match="is closed"):
        store.head("t")


def test_first_uses_may_race(place, closing):
    stores = [closing(place.saver())._store for _ in range(6)]
    start = threading.Barrier(len(stores))

    def first_use(store):
        start.wait()
        return store.append("t", None, record(1))

    with ThreadPoolExecutor(len(stores)) as pool:
        assert sum(pool.map(first_use, stores)) == 1


def test_racing_appends_and_replaces_lose_nothing(place, store, closing):
    stores = [store, store, closing(place.saver())._store, closing(place.saver())._store]

    def write(number):
        store, won = stores[number], []
        while len(won) < 25:
            head = store.head("t")
            new = record(head.seq + 1 if head else 1, body=b"x" * 6000)
            if number % 2 and len(won) % 4 == 3:
                older = store.fetch("t", "", 0, new.seq - 1)[::-1]
                assert [each.seq for each in older] == list(range(1, new.seq))
                landed = store.replace("t", head, [*older, new])
            else:
                landed = store.append("t", head, new)
            won += [new] * landed
        return won

    with ThreadPoolExecutor(len(stores)) as pool:
        winners = sorted(each for won in pool.map(write, range(len(stores))) for each in won)
    assert everything(store, "t") == winners


def test_readers_see_whole_histories_while_a_thread_is_written(place, store, closing):
    records, done = add(store, "t", ""), threading.Event()

    def read(reader):
        while not done.is_set():
            acknowledged = len(records)
            seqs = [each.seq for each in everything(reader, "t")]
            assert seqs == list(range(1, len(seqs) + 1)) and len(seqs) >= acknowledged

    with ThreadPoolExecutor(3) as pool:
        readers = [pool.submit(read, closing(place.saver())._store) for _ in range(3)]
        try:
            for seq in range(2, 60):
                new = record(seq, body=b"x" * 9000)
                if seq % 10:
                    assert store.append("t", head_of(records[-1]), new)
                else:
                    assert store.replace("t", head_of(records[-1]), [*records, new])
                records.append(new)
        finally:
            done.set()
    for reader in readers:
        reader.result()


def test_many_threads_share_one_store(store):
    def live(number):
        records = add(store, f"t{number}", "", "", "")
        assert everything(store, f"t{number}") == records
        assert store.replace(f"t{number}", head_of(records[-1]), [record(4)] * (number % 2))

    with ThreadPoolExecutor(30) as pool:
        list(pool.map(live, range(60)))
    assert sorted(store.thread_ids()) == sorted(f"t{number}" for number in range(1, 60, 2))


def test_memory_does_not_grow_with_history_or_threads(store):
    def traced_after(threads):
        for number in threads:
            add(store, f"{number:01000}", f"{number:01000}", body=b"x" * 2000)
            add(store, "long", f"{number:01000}", body=b"x" * 2000)
            everything(store, f"{number:01000}", f"{number:01000}")
        collect()
        return tracemalloc.get_traced_memory()[0]

    tracemalloc.start()
    try:
        before = traced_after(range(20))
        assert traced_after(range(20, 170)) - before < 75_000  # Keeping the ids alone would take twice that.
    finally:
        tracemalloc.stop()


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
@pytest.mark.filterwarnings("ignore:.*multi-threaded.*fork:DeprecationWarning")
def test_a_store_works_on_both_sides_of_a_fork(place, store, closing):
    add(store, "parent", "")
    parent_is_done, tell_child = os.pipe()
    if (child := os.fork()) == 0:
        try:
            add(store, "child", *[""] * 30)
            os.read(parent_is_done, 1)
            add(store, "child", *[""] * 30)
            os._exit(0)
        finally:
            os._exit(1)
    try:
        add(store, "parent", *[""] * 30)
        store.close()
    finally:
        os.write(tell_child, b".")
        os.close(tell_child)
        os.close(parent_is_done)
    assert os.waitpid(child, 0)[1] == 0
    reader = closing(place.saver())._store
    assert (len(everything(reader, "parent")), len(everything(reader, "child"))) == (31, 60)
