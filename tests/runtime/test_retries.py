"""RetryPolicy and timeout, with both drivers."""

import asyncio
import time
from itertools import count
from threading import Event

import pytest

from saa_graph import (
    END,
    START,
    AppendStrategy,
    Command,
    CompileConfig,
    GraphLifecycleListener,
    GraphRunnerException,
    GraphStateException,
    NodeTimeoutException,
    RetryPolicy,
    RunnableConfig,
    StateGraph,
    StreamingOutput,
    interrupt,
)

THRICE = RetryPolicy(3, initial_interval=0)
CONFIG = RunnableConfig.builder().thread_id("t").build()
SHORT, LONG = 0.2, 60


def builder():
    return StateGraph(lambda: {"log": AppendStrategy()})


def single(action, listener=None, **policy):
    config = CompileConfig.builder() if listener is None else CompileConfig.builder().with_lifecycle_listener(listener)
    return builder().add_node("a", action, **policy).add_edge(START, "a").add_edge("a", END).compile(config.build())


class Flaky:
    """Fails its first calls."""

    def __init__(self, failures, error=ConnectionError):
        self.failures, self.error, self.calls = failures, error, 0

    def __call__(self, state=None):
        self.calls += 1
        if self.calls <= self.failures:
            raise self.error(f"call {self.calls}")
        return {"log": "done"}


class Events(GraphLifecycleListener):
    def __init__(self):
        self.heard = []

    def before(self, node_id, *rest):
        self.heard.append("before")

    def after(self, node_id, *rest):
        self.heard.append("after")

    def on_error(self, node_id, state, error, config):
        self.heard.append(type(error))


@pytest.fixture
def release():
    """What blocking nodes wait for, so that none outlives its test."""
    event = Event()
    yield event
    event.set()


@pytest.fixture(params=["for", "async for"])
def read(request):
    async def collect(stream):
        return [output async for output in stream]

    return list if request.param == "for" else lambda stream: asyncio.run(collect(stream))


@pytest.mark.parametrize("is_async", [False, True])
@pytest.mark.parametrize("timeout", [None, LONG])
def test_a_node_is_tried_until_it_succeeds(invoke, is_async, timeout):
    flaky, events = Flaky(2), Events()

    async def awaited(state):
        return flaky()

    graph = single(awaited if is_async else flaky, events, retry=THRICE, timeout=timeout)
    assert invoke(graph, {}, CONFIG)["log"] == ["done"]
    assert (flaky.calls, events.heard, len(graph.get_state_history(CONFIG))) == (3, ["before", "after"], 2)


def test_the_last_failure_reaches_the_caller_and_a_resume_has_new_attempts(invoke):
    events = Events()
    graph = single(Flaky(5), events, retry=THRICE)
    with pytest.raises(ConnectionError, match="call 3"):
        invoke(graph, {}, CONFIG)
    assert events.heard == ["before", "after", ConnectionError]
    assert invoke(graph, None, CONFIG)["log"] == ["done"]


@pytest.mark.parametrize(
    ("retry_on", "error", "calls"),
    [
        (None, ValueError, 3),
        (None, GraphRunnerException, 1),
        (None, asyncio.CancelledError, 1),
        (OSError, ConnectionError, 3),
        (OSError, ValueError, 1),
        ([KeyError, ValueError], ValueError, 3),
        (lambda error: "1" in str(error), ValueError, 2),
    ],
)
def test_retry_on_chooses_the_exceptions(retry_on, error, calls):
    flaky = Flaky(9, error)
    with pytest.raises(error):
        single(flaky, retry=RetryPolicy(3, initial_interval=0, retry_on=retry_on)).invoke()
    assert flaky.calls == calls


def test_a_failed_attempts_writes_are_discarded_but_not_its_changes_in_place(invoke):
    flaky, seen = Flaky(1), []

    def action(state):
        seen.append(list(state["log"]))
        state["plan"].append("changed")
        state.update_state({"log": "written"})
        return flaky()

    state = invoke(single(action, retry=THRICE), {"log": "first", "plan": []})
    assert seen == [["first"], ["first"]]
    assert dict(state) == {"log": ["first", "written", "done"], "plan": ["changed", "changed"]}


