"""The tree of spans, and which of them is current."""

import asyncio
import gc
import json
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from threading import Barrier

import pytest
from opentelemetry import trace

from saa_graph import (
    END,
    START,
    Command,
    GraphRunnerException,
    MaxIterationsException,
    NodeTimeoutException,
    RetryPolicy,
    RunnableConfig,
    StateGraph,
    interrupt,
)
from tests.observation.support import PREFIX, chain, every_way, fail, forked, nothing, routed, short, thread

FORK = "node.__PARALLEL__(__START__)"


@every_way
def test_spans_have_javas_names_and_attributes(otel, run):
    run(routed().compile(otel.config().build()), {}, thread())
    assert otel.paths() == ["g", "g > node.a", "g > node.a > edge.a", "g > node.b"]
    common = {f"{PREFIX}.thread_id": "t", f"{PREFIX}.outcome": "completed"}
    assert {span.name: dict(span.attributes) for span in otel.spans if short(span) != "node.b"} == {
        f"{PREFIX}.g": {
            **common,
            "spring.ai.alibaba.kind": "graph",
            f"{PREFIX}.name": "g",
            f"{PREFIX}.success": "true",
        },
        f"{PREFIX}.node.a": {
            **common,
            "spring.ai.alibaba.kind": "graph_node",
            f"{PREFIX}.node.name": "a",
            f"{PREFIX}.node.success": "true",
            f"{PREFIX}.event": "execution",
        },
        f"{PREFIX}.edge.a": {
            **common,
            "spring.ai.alibaba.kind": "graph_edge",
            f"{PREFIX}.edge.name": "a",
            f"{PREFIX}.edge.success": "true",
        },
    }


def test_a_graph_without_a_name_gets_javas(otel):
    StateGraph().add_node("a", nothing).add_edge(START, "a").add_edge("a", END).compile(otel.config().build()).invoke()
    assert otel.paths() == ["graph-execution", "graph-execution > node.a"]


@every_way
@pytest.mark.parametrize("timeout", [None, 60])
@pytest.mark.parametrize("kind", ["plain", "in_task", "in_thread", "generator", "async_generator"])
def test_a_models_span_nests_under_its_node_and_the_run_under_the_caller(otel, run, kind, timeout):
    async def call():
        return otel.call_model()

    async def in_task(state):
        return await asyncio.create_task(call())

    async def in_thread(state):
        return await asyncio.to_thread(otel.call_model)

    def chunks():
        yield "x"
        otel.call_model()

    async def async_chunks():
        yield "x"
        otel.call_model()

    action = {
        "plain": lambda state: otel.call_model(),
        "in_task": in_task,
        "in_thread": in_thread,
        "generator": lambda state: {"text": chunks()},
        "async_generator": lambda state: {"text": async_chunks()},
    }[kind]
    graph = StateGraph("g", dict).add_node("a", action, timeout=timeout).add_edge(START, "a").add_edge("a", END)
    with otel.tracer.start_as_current_span("request") as request:
        run(graph.compile(otel.config().build()))
        assert trace.get_current_span() is request
    assert otel.paths() == ["request", "request > g", "request > g > node.a", "request > g > node.a > model"]


def test_no_span_of_the_run_is_current_in_a_streams_consumer(otel):
    def chunks():
        with otel.tracer.start_as_current_span("model"):
            yield from "ab"

    graph = chain(a=lambda state: {"text": chunks()}, b=nothing).compile(otel.config().build())

    async def read():
        return [trace.get_current_span() async for _ in graph.stream()]

    with otel.tracer.start_as_current_span("request") as request:
        assert [trace.get_current_span() for _ in graph.stream()] == [request] * 6
        assert asyncio.run(read()) == [request] * 6


@every_way
@pytest.mark.parametrize("on_executor", [False, True])
def test_branches_and_subgraphs_nest(otel, run, on_executor):
    child = chain("child", c=lambda state: otel.call_model()).compile()
    graph = forked(a=child, b=lambda state: child.invoke(state)).compile(otel.config().build())
    with ThreadPoolExecutor(1) as pool:
        run(graph, {}, RunnableConfig.builder().default_parallel_executor(pool).build() if on_executor else None)
    tails = ["", " > child", " > child > node.c", " > child > node.c > model"]
    assert otel.paths() == ["g", f"g > {FORK}", *(f"g > {FORK} > node.{id}{tail}" for id in "ab" for tail in tails)]
    assert otel.span("node.b").attributes[f"{PREFIX}.namespace"].startswith("b:")


