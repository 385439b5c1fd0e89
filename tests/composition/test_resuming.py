"""After a failure, a pause or an edit, only unfinished work runs; and children can be read and edited."""

from dataclasses import dataclass
from threading import Event

import pytest

from saa_graph import (
    START,
    AppendStrategy,
    Command,
    GraphRunnerException,
    JacksonStateSerializer,
    MissingCheckpointException,
    ReplaceStrategy,
    Send,
    SerializationException,
    StateGraph,
    interrupt,
)
from tests.composition.support import THREAD, asking, failing_once, places, questions, steps, wait_for, writing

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


def reporting(state):
    interrupt("go")
    return {"seen": {key: state[key] for key in ("log", "colour") if key in state}}


def nested(lab, attach=lambda child: child):
    inner = lab.child("START > i > report > END", report=reporting)
    middle = lab.child("START > m > inner > END", inner=attach(inner))
    return lab.root("START > a b; a > middle > END; b > END", middle=attach(middle))


def test_snapshots_nest_and_list_only_unfinished_children(lab, attach):
    graph = nested(lab, attach)
    [pause] = lab.run(graph, {"log": "in"}).interruptions()
    snapshot, found = lab.snapshot(graph), []
    while snapshot.subgraphs():
        [snapshot] = snapshot.subgraphs()
        found.append((places(snapshot.namespace()), snapshot.next(), snapshot.state()["log"]))
        assert [each.id() for each in snapshot.interruptions()] == [pause.id()]
        assert lab.snapshot(graph, snapshot.config()).state() == snapshot.state()
    assert found == [
        (("a",), "middle", ["in", "a"]),
        (("a", "middle"), "inner", ["in", "a", "m"]),
        (("a", "middle", "inner"), "report", ["in", "a", "m", "i"]),
    ]


def test_every_namespace_in_a_stream_can_be_read_after_the_run_with_its_history(lab, attach):
    child = lab.child("START > p q > r > END")
    graph = lab.root("START > s > a b c; a > sub > j; b c > m > j > END", sub=attach(child))
    outputs = [each for each in lab.outputs(graph, branches=True) if each.namespace()]
    lab.run(graph, {"log": "second run"})
    assert len({each.namespace() for each in outputs}) == 7
    for output in outputs:
        history = lab.history(graph, THREAD.with_namespace(output.namespace()))
        assert output.node() in [each.node() for each in history], steps([output])
        [saved] = [each for each in history if each.node() == output.node()]
        assert saved.state() == lab.snapshot(graph, saved.config()).state() == output.state()


def test_a_finished_branch_reads_as_it_ended(lab):
    graph = lab.root("START > a b; a > a2 > j; b > j > END")
    [last] = [each for each in lab.outputs(graph, branches=True) if each.node() == "a2"]
    snapshot = lab.snapshot(graph, THREAD.with_namespace(last.namespace()))
    assert (snapshot.node(), snapshot.next(), snapshot.state()) == ("a2", "j", {"log": ["a", "a2"]})


def test_a_child_can_be_read_while_it_runs(lab, attach):
    def look(state, config):
        saved = graph.get_state(THREAD.with_namespace(config.namespace()))
        return {"seen": [saved.next(), saved.state()["log"], len(graph.get_state(THREAD).subgraphs())]}

    graph = lab.root("START > sub > END", sub=attach(lab.child("START > a > look > END", look=look)))
    assert lab.run(graph)["seen"] == ["look", ["a"], 1]


def test_an_unknown_namespace_is_named(lab):
    graph = nested(lab)
    lab.run(graph)
    for namespace in [("nope:1",), ("a:1#b0",), ("",), ("a", "b")]:
        with pytest.raises(MissingCheckpointException, match="namespace"):
            lab.edit(graph, {"log": "x"}, THREAD.with_namespace(namespace))
        assert lab.history(graph, THREAD.with_namespace(namespace)) == []


@pytest.mark.parametrize(
    ("depth", "seen", "log"),
    [
        (0, "in a m i edit", "in edit a m i b"),
        (1, "in a m i edit", "in a edit m i b"),
        (2, "in a m i edit", "in a m edit i b"),
        (3, "in a m i edit", "in a m i edit b"),
    ],
)
def test_an_edit_at_any_level_reaches_the_paused_node_and_the_result_once(lab, attach, depth, seen, log):
    graph = nested(lab, attach)
    [pause] = lab.run(graph, {"log": "in", "colour": "red"}).interruptions()
    lab.edit(graph, {"log": "edit", "colour": "blue"}, THREAD.with_namespace(pause.namespace()[:depth]))
    result = lab.run(graph, Command(answers={pause.id(): "yes"}))
    assert (result["seen"]["colour"], sorted(result["seen"]["log"])) == ("blue", sorted(seen.split()))
    assert (result["colour"], result["log"]) == ("blue", log.split())