@pytest.mark.parametrize("timeout", [None, LONG])
def test_a_stream_that_fails_starts_again_and_only_its_chunks_repeat(read, timeout):
    flaky = Flaky(1)

    def chunks():
        yield "a"
        flaky()
        yield "b"

    *outputs, end = read(
        single(lambda state: {"log": "once", "text": chunks()}, retry=THRICE, timeout=timeout).stream()
    )
    assert [each.chunk() for each in outputs if isinstance(each, StreamingOutput)] == ["a", "a", "b"]
    assert dict(end.state()) == {"log": ["once"], "text": "ab"}


@pytest.mark.parametrize("timeout", [None, LONG])
def test_a_pause_is_not_retried_and_its_answers_are_replayed_to_each_attempt(invoke, timeout):
    flaky, entries = Flaky(2), count(1)

    def action(state):
        next(entries)
        first = interrupt(1)
        flaky()
        return {"log": [first, interrupt(2)]}

    graph = single(action, retry=THRICE, timeout=timeout)
    assert [each.value() for each in invoke(graph, {}, CONFIG).interruptions()] == [1]
    assert [each.value() for each in invoke(graph, Command(resume="x"), CONFIG).interruptions()] == [2]
    assert invoke(graph, Command(resume="y"), CONFIG)["log"] == ["x", "y"]
    assert next(entries) == 1 + 1 + 3 + 1


@pytest.mark.parametrize("timeout", [None, LONG])
def test_a_finished_child_is_not_run_again(invoke, timeout):
    inner, flaky = Flaky(0), Flaky(2)
    child = single(inner)

    def action(state):
        result = child.invoke(state)
        flaky()
        return result

    assert invoke(single(action, retry=THRICE, timeout=timeout))["log"] == ["done"]
    assert (inner.calls, flaky.calls) == (1, 3)


@pytest.mark.parametrize("is_wrapped", [False, True])
def test_a_child_that_fails_goes_on_from_its_checkpoint(invoke, is_wrapped):
    first, second = Flaky(0), Flaky(2)
    child = (
        builder().add_node("x", first).add_node("y", second).add_edge(START, "x").add_edge("x", "y").add_edge("y", END)
    )
    child = child.compile()
    graph = single((lambda state: child.invoke(state)) if is_wrapped else child, retry=THRICE)
    assert invoke(graph, {}, CONFIG)["log"] == ["done", "done"]
    assert (first.calls, second.calls) == (1, 3)


def test_a_command_node_is_retried_and_a_router_after_a_node_is_not(invoke):
    command, node, router = Flaky(2), Flaky(0), Flaky(1)
    graph = (
        builder()
        .add_node("a", lambda state: Command("on", command()), {"on": "b"}, retry=THRICE)
        .add_node("b", node, retry=THRICE)
        .add_edge(START, "a")
        .add_conditional_edges("b", router, {"on": END})
    )
    with pytest.raises(ConnectionError, match="'b'"):
        invoke(graph.compile())
    assert (command.calls, node.calls, router.calls) == (3, 1, 1)


def test_a_branch_retries_alone_and_frees_its_slot_while_it_waits():
    flaky, other = Flaky(1), asyncio.Event()

    async def second(state):
        other.set()

    async def main():
        graph = builder().add_node("a", flaky, retry=RetryPolicy(2, initial_interval=LONG)).add_node("b", second)
        graph = graph.add_edge(START, ["a", "b"]).add_edge(["a", "b"], END).compile()
        task = asyncio.create_task(graph.ainvoke({}, RunnableConfig.builder().max_concurrency(1).build()))
        await asyncio.wait_for(other.wait(), 20)
        task.cancel()
        await asyncio.wait([task], timeout=20)
        return task.cancelled()

    assert asyncio.run(main())
    assert flaky.calls == 1


def test_attempts_wait_for_the_backoff(invoke):
    started = time.monotonic()
    invoke(single(Flaky(2), retry=RetryPolicy(3, initial_interval=0.02, jitter=False)))
    assert time.monotonic() - started >= 0.06


def test_the_backoff_grows_to_its_cap_and_jitter_takes_up_to_half():
    steady = RetryPolicy(initial_interval=1, backoff_factor=3, max_interval=10, jitter=False)
    assert [steady.delay(failures) for failures in (1, 2, 3, 4, 5000)] == [1, 3, 9, 10, 10]
    delays = {RetryPolicy(initial_interval=1).delay(2) for _ in range(50)}
    assert len(delays) > 1
    assert all(1 <= delay <= 2 for delay in delays)


