"""Each checkpoint holds exactly what the run had, whatever was done to the thread."""

import asyncio
import sys
import threading
from dataclasses import dataclass, field

import pytest

import saa_graph as sg
from tests.runtime.support import chain, logs, saving_to, thread


@dataclass(unsafe_hash=True)
class Task:
    id: int
    status: str = field(compare=False)


@pytest.fixture(params=["memory", "sqlite"])
def saver(request, tmp_path):
    serializer = sg.JacksonStateSerializer(types=[Task])
    with sg.MemorySaver() if request.param == "memory" else sg.SqliteSaver(tmp_path / "runs.db", serializer) as saver:
        yield saver


def fail(state):
    raise ArithmeticError


def asks(state):
    return {"log": sg.interrupt("?")}


def feedback():
    return sg.HumanFeedback({"ok": True}, None)


@pytest.mark.parametrize(
    ("key", "first", "second", "expected"),
    [
        ("log", [1, {"ok": 0}], sg.ReplaceAllWith([True, {"ok": False}]), [True, {"ok": False}]),
        ("log", [Task(1, "open")], [sg.RemoveByHash(Task(1, "")), Task(1, "done")], [Task(1, "done")]),
        ("n", {1}, {True}, {True}),
        ("n", {Task(1, "open")}, {Task(1, "done")}, {Task(1, "done")}),
        ("n", [0.0], [-0.0], [-0.0]),
    ],
)
def test_a_value_that_only_equals_the_old_one_is_saved(saver, key, first, second, expected):
    graph = chain(a=lambda state: {key: first}, b=lambda state: {key: second}, c=fail).compile(saving_to(saver).build())
    with pytest.raises(ArithmeticError):
        graph.invoke({}, thread())
    assert repr(graph.get_state(thread()).state()[key]) == repr(expected)


def test_a_result_doubles_nothing_on_its_own_thread_and_is_appended_on_another(saver):
    draft, review = chain(a=logs("draft")).compile(), chain(a=logs("review")).compile(saving_to(saver).build())
    result = draft.invoke({}, thread()).get()
    review.invoke(result, thread())
    own = review.invoke(result, thread()).get()
    assert own["log"] == ["draft", "review"] * 2
    assert review.invoke(own, thread()).get()["log"] == ["draft", "review", "draft", "review", "review"]


def test_feedback_is_refused_only_while_earlier_feedback_stands(saver):
    def first(state):
        return fail(state) if state.get("n") == "fail" and state.human_feedback() is None else {}

    graph = chain(a=first, b=logs("b")).compile(saving_to(saver).interrupt_before("b").build())
    graph.invoke({}, thread())
    graph.invoke(None, thread())
    assert graph.resume(feedback(), thread()).get()["log"] == ["b"]

    graph.invoke({}, thread())
    graph.resume(feedback(), thread())
    with pytest.raises(sg.ConcurrentRunException):
        graph.resume(feedback(), thread())

    with pytest.raises(ArithmeticError):
        graph.invoke({"n": "fail"}, thread())
    assert [each.node() for each in graph.resume(feedback(), thread()).get().interruptions()] == ["b"]


def test_feedback_at_an_old_checkpoint_that_never_had_any_forks(saver):
    graph = chain(a=logs("a"), b=lambda state: {"n": state.human_feedback() is not None})
    graph = graph.compile(saving_to(saver).build())
    assert graph.invoke({}, thread()).get()["n"] is False
    assert graph.resume(feedback(), graph.get_state_history(thread())[1].config()).get()["n"] is True


def test_a_fork_that_fails_leaves_the_pending_question(saver):
    outcomes = iter([logs("n"), fail])
    graph = chain(one=asks, n=lambda state: next(outcomes)(state), two=asks).compile(saving_to(saver).build())
    graph.invoke({}, thread())
    graph.invoke(sg.Command(resume="1"), thread())
    with pytest.raises(ArithmeticError):
        graph.invoke(None, graph.get_state_history(thread())[1].config())
    assert graph.invoke(sg.Command(resume="2"), thread()).get()["log"] == ["1", "n", "2"]


