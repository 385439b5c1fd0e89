"""Forks that a router makes, from several labels or from `Send`s."""

import pytest

from saa_graph import (
    END,
    START,
    GraphRunnerException,
    GraphStateException,
    MultiCommand,
    Send,
)


@pytest.mark.parametrize("method", ["add_conditional_edges", "add_parallel_conditional_edges"])
@pytest.mark.parametrize(
    ("choice", "log"),
    [
        (["x", "z"], "s a a2 c j"),
        (("z",), "s c j"),
        (["y", "y"], "s b j"),
        ([], "s j"),
        (MultiCommand(["x", "y"], {"log": "routed"}), "s routed a a2 b j"),
        ([Send("a"), "y", Send("c")], "s a a2 b c j"),
    ],
    ids=["labels", "one", "repeated", "empty", "multi command", "mixed"],
)
def test_a_router_picks_several_targets(lab, method, choice, log):
    draft = lab.draft("START > s; a > a2; a2 b c > j > END")
    getattr(draft, method)("s", lambda state: choice, {"x": "a", "y": "b", "z": "c", "stop": END})
    assert lab.run(lab.compile(draft))["log"] == log.split()


@pytest.mark.parametrize(("choice", "log"), [(["a", "b"], ["s", "a", "b"]), ([], ["s"])])
def test_targets_that_never_meet_join_at_the_end(lab, choice, log):
    draft = lab.draft("START > s; a b > END").add_conditional_edges("s", lambda state: choice, ["a", "b"])
    assert lab.run(lab.compile(draft))["log"] == log


def sending(draft, items, mappings, source=START):
    return draft.add_conditional_edges(source, lambda state: [Send(mappings[0], {"item": i}) for i in items], mappings)


def tagging(name):
    return lambda state: {"log": f"{name}{state.value('item', '')}"}


@pytest.mark.parametrize(
    ("items", "mappings", "log"),
    [
        ([1, 2], ["a"], "a1 a2 b j"),
        ([1], ["a"], "a1 b j"),
        ([], ["a"], "b j"),
        ([1, 2], ["a", END], "a1 a2 b j"),
        ([1, 2], ["a", "j"], "a1 b1 a2 b2 j"),
        ([], ["a", "j"], "j"),
    ],
)
def test_the_mappings_fix_where_copies_meet(lab, items, mappings, log):
    draft = lab.draft("a > b > j > END", a=tagging("a"), b=tagging("b"), j=tagging("j"))
    assert lab.run(lab.compile(sending(draft, items, mappings))) == {"log": log.split()}


def test_copies_of_a_flattened_subgraph_meet_after_all_of_it(lab):
    inner = lab.draft("START > a > b > END", a=tagging("a"), b=tagging("b"))
    draft = sending(lab.draft("sub > j > END", sub=inner), [1, 2], ["sub"])
    assert lab.run(lab.compile(draft))["log"] == ["a1", "b1", "a2", "b2", "j"]


def test_sent_data_covers_the_view_and_is_no_write(lab):
    draft = lab.draft("a > j > END", a=lambda state: {"log": f"{state['item']} {state['log']}"})
    draft.add_conditional_edges(START, lambda state: [Send("a", {"item": "sent", "log": ["cover"]})], ["a"])
    result = lab.run(lab.compile(draft), {"item": "own", "log": "in"})
    assert result == {"item": "own", "log": ["in", "sent ['cover']", "j"]}


def test_a_copy_may_send_copies(lab):
    draft = sending(
        lab.draft("leaf > sum > j > END; row", leaf=tagging("leaf"), sum=tagging("sum")), [1, 2], ["row", "j"]
    )
    draft.add_conditional_edges(
        "row", lambda state: [Send("leaf", {"item": state["item"] * n}) for n in (10, 11)], ["leaf"]
    )
    log = "row leaf10 leaf11 sum1 row leaf20 leaf22 sum2 j"
    assert lab.run(lab.compile(draft))["log"] == log.split()