@pytest.mark.parametrize(
    "options",
    [
        {"max_attempts": 0},
        {"max_attempts": 2.5},
        {"initial_interval": -1},
        {"backoff_factor": 0.5},
        {"max_interval": float("nan")},
        {"retry_on": "ValueError"},
        {"retry_on": KeyboardInterrupt},
    ],
)
def test_a_bad_policy_is_refused(options):
    with pytest.raises(GraphStateException, match=next(iter(options))):
        RetryPolicy(**options)


@pytest.mark.parametrize("policy", [{"retry": 3}, {"timeout": 0}, {"timeout": "1"}, {"timeout": float("nan")}])
def test_a_bad_retry_or_timeout_is_refused(policy):
    with pytest.raises(GraphStateException, match=next(iter(policy))):
        single(Flaky(0), **policy)


def test_a_very_long_timeout_is_only_long(invoke):
    assert invoke(single(lambda state: time.sleep(0.01) or {"log": 1}, timeout=1e12))["log"] == [1]


def test_a_timeout_cancels_an_async_node(invoke):
    cancelled, events = Event(), Events()

    async def hang(state):
        try:
            await asyncio.Event().wait()
        finally:
            cancelled.set()

    graph = single(hang, events, timeout=SHORT)
    with pytest.raises(NodeTimeoutException, match=r"'a'.*0\.2 seconds"):
        invoke(graph, {}, CONFIG)
    assert cancelled.wait(20)
    assert events.heard == ["before", "after", NodeTimeoutException]
    assert graph.get_state(CONFIG).next() == "a"


def test_an_async_node_that_ignores_its_cancellation_has_still_timed_out(invoke):
    async def stubborn(state):
        try:
            await asyncio.Event().wait()
        except asyncio.CancelledError:
            return {"log": "late"}

    with pytest.raises(NodeTimeoutException):
        invoke(single(stubborn, timeout=SHORT))


def test_a_blocking_node_is_left_behind_and_what_it_does_later_does_not_count(invoke, release):
    calls, finished, inner = count(), Event(), Flaky(0)

    def action(state):
        if next(calls):
            release.set()
            finished.wait(20)
            return {"log": "second"}
        try:
            release.wait()
            state.update_state({"log": "late"})
            return single(inner).invoke(state)
        finally:
            finished.set()

    graph = single(action, retry=RetryPolicy(9, initial_interval=0), timeout=SHORT)
    assert invoke(graph, {}, CONFIG)["log"] == graph.get_state(CONFIG).state()["log"] == ["second"]
    assert inner.calls == 0


def test_a_timeout_covers_the_stream_and_drops_late_chunks(read, release):
    calls, closed = count(), Event()

    def first():
        try:
            yield "early"
            release.wait()
            yield "late"
        finally:
            closed.set()

    def second():
        release.set()
        closed.wait(20)
        yield "again"

    graph = single(lambda state: {"text": second() if next(calls) else first()}, retry=THRICE, timeout=1)
    outputs = read(graph.stream())
    assert [each.chunk() for each in outputs if isinstance(each, StreamingOutput)] == ["early", "again"]
    assert closed.is_set()
    assert outputs[-1].state()["text"] == "again"


def test_the_time_that_a_node_waits_for_its_reader_counts():
    with pytest.raises(NodeTimeoutException):
        for output in single(lambda state: {"text": iter("abc")}, timeout=SHORT).stream():
            time.sleep(0 if output.is_start() else 2 * SHORT)


def test_a_timeout_stops_a_subgraph_which_a_resume_continues(invoke, release):
    first, after = Flaky(0), Flaky(0)
    child = builder().add_node("x", first).add_node("y", lambda state: release.wait() and {}).add_node("z", after)
    child.add_edge(START, "x").add_edge("x", "y").add_edge("y", "z").add_edge("z", END)
    graph = single(child.compile(), timeout=1)
    with pytest.raises(NodeTimeoutException):
        invoke(graph, {}, CONFIG)
    release.set()
    assert invoke(graph, None, CONFIG)["log"] == ["done", "done"]
    assert (first.calls, after.calls) == (1, 1)


def test_a_nodes_own_timeout_error_is_not_ours(invoke):
    with pytest.raises(TimeoutError):
        invoke(single(Flaky(1, TimeoutError), timeout=LONG))
