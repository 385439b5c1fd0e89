"""Graphs on durable savers: space, typed values, full disks and damage."""

import json
import random
import sys
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from datetime import datetime
from decimal import Decimal
from pathlib import Path
from zoneinfo import ZoneInfo

import pytest

from saa_graph import (
    END,
    START,
    CheckpointStoreException,
    GraphStateException,
    JacksonStateSerializer,
    MemorySaver,
    PlainTextStateSerializer,
    RedisSaver,
    RunnableConfig,
    SerializationException,
    SqliteSaver,
    import_java_thread,
)
from saa_graph.testing.support import config_for, line, new_graph, review, saving_to
from tests import servers
from tests.checkpoint.savers import workers
from tests.checkpoint.savers.backends import EMBEDDED, SERVERS, everything, on, processes
from tests.checkpoint.savers.relay import Relay
from tests.counts import count

CONFIG = config_for("t")
JAVA_WRITTEN = Path(__file__).parents[2] / "data/conformance/java-written"


@dataclass
class Order:
    total: Decimal
    items: tuple[str, ...]


def bytes_in(folder):
    return sum(path.stat().st_size for path in folder.rglob("*") if path.is_file())


def stored_bytes(store):
    return b"".join(record.body for name in store.namespaces("t", 0) for record in everything(store, "t", name))


def test_typed_values_come_back_through_a_new_saver(place, closing):
    values = [
        Order(Decimal("12.50"), ("茶",)),
        datetime(2026, 3, 29, 1, tzinfo=ZoneInfo("Europe/London")),
        {1: "a\0b", "1": "\ud800"},
        *(2**70, b"\0\xff", {"set"}, "x" * 70_000),
    ]
    graphs = [review(closing(place.saver(JacksonStateSerializer(types=[Order])))) for _ in range(2)]
    graphs[0].invoke({"note": values}, CONFIG)
    restored = graphs[1].invoke(None, CONFIG).get()["note"]
    assert [(type(value), value) for value in restored] == [(type(value), value) for value in values]


def test_a_value_that_cannot_be_saved_leaves_the_last_checkpoint(saver):
    graph = line(first=None, second=lambda state: {"log": "second", "note": [object()]}).compile(
        saving_to(saver).build()
    )
    with pytest.raises(SerializationException, match=r"\['note'\]\[0\]"):
        graph.invoke({}, CONFIG)
    assert (graph.get_state(CONFIG).state()["log"], graph.get_state(CONFIG).next()) == (["first"], "second")


def test_a_users_serializer_decides_what_is_stored(place, closing):
    class Backwards(PlainTextStateSerializer):
        def write(self, state):
            return json.dumps(dict(state))[::-1]

        def read(self, text):
            return self.state_of(json.loads(text[::-1]))

    saver = closing(place.saver(Backwards()))
    review(saver).invoke({"note": "private"}, CONFIG)
    assert b"private" not in stored_bytes(saver._store) and b"etavirp" in stored_bytes(saver._store)
    assert review(closing(place.saver(Backwards()))).invoke(None, CONFIG).get()["note"] == "private"


def test_a_transient_key_never_reaches_the_store_even_from_a_branch(saver, store):
    graph = new_graph().add_node("a", lambda state: {"note": ["private", object()]}).add_node("b", lambda state: {})
    graph.add_node("join", lambda state: {"log": len(state["note"])})
    graph.add_edge(START, ["a", "b"]).add_edge(["a", "b"], "join").add_edge("join", END)
    compiled = graph.compile(saving_to(saver).transient_keys("note").build())
    assert compiled.invoke({"note": "private"}, CONFIG).get()["log"] == [2]
    assert b"private" not in stored_bytes(store)


@pytest.mark.parametrize("source", ["thread-order-7.saver", "redis-value.json"])
def test_a_thread_that_java_paused_resumes(place, saver, closing, source):
    config = import_java_thread(JAVA_WRITTEN / source, saver, "order-7")
    graph = line(draft=None, approve=None).compile(
        saving_to(closing(place.saver())).interrupt_before("approve").build()
    )
    state = graph.invoke(None, config).get()
    assert (state["log"], state["order"]["id"]) == (["draft", "approve"], 9007199254740993)


@on(*EMBEDDED)
def test_a_chat_takes_space_in_proportion_to_its_text(place, tmp_path):
    def chat(steps):
        folder = tmp_path / str(steps)
        with place._replace(location=str(folder / "store")).saver() as saver:
            assert len(workers.counter(saver, steps, padding=1024).invoke({}, CONFIG).get()["log"]) == steps
            while_open = bytes_in(folder)
        return while_open, bytes_in(folder)

    times = count(3, long=10)
    (short_open, short), (_, long) = chat(1000), chat(1000 * times)
    assert short_open < 3_000_000
    assert 0.9 * times < long / short < 1.1 * times


