"""Branch nodes on a thread pool, a process pool and a Dask cluster give the local result."""

import os
from concurrent.futures import BrokenExecutor, CancelledError, Future, ProcessPoolExecutor, ThreadPoolExecutor
from contextvars import ContextVar
from multiprocessing import get_context
from threading import Lock, current_thread

import pytest

from saa_graph import (
    END,
    START,
    AppendStrategy,
    Command,
    CompileConfig,
    GraphRunnerException,
    NodeTimeoutException,
    RetryPolicy,
    RunnableConfig,
    SaverConfig,
    Send,
    SqliteSaver,
    StateGraph,
    StreamingOutput,
)
from tests.runtime.children import actions

INPUTS = {"input": "hello", "log": ["first"], "total": 1}


def strategies():
    return {"log": AppendStrategy(), "total": lambda old, new: (old or 0) + new}


def forked(action, **policy):
    return (
        StateGraph(strategies)
        .add_node("a", action, **policy)
        .add_node("b", actions.nothing)
        .add_node("join", lambda state: {"log": "join"})
        .add_edge(START, ["a", "b"])
        .add_edge(["a", "b"], "join")
        .add_edge("join", END)
        .compile()
    )


def on(executor, thread_id="t"):
    builder = RunnableConfig.builder().thread_id(thread_id).add_metadata("user", "u1")
    return (builder if executor is None else builder.default_parallel_executor(executor)).build()


def test_sends_with_a_pause_and_a_failure_give_the_local_result(executor, invoke, tmp_path):
    def story(executor, folder):
        folder.mkdir()
        with SqliteSaver(folder / "threads.db") as saver:
            graph = (
                StateGraph(strategies)
                .add_node("square", actions.square)
                .add_node("count", lambda state: {"total": len(state["log"])})
                .add_conditional_edges(
                    START,
                    lambda state: [Send("square", {"n": n, "folder": str(folder)}) for n in range(6)],
                    {"square": "square"},
                )
                .add_edge("square", "count")
                .add_edge("count", END)
                .compile(
                    CompileConfig.builder().saver_config(SaverConfig.builder().register("db", saver).build()).build()
                )
            )
            config = on(executor)
            with pytest.raises(ConnectionError, match="once") as failure:
                invoke(graph, {}, config)
            assert "In node 'square' of thread 't'." in failure.value.__notes__
            questions = [each.value() for each in graph.get_state(config).interruptions()]
            questions += [each.value() for each in invoke(graph, Command(resume="yes"), config).interruptions()]
            state = dict(invoke(graph, Command(resume="sure"), config))
        return questions, state, [len((folder / str(n)).read_text()) for n in range(6)]

    expected = [{"n": 2}, "sure?"], {"log": [0, 1, "yes and sure", 9, 16, 25], "total": 6}, [1, 1, 3, 1, 2, 1]
    assert story(executor, tmp_path / "there") == story(None, tmp_path / "here") == expected


@pytest.mark.parametrize(
    "action",
    [
        actions.nothing,
        actions.own_list,
        actions.own_list_and_more,
        actions.own_state,
        actions.own_data,
        actions.through_the_state,
        actions.own_strategy,
        actions.reduced,
        actions.removal,
        actions.with_config,
        actions.awaited,
        actions.chunks,
        actions.returning_generator,
        actions.async_chunks,
        actions.chat,
        actions.writes_after_its_chunks,
        actions.goto,
        actions.inner_graph,
        actions.inner_graph_with_config,
        actions.Counter(),
    ],
    ids=lambda action: getattr(action, "__name__", "object"),
)
def test_an_action_gives_the_local_state_and_chunks(executor, invoke, action):
    def chunks(config):
        outputs = list(forked(action).stream(INPUTS, config))
        return [(each.node(), each.chunk()) for each in outputs if isinstance(each, StreamingOutput)]

    assert dict(invoke(forked(action), INPUTS, on(executor))) == dict(invoke(forked(action), INPUTS, on(None)))
    assert chunks(on(executor)) == chunks(on(None))


@pytest.mark.parametrize(
    "action", [actions.asks_async, actions.asks_in_a_stream, actions.asks_in_a_task_group, actions.asks_and_swallows]
)
def test_a_question_pauses_wherever_it_is_asked(executor, invoke, action):
    graph = forked(action)
    assert [(each.node(), each.value()) for each in invoke(graph, {}, on(executor)).interruptions()] == [("a", "?")]
    assert invoke(graph, Command(resume="yes"), on(executor))["log"] == ["yes", "join"]


def test_a_question_of_a_graph_invoked_in_the_action_is_not_lost(executor):
    graph = forked(actions.inner_question)
    assert [each.value() for each in graph.invoke({}, on(executor)).get().interruptions()] == ["inner?"]
    assert graph.invoke(Command(resume="yes"), on(executor)).get()["x"] == "yes"


def test_a_command_leaves_for_the_parent(executor, invoke):
    graph = StateGraph(strategies).add_node("child", forked(actions.to_parent)).add_node("last", actions.Counter())
    graph.add_edge(START, "child").add_edge("child", END).add_edge("last", END)
    assert invoke(graph.compile(), INPUTS, on(executor))["log"] == ["first", "left", 2]


