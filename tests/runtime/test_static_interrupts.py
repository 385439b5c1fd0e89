"""Static interrupts on nodes in branches and children."""

import pytest

from saa_graph import (
    END,
    START,
    Command,
    InterruptionMetadata,
    Send,
    interrupt,
)
from tests.runtime.lab import (
    THREAD,
    compile_config,
    described,
    failing_once,
    places,
    questions,
    steps,
    waiting_at,
)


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


def test_each_copy_has_a_static_interrupt_of_its_own(lab):
    draft = lab.draft("a > j > END").add_conditional_edges(START, lambda state: [Send("a")] * 2, ["a"])
    graph = lab.compile(draft, interrupt_before=["a", "j"])
    first, second = lab.run(graph).interruptions()
    assert [each.id() for each in lab.run(graph, Command(answers={first.id(): None})).interruptions()] == [second.id()]
    assert waiting_at(lab.run(graph, None)) == ["j"]
    assert lab.run(graph, None)["log"] == ["a", "a", "j"]


@pytest.mark.parametrize(("before_edge", "items"), [(False, "xy"), (True, "z")])
def test_an_edit_changes_the_copies_only_before_their_router_has_run(lab, before_edge, items):
    draft = lab.draft("START > s; a > END", a=lambda state: {"log": state["item"]})
    draft.add_conditional_edges("s", lambda state: [Send("a", {"item": item}) for item in state["input"]], ["a"])
    graph = lab.compile(draft, interrupt_after="s", interrupt_before_edge=before_edge)
    lab.run(graph, {"input": "xy"})
    lab.edit(graph, {"input": "z"})
    assert lab.run(graph, None)["log"] == ["s", *items]


def test_a_flattened_subgraph_in_a_branch_pauses_once_before_and_once_after(lab):
    draft = lab.draft("START > sub b > j > END", sub=lab.draft("START > x y > END"))
    graph = lab.compile(draft, interrupt_before="sub", interrupt_after="sub")
    progress = [(len(lab.run(graph, inputs).interruptions()), sorted(lab.take_calls())) for inputs in ({}, None, None)]
    assert progress == [(1, ["b"]), (1, ["x", "y"]), (0, ["j"])]