def test_a_refused_goto_saves_none_of_its_update(saver):
    graph = chain(a=logs("a")).compile(saving_to(saver).build())
    graph.invoke({}, thread())
    with pytest.raises(sg.GraphRunnerException, match="cannot go to 'aa'"):
        graph.invoke(sg.Command("aa", {"log": "edit"}), thread())
    assert graph.invoke(sg.Command("a", {"log": "edit"}), thread()).get()["log"] == ["a", "edit", "a"]


def test_a_checkpoint_of_a_fork_can_be_copied_to_another_saver_and_answered_there(saver):
    builder, source = chain(one=asks, two=asks), sg.MemorySaver()
    graph = builder.compile(saving_to(source).build())
    graph.invoke({}, thread())
    graph.invoke(sg.Command(resume="1"), thread())
    graph.invoke(None, graph.get_state_history(thread())[-1].config())

    async def copy_over():
        await saver.aput(thread(), (await source.aget(thread())).get())
        return (
            len(await saver.alist(thread())),
            (await source.arelease(thread())).thread_id(),
            await source.aclear(thread()),
        )

    assert asyncio.run(copy_over()) == (1, "t", False)
    copy = builder.compile(saving_to(saver).build())
    copy.invoke(None, thread())
    assert copy.invoke(sg.Command(resume="again"), thread()).get()["log"] == ["again"]


def test_a_thread_is_never_missing_while_it_is_pruned():
    saver = sg.MemorySaver()
    graph = chain(a=lambda state: {"n": 1}).compile(saving_to(saver).build())
    graph.invoke({}, thread())

    def churn():
        for _ in range(500):
            graph.invoke({}, thread())
            saver.prune("t", 1)

    interval, writer = sys.getswitchinterval(), threading.Thread(target=churn)
    sys.setswitchinterval(1e-5)
    writer.start()
    try:
        while writer.is_alive():
            assert graph.get_state(thread()).state()["n"] == 1
    finally:
        writer.join()
        sys.setswitchinterval(interval)


def test_a_run_cancelled_by_an_anyio_scope_lets_the_next_feedback_in(saver):
    anyio = pytest.importorskip("anyio")

    async def scenario():
        scopes = [anyio.CancelScope()]

        async def wait(state):
            if scopes:
                scopes.pop().cancel()
                await anyio.sleep_forever()
            return {"log": "done"}

        graph = chain(wait=wait).compile(saving_to(saver).interrupt_before("wait").build())
        await graph.ainvoke({}, thread())
        with scopes[0]:
            await graph.aresume(feedback(), thread())
        return await graph.aresume(feedback(), thread())

    assert asyncio.run(scenario()).get()["log"] == ["done"]


def test_a_pause_before_an_edge_to_the_end_can_be_resumed():
    config = sg.CompileConfig.builder().interrupt_after("a").interrupt_before_edge(True).build()
    graph = chain(a=lambda state: {"text": iter("hi")}).compile(config)
    graph.invoke({}, thread())
    assert graph.get_state(thread()).next() == "__INTERRUPTED__"
    assert graph.invoke(None, thread()).get()["text"] == "hi"
    assert graph.get_state(thread()).next() == sg.END


def test_feedback_outlasts_a_failure_of_the_node_that_it_was_for(saver):
    outcomes = iter([fail, lambda state: {"n": state.human_feedback().data()}])
    graph = chain(a=lambda state: next(outcomes)(state)).compile(saving_to(saver).interrupt_before("a").build())
    graph.invoke({}, thread())
    with pytest.raises(ArithmeticError):
        graph.resume(feedback(), thread())
    assert graph.invoke(None, thread()).get()["n"] == {"ok": True}
