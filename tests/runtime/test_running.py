import asyncio
import contextvars
import functools
import gc
import subprocess
import sys
import threading
import tracemalloc
from concurrent.futures import ThreadPoolExecutor

import pytest

import saa_graph as sg
from saa_graph import END, START
from tests.counts import count
from tests.runtime.support import PATIENCE, ListSaver, chain, logs, saving_to, thread


def counter(until):
    graph = sg.StateGraph().add_node("count", lambda state: {"n": state.value("n", 0) + 1}).add_edge(START, "count")
    return graph.add_conditional_edges("count", lambda state: state["n"] < until, {True: "count", False: END})


def thread_of(config):
    return {"n": config.thread_id().get()}


class WithApply:
    async def apply(self, state, config):
        return thread_of(config)


class Callable:
    def __call__(self, state, config):
        return thread_of(config)


def decorated(function):
    return functools.wraps(function)(lambda *args: function(*args))


@pytest.mark.parametrize(
    ("action", "expected"),
    [
        (lambda state, settings: thread_of(settings), "t"),
        (lambda state, config=None: thread_of(config), "t"),
        (lambda state, *, config: thread_of(config), "t"),
        (lambda state, bound="mine": {"n": bound}, "mine"),
        (functools.partial(lambda tag, state: {"n": tag}, "mine"), "mine"),
        (decorated(lambda state, config: thread_of(config)), "t"),
        (lambda state, config: WithApply().apply(state, config), "t"),
        (WithApply(), "t"),
        (Callable(), "t"),
        (sg.node_async(Callable()), "t"),
        (lambda state: ThreadPoolExecutor(1).submit(dict, n="from a future"), "from a future"),
        (lambda state: sg.Optional.of({"n": sg.Optional.of("unwrapped")}), "unwrapped"),
    ],
)
def test_every_shape_of_action_runs(driver, action, expected):
    assert driver.invoke(chain(a=action).compile(), {}, thread())["n"] == expected


def test_a_long_loop_needs_no_stack(driver):
    assert driver.invoke(counter(3000).compile(sg.CompileConfig.builder().recursion_limit(3001).build()))["n"] == 3000


def test_the_sync_driver_stays_on_the_callers_thread_and_needs_no_asyncio():
    program = """
import sys, threading, saa_graph as sg
graph = sg.StateGraph().add_node("a", lambda state: {"thread": threading.get_ident()})
graph = graph.add_edge(sg.START, "a").add_edge("a", sg.END).compile()
assert graph.invoke().get()["thread"] == list(graph.stream())[-1].state()["thread"] == threading.get_ident()
print([name for name in ("asyncio", "cattrs", "opentelemetry", "pydantic", "sqlite3") if name in sys.modules])
"""
    assert subprocess.run([sys.executable, "-c", program], capture_output=True, text=True, check=True).stdout == "[]\n"


def test_the_sync_driver_works_inside_a_running_loop_at_any_depth():
    async def leaf(state):
        await asyncio.sleep(0)
        return {"log": "leaf"}

    inner = chain(leaf=leaf).compile()

    async def blocking_call(state):
        return inner.invoke(state)

    async def notebook_cell():
        return chain(outer=blocking_call).compile().invoke().get()["log"]

    assert asyncio.run(notebook_cell()) == ["leaf"]


def test_the_async_driver_keeps_blocking_code_off_the_loop_and_passes_context_on():
    request, seen = contextvars.ContextVar("request"), []

    def note(result):
        seen.append((request.get(), threading.current_thread() is threading.main_thread()))
        return result

    class Saver(ListSaver):
        def get(self, config):
            return note(super().get(config))

        def put(self, config, checkpoint):
            return note(super().put(config, checkpoint))

    graph = sg.StateGraph().add_node("a", lambda state: note({"text": map(note, "ab")})).add_edge(START, "a")
    graph = graph.add_conditional_edges("a", lambda state: note(END), [END]).compile(saving_to(Saver()).build())

    async def serve():
        request.set("r-1")
        await graph.ainvoke({}, thread())
        await graph.aupdate_state(thread(), {}, "a")
        await graph.aget_state(thread())

    asyncio.run(serve())
    assert len(seen) > 8
    assert set(seen) == {("r-1", False)}