def test_a_subgraph_may_be_observed_alone(otel):
    chain(a=chain("child", c=nothing).compile(otel.config().build())).compile().invoke()
    assert otel.paths() == ["child", "child > node.c"]


@every_way
def test_a_failure_marks_its_node_and_the_graph(otel, run):
    with pytest.raises(ValueError):
        run(chain(a=nothing, b=fail).compile(otel.config().build()))
    assert otel.outcomes() == {"node.a": "completed", "node.b": "failed", "g": "failed"}
    assert [span.status.is_ok for span in otel.spans] == [True, False, False]
    failed = otel.span("node.b")
    assert (failed.attributes["error.type"], failed.attributes[f"{PREFIX}.node.success"]) == ("ValueError", "false")
    assert [event.attributes["exception.message"] for event in failed.events] == ["out of order"]


def test_spans_and_metrics_name_a_failure_by_its_qualified_class(otel):
    with pytest.raises(json.JSONDecodeError):
        chain(a=nothing, b=lambda state: json.loads("{")).compile(otel.config().build()).invoke()
    name = "json.decoder.JSONDecodeError"
    assert [span.attributes.get("error.type") for span in otel.spans] == [None, name, name]
    points = otel.points()
    for metric in (f"{PREFIX}.node", f"{PREFIX}.node.duration"):
        assert [point.attributes.get("error.type") for point in points[metric]] == [None, name]
    assert [point.attributes["error.type"] for point in points[PREFIX]] == [name]


@pytest.mark.parametrize(("router", "error"), [(fail, ValueError), (lambda state: "nowhere", GraphRunnerException)])
def test_a_failing_condition_marks_its_edge(otel, router, error):
    with pytest.raises(error):
        routed(router).compile(otel.config().build()).invoke()
    assert otel.outcomes() == {"edge.a": "failed", "node.a": "failed", "g": "failed"}


def test_the_iteration_guard_marks_only_the_graph(otel):
    with pytest.raises(MaxIterationsException):
        chain(a=nothing, b=nothing).compile(otel.config().recursion_limit(2).build()).invoke()
    assert otel.outcomes() == {"node.a": "completed", "g": "failed"}


@every_way
def test_a_pause_is_not_an_error_and_a_resume_is_a_run_of_its_own(otel, run):
    child = chain("child", ask=lambda state: {"log": interrupt("?")}).compile()
    graph = chain(a=child).compile(otel.config().build())
    run(graph, {}, thread())
    assert otel.outcomes() == dict.fromkeys(["g", "node.a", "child", "node.ask"], "paused")
    run(graph, Command(resume="yes"), thread())
    assert set(otel.outcomes().values()) == {"completed"}
    assert otel.paths().count("g > node.a > child > node.ask") == 2
    assert all(span.status.is_ok and not span.events for span in otel.spans)


def test_a_static_interrupt_is_a_pause(otel):
    chain(a=nothing, b=nothing).compile(otel.config().interrupt_before("b").build()).invoke()
    assert otel.outcomes() == {"node.a": "completed", "g": "paused"}


def test_a_jump_to_the_parent_is_not_an_error(otel):
    child = chain("child", c=lambda state: Command("b", graph=Command.PARENT)).compile()
    chain(a=child, b=nothing).compile(otel.config().build()).invoke()
    assert otel.outcomes() == dict.fromkeys(["g", "node.a", "child", "node.c", "node.b"], "completed")


