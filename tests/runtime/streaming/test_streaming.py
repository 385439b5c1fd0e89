import asyncio
import gc
import threading

import pytest

import saa_graph as sg
from saa_graph import END, START
from tests.runtime.support import PATIENCE, Events, chain, heard_by, logs, thread


def words(*items, closed=None):
    try:
        yield from items
    finally:
        if closed is not None:
            closed.set()


async def async_words(*items, closed=None):
    try:
        for item in items:
            yield item
    finally:
        if closed is not None:
            closed.set()


@pytest.fixture(params=[words, async_words])
def source(request):
    return request.param


def chunks(outputs):
    return [output.chunk() for output in outputs if isinstance(output, sg.StreamingOutput)]


def test_text_is_joined_and_other_items_are_listed(driver, source):
    graph = chain(talk=lambda state: {"text": source("a", "b"), "mixed": source("a", 1), "n": 1}).compile()
    outputs = driver.read(graph.stream())
    assert chunks(outputs) == ["a", "b", "a", 1]
    assert dict(outputs[-1].state()) == {"n": 1, "text": "ab", "mixed": ["a", 1]}
    assert dict(driver.invoke(graph)) == dict(outputs[-1].state())


def test_a_returned_mapping_comes_after_the_other_keys(driver):
    def reply():
        yield "hi"
        return {"log": "from the generator"}

    graph = chain(talk=lambda state: {"stream": reply(), "log": "plain"}).compile()
    assert dict(driver.invoke(graph)) == {"log": ["plain", "from the generator"]}


def test_a_chunk_keeps_its_own_label_and_gets_the_state_so_far(driver):
    def talk(state):
        state.register_key_and_strategy("title", sg.ReplaceStrategy()).input({"title": "Step 1"})
        return {"text": words(sg.StreamingOutput("a", "researcher_1", state), "b")}

    first, second = driver.read(chain(talk=talk).compile().stream())[1:3]
    assert (first.node(), second.node()) == ("researcher_1", "talk")
    assert dict(first.state()) == dict(second.state()) == {"title": "Step 1"}


def test_many_chunks_arrive_in_order(driver, source):
    graph = chain(talk=lambda state: {"items": source(*range(3000))}).compile()
    assert chunks(driver.read(graph.stream())) == list(range(3000))


def test_routing_waits_for_the_stream(driver, source):
    graph = sg.StateGraph().add_node("talk", lambda state: {"text": source("ye", "s")}).add_node("yes", logs("agreed"))
    graph.add_edge(START, "talk").add_conditional_edges("talk", lambda state: state["text"], ["yes"]).add_edge(
        "yes", END
    )
    assert driver.invoke(graph.compile())["log"] == "agreed"


def test_a_failure_in_mid_stream_is_heard_after_the_node_closes(driver):
    def broken():
        yield "a"
        raise OSError("connection reset")

    events = Events()
    graph = chain(talk=lambda state: {"text": broken()}).compile(heard_by(events).build())
    with pytest.raises(OSError, match="connection reset"):
        driver.read(graph.stream({}, thread()))
    assert events.seen == ["start", "before talk", "after talk", "error talk OSError"]
    assert graph.get_state(thread()).next() == "talk"


def test_nothing_runs_before_its_output_is_asked_for(driver):
    ran = []
    graph = chain(a=lambda state: ran.append("a"), b=lambda state: ran.append("b")).compile()
    graph.stream({}, thread("unread")).close()
    assert graph.state_of(thread("unread")).is_empty()
    assert [output.node() for output in driver.read(graph.stream({}, thread()), 2)] == [START, "a"]
    assert ran == ["a"]


@pytest.mark.parametrize("taken", [1, 100, 500], ids=["first", "middle", "last"])
def test_closing_in_mid_stream_closes_the_generators_and_saves_nothing_of_the_node(driver, source, taken):
    closed, events, unstarted = threading.Event(), Events(), words("never")
    talk = lambda state: {"text": source(*"x" * 500, closed=closed), "other": unstarted}  # noqa: E731
    graph = chain(a=logs("a"), talk=talk).compile(heard_by(events).build())
    driver.read(graph.stream({}, thread()), 2 + taken)
    assert closed.is_set()
    assert list(unstarted) == []
    assert events.seen[-2:] == ["before talk", "after talk"]
    assert graph.get_state(thread()).next() == "talk"
    assert dict(driver.invoke(graph, None, thread())) == {"log": ["a"], "text": "x" * 500, "other": ""}


def test_dropping_a_stream_stops_its_run():
    closed = threading.Event()
    graph = chain(talk=lambda state: {"text": words("a", "b", closed=closed)}).compile()
    for output in graph.stream():
        if isinstance(output, sg.StreamingOutput):
            break
    assert closed.is_set()


def test_dropping_an_async_stream_stops_its_run(source):
    closed = threading.Event()
    graph = chain(talk=lambda state: {"text": source("a", "b", closed=closed)}).compile()

    async def leave_early():
        async for output in graph.stream():
            if isinstance(output, sg.StreamingOutput):
                break
        gc.collect()
        return await asyncio.to_thread(closed.wait, PATIENCE)

    assert asyncio.run(leave_early())


