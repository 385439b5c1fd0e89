"""Questions from `interrupt()`, and their answers."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import pytest

from saa_graph import (
    END,
    START,
    Command,
    GraphRunnerException,
    InterruptionMetadata,
    MissingCheckpointException,
    RetryPolicy,
    SaverConfig,
    Send,
    StateGraph,
    interrupt,
)
from tests.runtime.lab import (
    asking,
    described,
    failing_once,
    ids_by_question,
    places,
    questions,
)


def test_a_node_runs_again_from_its_first_line_and_its_writes_count_once(lab):
    def ask(state):
        state.update_state({"log": "before"})
        return {"log": interrupt({"why": [1, 2]})}

    graph = lab.root("START > a > ask > b > END", ask=ask)
    paused = lab.run(graph)
    assert (paused, questions(paused)) == ({"log": ["a"]}, [{"why": [1, 2]}])
    assert lab.snapshot(graph).next() == "ask"
    result = lab.run(graph, Command(resume="yes"))
    assert (result["log"], result.interruptions()) == (["a", "before", "yes", "b"], [])
    assert lab.calls == ["a", "ask", "ask", "b"]
    assert lab.snapshot(graph).interruptions() == []


@pytest.mark.parametrize("answer", [None, False, 0, "", [], {}, {"nested": [None]}, "да"])
def test_any_value_is_an_answer(lab, answer):
    graph = lab.root("START > ask > END", ask=lambda state: {"got": [interrupt()]})
    assert questions(lab.run(graph)) == [None]
    assert lab.run(graph, Command(resume=answer)) == {"got": [answer]}


def test_result_stream_and_snapshot_describe_a_pause_alike_and_stably(lab, attach):
    graph = lab.root("START > sub b > END", sub=attach(lab.child("START > ask > END", ask=asking("go"))))
    [(id, node, value, namespace)] = first = described(lab.run(graph))
    assert (bool(id), node, value, places(namespace)) == (True, "ask", "go", ("sub", "sub"))
    lab.edit(graph, {"mark": 1})
    stream = graph.stream(None, lab.snapshot(graph).config())
    last = lab.read(stream)[-1]
    assert isinstance(last, InterruptionMetadata) and last.id() == id
    assert described(stream) == described(lab.snapshot(graph)) == described(lab.history(graph)[0]) == first


def test_a_nodes_questions_come_in_order_with_ids_of_their_own(lab):
    graph = lab.root("START > ask > END", ask=lambda state: {"log": [interrupt("same") for _ in range(3)]})
    results = [lab.run(graph), *(lab.run(graph, Command(resume=n)) for n in range(3))]
    assert len({pause.id() for result in results for pause in result.interruptions()}) == 3
    assert results[-1]["log"] == [0, 1, 2]


def test_a_replayed_answer_is_not_changed_by_what_the_node_did_to_it(lab):
    def ask(state):
        items = interrupt("first")
        items.append("seen")
        return {"log": [*items, interrupt("second")]}

    graph = lab.root("START > ask > END", ask=ask)
    lab.run(graph)
    lab.run(graph, Command(resume=["x"]))
    assert lab.run(graph, Command(resume="y"))["log"] == ["x", "seen", "y"]


@pytest.mark.parametrize("place", ["root", "branch", "child"])
def test_each_visit_in_a_loop_asks_again(lab, place):
    draft = lab.draft("START > ask b; b > END" if place == "branch" else "START > ask", ask=asking("n"))
    draft.add_conditional_edges("ask", lambda state: END if "n=2" in state["log"] else "ask", ["ask", END])
    graph = lab.root("START > sub > END", sub=draft.compile()) if place == "child" else lab.compile(draft)
    results = [lab.run(graph), *(lab.run(graph, Command(resume=n)) for n in range(3))]
    assert len({pause.id() for result in results for pause in result.interruptions()}) == 3
    assert results[-1]["log"][:3] == ["n=0", "n=1", "n=2"]


def test_a_fork_in_a_loop_asks_again_each_time_round(lab):
    draft = lab.draft("START > s > ask b > j", ask=asking("n"))
    graph = lab.compile(
        draft.add_conditional_edges("j", lambda state: END if "n=1" in state["log"] else "s", ["s", END])
    )
    lab.run(graph)
    assert questions(lab.run(graph, Command(resume=0))) == ["n"]
    assert lab.run(graph, Command(resume=1))["log"] == ["s", "n=0", "b", "j", "s", "n=1", "b", "j"]
    assert lab.calls.count("b") == 2


def test_the_answer_to_a_childs_first_question_does_not_answer_its_second(lab, attach):
    child = lab.child("START > one > two > END", one=asking("one"), two=asking("two"))
    graph = lab.root("START > sub > three > END", sub=attach(child), three=asking("three"))
    lab.run(graph)
    assert [questions(lab.run(graph, Command(resume=n))) for n in (1, 2)] == [["two"], ["three"]]
    assert lab.run(graph, Command(resume=3))["log"] == ["one=1", "two=2", "three=3"]


def test_a_node_may_ask_around_its_children_whose_results_are_replayed(lab):
    child = lab.child("START > a > ask > END", ask=asking("inner"))

    def around(state):
        before = interrupt("before")
        logs = [child.invoke({}).get()["log"][-1] for _ in range(2)]
        return {"log": [before, *logs, interrupt("after")]}

    graph = lab.root("START > around > END", around=around)
    result = lab.run(graph)
    for number, question in enumerate(["before", "inner", "inner", "after"]):
        assert questions(result) == [question]
        result = lab.run(graph, Command(resume=number))
    assert result["log"] == [0, "inner=1", "inner=2", 3]
    assert (lab.calls.count("a"), lab.calls.count("ask")) == (2, 4)


def copies(lab, count=3):
    draft = lab.draft("ask > j > END", ask=lambda state: {"log": f"{state['n']}={interrupt('same')}"})
    sends = [Send("ask", {"n": n}) for n in range(count)]
    return lab.compile(draft.add_conditional_edges(START, lambda state: sends, ["ask"]))


def test_concurrent_questions_have_distinct_ids_and_refuse_one_bare_answer(lab):
    graph = copies(lab)
    ids = [each.id() for each in lab.run(graph).interruptions()]
    assert len(set(ids)) == 3
    with pytest.raises(GraphRunnerException, match="answers=") as caught:
        lab.run(graph, Command(resume="yes"))
    assert all(id in str(caught.value) for id in ids)
    assert lab.run(graph, Command(answers=dict(zip(ids, "xyz", strict=True))))["log"] == ["0=x", "1=y", "2=z", "j"]


def test_questions_may_be_answered_one_at_a_time_in_any_order(lab):
    graph = copies(lab)
    first, second, third = [each.id() for each in lab.run(graph).interruptions()]
    assert [each.id() for each in lab.run(graph, Command(answers={third: "z"})).interruptions()] == [first, second]
    assert [each.id() for each in lab.run(graph, Command(answers={first: "x"})).interruptions()] == [second]
    assert lab.run(graph, Command(resume="y"))["log"] == ["0=x", "1=y", "2=z", "j"]


def test_an_answer_is_replayed_on_retries_and_a_pause_uses_up_no_attempt(lab):
    flaky = failing_once("done")
    action = lab.noted("ask", lambda state: {"got": interrupt("go"), **flaky(state)})
    graph = lab.root(
        "START > ask > END", StateGraph().add_node("ask", action, retry=RetryPolicy(2, initial_interval=0))
    )
    lab.run(graph)
    assert lab.run(graph, Command(resume="yes")) == {"got": "yes", "log": "done"}
    assert lab.calls == ["ask"] * 3


def test_an_answer_outlasts_a_failure(lab, attach):
    flaky = failing_once("done")
    child = lab.child("START > ask > END", ask=lambda state: {"got": interrupt("go"), **flaky(state)})
    graph = lab.root("START > sub > END", sub=attach(child))
    lab.run(graph)
    with pytest.raises(OSError, match="done"):
        lab.run(graph, Command(resume="yes"))
    assert lab.snapshot(graph).interruptions() == []
    assert lab.run(graph, None) == {"got": "yes", "log": ["done"]}


@pytest.mark.parametrize("caught", [Exception, BaseException])
def test_no_handler_swallows_a_pause(lab, caught):
    def ask(state):
        with suppress(caught):
            return {"log": interrupt("go")}
        return {"log": "swallowed"}

    graph = lab.root("START > ask > END", ask=ask)
    assert questions(lab.run(graph)) == ["go"]
    assert lab.run(graph, Command(resume="yes"))["log"] == ["yes"]


def test_an_async_node_a_generator_and_a_router_may_ask(lab):
    async def awaiting(state):
        return {"log": interrupt("async")}

    def words():
        yield "said "
        yield interrupt("generator")

    draft = lab.draft("START > a > b; c > END", a=awaiting, b=lambda state: {"log": words()})
    graph = lab.compile(draft.add_conditional_edges("b", lambda state: interrupt("router"), ["c", END]))
    result = lab.run(graph)
    for question, answer in [("async", "x"), ("generator", "y"), ("router", "c")]:
        assert questions(result) == [question]
        result = lab.run(graph, Command(resume=answer))
    assert result["log"] == ["x", "said y", "c"]


def test_the_router_of_start_may_ask(lab, attach):
    draft = lab.draft("a b > END").add_conditional_edges(START, lambda state: interrupt("way"), ["a", "b"])
    graph = lab.root("START > sub > END", sub=attach(draft.compile()))
    assert questions(lab.run(graph, {"log": "in"})) == ["way"]
    assert lab.run(graph, Command(resume="b"))["log"] == ["in", "b"]


@pytest.mark.parametrize("earlier_runs", [0, 1])
def test_the_router_of_the_roots_start_may_ask(lab, earlier_runs):
    graph = lab.compile(lab.draft("a b > END").add_conditional_edges(START, lambda state: interrupt("way"), ["a", "b"]))
    for _ in range(earlier_runs + 1):
        assert questions(lab.run(graph, {"log": "in"})) == ["way"]
        assert questions(lab.snapshot(graph)) == ["way"]
        result = lab.run(graph, Command(resume="b"))
    assert result["log"] == ["in", "b"] * (earlier_runs + 1)


def test_an_answer_may_bring_an_update(lab):
    graph = lab.root("START > ask > END", ask=asking("go"))
    lab.run(graph)
    assert lab.run(graph, Command(update={"log": "edit"}, resume="yes"))["log"] == ["edit", "go=yes"]


def test_new_inputs_drop_the_old_question_and_its_answers(lab):
    graph = lab.root("START > ask > END", ask=lambda state: {"log": [interrupt("one"), interrupt("two")]})
    lab.run(graph)
    old = ids_by_question(lab.run(graph, Command(resume="old")))["two"]
    assert questions(lab.run(graph, {"log": "again"})) == ["one"]
    with pytest.raises(GraphRunnerException, match=old):
        lab.run(graph, Command(answers={old: "late"}))


def test_an_edit_as_the_asking_node_drops_its_question(lab):
    graph = lab.root("START > ask > b > END", ask=asking("go"))
    lab.run(graph)
    lab.edit(graph, {"log": "by hand"}, as_node="ask")
    assert lab.snapshot(graph).interruptions() == []
    assert lab.run(graph, None)["log"] == ["by hand", "b"]


@pytest.mark.parametrize("settings", [{}, {"interrupt_before": "b"}], ids=["finished", "static interrupt"])
def test_an_answer_with_no_question_pending_is_refused(lab, settings):
    graph = lab.compile(lab.draft("START > a > b > END"), **settings)
    with pytest.raises(MissingCheckpointException, match="'thread'"):
        lab.run(graph, Command(resume="secret"))
    lab.run(graph)
    with pytest.raises(GraphRunnerException, match=r"no question is pending.*None") as caught:
        lab.run(graph, Command(update={"log": "edit"}, resume="secret"))
    assert "secret" not in str(caught.value)
    assert lab.run(graph, None)["log"] == ["a", "b"]


def test_an_unknown_id_refuses_all_the_answers(lab):
    graph = copies(lab, 2)
    first, second = [each.id() for each in lab.run(graph).interruptions()]
    with pytest.raises(GraphRunnerException, match=f"'nope'.*{first}"):
        lab.run(graph, Command(answers={first: "lost", "nope": "y"}))
    assert lab.run(graph, Command(answers={first: "x", second: "y"}))["log"] == ["0=x", "1=y", "j"]


def test_interrupt_needs_a_run(lab):
    with pytest.raises(GraphRunnerException, match="outside"):
        interrupt("go")
    with ThreadPoolExecutor(1) as pool:
        graph = lab.root("START > ask > END", ask=lambda state: pool.submit(interrupt, "go").result())
        with pytest.raises(GraphRunnerException, match="context"):
            lab.run(graph)


def test_interrupt_needs_checkpoints_in_the_root(lab, attach):
    child = lab.child("START > ask > END", ask=asking("go"))
    for action in (asking("go"), attach(child)):
        graph = lab.compile(lab.draft("START > sub > END", sub=action), saver_config=SaverConfig())
        with pytest.raises(GraphRunnerException, match=r"(?i)checkpoint.*saver"):
            lab.run(graph)
