"""Forks and joins: what runs, how often, what it sees, and how writes merge."""

from threading import Barrier, Event

import pytest

from saa_graph import (
    END,
    START,
    AppendStrategy,
    Command,
    GraphRunnerException,
    GraphStateException,
    MaxIterationsException,
    StateGraph,
)
from tests.runtime.lab import PATIENCE, wait_for, writing


def seeing(name):
    return lambda state: {"log": name, f"{name} saw": state.value("log", [])}


def after(event, update):
    return lambda state: wait_for(event) or update


def setting(event, update):
    return lambda state: event.set() or update


@pytest.mark.parametrize(
    ("paths", "log"),
    [
        ("START > a b; a > a2 > j; b > b2 > j; j > END", "a a2 b b2 j"),
        ("START > long short; long > l2 > l3 > j; short > j > END", "long l2 l3 short j"),
        ("START > a j; a > j > END", "a j"),
        ("START > j a; a > j > END", "a j"),
        ("START > a b; a > a2 > END; b > END", "a a2 b"),
        ("START > a b; a > x y > k > j; b > j > END", "a x y k b j"),
        ("START > a b; a > x y > j; b > j > END", "a x y b j"),
        ("START > a b > j > c d > k > END", "a b j c d k"),
        ("START > a b c; a b > m > j; c > j > END", "a b m c j"),
        ("START > a b c; a b > m > END; c > END", "a b m c"),
        ("START > a b c; a b > m; b c > n; m n > j > END", "a b m c n j"),
        ("START > a b > c d > j > END", "a b c d j"),
        ("START > a b c; a > b > j; c > j > END", "a b c j"),
        ("START > a b; a > x m; b > m > j; x > j > END", "a x b m j"),
    ],
)
def test_every_node_runs_once_and_writes_merge_in_declared_order(lab, paths, log):
    assert lab.run(lab.root(paths))["log"] == log.split()
    assert sorted(lab.calls) == sorted(log.split())


def test_a_fork_is_one_step_of_the_history(lab):
    graph = lab.root("START > s > a b; a > a2 > j; b > j > END")
    lab.run(graph)
    assert [each.node() for each in lab.history(graph)] == ["j", "__PARALLEL__(s)", "s", START]


def test_blocking_branches_overlap(lab):
    barrier = Barrier(3, timeout=PATIENCE)
    meet = lambda state: {"log": barrier.wait()}  # noqa: E731
    assert sorted(lab.run(lab.root("START > a b c > END", a=meet, b=meet, c=meet))["log"]) == [0, 1, 2]


def test_a_branch_never_waits_for_another_and_timing_does_not_change_the_order(lab):
    done = Event()
    graph = lab.root(
        "START > slow b; slow > j; b > b2 > b3 > j > END",
        slow=after(done, {"log": "slow", "winner": "slow"}),
        b3=setting(done, {"log": "b3", "winner": "b3"}),
    )
    assert lab.run(graph) == {"log": ["slow", "b", "b2", "b3", "j"], "winner": "b3"}


def test_a_partial_meeting_waits_only_for_its_own_branches_and_sees_only_them(lab):
    done = Event()

    def meet(state):
        done.set()
        return {"seen": state["log"]}

    graph = lab.root("START > slow a b; a b > m > j; slow > j > END", slow=after(done, {"log": "slow"}), m=meet)
    assert lab.run(graph, {"log": "in"}) == {"log": ["in", "slow", "a", "b", "j"], "seen": ["in", "a", "b"]}


def test_a_branch_sees_the_fork_and_its_own_line(lab):
    done = Event()
    graph = lab.root(
        "START > s > a b; a > a2 > j; b > b2 > b3 > j > END",
        a=after(done, {"log": "a"}),
        a2=seeing("a2"),
        b2=seeing("b2"),
        b3=setting(done, {}),
        j=seeing("j"),
    )
    result = lab.run(graph)
    assert (result["a2 saw"], result["b2 saw"]) == (["s", "a"], ["s", "b"])
    assert result["j saw"] == ["s", "a", "a2", "b", "b2"]


def test_a_branch_that_only_reads_a_key_does_not_undo_a_siblings_write(lab):
    graph = lab.root("START > a b > END", a=writing(colour="red", gone=None), b=lambda state: state)
    assert lab.run(graph, {"log": "in", "colour": "blue", "gone": 1}) == {"log": ["in"], "colour": "red"}


def test_each_write_of_a_branch_counts_once_under_a_summing_strategy(lab):
    one = writing(total=1)
    counter = StateGraph({"total": lambda old, new: (old or 0) + new})
    graph = lab.root(
        "START > a b c; a > a2 > m; b > m > j; c > j > END", counter, a=one, a2=one, b=one, c=one, m=one, j=one
    )
    assert lab.run(graph, {"total": 100}) == {"total": 106}


def test_writes_made_on_the_state_itself_belong_to_the_branch(lab):
    def write(state):
        state.update_state({"log": "by hand"})

    assert lab.run(lab.root("START > a b > END", a=write))["log"] == ["by hand", "b"]


@pytest.mark.parametrize(("label", "log"), [("on", "a a2 b j"), ("skip", "a b j"), ("stop", "a b j")])
def test_the_join_runs_once_whichever_way_a_branch_goes(lab, label, log):
    draft = lab.draft("START > a b; a2 > j; b > j > END")
    draft.add_conditional_edges("a", lambda state: label, {"on": "a2", "skip": "j", "stop": END})
    assert lab.run(lab.compile(draft))["log"] == log.split()


