"""Children side by side in one node, retries, limits and executors."""

import asyncio
from concurrent.futures import ThreadPoolExecutor
from contextvars import ContextVar, copy_context
from threading import Barrier, Event, Lock, current_thread

import pytest

from saa_graph import START, Command, NodeTimeoutException, RetryPolicy, Send, StateGraph, SubgraphMemory, interrupt
from tests.runtime.lab import PATIENCE, asking, failing_once, ids_by_question, questions, thread, wait_for

AT_ONCE = RetryPolicy(initial_interval=0)


def with_gather(child, items):
    async def action(state):
        results = await asyncio.gather(*(child.ainvoke({"input": item}) for item in items))
        return {"log": [each.get()["out"] for each in results]}

    return action


def with_returned_exceptions(child, items):
    async def action(state):
        results = await asyncio.gather(*(child.ainvoke({"input": item}) for item in items), return_exceptions=True)
        if failures := [each for each in results if isinstance(each, Exception)]:
            raise failures[0]
        return {"log": [each.get()["out"] for each in results if not isinstance(each, BaseException)]}

    return action


def with_task_group(child, items):
    async def action(state):
        async with asyncio.TaskGroup() as group:
            tasks = [group.create_task(child.ainvoke({"input": item})) for item in items]
        return {"log": [each.result().get()["out"] for each in tasks]}

    return action


together = pytest.mark.parametrize("together", [with_gather, with_returned_exceptions, with_task_group])


def asking_about_input(state):
    return {"out": f"{state['input']}={interrupt(state['input'])}"}


@together
def test_children_of_one_node_overlap(lab, together):
    barrier = Barrier(3, timeout=PATIENCE)
    child = lab.child("START > meet > END", meet=lambda state: {"place": barrier.wait(), "out": state["input"]})
    assert lab.run(lab.root("START > all > END", all=together(child, "xyz")))["log"] == ["x", "y", "z"]


@together
def test_children_of_one_node_each_get_their_own_answer(lab, together):
    graph = lab.root(
        "START > all > END", all=together(lab.child("START > a > ask > END", ask=asking_about_input), "xyz")
    )
    result = lab.run(graph)
    for _ in range(3):
        if pending := result.interruptions():
            result = lab.run(graph, Command(answers={pending[-1].id(): pending[-1].value().upper()}))
    assert result["log"] == ["x=X", "y=Y", "z=Z"]


@pytest.mark.parametrize("together", [with_gather, with_returned_exceptions])
def test_gathered_children_all_get_to_ask_and_repeat_nothing(lab, together):
    """A TaskGroup would cancel the others when the first one asks."""
    asked = Event()

    def ask(state):
        try:
            return asking_about_input(state)
        finally:
            asked.set()

    child = lab.child(
        "START > a > b > ask > END", a=lambda state: None if state["input"] == "z" else wait_for(asked), ask=ask
    )
    graph = lab.root("START > all > END", all=together(child, "xyz"))
    ids = ids_by_question(lab.run(graph))
    assert list(ids) == ["x", "y", "z"]
    assert lab.run(graph, Command(answers=dict.fromkeys(ids.values(), 1)))["log"] == ["x=1", "y=1", "z=1"]
    assert (lab.calls.count("a"), lab.calls.count("b")) == (3, 3)


@together
def test_after_one_of_a_nodes_children_fails_the_finished_do_not_repeat(lab, together):
    saved, flaky = Event(), failing_once("y")

    def finish(state):
        if state["input"] == "x":
            saved.set()
        else:
            wait_for(saved)
            flaky(state)
        return {"out": state["input"]}

    graph = lab.root("START > all > END", all=together(lab.child("START > a > finish > END", finish=finish), "xy"))
    with pytest.raises((OSError, ExceptionGroup)):
        lab.run(graph)
    assert lab.run(graph, None)["log"] == ["x", "y"]
    assert lab.calls.count("a") == 2


def test_a_thread_with_the_nodes_context_runs_a_child(lab):
    child = lab.child("START > ask > END", ask=asking("go"))
    with ThreadPoolExecutor(1) as pool:
        graph = lab.root(
            "START > sub > END", sub=lambda state: pool.submit(copy_context().run, child.invoke, {}).result()
        )
        assert questions(lab.run(graph)) == ["go"]
        assert lab.run(graph, Command(resume="yes"))["log"] == ["go=yes"]


