"""Threads that Java saved."""

import json
from pathlib import Path

import pytest

from saa_graph.checkpoint.java_import import import_java_thread
from saa_graph.checkpoint.savers.memory import MemorySaver
from saa_graph.errors import CheckpointStoreException, GraphRunnerException, GraphStateException, SerializationException

JAVA_WRITTEN = Path(__file__).parents[1] / "data" / "conformance" / "java-written"
SAVER_FILE, REDIS_VALUE = JAVA_WRITTEN / "thread-order-7.saver", JAVA_WRITTEN / "redis-value.json"
REDIS_TEXT = REDIS_VALUE.read_text(encoding="utf-8")
HEADER = b"\xac\xed\x00\x05"


def imported(source):
    saver = MemorySaver()
    config = import_java_thread(source, saver, "t")
    assert (config.thread_id().get(), config.check_point_id().is_present()) == ("t", False)
    return [
        {"id": c.get_id(), "state": c.get_state(), "nodeId": c.get_node_id(), "nextNodeId": c.get_next_node_id()}
        for c in saver.list(config)
    ]


def entry(**changes):
    return {"id": "1", "state": {}, "nodeId": "a", "nextNodeId": "b", **changes}


def saver_file(id=b"1", nodes=b"\0\0", state=b'{"data":{}}', tail=b""):
    """One checkpoint, in blocks of three bytes."""
    data = (1).to_bytes(4) + len(id).to_bytes(2) + id + nodes + len(state).to_bytes(4) + state + tail
    blocks = [data[start : start + 3] for start in range(0, len(data), 3)]
    return HEADER + b"".join(bytes([0x77, len(block)]) + block for block in blocks)


SOURCES = {
    "file": SAVER_FILE,
    "file name": str(SAVER_FILE),
    "file bytes": SAVER_FILE.read_bytes(),
    "JSON file": REDIS_VALUE,
    "JSON file name": str(REDIS_VALUE),
    "JSON text": REDIS_TEXT,
    "edited JSON": "\ufeff\r\n" + json.dumps(json.loads(REDIS_TEXT), indent=2, sort_keys=True),
    "JSON bytes": REDIS_TEXT.encode("utf-16"),
}


@pytest.mark.parametrize("source", SOURCES.values(), ids=SOURCES)
def test_every_form_gives_javas_history(source):
    history = imported(source)
    assert history == json.loads(REDIS_TEXT)
    assert (history[0]["nextNodeId"], history[0]["state"]["order"]["id"]) == ("approve", 9007199254740993)


def test_a_file_name_may_look_like_json(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("[copy].saver").write_bytes(SAVER_FILE.read_bytes())
    assert len(imported("[copy].saver")) == 2


def test_ids_are_in_javas_modified_utf8():
    node = b"\xc0\x80" + "\ud83d\ude00审".encode("utf-8", "surrogatepass")
    assert imported(saver_file(nodes=b"\0\1" + len(node).to_bytes(2) + node)) == [
        entry(nodeId=None, nextNodeId="\0😀审")
    ]


def test_javas_data_is_never_read_as_our_tags():
    state = {"k": {"$type": "py:set", "value": [1]}}
    assert imported(json.dumps([entry(state=state)]))[0]["state"] == state
    assert imported(saver_file(state=json.dumps({"format": 1, "data": state}).encode()))[0]["state"] == state


def test_the_newest_keeps_an_id_that_javas_update_state_repeated():
    newer, older = imported(json.dumps([entry(state={"n": 2}), entry(state={"n": 1})]))
    assert newer == entry(state={"n": 2})
    assert (older["id"] != "1", older["state"]) == (True, {"n": 1})


BAD_SOURCES = [
    ("missing.saver", "'missing.saver'.*No such file"),
    (JAVA_WRITTEN, "cannot be read"),
    ("a\0b", "not a path"),
    (7, "of type int"),
    ("", "it is empty"),
    ("[]", "no checkpoints"),
    (JAVA_WRITTEN / "state.json", "not a JSON array"),
    ('[{"state":"secret"', "not JSON at line 1"),
    (json.dumps([entry(), 1]), "checkpoint 2 is not"),
    (json.dumps([entry(id=None)]), "'id'"),
    (json.dumps([entry(nodeId=1)]), "'nodeId'"),
    ('[{"id":"1","state":{},"nodeId":"a"}]', "'nextNodeId'"),
    (json.dumps([entry(state="secret")]), "no state"),
    (json.dumps([entry(state={"k": json.loads("[" * 300 + "]" * 300)})]), "nested more than"),
    (b"\xac\xed\x00\x06", "does not start"),
    (HEADER + b"\x73", "Java objects"),
    (HEADER + b"\x01", "unknown kind"),
    (HEADER + b"\x7a\xff\xff\xff\xff", "ends too early"),
    (HEADER + b"\x77\x04\x7f\xff\xff\xff", "ends too early"),
    (saver_file(tail=b"x"), "goes on after"),
    (saver_file(id=b"\xff"), "not text"),
    (saver_file(nodes=b"\2\0"), "neither present nor absent"),
    (saver_file(state=b'{"secret'), "state of checkpoint 1"),
]


@pytest.mark.parametrize(("source", "cause"), BAD_SOURCES, ids=[cause for _, cause in BAD_SOURCES])
def test_a_bad_source_imports_nothing(source, cause):
    saver = MemorySaver()
    with pytest.raises(SerializationException, match=cause) as caught:
        import_java_thread(source, saver, "t")
    assert "secret" not in str(caught.value)
    assert saver.list_threads() == []


def test_every_truncation_is_refused():
    whole = SAVER_FILE.read_bytes()
    for length in range(len(whole)):
        with pytest.raises(SerializationException):
            import_java_thread(whole[:length], MemorySaver(), "t")


def test_a_thread_in_use_is_left_alone():
    saver = MemorySaver()
    config = import_java_thread(json.dumps([entry()]), saver, "t")
    with pytest.raises(GraphRunnerException, match="'t' already has checkpoints"):
        import_java_thread(SAVER_FILE, saver, "t")
    assert [checkpoint.get_id() for checkpoint in saver.list(config)] == ["1"]


@pytest.mark.parametrize("error", [CheckpointStoreException("full"), KeyboardInterrupt()])
def test_a_failed_write_leaves_nothing(error):
    class Filling(MemorySaver):
        def put(self, config, checkpoint):
            if self.list_threads():
                raise error
            return super().put(config, checkpoint)

    saver = Filling()
    with pytest.raises(type(error)):
        import_java_thread(SAVER_FILE, saver, "t")
    assert saver.list_threads() == []


@pytest.mark.parametrize(("saver", "thread_id"), [(MemorySaver(), None), (MemorySaver(), ""), ("runs.db", "t")])
def test_wrong_arguments_are_refused(saver, thread_id):
    with pytest.raises(GraphStateException):
        import_java_thread(SAVER_FILE, saver, thread_id)