def test_an_edit_may_remove_a_key_from_a_paused_child(lab, attach):
    graph = nested(lab, attach)
    lab.run(graph, {"log": "in", "colour": "red"})
    lab.edit(graph, {"colour": None})
    result = lab.run(graph, Command(resume="yes"))
    assert "colour" not in result and "colour" not in result["seen"]


@pytest.mark.parametrize("paths", ["START > sub > END", "START > sub b > END"], ids=["child", "branch"])
def test_an_edit_of_the_parent_is_newer_than_a_paused_childs_write(lab, paths):
    line = lab.draft("START > a > report > END", a=writing(colour="green"), report=reporting)
    graph = lab.root(paths, sub=line if "sub b" in paths else line.compile())
    lab.run(graph, {"log": "in", "colour": "red"})
    lab.edit(graph, {"colour": "blue"})
    result = lab.run(graph, Command(resume="yes"))
    assert (result["colour"], result["seen"]["colour"]) == ("blue", "blue")


def test_an_edit_of_the_parent_is_newer_than_a_finished_branchs_write(lab):
    graph = lab.root("START > a report > END", a=writing(colour="green"), report=reporting)
    lab.run(graph, {"log": "in", "colour": "red"})
    lab.edit(graph, {"colour": "blue"})
    assert lab.run(graph, Command(resume="yes"))["colour"] == "blue"


def test_an_edit_of_the_parent_leaves_a_childs_private_keys_alone(lab):
    inner = StateGraph({"log": AppendStrategy()}, input_schema=["log"], output_schema=["seen"])
    graph = lab.root(
        "START > sub > END", sub=lab.child("START > a > report > END", inner, a=writing(colour="own"), report=reporting)
    )
    lab.run(graph, {"log": "in"})
    lab.edit(graph, {"colour": "blue"})
    assert lab.run(graph, Command(resume="yes"))["seen"] == {"log": ["in"], "colour": "own"}


def test_an_edit_of_the_parent_does_not_undo_a_wrappers_translation(lab):
    """The child was never given the parent's `log`, so they do not share it."""
    child = lab.child("START > report > END", StateGraph(), report=reporting)
    graph = lab.root("START > sub > END", sub=lambda state: child.invoke({"colour": state["log"][0]}))
    lab.run(graph, {"log": "in"})
    lab.edit(graph, {"log": "private"})
    assert lab.run(graph, Command(resume="yes"))["seen"] == {"colour": "in"}


def test_an_edit_of_the_parent_does_not_cover_sent_data(lab):
    draft = lab.draft("ask > END", ask=lambda state: {"log": [interrupt(state["n"]), state["n"]]})
    graph = lab.compile(
        draft.add_conditional_edges(START, lambda state: [Send("ask", {"n": n}) for n in (1, 2)], ["ask"])
    )
    one, two = lab.run(graph).interruptions()
    lab.edit(graph, {"n": 0})
    lab.edit(graph, {"n": 20}, THREAD.with_namespace(two.namespace()))
    assert lab.run(graph, Command(answers={one.id(): "x", two.id(): "y"}))["log"] == ["x", 1, "y", 20]


@pytest.mark.parametrize("depth", [1, 2, 3])
def test_an_edit_as_a_node_moves_a_child_on(lab, depth):
    graph = nested(lab)
    [pause] = lab.run(graph).interruptions()
    node = ["middle", "inner", "report"][depth - 1]
    lab.edit(graph, {"log": "by hand"}, THREAD.with_namespace(pause.namespace()[:depth]), node)
    assert lab.snapshot(graph).interruptions() == []
    assert lab.run(graph, None)["log"] == [*["a", "m", "i"][:depth], "by hand", "b"]


def test_an_edit_reroutes_a_branch_that_paused_before_its_edge(lab):
    draft = lab.draft("START > a b; x y b > END").add_conditional_edges("a", lambda state: state["way"], ["x", "y"])
    graph = lab.compile(draft, interrupt_after="a", interrupt_before_edge=True)
    lab.run(graph, {"log": "in", "way": "x"})
    lab.edit(graph, {"way": "y"})
    assert lab.run(graph, None)["log"] == ["in", "a", "y", "b"]