def test_many_copies_keep_their_order(lab):
    draft = sending(lab.draft("a > END", a=lambda state: {"log": state["item"]}), range(300), ["a"])
    assert lab.run(lab.compile(draft))["log"] == list(range(300))


@pytest.mark.parametrize(
    ("bad", "message"),
    [
        ([Send("wroker")], "'wroker'.*'worker'"),
        ([Send("j")], "'j'.*mappings"),
        (["worker", "nope"], "'nope'.*'worker'"),
    ],
    ids=["unknown node", "not in the mappings", "unknown label"],
)
def test_a_bad_target_starts_no_branch_and_leaves_the_thread_resumable(lab, bad, message):
    choices = [[Send("worker")], bad]
    draft = lab.draft("START > s; worker > j > END").add_conditional_edges("s", lambda state: choices.pop(), ["worker"])
    graph = lab.compile(draft)
    with pytest.raises(GraphRunnerException, match=message):
        lab.run(graph)
    assert "worker" not in lab.calls
    assert lab.run(graph, None)["log"] == ["s", "worker", "j"]


@pytest.mark.parametrize("way_out", ["done", END])
def test_copies_may_report_back_to_the_node_that_sent_them(lab, way_out):
    draft = lab.draft("START > boss; a > boss; done > END", a=tagging("a"))
    sends = [Send("a", {"item": item}) for item in (1, 2)]
    draft.add_conditional_edges("boss", lambda state: sends if len(state["log"]) < 5 else way_out, ["a", way_out])
    assert lab.run(lab.compile(draft))["log"] == ["boss", "a1", "a2"] * 2 + ["boss"] + ["done"] * (way_out != END)


def test_each_copy_loops_on_its_own(lab):
    draft = sending(lab.draft("a; j > END", a=tagging("a")), [1, 2], ["a"])
    draft.add_conditional_edges("a", lambda state: "a" if len(state["log"]) < state["item"] else "j", ["a", "j"])
    assert lab.run(lab.compile(draft))["log"] == ["a1", "a2", "a2", "j"]


def test_copies_that_route_apart_meet_where_their_routes_do(lab):
    draft = sending(lab.draft("a; x y > j > END"), "xyx", ["a"])
    draft.add_conditional_edges("a", lambda state: state["item"], ["x", "y"])
    assert lab.run(lab.compile(draft))["log"] == [*"axayax", "j"]


def test_copies_may_meet_some_of_the_other_branches_first(lab):
    draft = lab.draft("a b > m > j; c > j > END", m=lambda state: {"log": "m:" + "".join(state["log"])})
    draft.add_conditional_edges(START, lambda state: [Send("a"), Send("a"), "b", "c"], ["a", "b", "c"])
    assert lab.run(lab.compile(draft))["log"] == ["a", "a", "b", "m:aab", "c", "j"]


@pytest.mark.parametrize(("choice", "log"), [(["a", END], "s a j"), ([END], "s")])
def test_end_may_be_among_the_labels(lab, choice, log):
    draft = lab.draft("START > s; a b > j > END").add_conditional_edges("s", lambda state: choice, ["a", "b", END])
    assert lab.run(lab.compile(draft))["log"] == log.split()


def tangled(lab, method, choice):
    draft = lab.draft("START > s; left; right; j > END")
    draft.add_conditional_edges("left", lambda state: "j", ["right", "j"])
    draft.add_conditional_edges("right", lambda state: "j", ["left", "j"])
    return getattr(draft, method)("s", lambda state: choice, ["left", "right"])


def test_targets_that_cannot_be_joined_are_refused_once_a_fork_is_declared_or_picked(lab):
    with pytest.raises(GraphStateException, match="cannot be joined"):
        tangled(lab, "add_parallel_conditional_edges", "left").compile()
    assert lab.run(lab.compile(tangled(lab, "add_conditional_edges", "left")))["log"] == ["s", "left", "j"]
    with pytest.raises(GraphRunnerException, match=r"(?=.*'left')(?=.*'right')"):
        lab.run(lab.compile(tangled(lab, "add_conditional_edges", ["left", "right"])))
