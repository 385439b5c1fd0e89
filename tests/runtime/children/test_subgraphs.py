"""What a subgraph gets and gives, flattened or as a child run."""

import operator
from typing import Annotated, TypedDict

import pytest

from saa_graph import (
    END,
    START,
    AppendStrategy,
    Command,
    GraphRunnerException,
    GraphStateException,
    MaxIterationsException,
    MergeStrategy,
    RemoveByHash,
    ReplaceAllWith,
    ReplaceStrategy,
    SaverConfig,
    StateGraph,
)
from tests.runtime.lab import THREAD, asking, compile_config, failing_once, places, steps, thread, writing


def add(old, new):
    return (old or 0) + new


def test_a_flattened_subgraph_has_prefixed_ids_and_no_namespace(lab):
    middle = lab.draft("START > in > b > END", **{"in": lab.draft("START > a > END")})
    outputs = lab.outputs(lab.root("START > sub > c > END", sub=middle), subgraphs=False)
    assert steps(outputs) == ["sub-in-a", "sub-b", "c"]
    assert outputs[-1].state()["log"] == ["a", "b", "c"]


def test_a_flattened_subgraphs_strategies_apply_where_the_parent_has_none(lab):
    both = writing(own="x", shared="x")
    inner = lab.draft(
        "START > a > b > END", StateGraph({"own": AppendStrategy(), "shared": AppendStrategy()}), a=both, b=both
    )
    graph = lab.root("START > sub > END", StateGraph({"shared": ReplaceStrategy()}), sub=inner)
    assert lab.run(graph) == {"own": ["x", "x"], "shared": "x"}


@pytest.mark.parametrize(
    ("inner", "outer", "log"),
    [
        ("START > a b > c > END", "START > sub > z > END", "a b c z"),
        ("START > c > a b > END", "START > sub > z > END", "c a b z"),
        ("START > a b > END", "START > sub > y z > END", "a b y z"),
        ("START > a b > END", "START > sub y > z > END", "a b y z"),
        ("START > a b > END", "START > sub again > z > END", "a b a b z"),
        ("START > a b > END", "START > sub > again > END", "a b a b"),
        ("START > a b > END", "START > y z > sub > END", "y z a b"),
        ("START > END", "START > sub y > z > END", "y z"),
    ],
)
@pytest.mark.parametrize("is_compiled", [False, True], ids=["flattened", "compiled"])
def test_a_subgraph_may_start_or_end_with_a_fork(lab, inner, outer, log, is_compiled):
    sub = lab.child(inner) if is_compiled else lab.draft(inner)
    assert lab.run(lab.root(outer, sub=sub, again=sub))["log"] == log.split()


@pytest.mark.parametrize(("first", "last", "log"), [("a", END, "a z"), ("a", "b", "a b z"), (END, END, "z")])
def test_a_flattened_subgraph_may_start_and_end_with_a_condition(lab, first, last, log):
    inner = lab.draft("a; b > END").add_conditional_edges(START, lambda state: first, ["a", END])
    inner.add_conditional_edges("a", lambda state: last, ["b", END])
    draft = lab.draft("START > sub; z > END", sub=inner).add_conditional_edges("sub", lambda state: "z", ["z", END])
    assert lab.run(lab.compile(draft))["log"] == log.split()


def test_a_shared_append_key_is_not_doubled_at_any_depth(lab, attach):
    inner = lab.child("START > c > END")
    middle = lab.child("START > b > inner > d > END", inner=attach(inner))
    graph = lab.root("START > a > middle > e > END", middle=attach(middle))
    assert lab.run(graph, {"log": "in"})["log"] == ["in", "a", "b", "c", "d", "e"]


def test_a_child_as_a_node_gets_values_set_and_not_reduced(lab):
    doubling = StateGraph({"n": lambda old, new: (old or 0) + 2 * new, "tag": AppendStrategy()})
    child = lab.child("START > look > END", doubling, look=lambda state: {"seen": [state["n"], state["tag"]]})
    graph = lab.root("START > sub > END", StateGraph(), sub=child)
    assert lab.run(graph, {"n": 5, "tag": "one"}) == {"n": 5, "tag": "one", "seen": [5, "one"]}