def test_async_nodes_that_never_wait_still_let_other_tasks_run():
    async def scenario():
        stop = asyncio.Event()

        async def spin(state):
            return sg.Command(END if stop.is_set() else "spin")

        graph = sg.StateGraph().add_node("spin", spin).add_edge(START, "spin").compile()
        graph.set_max_iterations(1000)
        asyncio.get_running_loop().call_soon(stop.set)
        return await graph.ainvoke()

    assert asyncio.run(scenario()).is_present()


def shared_graph(wait):
    return chain(a=lambda state: {"log": state["n"]}, wait=wait, b=lambda state: {"log": state["n"]}).compile()


@pytest.mark.parametrize("named", [False, True], ids=["no thread id", "thread ids"])
def test_one_graph_serves_fifty_threads_at_once(named):
    barrier = threading.Barrier(50, timeout=PATIENCE)
    graph = shared_graph(lambda state: {"place": barrier.wait()})
    with ThreadPoolExecutor(50) as pool:
        results = list(pool.map(lambda n: graph.invoke({"n": n}, thread(str(n)) if named else None).get(), range(50)))
    assert [state["log"] for state in results] == [[n, n] for n in range(50)]


@pytest.mark.parametrize("named", [False, True], ids=["no thread id", "thread ids"])
def test_one_graph_serves_a_thousand_tasks_at_once(named):
    async def scenario():
        barrier = asyncio.Barrier(1000)

        async def wait(state):
            await barrier.wait()

        graph = shared_graph(wait)
        return await asyncio.gather(*(graph.ainvoke({"n": n}, thread(str(n)) if named else None) for n in range(1000)))

    assert [result.get()["log"] for result in asyncio.run(scenario())] == [[n, n] for n in range(1000)]


def test_runs_without_a_thread_id_leave_memory_flat():
    graph = chain(a=lambda state: {"log": state["n"]}).compile()

    def blocks_after(runs):
        for n in range(runs):
            graph.invoke({"n": f"request {n}"})
        gc.collect()
        return sys.getallocatedblocks()

    warm = blocks_after(1000)
    assert blocks_after(count(10_000, long=100_000)) - warm < 500


def test_only_the_latest_run_without_a_thread_id_is_kept_and_none_reaches_the_saver():
    saver = ListSaver()
    graph = chain(a=logs("a"), b=logs("b")).compile(saving_to(saver).interrupt_before("b").build())
    with pytest.warns(UserWarning, match="without a thread id is not saved in ListSaver") as warned:
        graph.invoke({"log": "first"})
        graph.invoke({"log": "second"})
    assert [warning.filename for warning in warned] == [__file__]
    assert graph.get_state().next() == "b"
    assert graph.invoke(None).get()["log"] == ["second", "a", "b"]
    assert saver.threads == {}


def test_the_default_thread_id_shares_as_java_does():
    graph, config = chain(a=logs("a")).compile(), thread(sg.BaseCheckpointSaver.THREAD_ID_DEFAULT)
    graph.invoke({}, config)
    assert graph.invoke({}, config).get()["log"] == ["a", "a"]


def test_a_compiled_graph_ignores_later_changes_to_its_builder():
    builder = chain(a=logs("a"))
    graph = builder.compile()
    builder.add_node("b", logs("b")).add_edge("a", "b")
    assert graph.invoke().get()["log"] == ["a"]


def test_memory_saver_holds_a_long_chat_in_space_proportional_to_its_text():
    def held_by(steps):
        graph = sg.StateGraph({"log": sg.AppendStrategy()}).add_edge(START, "say")
        graph.add_node("say", lambda state: {"log": f"{len(state.get('log', ())):01000}"})
        graph = graph.add_conditional_edges(
            "say", lambda state: END if len(state["log"]) == steps else "say", ["say", END]
        )
        graph = graph.compile(sg.CompileConfig.builder().recursion_limit(steps + 1).build())
        tracemalloc.start()
        try:
            graph.invoke({}, thread())
            return tracemalloc.get_traced_memory()[0]
        finally:
            tracemalloc.stop()

    assert held_by(3000) < 3000 * 2200


def test_an_exit_inside_an_async_node_does_not_take_the_background_loop_with_it():
    async def tool():
        sys.exit(2)

    async def call_tool(state):
        await asyncio.gather(tool())

    graph = chain(a=call_tool).compile()
    for _ in range(2):
        with pytest.raises(SystemExit):
            graph.invoke()