@on(*EMBEDDED)
@pytest.mark.skipif(sys.platform == "win32", reason="needs a limit on file sizes")
def test_a_full_disk_is_an_error_and_the_run_goes_on_afterwards(place):
    with ProcessPoolExecutor(1, processes()) as process:
        message, failed, saved, final = process.submit(
            workers.count_on_a_disk_that_fills, place, 50, 5000, 150_000
        ).result()
    assert "disk space" in message
    assert final == [workers.entry(number, 5000) for number in range(50)]
    assert saved == final[:failed]


def test_a_full_redis_is_an_error_and_the_run_goes_on_afterwards(closing):
    url, started = closing(servers.redis("--maxmemory", "4mb")), []
    graph = workers.counter(closing(RedisSaver(url)), 60, started.append, 100_000)
    with pytest.raises(CheckpointStoreException, match="maxmemory"):
        graph.invoke({}, CONFIG)
    assert len(graph.get_state(CONFIG).state()["log"]) == started[-1]
    closing(servers.driver("redis").Redis.from_url(url)).config_set("maxmemory", 0)
    assert graph.invoke(None, CONFIG).get()["log"] == [workers.entry(number, 100_000) for number in range(60)]


@on(*SERVERS)
def test_a_run_outlives_its_connections_and_resumes_after_an_outage(place, closing):
    relay, started = closing(Relay(place.location)), []

    def long_model_call(number):
        relay.is_down = number == 3 and number not in started
        started.append(number)
        relay.cut()

    graph = workers.counter(closing(place._replace(location=relay.url).saver(timeout=2)), 5, long_model_call)
    with pytest.raises(CheckpointStoreException):
        graph.invoke({}, CONFIG)
    relay.is_down = False
    assert graph.invoke(None, CONFIG).get()["log"] == list("01234")
    assert started == [0, 1, 2, 3, 3, 4]


@pytest.mark.parametrize("damage", ["changed", "missing"])
def test_a_damaged_record_is_an_error_and_never_a_partial_state(saver, store, damage):
    graph = workers.counter(saver, 5)
    graph.invoke({}, CONFIG)
    *records, last = everything(store, "t")
    records[2:3] = [records[2]._replace(body=records[2].body.replace(b'["1"]', b'["7"]'))] * (damage == "changed")
    assert store.replace("t", store.head("t"), [*records, last, last._replace(seq=99, namespace="$takeovers")])
    for read in (graph.get_state, graph.get_state_history, saver.get, lambda config: graph.invoke({}, config)):
        with pytest.raises(CheckpointStoreException, match="damaged"):
            read(CONFIG)
    assert saver.delete_thread("t")


@on(*EMBEDDED)
def test_random_damage_gives_a_whole_state_or_our_error(place, tmp_path):
    with place.saver() as saver:
        workers.counter(saver, 20, padding=20).invoke({}, CONFIG)
        states = [checkpoint.get_state() for checkpoint in saver.list(CONFIG)]
        bodies = [record.body for record in everything(saver._store, "t")]
    path = max((path for path in tmp_path.rglob("*") if path.is_file()), key=lambda path: path.stat().st_size)
    data, rng, errors = path.read_bytes(), random.Random(0), 0
    in_bodies = {data.index(body) + at for body in bodies for at in range(len(body))}
    for at in rng.sample([at for at in range(len(data)) if data[at]], 300):
        path.write_bytes(data[:at] + bytes([data[at] ^ 1 << rng.randrange(8)]) + data[at + 1 :])
        try:
            with place.saver() as saver:
                found = saver.get(CONFIG).map(lambda checkpoint: checkpoint.get_state()).or_else(None)
        except CheckpointStoreException:
            errors += 1
            continue
        # SQLite's own trees have no checksums, so damage there can hide whole records.
        assert found in ([None, *states] if place.kind == "sqlite" and at not in in_bodies else states[:1])
    assert errors > 100


@pytest.mark.parametrize("saver", [MemorySaver, lambda: SqliteSaver(":memory:")], ids=["memory", "sqlite"])
@pytest.mark.parametrize("thread_id", [7, RunnableConfig.builder().thread_id("t").build()], ids=["int", "config"])
def test_housekeeping_refuses_a_thread_id_that_is_no_string(saver, thread_id):
    for call in (lambda: saver().delete_thread(thread_id), lambda: saver().prune(thread_id, 1)):
        with pytest.raises(GraphStateException, match="A thread id is a string"):
            call()