@pytest.mark.parametrize("pauses", [False, True], ids=["straight", "paused"])
@pytest.mark.parametrize(
    ("parents", "childs", "first", "writes", "expected"),
    [
        (ReplaceStrategy(), AppendStrategy(), ["in"], ["x", "y"], ["in", "x", "y"]),
        (AppendStrategy(), ReplaceStrategy(), ["in"], ["x", "y"], ["in", "x", "y"]),
        (ReplaceStrategy(), ReplaceStrategy(), "in", ["x", "y"], "y"),
        (ReplaceStrategy(), ReplaceStrategy(), "in", ["x", None], None),
        (ReplaceStrategy(), add, 100, [1, 2], 103),
        (add, add, 100, [1, 2], 103),
        (MergeStrategy(), MergeStrategy(), {"a": 1}, [{"b": 2}, {"a": 3}], {"a": 3, "b": 2}),
        (AppendStrategy(), AppendStrategy(), ["in", "out"], [RemoveByHash.of("out"), "y"], ["in", "y"]),
        (AppendStrategy(), AppendStrategy(), ["in"], [ReplaceAllWith.of(["x"]), "y"], ["x", "y"]),
    ],
)
def test_the_parent_gets_the_final_value_or_each_write_once(
    lab, attach, parents, childs, first, writes, expected, pauses
):
    middle = asking("go") if pauses else writing()
    child = lab.child(
        "START > a > m > b > END", StateGraph({"k": childs}), a=writing(k=writes[0]), m=middle, b=writing(k=writes[1])
    )
    graph = lab.root("START > sub > END", StateGraph({"k": parents}), sub=attach(child))
    result = lab.run(graph, {"k": first})
    assert (lab.run(graph, Command(resume="yes")) if pauses else result).get("k") == expected


def test_a_childs_update_holds_only_what_it_wrote(lab, attach):
    child = lab.child("START > a > b > END", b=writing(log="b", mood="calm"))
    outputs = lab.outputs(lab.root("START > sub > END", sub=attach(child)), {"log": "in", "other": 1})
    assert outputs[-2].update() == {"log": ["a", "b"], "mood": "calm"}


@pytest.mark.parametrize(
    "unwrap",
    [lambda result: result, lambda result: result.get(), lambda result: result.get().data()],
    ids=["optional", "state", "data"],
)
def test_returning_a_childs_result_returns_its_writes(lab, unwrap):
    child = lab.child("START > b > END")
    graph = lab.root("START > a > sub > END", sub=lambda state: unwrap(child.invoke(state.data())))
    assert lab.run(graph)["log"] == ["a", "b"]


def test_a_childs_result_can_be_the_update_of_a_command(lab):
    child = lab.child("START > b > END")
    graph = lab.root("START > a > sub > skipped > z > END", sub=lambda state: Command("z", child.invoke(state)))
    assert lab.run(graph)["log"] == ["a", "b", "z"]


def test_a_childs_result_may_feed_the_next_child(lab):
    first, second = (
        lab.child("START > b > END"),
        lab.child("START > look > END", look=lambda state: {"seen": state["log"]}),
    )
    graph = lab.root("START > a > sub > END", sub=lambda state: second.invoke(first.invoke(state).get()))
    assert lab.run(graph) == {"log": ["a"], "seen": ["a", "b"]}


def test_a_live_state_flagged_as_resumed_starts_the_child_afresh(lab):
    child = lab.child("START > b > END")
    graph = lab.compile(
        lab.draft("START > a > sub > END", sub=lambda state: child.invoke(state)), interrupt_before="sub"
    )
    lab.run(graph)
    assert lab.run(graph, lab.snapshot(graph).state().with_resume())["log"] == ["a", "b"]


