"""The rules of state, as a running graph shows them. Every test runs on the sync and on the async driver."""

import pytest

from saa_graph import (
    END,
    START,
    AppendStrategy,
    GraphRunnerException,
    KeyStrategyFactoryBuilder,
    MergeStrategy,
    Optional,
    OverAllState,
    RemoveByHash,
    ReplaceAllWith,
    ReplaceStrategy,
    StateGraph,
)
from tests.state.graphs import THREAD, chain, writing


def keyed(**strategies):
    return StateGraph(lambda: strategies)


def logging():
    return keyed(log=AppendStrategy(), plan=ReplaceStrategy())


def test_a_node_gets_a_state_that_is_a_read_only_mapping(run):
    def read(state):
        assert isinstance(state, OverAllState)
        with pytest.raises(TypeError):
            state["plan"] = 1
        return {
            "log": [state["plan"], state.get("plan"), state.value("plan").get(), state.value("none", "x"), {**state}]
        }

    assert run(chain(logging(), read), {"plan": "p"})["log"] == ["p", "p", "p", "x", {"plan": "p"}]


def test_a_write_meets_its_strategy_once_and_restoring_never_does(run):
    calls = []

    def total(old, new):
        calls.append((old, new))
        return (old or 0) + new

    graph = chain(keyed(total=total), writing(total=2), writing(total=4), pause_before="n1")
    run(graph, {"total": 1}, THREAD)
    assert run.state(graph, THREAD)["total"] == 3
    assert run(graph, None, THREAD)["total"] == 7
    assert run(graph, {"total": 8}, THREAD)["total"] == 17
    assert calls == [(None, 1), (1, 2), (3, 4), (7, 8), (15, 2)]


def test_a_key_without_a_strategy_is_replaced(run):
    assert run(chain(logging(), writing(other=[1]), writing(other=[2])), {}) == {"other": [2]}


def test_a_result_of_none_removes_the_key(run):
    graph = keyed(a=ReplaceStrategy(), b=ReplaceStrategy(), c=lambda old, new: None if old else new, d=AppendStrategy())
    node = writing(a=None, b=Optional.empty(), c=2, d=None)
    assert run(chain(graph, node), dict.fromkeys("abcd", 1)) == {"d": [1]}


def test_a_written_optional_is_unwrapped(run):
    graph = chain(logging(), lambda state: {"log": state.value("input"), "plan": state.value("input")})
    assert run(graph, {"input": "q"}) == {"input": "q", "log": ["q"], "plan": "q"}


def test_input_is_always_a_replace_key(run):
    assert run(chain(keyed(input=AppendStrategy()), writing(input="b")), {"input": "a"}) == {"input": "b"}


def test_inputs_with_no_registered_key_are_refused(run):
    with pytest.raises(GraphRunnerException, match="lgo"):
        run(chain(logging(), writing()), {"lgo": "a"})
    assert run(chain(keyed(), writing()), {"lgo": "a"}) == {"lgo": "a"}


def test_append_and_merge(run):
    graph = chain(
        keyed(log=AppendStrategy(), seen=AppendStrategy(False), facts=MergeStrategy(), last=AppendStrategy()),
        writing(log=("a", "b"), seen=["a", "b"], facts={"b": 2}, last="x"),
        writing(log={"c"}, facts={"a": 3}, last=ReplaceAllWith.of(["y"])),
        writing(log=[RemoveByHash.of("b"), {"k": 1}]),
    )
    assert run(graph, {"log": "a", "seen": "a", "facts": {"a": 1}}) == {
        "log": ["a", "a", "c", {"k": 1}],
        "seen": ["a", "b"],
        "facts": {"a": 3, "b": 2},
        "last": ["y"],
    }


@pytest.mark.parametrize(
    "node",
    [
        lambda state: state,
        lambda state: state.data(),
        lambda state: dict(state),
        lambda state: {**state.data(), "plan": "p"},
        lambda state: {"log": state["log"]},
        lambda state: {"log": state.value("log")},
        lambda state: {"log": state.value("log", list[str]).get()},
    ],
)
def test_returning_what_the_state_holds_doubles_nothing(run, node):
    assert run(chain(logging(), node, node), {"log": ["a", "b"]})["log"] == ["a", "b"]


def test_a_factorys_rules_match_the_keys_of_inputs_and_writes(run):
    factory = KeyStrategyFactoryBuilder().add_suffix_strategy("_log", AppendStrategy()).build()
    graph = chain(StateGraph(factory), writing(a_log=2, b_log=1, c=1))
    assert run(graph, {"a_log": 1}) == {"a_log": [1, 2], "b_log": [1], "c": 1}


class Plan:
    def __init__(self):
        self.done = []