def test_an_edit_as_the_source_of_a_fork_runs_its_branches_again(lab):
    graph = lab.root("START > s > a ask > END", ask=asking("go"))
    lab.run(graph)
    lab.edit(graph, {"log": "again"}, as_node="s")
    assert questions(lab.run(graph, None)) == ["go"]
    assert lab.run(graph, Command(resume="yes"))["log"] == ["s", "again", "a", "go=yes"]
    assert lab.calls.count("a") == 2


def test_a_finished_child_can_be_edited_without_changing_its_parent(lab, attach):
    graph = lab.root("START > sub > END", sub=attach(lab.child("START > a > END")))
    config = THREAD.with_namespace(lab.outputs(graph)[1].namespace())
    lab.edit(graph, {"log": "note"}, config)
    assert [each.state().get("log") for each in lab.history(graph, config)] == [["a", "note"], ["a"], None]
    assert lab.run(graph, None) == {"log": ["a"]}


def test_a_renamed_node_in_a_paused_child_is_named(lab):
    lab.run(lab.root("START > sub > END", sub=lab.child("START > ask > END", ask=asking("go"))))
    renamed = lab.root("START > sub > END", sub=lab.child("START > asks > END"))
    with pytest.raises(GraphRunnerException, match=r"'ask'.*'asks'"):
        lab.run(renamed, None)


@dataclass
class Chart:
    depth: int


@pytest.mark.parametrize("saver", ["sqlite"], indirect=True)
class TestTypesThatOnlyAChildKnows:
    def charting(self, lab, attach, **schemas):
        def ask(state):
            return {"sum": interrupt(state["chart"]).depth + state["chart"].depth}

        inner = StateGraph({"log": AppendStrategy()}, JacksonStateSerializer(types=[Chart]), **schemas)
        child = lab.child("START > draw > ask b > END", inner, draw=writing(chart=Chart(1)), ask=ask)
        return lab.root("START > sub c > END", sub=attach(child)), child

    def test_they_serve_its_state_its_questions_and_its_answers(self, lab, attach):
        lab.run(self.charting(lab, attach, output_schema=["sum"])[0])
        graph, _child = self.charting(lab, attach, output_schema=["sum"])
        [pause] = lab.snapshot(graph).interruptions()
        assert pause.value() == Chart(1)
        config = THREAD.with_namespace(pause.namespace()[:2])
        lab.edit(graph, {"chart": Chart(10)}, config)
        assert lab.snapshot(graph, config).state()["chart"] == Chart(10)
        assert lab.run(graph, Command(resume=Chart(2))) == {"sum": 12, "log": ["c"]}

    def test_the_parent_refuses_them_by_name(self, lab, attach):
        graph, _child = self.charting(lab, attach)
        lab.run(graph)
        with pytest.raises(SerializationException, match=r"chart.*Chart"):
            lab.run(graph, Command(resume=Chart(2)))

    def test_a_child_knows_its_parents_types(self, lab, attach):
        child = lab.child("START > ask > END", ask=lambda state: {"chart": Chart(state["chart"].depth + interrupt())})
        graph = lab.root("START > sub > END", StateGraph(JacksonStateSerializer(types=[Chart])), sub=attach(child))
        lab.run(graph, {"chart": Chart(1)})
        assert lab.run(graph, Command(resume=2)) == {"chart": Chart(3)}

    def test_an_answer_that_cannot_be_saved_leaves_the_question_pending(self, lab):
        graph = lab.root("START > ask > END", ask=asking("go"))
        lab.run(graph)
        with pytest.raises(SerializationException, match="Chart"):
            lab.run(graph, Command(update={"log": "edit"}, resume=Chart(1)))
        assert lab.run(graph, Command(resume="yes"))["log"] == ["go=yes"]

    def test_an_update_that_cannot_be_saved_does_not_use_up_the_answer(self, lab):
        graph = lab.root("START > ask > END", ask=asking("go"))
        lab.run(graph)
        with pytest.raises(SerializationException, match="Chart"):
            lab.run(graph, Command(update={"log": Chart(1)}, resume="lost"))
        assert lab.run(graph, Command(resume="yes"))["log"] == ["go=yes"]
