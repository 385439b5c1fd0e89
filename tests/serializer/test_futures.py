import pytest

from saa_graph import (
    END,
    START,
    CompileConfig,
    CompletableFuture,
    FileSystemSaver,
    GraphResponse,
    GraphRunnerException,
    JacksonStateSerializer,
    MemorySaver,
    RunnableConfig,
    SerializationException,
    StateGraph,
)

SERIALIZER = JacksonStateSerializer()


def copied(value, stored):
    assert SERIALIZER.write_value("k", value) == stored
    copy = SERIALIZER.read_value("k", stored)
    assert SERIALIZER.write_value("k", copy) == stored
    return copy


def future_text(members):
    return f'{{"$type":"saa:CompletableFuture","value":{{{members}}}}}'


def response_text(members):
    return f'{{"$type":"saa:GraphResponse","value":{{{members}}}}}'


def test_a_finished_future_keeps_its_outcome():
    assert copied(CompletableFuture.completed_future([1]), future_text('"result":[1]')).get() == [1]
    (cancelled := CompletableFuture()).cancel()
    assert copied(cancelled, future_text('"cancelled":true')).is_cancelled()
    with pytest.raises(GraphRunnerException, match=r"^no tide$"):
        copied(CompletableFuture.failed_future(OSError("no tide")), future_text('"error":"no tide"')).get()


@pytest.mark.parametrize("wrap", [lambda future: future, GraphResponse.of])
def test_an_unfinished_future_is_refused_with_its_path(wrap):
    with pytest.raises(SerializationException, match=r"state\['k'\]\[0\].*has not finished"):
        SERIALIZER.write({"k": [wrap(CompletableFuture())]})


def test_a_response_keeps_its_kind_and_metadata():
    done = copied(GraphResponse.done({"n": 1}, {"a": 2}), response_text('"result":{"n":1},"metadata":{"a":2}'))
    assert done.is_done() and done.result_value().get() == {"n": 1} and done.get_all_metadata() == {"a": 2}
    held = future_text('"result":"hi"')
    output = copied(GraphResponse.of("hi"), response_text(f'"output":{held},"metadata":{{}}'))
    assert not output.is_done() and output.get_output().get() == output.result_value().get() == "hi"
    failed = SERIALIZER.clone_object({"k": GraphResponse.error(OSError("no tide"))})["k"]
    assert failed.is_error() and failed.result_value().is_empty()


@pytest.mark.parametrize(
    "text",
    [
        *map(future_text, ["", '"other":1', '"result":1,"error":"x"', '"error":{}']),
        *map(response_text, ["", '"result":1', '"output":1,"metadata":{}', '"result":1,"metadata":[]']),
    ],
)
def test_a_damaged_form_is_refused(text):
    with pytest.raises(SerializationException, match="is not a valid"):
        SERIALIZER.read_value("k", text)


@pytest.mark.parametrize("make_saver", [FileSystemSaver, lambda folder: MemorySaver()])
def test_a_response_outlasts_a_pause(make_saver, tmp_path):
    graph = (
        StateGraph()
        .add_node("ask", lambda state: {"reply": GraphResponse.of("hi")})
        .add_node("read", lambda state: {"text": state["reply"].get_output().get()})
        .add_edge(START, "ask")
        .add_edge("ask", "read")
        .add_edge("read", END)
        .compile(CompileConfig.builder().interrupt_before("read").build())
        .with_saver(make_saver(tmp_path))
    )
    config = RunnableConfig.builder().thread_id("1").build()
    graph.invoke({}, config)
    assert graph.invoke(None, config).get()["text"] == "hi"


def test_a_response_is_the_same_object_until_it_is_loaded():
    response = GraphResponse.of("hi")
    graph = StateGraph().add_node("ask", lambda state: {"reply": response})
    reply = graph.add_edge(START, "ask").add_edge("ask", END).compile().invoke({}).get()["reply"]
    assert reply is response and reply.result_value().is_empty()