@pytest.mark.parametrize("style", ["blocking call in an async node", "own loop in a blocking node", "to_thread"])
def test_sync_and_async_may_alternate_on_the_way_down(lab, style):
    child = lab.child("START > a b > ask > END", ask=asking("go"))

    async def blocking(state):
        return child.invoke(state)

    async def threaded(state):
        return await asyncio.to_thread(child.invoke, state)

    actions = {"blocking": blocking, "own": lambda state: asyncio.run(child.ainvoke(state)), "to_thread": threaded}
    graph = lab.root("START > sub c > END", sub=actions[style.split()[0]])
    assert lab.outputs(graph)[-1].value() == "go"
    assert lab.outputs(graph, Command(resume="yes"))[-1].state()["log"] == ["a", "b", "go=yes", "c"]


def test_a_retry_goes_on_inside_the_child(lab, attach):
    child = lab.child("START > a > b c > END", b=failing_once("b"))
    graph = lab.root("START > sub > END", lab.draft("z > END").add_node("sub", attach(child), retry=AT_ONCE))
    assert lab.run(graph)["log"] == ["a", "b", "c"]
    assert sorted(lab.calls) == ["a", "b", "b", "c"]


@pytest.mark.parametrize("memory", list(SubgraphMemory))
def test_a_retry_gets_the_results_of_finished_children_again(lab, memory):
    child, flaky = lab.child("START > a > END", memory=memory), failing_once("done")

    def action(state):
        result = child.invoke({})
        flaky(state)
        return result

    assert lab.run(lab.root("START > sub > END", StateGraph().add_node("sub", action, retry=AT_ONCE)))["log"] == ["a"]
    assert lab.calls == ["a"]


def test_a_retry_may_fall_back_on_another_graph(lab):
    graphs = [lab.child("START > spare > END"), lab.child("START > a > b > END", b=failing_once("b"))]
    draft = lab.draft("z > END").add_node("sub", lambda state: graphs.pop().invoke({}), retry=AT_ONCE)
    assert lab.run(lab.root("START > sub > END", draft))["log"] == ["spare"]


def test_a_node_may_give_up_on_its_child(lab):
    async def never(state):
        await asyncio.Event().wait()

    async def impatient(state):
        with pytest.raises(TimeoutError):
            await asyncio.wait_for(lab.child("START > never > END", never=never).ainvoke({}), 0.01)

    assert lab.run(lab.root("START > sub > z > END", sub=impatient))["log"] == ["z"]


def test_a_timeout_stops_a_child_and_a_resume_goes_on_inside_it(lab, attach):
    released = Event()
    child = lab.child("START > a > slow > z > END", slow=lambda state: wait_for(released) or {"log": "slow"})
    hasty = lab.root("START > sub > END", lab.draft("b > END").add_node("sub", attach(child), timeout=0.1))
    with pytest.raises(NodeTimeoutException, match="'sub'"):
        try:
            lab.run(hasty)
        finally:
            released.set()
    assert lab.run(lab.root("START > sub > END", sub=attach(child)), None)["log"] == ["a", "slow", "z"]
    assert lab.calls.count("z") == 1


class Gauge:
    """A node whose calls meet in groups, and which notes the most that ever ran at once."""

    def __init__(self, group):
        self.barrier, self.lock = Barrier(group, timeout=PATIENCE), Lock()
        self.now = self.most = 0

    def apply(self, state):
        with self.lock:
            self.now += 1
            self.most = max(self.most, self.now)
        self.barrier.wait()
        self.barrier.wait()
        with self.lock:
            self.now -= 1
        return {"log": "done"}


def copies_of(lab, action, count):
    draft = lab.draft("copy > END", copy=action)
    return draft.add_conditional_edges(START, lambda state: [Send("copy")] * count, ["copy"])


@pytest.mark.parametrize("limit", [1, 3])
def test_max_concurrency_is_reached_and_not_passed(lab, limit):
    gauge = Gauge(limit)
    result = lab.run(lab.compile(copies_of(lab, gauge, 12)), {}, thread().max_concurrency(limit).build())
    assert (len(result["log"]), gauge.most) == (12, limit)