@pytest.mark.parametrize("streamed", [False, True], ids=["ainvoke", "stream"])
def test_cancelling_the_task_cancels_the_node(streamed):
    async def scenario():
        entered, cancelled = asyncio.Event(), []

        async def wait(state):
            entered.set()
            try:
                await asyncio.Event().wait()
            except asyncio.CancelledError:
                cancelled.append(True)
                raise

        graph = chain(a=logs("a"), wait=wait).compile()

        async def read():
            return [output async for output in graph.stream({}, thread())]

        task = asyncio.create_task(read() if streamed else graph.ainvoke({}, thread()))
        await entered.wait()
        task.cancel()
        with pytest.raises(asyncio.CancelledError):
            await task
        assert cancelled == [True]
        assert graph.get_state(thread()).next() == "wait"
        assert asyncio.all_tasks() == {asyncio.current_task()}

    asyncio.run(scenario())


def test_another_thread_can_close_a_stream_that_is_being_read():
    entered, closed, ran = threading.Event(), threading.Event(), []

    def slow(state):
        entered.set()
        assert closed.wait(PATIENCE)

    graph = chain(slow=slow, later=lambda state: ran.append("later")).compile()
    stream = graph.stream({}, thread())

    def stop():
        assert entered.wait(PATIENCE)
        stream.close()
        closed.set()

    stopper = threading.Thread(target=stop)
    stopper.start()
    assert [output.node() for output in stream] == [START]
    stopper.join()
    assert ran == []
    assert graph.get_state(thread()).next() == "later"


def test_a_stream_is_read_in_one_way_only():
    async def mix():
        stream = chain(a=logs("a")).compile().stream()
        next(stream)
        await anext(stream)

    with pytest.raises(sg.GraphRunnerException, match="Keep to `for`"):
        asyncio.run(mix())


def test_outputs_say_what_their_step_wrote(driver):
    def both(state):
        state.update_state({"log": "in place"})
        return {"log": ["returned"], "n": 2}

    outputs = driver.read(chain(a=both).compile().stream({"n": 1}))
    assert [output.update() for output in outputs] == [{"n": 1}, {"log": ["in place", "returned"], "n": 2}, {}]
    assert [(each.is_start(), each.is_end(), each.namespace()) for each in outputs] == [
        (True, False, ()),
        (False, False, ()),
        (False, True, ()),
    ]


def test_marking_a_node_while_reading_pauses_after_it_once():
    config, graph = thread(), chain(a=logs("a"), b=logs("b"), c=logs("c")).compile()
    stream, seen = graph.stream({}, config), []
    for output in stream:
        seen.append(output.node())
        if output.node() == "b":
            config.mark_node_as_interrupted("b")
    assert seen == [START, "a", "b"]
    assert not config.is_interrupted("b")
    assert [each.node() for each in stream.interruptions()] == ["b"]
    assert [each.id() for each in graph.get_state(config).interruptions()] == [stream.interruptions()[0].id()]
    assert graph.invoke(None, config).get()["log"] == ["a", "b", "c"]


def test_generators_in_a_list_are_drained_in_turn_after_its_plain_items(driver, source):
    graph = chain(talk=lambda state: {"log": [source("a", "b"), "plain", source("c")]}).compile()
    outputs = driver.read(graph.stream())
    assert chunks(outputs) == ["a", "b", "c"]
    assert outputs[-1].state()["log"] == ["plain", "ab", "c"]


def reply(chunks):
    return sg.StreamingChatGenerator.builder().map_result(lambda text: {"reply": text}).build(chunks)


def test_a_chat_generator_has_javas_members(source):
    generator = reply(source("a", sg.ChatResponse([sg.Generation(sg.AssistantMessage("b"))])))
    assert generator.next().getData().join().chunk() == "a"
    assert [output.chunk() for output in generator.stream()] == ["b"]
    assert sg.AsyncGenerator.resultValue(generator).get() == {"reply": "ab"}


def test_a_mapped_chat_generator_still_writes_its_result(driver, source):
    def talk(state):
        return {"stream": reply(source("a", "b")).map(lambda output: output.chunk().upper())}

    outputs = driver.read(chain(talk=talk).compile().stream())
    assert (chunks(outputs), dict(outputs[-1].state())) == (["A", "B"], {"reply": "ab"})


def test_a_later_append_does_not_reach_an_earlier_output(driver):
    outputs = driver.read(chain(a=logs("a"), b=logs("b")).compile().stream({"log": "in"}))
    assert [output.state()["log"] for output in outputs[:3]] == [["in"], ["in", "a"], ["in", "a", "b"]]


def test_a_nodes_stop_async_iteration_does_not_pass_for_the_end(driver):
    async def first_word(state):
        return {"text": await anext(async_words())}

    with pytest.raises(RuntimeError) as failure:
        driver.read(chain(a=first_word).compile().stream())
    assert isinstance(failure.value.__cause__, StopAsyncIteration)


def test_a_stream_collected_on_the_background_loop_still_unwinds():
    heard = threading.Event()

    class Waiting(sg.GraphLifecycleListener):
        async def after(self, node_id, state, config, cur_time):
            heard.set()

    async def collect(state):
        gc.collect()

    cycle = [chain(talk=lambda state: {"text": words("a", "b")}).compile(heard_by(Waiting()).build()).stream()]
    cycle += [cycle, next(cycle[0]), next(cycle[0])]
    del cycle
    chain(collect=collect).compile().invoke()
    assert heard.wait(PATIENCE)