def test_only_branch_nodes_travel_and_so_do_those_of_a_subgraph_in_a_branch(remote, invoke):
    child = StateGraph(strategies).add_node("c", actions.process_id).add_edge(START, "c").add_edge("c", END).compile()
    graph = (
        StateGraph(strategies)
        .add_node("source", actions.process_id)
        .add_node("a", actions.process_id)
        .add_node("b", child)
        .add_node("join", actions.process_id)
        .add_edge(START, "source")
        .add_edge("source", ["a", "b"])
        .add_conditional_edges("a", lambda state: "on", {"on": "join"})
        .add_edge("b", "join")
        .add_edge("join", END)
    )
    log = invoke(graph.compile(), {}, RunnableConfig.builder().add_parallel_node_executor("source", remote).build())[
        "log"
    ]
    assert [pid == os.getpid() for pid in log] == [True, False, False, True]


def test_equal_sends_each_run(executor, tmp_path):
    sends = [Send("square", {"n": 3, "folder": str(tmp_path)})] * 5
    graph = StateGraph(strategies).add_node("square", actions.square).add_edge("square", END)
    graph.add_conditional_edges(START, lambda state: sends, {"square": "square"})
    assert graph.compile().invoke({}, on(executor)).get()["log"] == [9] * 5
    assert (tmp_path / "3").read_text() == "xxxxx"


def test_changes_in_place_come_back_from_threads_only(executor):
    state = forked(actions.changes_in_place).invoke({**INPUTS, "plan": {"done": False}}, on(executor)).get()
    assert state["plan"] == {"done": isinstance(executor, ThreadPoolExecutor)}


def test_a_thread_pool_runs_any_callable_with_the_callers_context(invoke):
    user = ContextVar("user")
    user.set("u1")
    with ThreadPoolExecutor(1, "mine") as pool:
        state = invoke(forked(lambda state: {"x": (current_thread().name, user.get())}), {}, on(pool))
    assert state["x"] == ("mine_0", "u1")


def test_a_retry_discards_the_failed_attempts_writes(executor, invoke, tmp_path):
    graph = forked(actions.fail_twice, retry=RetryPolicy(3, initial_interval=0))
    assert invoke(graph, {**INPUTS, "folder": str(tmp_path)}, on(executor))["log"] == [
        "first",
        "attempt",
        "done",
        "join",
    ]


def test_a_timeout_leaves_the_worker_behind(executor, invoke, tmp_path):
    graph = forked(actions.wait_for_release, timeout=0.2)
    try:
        with pytest.raises(NodeTimeoutException, match="'a'"):
            invoke(graph, {**INPUTS, "folder": str(tmp_path)}, on(executor))
    finally:
        (tmp_path / "release").touch()
    assert graph.get_state(on(None)).state()["log"] == ["first"]


@pytest.mark.parametrize(
    ("action", "error"), [(actions.wrong_result, GraphRunnerException), (actions.fails_in_a_stream, ConnectionError)]
)
def test_a_failure_arrives_as_itself(executor, invoke, action, error):
    with pytest.raises(error, match="'a'"):
        invoke(forked(action), {}, on(executor))


def test_the_chunks_before_a_failure_arrive(executor):
    outputs = []
    with pytest.raises(ConnectionError):
        outputs += forked(actions.fails_in_a_stream).stream({}, on(executor))
    assert [each.chunk() for each in outputs if isinstance(each, StreamingOutput)] == ["a"]


def test_an_action_that_cannot_travel_is_named_and_the_thread_can_go_on(remote, invoke):
    lock = Lock()
    graph = forked(lambda state: {"log": lock.locked()})
    with pytest.raises(GraphRunnerException, match=r"(?s)'a'.*pickl"):
        invoke(graph, {}, on(remote))
    assert invoke(graph, None, on(None))["log"] == [False, "join"]


def test_a_value_that_cannot_travel_is_refused_without_showing_the_state(remote, invoke):
    with pytest.raises(GraphRunnerException, match=r"(?s)'a'.*pickl") as failure:
        invoke(forked(actions.nothing), {"input": "private", "client": Lock()}, on(remote))
    assert "private" not in str(failure.value)


def test_a_result_that_cannot_travel_is_refused(remote):
    with pytest.raises(GraphRunnerException, match=r"(?s)'a'.*pickl"):
        forked(actions.unpicklable_result).invoke({}, on(remote))


def test_an_exception_that_cannot_travel_is_named_and_does_not_break_the_pool():
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        with pytest.raises(Exception, match="TwoPartError") as failure:
            forked(actions.unpicklable_error).invoke({}, on(pool))
        assert not isinstance(failure.value, BrokenExecutor)
        assert forked(actions.awaited).invoke({}, on(pool)).get()["log"] == ["async", "join"]


def test_dask_takes_a_lambda(dask):
    assert forked(lambda state: {"x": os.getpid()}).invoke({}, on(dask)).get()["x"] != os.getpid()


def test_a_worker_that_dies_fails_the_run_and_keeps_the_thread(invoke):
    graph = forked(actions.dies)
    with ProcessPoolExecutor(1, get_context("spawn")) as pool, pytest.raises(BrokenExecutor):
        invoke(graph, INPUTS, on(pool))
    assert graph.get_state(on(None)).next() == "__PARALLEL__(__START__)"


def test_work_that_the_executor_cancels_is_a_failure_of_its_node(invoke):
    class Cancelling(ThreadPoolExecutor):
        def submit(self, function, *args):
            future = Future()
            future.cancel()
            return future

    with pytest.raises((CancelledError, GraphRunnerException), match="'a'"):
        invoke(forked(actions.nothing), {}, on(Cancelling()))