def test_the_attempts_of_a_node_share_its_span(otel):
    async def hang(state):
        otel.call_model()
        await asyncio.Event().wait()

    graph = StateGraph("g", dict).add_node("a", hang, retry=RetryPolicy(2, initial_interval=0), timeout=0.5)
    with pytest.raises(NodeTimeoutException):
        asyncio.run(graph.add_edge(START, "a").add_edge("a", END).compile(otel.config().build()).ainvoke())
    assert otel.paths() == ["g", "g > node.a", "g > node.a > model", "g > node.a > model"]
    assert otel.span("node.a").attributes["error.type"] == "saa_graph.errors.NodeTimeoutException"


def test_cancellation_ends_every_span(otel):
    async def main():
        barrier = asyncio.Barrier(3)

        async def hang(state):
            await barrier.wait()
            await asyncio.Event().wait()

        graph = forked(a=hang, b=chain("child", c=hang).compile()).compile(otel.config().build())
        task = asyncio.create_task(graph.ainvoke())
        await barrier.wait()
        task.cancel()
        await asyncio.wait([task])
        return otel.outcomes()

    assert asyncio.run(main()) == dict.fromkeys(["g", FORK, "node.a", "node.b", "child", "node.c"], "stopped")
    assert all(span.status.is_ok for span in otel.spans)


@pytest.fixture
def streaming(otel):
    return chain(a=lambda state: {"text": iter("x" * 10_000)}, b=nothing).compile(otel.config().build())


@pytest.mark.parametrize("is_closed", [True, False])
def test_an_abandoned_stream_ends_every_span(otel, streaming, is_closed):
    stream = streaming.stream()
    next(stream), next(stream)
    if is_closed:
        stream.close()
    del stream
    gc.collect()
    assert otel.outcomes() == {"node.a": "stopped", "g": "stopped"}


def test_an_abandoned_async_stream_ends_every_span(otel, streaming):
    async def main():
        async for output in streaming.stream():
            if not output.is_start():
                break
        async with asyncio.timeout(30):
            while len(otel.spans) < 2:
                await asyncio.sleep(0.001)

    asyncio.run(main())
    assert otel.outcomes() == {"node.a": "stopped", "g": "stopped"}


def test_a_stream_that_is_never_read_starts_no_span(otel, streaming):
    streaming.stream().close()
    assert otel.started == []


@pytest.mark.parametrize("driver", ["tasks", "threads"])
def test_200_concurrent_runs_each_have_their_own_tree(otel, driver):
    runs = 200
    barrier = asyncio.Barrier(runs) if driver == "tasks" else Barrier(runs, timeout=120)

    def model(state, config):
        otel.tracer.start_span("model", attributes={f"{PREFIX}.thread_id": config.thread_id().get()}).end()
        return {}

    async def meet_as_tasks(state):
        await barrier.wait()

    def meet_as_threads(state):
        barrier.wait()

    graph = (
        StateGraph("g", dict)
        .add_node("meet", meet_as_tasks if driver == "tasks" else meet_as_threads)
        .add_node("a", model)
        .add_node("b", chain("child", c=model).compile())
        .add_edge(START, "meet")
        .add_conditional_edges("meet", lambda state: ["a", "b"], {"a": "a", "b": "b"})
        .add_edge(["a", "b"], END)
        .compile(otel.config().build())
    )

    async def as_tasks():
        await asyncio.gather(*(graph.ainvoke({}, thread(f"t{n}")) for n in range(runs)))

    if driver == "tasks":
        asyncio.run(as_tasks())
    else:
        with ThreadPoolExecutor(runs) as pool:
            list(pool.map(lambda n: graph.invoke({}, thread(f"t{n}")), range(runs)))

    traces = defaultdict(list)
    for span in otel.spans:
        traces[span.context.trace_id].append(span)
    fork = "g > node.__PARALLEL__(meet)"
    below = ["", " > node.a", " > node.a > model", " > node.b", " > node.b > child", " > node.b > child > node.c"]
    tree = [
        "g",
        *(fork + tail for tail in [*below, f"{below[-1]} > model"]),
        "g > node.meet",
        "g > node.meet > edge.meet",
    ]
    assert len(traces) == runs
    for spans in traces.values():
        assert len({span.attributes[f"{PREFIX}.thread_id"] for span in spans}) == 1
        assert otel.paths(spans) == tree
    assert [point.value for point in otel.points()[PREFIX]] == [runs, runs]