def test_schemas_bound_what_goes_in_and_out(lab, attach):
    strategies = {"log": AppendStrategy(), "wanted": ReplaceStrategy()}
    inner = StateGraph(strategies, input_schema=["wanted"], output_schema=["seen"])
    child = lab.child("START > look > END", inner, look=lambda state: {"seen": sorted(state), "log": "private"})
    graph = lab.root("START > sub > END", sub=attach(child))
    assert lab.run(graph, {"log": "in", "wanted": 1}) == {"log": ["in"], "wanted": 1, "seen": ["wanted"]}


def test_a_typed_parent_takes_only_its_own_keys(lab, attach):
    class Outer(TypedDict):
        log: Annotated[list, operator.add]

    child = lab.child("START > a > END", a=writing(log=["a"], scratch=1))
    assert lab.run(lab.root("START > sub > END", StateGraph(Outer), sub=attach(child))) == {"log": ["a"]}


def test_a_childs_inputs_of_the_wrong_type_name_the_field_and_can_be_mended(lab, attach):
    class Inner(TypedDict):
        sizes: list[int]

    child = lab.child("START > a > END", StateGraph(Inner), a=lambda state: {"sizes": [sum(state["sizes"])]})
    graph = lab.root("START > sub > END", StateGraph(), sub=attach(child))
    with pytest.raises(GraphRunnerException, match=r"sizes\[1\]") as caught:
        lab.run(graph, {"sizes": [1, "secret"]})
    assert "secret" not in str(caught.value)
    lab.edit(graph, {"sizes": [1, 2]})
    assert lab.run(graph, None) == {"sizes": [3]}


@pytest.mark.parametrize("config", [None, THREAD, "the node's"], ids=["no thread", "same thread", "own config"])
def test_a_child_uses_the_parents_saver_and_not_its_own(lab, config):
    child = lab.child("START > ask > END", ask=asking("go"))
    graph = lab.root(
        "START > sub > END", sub=lambda state, own: child.invoke({}, own if isinstance(config, str) else config)
    )
    [pause] = lab.run(graph).interruptions()
    assert child.state_of(THREAD).is_empty() and child.state_of().is_empty()
    assert lab.snapshot(graph, THREAD.with_namespace(pause.namespace())).next() == "ask"


def test_a_graph_invoked_with_another_thread_id_is_no_child(lab):
    other, apart = lab.child("START > a > ask > END", ask=asking("go")), thread("apart").build()
    graph = lab.root(
        "START > call > END", call=lambda state: {"log": len(other.invoke({}, apart).get().interruptions())}
    )
    outputs = lab.outputs(graph)
    assert (steps(outputs), outputs[-1].state()["log"]) == (["call"], [1])
    assert lab.run(other, Command(resume="yes"), apart)["log"] == ["a", "go=yes"]


def test_namespaces_are_outermost_first_and_reach_the_nodes_config(lab, attach):
    seen = []
    inner = lab.child("START > look > END", look=lambda state, config: seen.append(config))
    graph = lab.root(
        "START > head > middle > END; START > b > END",
        middle=attach(lab.child("START > in > END", **{"in": attach(inner)})),
    )
    outputs = lab.outputs(graph, {}, thread().add_metadata("user", "u1").build())
    [config] = seen
    assert places(config.namespace()) == ("head", "middle", "in")
    assert all(segment.partition(":")[2] for segment in config.namespace())
    assert [each.namespace() for each in outputs if each.node() == "look"] == [config.namespace()]
    assert (config.thread_id().get(), config.metadata("user").get()) == ("thread", "u1")


@pytest.mark.parametrize("checkpoints", [True, False], ids=["saved", "checkpoints off"])
def test_each_visit_of_a_child_starts_empty_in_a_namespace_of_its_own(lab, attach, checkpoints):
    inner = StateGraph({"log": AppendStrategy(), "own": AppendStrategy()}, output_schema=["log"])
    child = lab.child("START > a > b > END", inner, a=writing(own="x"), b=lambda state: {"log": len(state["own"])})
    draft = lab.draft("START > sub", sub=attach(child))
    draft.add_conditional_edges("sub", lambda state: END if len(state["log"]) == 3 else "sub", ["sub", END])
    outputs = lab.outputs(lab.compile(draft, **({} if checkpoints else {"saver_config": SaverConfig()})))
    assert outputs[-1].state() == {"log": [1, 1, 1]}
    assert len({each.namespace() for each in outputs if each.node() == "a"}) == 3