def test_the_join_does_not_run_when_every_branch_ends_before_it(lab):
    draft = lab.draft("START > a b; j > END")
    for source in "ab":
        draft.add_conditional_edges(source, lambda state: END, ["j", END])
    assert lab.run(lab.compile(draft))["log"] == ["a", "b"]


@pytest.mark.parametrize(("goes", "log"), [("mm", "a b m c j"), ("mj", "a b m c j"), ("jj", "a b c j")])
def test_a_partial_meeting_runs_once_or_not_at_all(lab, goes, log):
    draft = lab.draft("START > a b c; m c > j > END")
    draft.add_conditional_edges("a", lambda state: goes[0], ["m", "j"])
    draft.add_conditional_edges("b", lambda state: goes[1], ["m", "j"])
    assert lab.run(lab.compile(draft))["log"] == log.split()


def until(node, times, then):
    return lambda state: then if state["log"].count(node) >= times else node


def test_a_branch_may_loop(lab):
    draft = lab.draft("START > a b; b > j > END").add_conditional_edges("a", until("a", 3, "j"), ["a", "j"])
    assert lab.run(lab.compile(draft))["log"] == ["a", "a", "a", "b", "j"]


def test_a_fork_may_be_in_a_loop(lab):
    draft = lab.draft("START > s > a b; a > a2 > j; b > j").add_conditional_edges("j", until("s", 3, END), ["s", END])
    assert lab.run(lab.compile(draft))["log"] == ["s", "a", "a2", "b", "j"] * 3


def test_the_source_of_a_routers_fork_may_be_its_join(lab):
    draft = lab.draft("START > boss; a b > boss")
    draft.add_conditional_edges("boss", lambda state: ["a", "b"] if len(state["log"]) < 6 else END, ["a", "b", END])
    assert lab.run(lab.compile(draft))["log"] == ["boss", "a", "b", "boss", "a", "b", "boss"]


def test_a_fork_counts_one_iteration_and_each_branch_has_its_own_count(lab):
    draft = lab.draft("START > a b; a > a2 > a3 > j; b > b2 > b3 > j > END")
    assert len(lab.run(lab.compile(draft, recursion_limit=4))["log"]) == 7


def test_a_branch_that_runs_out_of_iterations_can_be_resumed(lab):
    draft = lab.draft("START > a b; b > j > END").add_conditional_edges("a", until("a", 7, "j"), ["a", "j"])
    graph = lab.compile(draft, recursion_limit=5)
    with pytest.raises(MaxIterationsException, match="'a'"):
        lab.run(graph)
    assert lab.run(graph, None)["log"] == ["a"] * 7 + ["b", "j"]
    assert len(lab.calls) == 9


def test_branches_that_lead_into_each_other_are_refused_by_name(lab):
    draft = lab.draft("START > left right; j > END")
    draft.add_conditional_edges("left", lambda state: "j", ["right", "j"])
    draft.add_conditional_edges("right", lambda state: "j", ["left", "j"])
    with pytest.raises(GraphStateException, match=r"(?=.*'left')(?=.*'right')"):
        draft.compile()


def test_a_branch_that_leads_back_to_the_fork_alone_is_refused_by_name(lab):
    draft = lab.draft("START > source > again b; b > j > END")
    draft.add_conditional_edges("again", lambda state: "j", ["source", "j"])
    with pytest.raises(GraphStateException, match=r"(?=.*'source')(?=.*'again')"):
        draft.compile()


@pytest.mark.parametrize(("target", "log"), [("a3", "a a3 b j k"), ("j", "a b j k"), (END, "a b j k")])
def test_a_goto_in_a_branch_reaches_its_own_nodes_and_its_join(lab, target, log):
    graph = lab.root("START > a b; a > a2 > a3 > j; b > j > k > END", a=lambda state: Command(target, {"log": "a"}))
    assert lab.run(graph)["log"] == log.split()


@pytest.mark.parametrize("target", ["b", "k", "s", "nowhere"])
def test_a_goto_out_of_a_branch_is_refused_and_leaves_the_thread_resumable(lab, target):
    targets = ["j", target]
    graph = lab.root("START > s > a b > j > k > END", a=lambda state: Command(targets.pop(), {"log": "a"}))
    with pytest.raises(GraphRunnerException, match=f"'a'.*'{target}'"):
        lab.run(graph)
    assert lab.run(graph, None)["log"] == ["s", "a", "b", "j", "k"]
    assert lab.calls.count("b") == 1


def test_a_goto_replaces_a_fork(lab):
    graph = lab.root("START > s > a b > j > END", s=lambda state: Command("b"))
    assert lab.run(graph)["log"] == ["b", "j"]


def test_changes_in_place_are_shared_by_branches(lab):
    def tick(name):
        return lambda state: state["plan"].update({name: "done"})

    graph = lab.root("START > a b > END", StateGraph({"plan": lambda old, new: new}), a=tick("a"), b=tick("b"))
    assert lab.run(graph, {"plan": {}})["plan"] == {"a": "done", "b": "done"}
    assert lab.snapshot(graph).state()["plan"] == {"a": "done", "b": "done"}
    assert lab.history(graph)[-1].state()["plan"] == {}


def test_a_strategy_registered_in_a_branch_applies_when_it_merges(lab):
    def register(state):
        state.register_key_and_strategy("tags", AppendStrategy())
        return {"tags": "first"}

    graph = lab.root("START > a b; a > a2 > END; b > END", a=register, a2=writing(tags="second"))
    assert lab.run(graph)["tags"] == ["first", "second"]
