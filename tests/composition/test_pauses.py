"""Questions and answers: `interrupt()`, and static interrupts in branches and children."""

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
from tests.composition.support import (
    THREAD,
    asking,
    compile_config,
    failing_once,
    ids_by_question,
    places,
    questions,
    steps,
)


def described(holder):
    return [(each.id(), each.node(), each.value(), each.namespace()) for each in holder.interruptions()]


def waiting_at(holder):
    return [each.node() for each in holder.interruptions()]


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


@pytest.mark.parametrize(
    ("settings", "pending", "done"),
    [
        ({"interrupt_before": "a"}, ["a"], "b b2"),
        ({"interrupt_before": "a2"}, ["a2"], "a b b2"),
        ({"interrupt_after": "a"}, ["a"], "a b b2"),
        ({"interrupt_after": "a2"}, ["a2"], "a a2 b b2"),
        ({"interrupt_before": ["a2", "b"]}, ["a2", "b"], "a"),
        ({"interrupt_before": "j"}, ["j"], "a a2 b b2"),
        ({"interrupt_after": "a", "interrupt_before_edge": True}, ["a"], "a b b2"),
        ({"interrupt_after": "a2", "interrupt_before_edge": True}, ["a2"], "a a2 b b2"),
    ],
)
def test_a_static_interrupt_holds_only_its_own_branch(lab, settings, pending, done):
    graph = lab.compile(lab.draft("START > a b; a > a2 > j; b > b2 > j > END"), **settings)
    stream = graph.stream({}, THREAD)
    assert not any(isinstance(each, InterruptionMetadata) for each in lab.read(stream))
    assert waiting_at(stream) == pending
    assert described(lab.snapshot(graph)) == described(stream)
    assert sorted(lab.calls) == done.split()
    assert lab.run(graph, None)["log"] == sorted(lab.calls) == ["a", "a2", "b", "b2", "j"]


def test_a_static_interrupt_before_a_partial_meeting_pauses_once(lab):
    graph = lab.compile(lab.draft("START > a b c; a b > m > j; c > j > END"), interrupt_before="m")
    assert waiting_at(lab.run(graph)) == ["m"]
    assert lab.run(graph, None)["log"] == ["a", "b", "m", "c", "j"]


def test_a_static_interrupt_in_a_looping_branch_pauses_each_time_round(lab):
    draft = lab.draft("START > a b; b > END")
    draft.add_conditional_edges("a", lambda state: END if len(state["log"]) == 2 else "a", ["a", END])
    graph = lab.compile(draft, interrupt_before="a")
    assert [waiting_at(lab.run(graph, inputs)) for inputs in ({}, None, None)] == [["a"], ["a"], []]


def test_an_answer_leaves_static_interrupts_closed_and_none_leaves_questions_open(lab):
    draft = lab.draft("START > ask a b > END", ask=lambda state: {"log": [interrupt("one"), interrupt("two")]})
    graph = lab.compile(draft, interrupt_before=["a", "b"])
    _, gate_a, gate_b = lab.run(graph).interruptions()
    assert [each.id() for each in lab.run(graph, Command(resume=1)).interruptions()[1:]] == [gate_a.id(), gate_b.id()]
    assert waiting_at(lab.run(graph, Command(answers={gate_b.id(): None}))) == ["ask", "a"]
    assert questions(lab.run(graph, None)) == ["two"]
    assert lab.run(graph, Command(resume=2))["log"] == [1, 2, "a", "b"]


@pytest.mark.parametrize(
    ("settings", "node"),
    [({"interrupt_before": "a"}, "a"), ({"interrupt_before": "b"}, "b"), ({"interrupt_after": "a"}, "a")],
)
def test_a_childs_static_interrupt_pauses_the_root(lab, attach, settings, node):
    graph = lab.root(
        "START > sub > z > END", sub=attach(lab.draft("START > a > b > END").compile(compile_config(**settings)))
    )
    [pause] = lab.run(graph).interruptions()
    assert (pause.node(), places(pause.namespace()), pause.is_static()) == (node, ("sub",), True)
    assert steps(lab.outputs(graph, None))[-3:] == ["sub/b", "sub", "z"]
    assert [call for call in lab.calls if call != "sub"] == ["a", "b", "z"]


@pytest.mark.parametrize("place", ["root", "branch", "child"])
def test_a_static_interrupt_that_was_passed_stays_passed_when_its_node_asks_or_fails(lab, place):
    flaky = failing_once("done")
    paths = "START > ask b > END" if place == "branch" else "START > ask > END"
    draft = lab.draft(paths, ask=lambda state: {"got": interrupt("go"), **flaky(state)})
    graph = lab.compile(draft, interrupt_before="ask")
    if place == "child":
        graph = lab.root("START > sub > END", sub=graph)
    assert lab.run(graph).interruptions()[0].is_static()
    assert questions(lab.run(graph, None)) == ["go"]
    with pytest.raises(OSError, match="done"):
        lab.run(graph, Command(resume="yes"))
    assert lab.run(graph, None)["got"] == "yes"