def test_a_child_has_its_own_limit_and_can_be_resumed_past_it(lab, attach):
    child = lab.draft("START > a > b > c > d > END").compile(compile_config(recursion_limit=3))
    graph = lab.root("START > sub > END", sub=attach(child))
    with pytest.raises(MaxIterationsException, match="'c'"):
        lab.run(graph)
    assert lab.run(graph, None)["log"] == ["a", "b", "c", "d"]


def test_a_childs_failure_arrives_as_itself_and_only_the_failed_node_repeats(lab, attach):
    graph = lab.root("START > sub > END", sub=attach(lab.child("START > a > b > END", b=failing_once("b"))))
    with pytest.raises(OSError, match="b") as caught:
        lab.run(graph)
    assert "'b'" in caught.value.__notes__[0] and "'thread'" in caught.value.__notes__[0]
    assert lab.run(graph, None)["log"] == ["a", "b"]
    assert [call for call in lab.calls if call != "sub"] == ["a", "b", "b"]


def test_a_node_may_handle_its_childs_failure(lab):
    child = lab.child("START > a > b > END", b=failing_once("b"))

    def try_twice(state):
        try:
            return child.invoke(state)
        except OSError:
            return child.invoke({"log": "unseen"})

    graph = lab.root("START > sub > END", sub=try_twice)
    assert lab.run(graph)["log"] == ["a", "b"]
    assert lab.snapshot(graph).subgraphs() == []


def test_a_router_may_invoke_a_child_that_pauses(lab):
    judge = lab.child("START > ask > END", ask=asking("way"))
    draft = lab.draft("START > s; a b > END")
    draft.add_conditional_edges("s", lambda state: judge.invoke({}).get()["log"][0][-1], ["a", "b"])
    graph = lab.compile(draft)
    lab.run(graph)
    assert lab.run(graph, Command(resume="b"))["log"] == ["s", "b"]


def test_a_graph_may_invoke_itself_from_a_node(lab):
    def descend(state):
        depth = state["depth"]
        return graph.invoke({"depth": depth - 1}) if depth else asking("bottom")(state)

    graph = lab.root(
        "START > a > down > END", StateGraph({"log": AppendStrategy(), "depth": ReplaceStrategy()}), down=descend
    )
    [pause] = lab.run(graph, {"depth": 4}).interruptions()
    assert places(pause.namespace()) == ("down",) * 4
    assert lab.run(graph, Command(resume="ok"))["log"] == ["a"] * 5 + ["bottom=ok"]


def test_a_childs_release_thread_leaves_the_parents_thread_alone(lab, attach):
    child = lab.draft("START > a > END").compile(compile_config(release_thread=True))
    graph = lab.root("START > sub > ask > END", sub=attach(child), ask=asking("go"))
    lab.run(graph)
    assert lab.run(graph, Command(resume="yes"))["log"] == ["a", "go=yes"]


def test_a_graph_cannot_contain_itself(lab):
    outer, inner = lab.draft("START > a > END"), lab.draft("START > b > END")
    outer.add_node("inner", inner)
    for host, guest in [(outer, outer), (inner, outer)]:
        with pytest.raises(GraphStateException, match=r"'again'.*itself"):
            host.add_node("again", guest)
    assert lab.run(lab.compile(outer))["log"] == ["a"]


def test_children_nest_to_any_depth(lab, attach):
    child = lab.child("START > ask > END", ask=asking("go"))
    for _ in range(19):
        child = lab.child("START > sub > END", sub=attach(child))
    graph = lab.root("START > sub > END", sub=child)
    assert [len(each.namespace()) for each in lab.run(graph, {"log": "in"}).interruptions()] == [20]
    assert lab.run(graph, Command(resume="yes"))["log"] == ["in", "go=yes"]
