"""Java's listener: added to the config, called by another listener, or called directly."""

import asyncio

import pytest
from opentelemetry import trace

from saa_graph import END, START, Command, CompileConfig, GraphLifecycleListener, interrupt
from saa_graph.observation import GraphObservationLifecycleListener
from tests.observation.support import PREFIX, Telemetry, chain, every_way, fail, forked, nothing, routed, thread

TREE = ["g", "g > node.a", "g > node.a > edge.a", "g > node.b"]
UNNAMED = "graph-execution"


def delegating(otel):
    inner = GraphObservationLifecycleListener(otel.registry())
    events = ["onStart", "before", "after", "onError", "onInterrupt", "onComplete"]
    methods = {event: lambda self, *args, event=event: getattr(inner, event)(*args) for event in events}
    return type("Delegating", (GraphLifecycleListener,), methods)()


def with_listener(listener):
    return CompileConfig.builder().with_lifecycle_listener(listener)


@every_way
@pytest.mark.parametrize("how", ["listener", "both", "twice", "registry and delegate"])
def test_it_records_once(otel, run, how):
    registry = otel.registry()
    listener = GraphObservationLifecycleListener(registry)
    config = {
        "listener": with_listener(listener),
        "both": with_listener(listener).observation_registry(registry),
        "twice": with_listener(listener).with_lifecycle_listener(GraphObservationLifecycleListener(otel.registry())),
        "registry and delegate": with_listener(delegating(otel)).observation_registry(registry),
    }[how]
    run(routed().compile(config.build()))
    assert otel.paths() == TREE
    assert [point.value for point in otel.points()[f"{PREFIX}.node"]] == [1, 1]


@every_way
def test_it_records_branches_and_subgraphs_once(otel, run):
    config = with_listener(GraphObservationLifecycleListener(otel.registry())).build()
    run(forked(a=nothing, b=chain("child", c=nothing).compile(config)).compile(config))
    assert sorted(path.rpartition(" ")[2] for path in otel.paths()) == [
        "child",
        "g",
        "node.__PARALLEL__(__START__)",
        "node.a",
        "node.b",
        "node.c",
    ]


def test_with_other_providers_than_the_configs_both_get_the_run(otel):
    other = Telemetry()
    listener = GraphObservationLifecycleListener(other.registry())
    routed().compile(otel.config().with_lifecycle_listener(listener).build()).invoke()
    assert (len(otel.spans), len(other.spans)) == (4, 3)
    assert (len(otel.started), len(other.started)) == (4, 3)


@every_way
def test_a_delegating_listener_records_the_tree(otel, run):
    graph = forked(a=lambda state: otel.call_model(), b=chain("child", c=nothing).compile())
    run(graph.compile(with_listener(delegating(otel)).build()))
    fork = f"{UNNAMED} > node.__PARALLEL__(__START__)"
    tails = ["", " > node.a", " > node.a > model", " > node.b", " > node.b > node.c"]
    assert otel.paths() == [UNNAMED, *(fork + tail for tail in tails)]


@every_way
def test_a_delegating_listener_records_a_failure(otel, run):
    with pytest.raises(ValueError):
        run(forked(a=nothing, b=fail).compile(with_listener(delegating(otel)).build()))
    failed = dict.fromkeys([UNNAMED, "node.__PARALLEL__(__START__)", "node.b"], "failed")
    assert otel.outcomes() == {"node.a": "completed", **failed}


@every_way
def test_a_delegating_listener_records_pauses_and_a_resume(otel, run):
    config = with_listener(delegating(otel)).interrupt_before("a").build()
    graph = chain(a=lambda state: {"log": interrupt()}).compile(config)
    run(graph, {}, thread())
    run(graph, None, thread())
    assert otel.outcomes() == {UNNAMED: "paused", "node.a": "paused"}
    run(graph, Command(resume=1), thread())
    assert otel.outcomes()["node.a"] == "completed"


def test_a_delegating_listener_keeps_concurrent_runs_apart(otel):
    async def main():
        barrier = asyncio.Barrier(20)

        async def meet(state):
            await barrier.wait()

        graph = chain(a=meet).compile(with_listener(delegating(otel)).build())
        await asyncio.gather(*(graph.ainvoke() for _ in range(20)))

    asyncio.run(main())
    assert otel.paths() == [UNNAMED] * 20 + [f"{UNNAMED} > node.a"] * 20
    assert len({span.parent.span_id for span in otel.spans if span.parent}) == 20


def test_a_delegating_listener_ends_the_spans_of_a_stream_closed_in_a_node(otel):
    graph = chain(a=lambda state: {"text": iter("xyz")}).compile(with_listener(delegating(otel)).build())
    with graph.stream() as stream:
        next(stream), next(stream)
    assert set(otel.outcomes().values()) == {"stopped"}


@every_way
def test_a_delegating_listener_leaves_nothing_current_in_the_caller(otel, run):
    run(chain(a=nothing).compile(with_listener(delegating(otel)).build()))
    assert trace.get_current_span() is trace.INVALID_SPAN


def test_an_exception_that_the_caller_is_handling_is_no_failure(otel):
    try:
        raise KeyError
    except KeyError:
        chain(a=nothing).compile(with_listener(delegating(otel)).build()).invoke()
    assert otel.outcomes() == {"node.a": "completed", UNNAMED: "completed"}


@pytest.mark.parametrize("config", [thread(), None])
def test_the_callbacks_can_be_called_directly(otel, config):
    listener = GraphObservationLifecycleListener(otel.registry())
    listener.onStart(START, {}, config)
    listener.before("a", {}, config, 0)
    otel.call_model()
    listener.after("a", {}, config, 0)
    listener.before("b", {}, config, 0)
    listener.onError("b", {}, ValueError(), config)
    listener.after("b", {}, config, 0)
    listener.onComplete(END, {}, config)
    assert otel.paths() == [UNNAMED, f"{UNNAMED} > node.a", f"{UNNAMED} > node.a > model", f"{UNNAMED} > node.b"]
    assert [span.status.is_ok for span in otel.spans] == [True, True, False, False]
    assert trace.get_current_span() is trace.INVALID_SPAN