@pytest.mark.parametrize("limit", [1, 2])
def test_max_concurrency_bounds_nested_forks_together_without_deadlock(lab, attach, limit):
    gauge = Gauge(1)
    inner = copies_of(lab, gauge, 3).compile()
    middle = copies_of(lab, attach(inner), 3).compile()
    result = lab.run(lab.compile(copies_of(lab, attach(middle), 3)), {}, thread().max_concurrency(limit).build())
    assert len(result["log"]) == 27
    assert gauge.most <= limit


def test_the_forks_of_a_child_may_use_the_whole_limit(lab, attach):
    gauge = Gauge(3)
    graph = lab.compile(copies_of(lab, attach(copies_of(lab, gauge, 3).compile()), 1))
    lab.run(graph, {}, thread().max_concurrency(3).build())
    assert gauge.most == 3


def test_forty_blocking_copies_overlap_by_default(lab):
    gauge = Gauge(40)
    lab.run(lab.compile(copies_of(lab, gauge, 40)))
    assert gauge.most == 40


def where(state):
    return {"log": current_thread().name.partition("_")[0]}


def test_a_forks_own_executor_goes_before_the_default(lab):
    graph = lab.root("START > a b > s > c d > j > END", a=where, b=where, s=lambda state: {}, c=where, d=where, j=where)
    with ThreadPoolExecutor(1, "own") as own, ThreadPoolExecutor(1, "default") as default:
        config = thread().default_parallel_executor(default).add_parallel_node_executor("s", own).build()
        *branches, join = lab.run(graph, {}, config)["log"]
    assert branches == ["default", "default", "own", "own"]
    assert join not in branches


def test_one_worker_serves_nested_forks_children_chunks_and_pauses(lab, attach):
    child = lab.child("START > x ask > END", x=lambda state: {"log": iter("xy")}, ask=asking("inner"))
    graph = lab.root("START > a sub; a > p q > END; sub > END", sub=attach(child), q=asking("outer"))
    with ThreadPoolExecutor(1) as pool:
        config = thread().default_parallel_executor(pool).build()
        ids = ids_by_question(lab.run(graph, {}, config))
        result = lab.run(graph, Command(answers={ids["outer"]: 1, ids["inner"]: 2}), config)
    assert result["log"] == ["a", "p", "outer=1", "xy", "inner=2"]


def test_a_failure_on_an_executor_is_retried_and_sharing_holds(lab):
    draft = lab.draft("b > END", b=lambda state: state["plan"].append("b")).add_node(
        "a", failing_once("a"), retry=AT_ONCE
    )
    with ThreadPoolExecutor(2) as pool:
        config = thread().default_parallel_executor(pool).build()
        result = lab.run(lab.root("START > a b; a > END", draft), {"log": "in", "plan": []}, config)
    assert result == {"log": ["in", "a"], "plan": ["b"]}


@pytest.mark.parametrize("on_executor", [False, True], ids=["default", "executor"])
def test_context_variables_reach_branches_and_do_not_cross(lab, attach, on_executor):
    user = ContextVar("user")

    def swap(state):
        seen = user.get()
        user.set("changed")
        return {"log": seen}

    graph = lab.root("START > a b sub > END", a=swap, b=swap, sub=attach(lab.child("START > c > END", c=swap)))
    user.set("caller")
    with ThreadPoolExecutor(1) as pool:
        builder = thread().default_parallel_executor(pool) if on_executor else thread().max_concurrency(1)
        assert lab.run(graph, {}, builder.build())["log"] == ["caller"] * 3
    assert user.get() == "caller"


def test_threads_that_share_a_graph_share_no_child_or_answer(lab, attach):
    child = lab.child("START > ask > END", ask=asking_about_input)
    graph = lab.root("START > sub b > END", sub=attach(child))

    def converse(name):
        config = thread(name).build()
        assert questions(lab.run(graph, {"input": name}, config)) == [name]
        return lab.run(graph, Command(resume=name.upper()), config)["out"]

    with ThreadPoolExecutor(8) as pool:
        assert list(pool.map(converse, "abcdefgh")) == [f"{name}={name.upper()}" for name in "abcdefgh"]
