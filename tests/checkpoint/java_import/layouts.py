"""Samples of Java's stores, and writers of their layouts."""

import json
from base64 import b64encode
from pathlib import Path

from saa_graph import END, START, AppendStrategy, CompileConfig, MemorySaver, SaverConfig, StateGraph
from saa_graph.checkpoint.java_import import import_java_thread

DATA = Path(__file__).parents[2] / "data"
JAVA_WRITTEN, STORES = DATA / "conformance" / "java-written", DATA / "java-stores"
SAVER_FILE, REDIS_VALUE = JAVA_WRITTEN / "thread-order-7.saver", JAVA_WRITTEN / "redis-value.json"
REDIS_TEXT = REDIS_VALUE.read_text(encoding="utf-8")
CHAT_FILE = STORES / "thread-chat.saver"
CHAT_BASE64 = b64encode(CHAT_FILE.read_bytes()).decode()
KRYO = {text: bytes.fromhex(code) for text, code in json.loads((STORES / "kryo-strings.json").read_bytes()).items()}
HEADER = b"\xac\xed\x00\x05"


def imported(source, **options):
    saver = MemorySaver()
    config = import_java_thread(source, saver, "t", **options)
    assert (config.thread_id().get(), config.check_point_id().is_present()) == ("t", False)
    return [
        {"id": c.get_id(), "state": c.get_state(), "nodeId": c.get_node_id(), "nextNodeId": c.get_next_node_id()}
        for c in saver.list(config)
    ]


def resumed(source, saver=None, **options):
    """The final state of a thread that was paused between `draft` and `approve`."""
    saver = saver or MemorySaver()
    config = import_java_thread(source, saver, "t", **options)
    graph = StateGraph({"log": AppendStrategy(), "messages": AppendStrategy()})
    graph.add_node("draft", lambda state: {"log": "draft"}).add_node("approve", lambda state: {"log": "approve"})
    graph.add_edge(START, "draft").add_edge("draft", "approve").add_edge("approve", END)
    savers = SaverConfig.builder().register("memory", saver).build()
    compiled = graph.compile(CompileConfig.builder().saver_config(savers).interrupt_before("approve").build())
    return compiled.invoke(None, config).get()


def entry(**changes):
    return {"id": "1", "state": {}, "nodeId": "a", "nextNodeId": "b", **changes}


def stream(data):
    """An object stream in blocks of three bytes."""
    blocks = [data[start : start + 3] for start in range(0, len(data), 3)]
    return HEADER + b"".join(bytes([0x77, len(block)]) + block for block in blocks)


def sized(data, width):
    return len(data).to_bytes(width) + data


def saver_file(id=b"1", nodes=b"\0\0", state=b'{"data":{},"keyStrategies":{}}', tail=b""):
    return stream((1).to_bytes(4) + sized(id, 2) + nodes + sized(state, 4) + tail)


def thread_file(*entries):
    """A file of `entry`s, given newest first."""
    data = len(entries).to_bytes(4)
    for each in entries:
        data += sized(each["id"].encode(), 2)
        data += b"".join(b"\1" + sized(each[name].encode(), 2) for name in ("nodeId", "nextNodeId"))
        data += sized(json.dumps(each["state"]).encode(), 4)
    return stream(data)


def payload(state):
    """A table's `binaryPayload`."""
    return b64encode(stream(sized(json.dumps(state).encode(), 4))).decode()
