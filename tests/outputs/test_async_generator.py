"""Java's `AsyncGenerator`, its `Data`, and the futures that they hand out."""

import asyncio

import pytest

from saa_graph import END, START, AsyncGenerator, CompiledGraph, CompletableFuture, Optional, StreamingOutput
from tests.graphs import chain, nodes_of

Data = AsyncGenerator.Data


class Answers(AsyncGenerator):
    def __init__(self, *answers):
        self.answers = list(answers)

    def next(self):
        return self.answers.pop(0) if len(self.answers) > 1 else self.answers[0]


def counting():
    return Answers(Data.of(1), Data.of(CompletableFuture.completedFuture(2)), Data.of(3), Data.done("result"))


def failing():
    return Answers(Data.of(1), Data.error(KeyError("gone")))


async def gathered(generator):
    return [item async for item in generator]


def test_data_is_an_item_a_failure_or_the_end():
    item, failure, end = Data.of(1), Data.error(KeyError("gone")), Data.done("result")
    assert [(each.isDone(), each.isError()) for each in (item, failure, end)] == [
        (False, False),
        (False, True),
        (True, False),
    ]
    assert item.getData().get() == item.getData().join() == 1
    assert (item.resultValue(), end.resultValue()) == (Optional.empty(), Optional.of("result"))
    assert Data.done().resultValue().isEmpty()
    with pytest.raises(KeyError):
        failure.getData().get()


@pytest.mark.parametrize(
    "read",
    [
        list,
        lambda each: list(each.iterator()),
        lambda each: list(each.stream()),
        lambda each: asyncio.run(gathered(each)),
    ],
    ids=["for", "iterator", "stream", "async for"],
)
def test_every_way_of_reading_gives_the_items_the_result_and_the_failure(read):
    generator = counting()
    assert AsyncGenerator.resultValue(generator).isEmpty()
    assert read(generator) == [1, 2, 3]
    assert AsyncGenerator.resultValue(generator) == generator.resultValue() == Optional.of("result")
    assert read(AsyncGenerator.empty()) == []
    with pytest.raises(KeyError):
        read(failing())


def test_map_and_filter_keep_the_result():
    def derived():
        return counting().filter(lambda item: item != 2).map(str)

    generator = derived()
    assert list(generator) == asyncio.run(gathered(derived())) == ["1", "3"]
    assert generator.resultValue().get() == "result"


def test_the_static_map_awaits_each_item():
    async def doubled(item):
        return 2 * item

    assert list(AsyncGenerator.map([1, 2], doubled)) == [2, 4]
    assert asyncio.run(gathered(AsyncGenerator.map(iter([1, 2]), doubled))) == [2, 4]
    assert list(AsyncGenerator.map(None, doubled)) == []


def test_for_each_async_chains_as_in_a_java_controller():
    events = []
    counting().forEachAsync(events.append).thenAccept(events.append).exceptionally(events.append)
    failing().forEachAsync(events.append).thenRun(lambda: events.append("done")).exceptionally(events.append)
    assert events[:-1] == [1, 2, 3, "result", 1]
    assert isinstance(events[-1], KeyError)


def test_for_each_async_is_a_task_inside_an_event_loop():
    async def main():
        outputs = []
        future = chain("a").compile().stream().forEachAsync(outputs.append)
        assert not future.isDone()
        return await future, nodes_of(outputs)

    assert asyncio.run(main()) == ({"log": ["a"]}, [START, "a", END])


def test_a_run_is_read_with_next():
    generator, outputs = chain("a").compile().stream(), []
    assert isinstance(generator, CompiledGraph.AsyncNodeGenerator)
    while not (data := generator.next()).isDone():
        outputs.append(data.getData().get())
    assert nodes_of(outputs) == [START, "a", END]
    assert data.resultValue().get() == {"log": ["a"]}
    assert generator.next().isDone()


def test_next_reports_a_failed_node_as_data():
    generator = chain(node=lambda state: 1 / 0).compile().stream()
    assert not generator.next().isError()
    failure = generator.next()
    assert failure.isError()
    with pytest.raises(ZeroDivisionError):
        failure.getData().join()


@pytest.mark.parametrize("read", [list, lambda stream: asyncio.run(gathered(stream))], ids=["sync", "async"])
def test_a_generator_of_ones_own_streams_from_a_node(read):
    def node(state):
        return {"stream": Answers(Data.of(StreamingOutput("hi", "label", state)), Data.done({"value": "whole"}))}

    outputs = read(chain(node=node).compile().stream())
    assert nodes_of(outputs) == [START, "label", "node", END]
    assert outputs[-1].state() == {"value": "whole"}