def finishing(step):
    return lambda state: state["plan"].done.append(step)


def test_values_are_shared_by_reference_with_branches_too(run):
    graph = logging().add_node("make", lambda state: {"plan": Plan()}).add_edge(START, "make")
    graph.add_node("join", lambda state: {"log": sorted(state["plan"].done)}).add_edge("join", END)
    for branch in "ab":
        graph.add_node(branch, finishing(branch)).add_edge("make", branch).add_edge(branch, "join")
    assert run(graph.compile(), {})["log"] == ["a", "b"]


def test_each_checkpoint_has_the_changes_in_place_so_far_and_never_changes(run):
    graph = chain(logging(), finishing("a"), finishing("b"))
    run(graph, {"plan": Plan()}, THREAD)
    history = graph.get_state_history(THREAD)
    assert {snapshot.node(): snapshot.state()["plan"].done for snapshot in history} == {
        START: [],
        "n0": ["a"],
        "n1": ["a", "b"],
    }


@pytest.mark.parametrize("pause_before", [None, "n2"])
def test_a_pause_or_the_end_saves_changes_to_appended_items(run, pause_before):
    nodes = [lambda state: state["log"][0].update(done=True), writing(plan=1), writing(plan=2)]
    graph = chain(logging(), *nodes, pause_before=pause_before)
    run(graph, {"log": {"done": False}}, THREAD)
    assert run.state(graph, THREAD)["log"] == [{"done": True}]
    assert graph.get_state_history(THREAD)[-1].state()["log"] == [{"done": False}]


def test_snapshots_and_results_are_the_callers_own(run):
    graph = chain(logging(), writing())
    result = run(graph, {"plan": Plan(), "log": {"n": 1}}, THREAD)
    for state in (result, run.state(graph, THREAD), graph.get_state_history(THREAD)[0].state()):
        state["plan"].done.append("mine")
        state["log"][0].clear()
        state["log"].append("mine")
    state = run.state(graph, THREAD)
    assert (state["plan"].done, state["log"]) == ([], [{"n": 1}])


@pytest.mark.parametrize("ending", [lambda state: None, lambda state: state, lambda state: state.data()])
def test_writes_on_the_live_state_are_the_actions_writes(run, ending):
    def node(state):
        state.update_state({"log": "b"})
        state.input({"log": "c", "plan": "p"})
        assert state["log"] == ["a", "b", "c"]
        return ending(state)

    graph = chain(logging(), node)
    assert run(graph, {"log": "a"}, THREAD) == run.state(graph, THREAD) == {"log": ["a", "b", "c"], "plan": "p"}


def test_a_failed_actions_writes_on_the_live_state_are_discarded(run):
    def node(state):
        state.update_state({"log": "b"})
        raise OSError

    graph = chain(logging(), node)
    with pytest.raises(OSError):
        run(graph, {"log": "a"}, THREAD)
    assert run.state(graph, THREAD) == {"log": ["a"]}


def test_a_strategy_that_an_action_registers_lasts_for_that_run(run):
    def register(state):
        if state["input"]:
            state.register_key_and_strategy("notes", AppendStrategy())

    graph = chain(logging(), register, writing(notes="a"), writing(notes="b"))
    assert [run(graph, {"input": registers})["notes"] for registers in (True, False)] == [["a", "b"], "b"]


def test_runs_without_a_thread_id_share_nothing(run):
    graph = chain(logging(), writing(log="done"))
    run(graph, {"log": "first", "plan": "private"})
    assert run(graph, {"log": "second"}) == {"log": ["second", "done"]}


def test_an_edit_changes_no_history_and_is_appended_once(run):
    graph = chain(logging(), writing(log="a"), writing(log="b"), pause_before="n1")
    run(graph, {"log": "in"}, THREAD)
    earlier = graph.get_state_history(THREAD)
    edited = run.edit(graph, THREAD, {"log": "edit"})
    logs = [["in", "a"], ["in"]]
    assert [snapshot.state()["log"] for snapshot in earlier] == logs
    assert [snapshot.state()["log"] for snapshot in graph.get_state_history(THREAD)] == [["in", "a", "edit"], *logs]
    assert run(graph, None, edited)["log"] == ["in", "a", "edit", "b"]


def test_a_loop_of_3000_steps_finishes(run):
    graph = logging().add_node("turn", lambda state: {"log": len(state["log"])}).add_edge(START, "turn")
    graph.add_conditional_edges("turn", lambda state: str(len(state["log"]) < 3000), {"True": "turn", "False": END})
    compiled = graph.compile()
    compiled.set_max_iterations(3001)
    assert run(compiled, {"log": []}, THREAD)["log"] == list(range(3000))
