"""`ThreadReader` shows what the graph itself would."""

import asyncio

import attrs
import pytest

from saa_graph import (
    END,
    START,
    GraphRunnerException,
    GraphStateException,
    JacksonStateSerializer,
    MemorySaver,
    MissingCheckpointException,
    RunnableConfig,
    SerializationException,
    SqliteSaver,
    StateGraph,
    ThreadReader,
    interrupt,
)

THREAD = RunnableConfig.builder().thread_id("t").build()


@attrs.define
class Order:
    number: int


@pytest.fixture(params=["memory", "sqlite"])
def saver(request, tmp_path):
    with MemorySaver() if request.param == "memory" else SqliteSaver(tmp_path / "runs.db") as saver:
        yield saver


def single(action, *parts):
    return StateGraph(*parts).add_node("n", action).add_edge(START, "n").add_edge("n", END)


def described(pauses):
    return [(each.id(), each.node(), each.namespace(), each.value(), each.is_static()) for each in pauses]


def test_it_lists_the_pauses_of_branches_and_subgraphs(saver):
    graph = StateGraph().add_node("a", lambda state: interrupt("a?"))
    graph.add_node("b", single(lambda state: interrupt("b?")).compile())
    graph = graph.add_edge(START, ["a", "b"]).add_edge(["a", "b"], END).compile().with_saver(saver)
    pauses = graph.invoke({"input": 1}, THREAD).get().interruptions()
    reader = ThreadReader(saver)
    assert reader.list_threads() == asyncio.run(reader.alist_threads()) == ["t"]
    assert (
        described(reader.interruptions("t")) == described(asyncio.run(reader.ainterruptions("t"))) == described(pauses)
    )
    assert dict(reader.get_state(THREAD.with_namespace(pauses[1].namespace())).state()) == {"input": 1}


def test_it_pages_through_history(saver):
    graph = single(lambda state: {"out": state["input"]}).compile().with_saver(saver)
    for turn in range(2):
        graph.invoke({"input": turn}, THREAD)
    reader = ThreadReader(saver)
    first = reader.get_state_history("t", limit=3)
    rest = asyncio.run(reader.aget_state_history("t", before=first[-1].config().check_point_id().get()))
    assert [each.to_dict() for each in first + rest] == [each.to_dict() for each in graph.get_state_history(THREAD)]
    assert reader.get_state(rest[0].config()).state() == {"input": 0}


def test_it_needs_a_serializer_that_knows_the_classes(tmp_path):
    serializer = JacksonStateSerializer(types=[Order])
    with SqliteSaver(tmp_path / "runs.db") as saver:
        single(lambda state: {"order": Order(7)}, serializer).compile().with_saver(saver).invoke({}, THREAD)
        with pytest.raises(SerializationException, match="Order"):
            ThreadReader(saver).get_state("t")
        assert ThreadReader(saver, serializer).get_state("t").state()["order"] == Order(7)


def test_it_names_what_is_missing(saver):
    reader = ThreadReader(saver)
    assert reader.state_of("nobody").is_empty() and reader.get_state_history("nobody") == []
    with pytest.raises(MissingCheckpointException, match="nobody"):
        reader.interruptions("nobody")
    with pytest.raises(GraphRunnerException, match="thread id"):
        reader.get_state(RunnableConfig.builder().build())
    with pytest.raises(GraphStateException, match="saver_from_url"):
        ThreadReader("runs.db")
