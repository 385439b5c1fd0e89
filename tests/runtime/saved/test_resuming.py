"""After a failure or a pause, only unfinished work runs."""

from threading import Event

import pytest

from saa_graph import (
    START,
    Command,
    ReplaceStrategy,
    Send,
    StateGraph,
    interrupt,
)
from tests.runtime.lab import THREAD, asking, failing_once, questions, wait_for

SHAPE = "START > s > a b c; a > a2 > x y > k > j; b c > m > j > END"
ORDER = ["s", "a", "a2", "x", "y", "k", "b", "c", "m", "j"]


@pytest.mark.parametrize("node", ORDER)
def test_a_resume_repeats_only_the_node_that_failed(lab, node):
    graph = lab.root(SHAPE, **{node: failing_once(node)})
    with pytest.raises(OSError, match=node):
        lab.run(graph)
    assert lab.run(graph, None)["log"] == ORDER
    assert sorted(lab.calls) == sorted([*ORDER, node])


def test_a_failing_branch_lets_its_siblings_finish(lab):
    failed, flaky = Event(), failing_once("a")
    graph = lab.root(
        "START > a b; a > j; b > b2 > j > END",
        a=lambda state: failed.set() or flaky(state),
        b=lambda state: wait_for(failed) or {"log": "b"},
    )
    with pytest.raises(OSError, match="a"):
        lab.run(graph)
    assert sorted(lab.take_calls()) == ["a", "b", "b2"]
    assert lab.snapshot(graph).state() == {}
    assert (lab.run(graph, None)["log"], lab.calls) == (["a", "b", "b2", "j"], ["a", "j"])


def test_of_several_failures_the_first_declared_is_raised(lab):
    failed, flaky = Event(), failing_once("a")
    other = failing_once("b")
    graph = lab.root(
        "START > a b > END",
        a=lambda state: wait_for(failed) or flaky(state),
        b=lambda state: failed.set() or other(state),
    )
    with pytest.raises(OSError) as caught:
        lab.run(graph)
    assert caught.value.args == ("a",)
    assert lab.run(graph, None)["log"] == ["a", "b"]


def test_a_question_beside_a_failure_can_be_answered(lab):
    graph = lab.root("START > ask b > END", ask=asking("go"), b=failing_once("b"))
    with pytest.raises(OSError, match="b"):
        lab.run(graph)
    assert questions(lab.snapshot(graph)) == ["go"]
    assert lab.run(graph, Command(resume="yes"))["log"] == ["go=yes", "b"]


def test_a_router_is_not_asked_again_and_sent_data_is_kept(lab):
    batches = [[Send("ask", {"n": 1}), Send("ask", {"n": 2})]]
    draft = lab.draft(
        "ask > END", ask=lambda state: {"log": state["n"] if state["n"] == 1 else [interrupt(), state["n"]]}
    )
    graph = lab.compile(draft.add_conditional_edges(START, lambda state: batches.pop(), ["ask"]))
    lab.run(graph)
    lab.edit(graph, {"mark": 1})
    assert lab.run(graph, Command(resume="x")) == {"log": [1, "x", 2], "mark": 1}


def test_a_rerun_that_invokes_another_graph_gets_that_graphs_result(lab):
    graphs = {name: lab.child(f"START > {name} > END") for name in "xy"}

    def choose(state):
        result = graphs[state["input"]].invoke({})
        interrupt()
        return result

    graph = lab.root("START > sub > END", sub=choose)
    lab.run(graph, {"input": "x"})
    assert lab.run(graph, Command(update={"input": "y"}, resume="yes"))["log"] == ["y"]


def test_a_write_that_fails_only_when_merged_can_be_mended(lab):
    def within_budget(old, new):
        if (old or 0) + new > 10:
            raise ValueError("over budget")
        return (old or 0) + new

    spend = lambda state: {"spent": state["price"]}  # noqa: E731
    graph = lab.root(
        "START > a b > END", StateGraph({"spent": within_budget, "price": ReplaceStrategy()}), a=spend, b=spend
    )
    with pytest.raises(ValueError, match="over budget"):
        lab.run(graph, {"price": 6})
    lab.edit(graph, {"price": 5})
    assert lab.run(graph, None)["spent"] == 10


@pytest.mark.parametrize("stop", ["pause", "failure"])
@pytest.mark.parametrize("place", ["branch", "child", "child in a branch"])
def test_changes_in_place_reach_the_parent_across_a_stop(lab, stop, place):
    tick = lambda state: state["plan"].append("tick")  # noqa: E731
    middle = asking("go") if stop == "pause" else failing_once("m")
    line = lab.draft("START > one > middle > two > END", one=tick, middle=middle, two=tick)
    graph = lab.root(
        "START > sub > END" if place == "child" else "START > sub b > END",
        sub=line if place == "branch" else line.compile(),
    )
    if stop == "pause":
        lab.run(graph, {"log": "in", "plan": []})
    else:
        with pytest.raises(OSError, match="m"):
            lab.run(graph, {"log": "in", "plan": []})
    assert lab.snapshot(graph).state()["plan"] == ["tick"]
    assert lab.run(graph, Command(resume="yes") if stop == "pause" else None)["plan"] == ["tick", "tick"]


def test_a_change_in_place_to_a_branchs_own_write_is_kept(lab):
    graph = lab.root(
        "START > a b; a > a2 > ask > a3 > END; b > END",
        a=lambda state: {"plan": ["a"]},
        a2=lambda state: state["plan"].append("a2"),
        ask=asking("go"),
        a3=lambda state: state["plan"].append("a3"),
    )
    lab.run(graph)
    assert lab.run(graph, Command(resume="yes"))["plan"] == ["a", "a2", "a3"]


def test_a_transient_key_reaches_children_and_no_checkpoint(lab, attach):
    child = lab.child("START > a > ask > END", a=lambda state: {"log": state["client"]()}, ask=asking("go"))
    graph = lab.compile(lab.draft("START > sub b > END", sub=attach(child)), transient_keys="client")
    [pause] = lab.run(graph, {"log": "in", "client": lambda: "called"}).interruptions()
    assert lab.snapshot(graph, THREAD.with_namespace(pause.namespace())).state() == {"log": ["in", "called"]}
    assert lab.run(graph, Command(resume="yes")) == {"log": ["in", "called", "go=yes", "b"]}
