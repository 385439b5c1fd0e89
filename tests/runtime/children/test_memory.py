"""PER_THREAD and NONE children, with pauses, edits, forks and pruning."""

import asyncio

import pytest

from saa_graph import (
    END,
    AppendStrategy,
    Command,
    GraphRunnerException,
    MemorySaver,
    ReplaceStrategy,
    RetryPolicy,
    SaverConfig,
    StateGraph,
    SubgraphMemory,
    interrupt,
)
from tests.runtime.lab import THREAD, asking, compile_config, failing_once, questions, steps, thread, writing

MEMORY = THREAD.with_namespace(("sub",))


def diary(lab, middle=None, name=None):
    """Remembers each input, and reports all that it remembers."""
    return lab.child(
        "START > note > middle > tell > END",
        StateGraph(name, {"heard": AppendStrategy()}, input_schema=["input"], output_schema=["told"]),
        memory=SubgraphMemory.PER_THREAD,
        note=lambda state: {"heard": state["input"]},
        middle=middle or writing(),
        tell=lambda state: {"told": "".join(state["heard"])},
    )


def pausing(state):
    interrupt(state["input"])


def tell(lab, graph, text, config=THREAD):
    return lab.run(graph, {"input": text}, config).get("told")


def test_memory_lasts_across_runs_and_stays_in_its_thread(lab, attach):
    graph = lab.root("START > sub > END", sub=attach(diary(lab)))
    assert [tell(lab, graph, "a"), tell(lab, graph, "x", thread("other").build()), tell(lab, graph, "b")] == [
        "a",
        "x",
        "ab",
    ]
    assert lab.snapshot(graph, MEMORY).state()["heard"] == ["a", "b"]


def test_its_outputs_carry_the_bare_node_id(lab, attach):
    outputs = lab.outputs(lab.root("START > sub > END", sub=attach(diary(lab))), {"input": "a"})
    assert {each.namespace() for each in outputs} == {(), ("sub",)}


def test_a_shared_append_key_is_not_doubled_over_runs(lab):
    child = lab.child("START > a > END", memory=SubgraphMemory.PER_THREAD, a=lambda state: {"log": len(state["log"])})
    graph = lab.root("START > sub > END", sub=child)
    lab.run(graph, {"log": "one"})
    assert lab.run(graph, {"log": "two"})["log"] == ["one", 1, "two", 3]


def test_the_parent_gets_only_this_calls_writes(lab, attach):
    child = lab.child(
        "START > a > END",
        StateGraph({"log": AppendStrategy()}, input_schema=["input"]),
        memory=SubgraphMemory.PER_THREAD,
    )
    graph = lab.root("START > sub > END", sub=attach(child))
    lab.run(graph, {"input": 1})
    assert lab.run(graph, {"input": 2})["log"] == ["a", "a"]


@pytest.mark.parametrize("paths", ["START > sub b > END", "START > outer b > END", "START > outer > END"])
def test_memory_lasts_inside_a_branch_or_a_per_call_child(lab, attach, paths):
    action = attach(diary(lab))
    graph = lab.root(paths, sub=action, outer=lab.child("START > sub > END", sub=action))
    assert [tell(lab, graph, text) for text in "ab"] == ["a", "ab"]


def test_one_graph_under_two_node_ids_has_two_memories(lab):
    child = diary(lab)
    graph = lab.root("START > sub other > END", sub=child, other=child)
    assert [tell(lab, graph, text) for text in "ab"] == ["a", "ab"]
    assert lab.snapshot(graph, THREAD.with_namespace(("other",))).state()["heard"] == ["a", "b"]


def test_two_named_graphs_in_one_node_have_two_memories(lab):
    first, second = diary(lab, name="first"), diary(lab, name="second")

    def both(state):
        return {"told": first.invoke(state).get()["told"] + second.invoke({"input": "-"}).get()["told"]}

    graph = lab.root("START > sub > END", sub=both)
    assert [tell(lab, graph, text) for text in "ab"] == ["a-", "ab--"]


def test_calls_in_turn_build_on_each_other_and_none_repeats_on_resume(lab):
    child = diary(lab, pausing)
    graph = lab.root(
        "START > sub > END", sub=lambda state: {"log": [child.invoke({"input": t}).get()["told"] for t in "abc"]}
    )
    result = lab.run(graph)
    for text in "abc":
        assert questions(result) == [text]
        result = lab.run(graph, Command(resume="ok"))
    assert result["log"] == ["a", "ab", "abc"]
    assert (lab.calls.count("note"), lab.calls.count("tell")) == (3, 3)


def test_a_retry_does_not_repeat_what_is_remembered(lab, attach):
    draft = StateGraph().add_node("sub", attach(diary(lab, failing_once("m"))), retry=RetryPolicy(initial_interval=0))
    graph = lab.root("START > sub > END", draft)
    assert [tell(lab, graph, text) for text in "ab"] == ["a", "ab"]


def test_memory_can_be_edited_between_runs(lab, attach):
    graph = lab.root("START > sub > END", sub=attach(diary(lab)))
    tell(lab, graph, "a")
    lab.edit(graph, {"heard": "!"}, MEMORY)
    assert tell(lab, graph, "b") == "a!b"


def test_memory_can_be_edited_at_a_pause(lab, attach):
    graph = lab.root("START > sub > END", sub=attach(diary(lab, pausing)))
    tell(lab, graph, "a")
    lab.edit(graph, {"heard": "!"}, MEMORY)
    assert questions(lab.snapshot(graph, MEMORY)) == ["a"]
    assert lab.run(graph, Command(resume="ok"))["told"] == "a!"


def test_new_inputs_at_a_pause_start_the_child_from_its_first_node(lab, attach):
    graph = lab.root("START > sub > END", sub=attach(diary(lab, pausing)))
    tell(lab, graph, "a")
    assert questions(lab.run(graph, {"input": "b"})) == ["b"]
    assert len(lab.snapshot(graph).subgraphs()) == 1
    assert lab.run(graph, Command(resume="ok"))["told"] == "ab"


def test_a_fork_sees_the_memory_as_it_was_and_later_runs_follow_the_fork(lab, attach):
    graph = lab.root("START > sub > END", sub=attach(diary(lab)))
    tell(lab, graph, "a")
    after_a = lab.snapshot(graph).config()
    tell(lab, graph, "b")
    after_b = lab.snapshot(graph).config()
    assert tell(lab, graph, "c", after_a) == "ac"
    assert tell(lab, graph, "d") == "acd"
    assert lab.snapshot(graph, MEMORY).state()["heard"] == ["a", "c", "d"]
    assert tell(lab, graph, "e", after_b) == "abe"


def test_a_replay_from_before_the_child_does_not_remember_its_own_future(lab, attach):
    graph = lab.root("START > sub > END", sub=attach(diary(lab)))
    tell(lab, graph, "a")
    tell(lab, graph, "b")
    before_b, before_a = [each.config() for each in lab.history(graph) if each.next() == "sub"]
    assert lab.run(graph, None, before_b)["told"] == "ab"
    assert lab.run(graph, None, lab.edit(graph, {"input": "z"}, before_a))["told"] == "z"
    assert tell(lab, graph, "y") == "zy"


def test_a_fork_by_an_edit_hides_later_memory_at_once(lab):
    graph = lab.root("START > sub > END", sub=diary(lab))
    tell(lab, graph, "a")
    after_a = lab.snapshot(graph).config()
    tell(lab, graph, "b")
    lab.edit(graph, {"mark": 1}, after_a)
    assert lab.snapshot(graph, MEMORY).state()["heard"] == ["a"]
    lab.edit(graph, {"heard": "!"}, MEMORY)
    assert tell(lab, graph, "c") == "a!c"


@pytest.mark.parametrize("saver", ["memory", "sqlite"], indirect=True)
class TestPruning:
    def test_it_keeps_the_memory(self, lab):
        graph = lab.root("START > sub > a > b > END", sub=diary(lab))
        for text, told in [("a", "a"), ("b", "ab"), ("c", "abc")]:
            assert tell(lab, graph, text) == told
            lab.saver.prune("thread", 1)

    def test_it_keeps_a_forks_memory_and_not_the_abandoned_one(self, lab):
        graph = lab.root("START > sub > END", sub=diary(lab))
        tell(lab, graph, "a")
        after_a = lab.snapshot(graph).config()
        tell(lab, graph, "b")
        lab.edit(graph, {"mark": 1}, after_a)
        lab.saver.prune("thread", 1)
        assert tell(lab, graph, "c") == "ac"

    def test_a_fork_from_a_kept_checkpoint_has_its_memory(self, lab):
        graph = lab.root("START > sub > END", sub=diary(lab))
        for text in "ab":
            tell(lab, graph, text)
        after_b = lab.snapshot(graph).config()
        tell(lab, graph, "c")
        lab.saver.prune("thread", 3)
        assert tell(lab, graph, "d", after_b) == "abd"

    @pytest.mark.parametrize("edits", [0, 2])
    def test_it_keeps_a_pause_with_its_finished_work_and_answers(self, lab, edits):
        child = lab.child("START > a > ask > END", ask=lambda state: {"log": interrupt(1) + interrupt(2)})
        graph = lab.root("START > s > sub b > END", sub=child)
        lab.run(graph)
        lab.run(graph, Command(resume="x"))
        for number in range(edits):
            lab.edit(graph, {"mark": number})
        lab.saver.prune("thread", 1)
        assert questions(lab.snapshot(graph)) == [2]
        lab.take_calls()
        assert lab.run(graph, Command(resume="y"))["log"] == ["s", "a", "xy", "b"]
        assert lab.calls == ["ask"]


@pytest.mark.parametrize("how", ["delete_thread", "release", "clear"])
def test_memory_goes_with_its_thread(lab, how):
    graph = lab.root("START > sub > END", sub=diary(lab))
    tell(lab, graph, "a")
    getattr(lab.saver, how)("thread" if how == "delete_thread" else THREAD)
    assert tell(lab, graph, "b") == "b"


def test_release_thread_removes_the_children_too(lab):
    graph = lab.compile(lab.draft("START > sub b > END", sub=diary(lab)), release_thread=True)
    assert [tell(lab, graph, text) for text in "ab"] == ["a", "b"]


def test_without_checkpoints_or_a_thread_nothing_is_remembered(lab):
    draft = lab.draft("START > sub > END", sub=diary(lab))
    for graph, config in [(lab.compile(draft, saver_config=SaverConfig()), THREAD), (draft.compile(), None)]:
        assert [tell(lab, graph, text, config) for text in "ab"] == ["a", "b"]


def test_two_calls_at_once_from_one_node_are_an_error(lab):
    async def slowly(state):
        await asyncio.sleep(0)

    child = diary(lab, slowly)

    async def both(state):
        await asyncio.gather(child.ainvoke({"input": "a"}), child.ainvoke({"input": "b"}))

    with pytest.raises(GraphRunnerException, match="PER_THREAD"):
        lab.run(lab.root("START > sub > END", sub=both))


def test_a_none_child_restarts_and_gets_each_earlier_answer_again(lab, attach):
    child = lab.child("START > a > one > two > END", memory=SubgraphMemory.NONE, one=asking("one"), two=asking("two"))
    graph = lab.root("START > sub > END", sub=attach(child))
    [first] = lab.run(graph).interruptions()
    assert [each.id() for each in lab.run(graph, None).interruptions()] == [first.id()]
    assert questions(lab.run(graph, Command(resume="x"))) == ["two"]
    assert lab.run(graph, Command(resume="y"))["log"] == ["a", "one=x", "two=y"]
    assert lab.calls.count("a") == 4
    assert graph.state_of(THREAD.with_namespace(first.namespace())).is_empty()


def test_a_loop_in_a_none_child_asks_each_time_round(lab):
    draft = lab.draft("START > ask", ask=asking("n"))
    draft.add_conditional_edges("ask", lambda state: END if len(state["log"]) == 3 else "ask", ["ask", END])
    graph = lab.root("START > sub > END", sub=draft.compile(compile_config(subgraph_memory=SubgraphMemory.NONE)))
    lab.run(graph)
    assert [lab.run(graph, Command(resume=n)).get("log") for n in range(3)] == [None, None, ["n=0", "n=1", "n=2"]]


@pytest.mark.parametrize("inner", [None, *SubgraphMemory], ids=lambda each: each.name if each else "fork")
def test_what_is_inside_a_none_child_may_pause(lab, inner):
    ask = asking("one") if inner is None else lab.child("START > ask > END", memory=inner, ask=asking("one"))
    child = lab.child(
        "START > a > one two > three > END",
        memory=SubgraphMemory.NONE,
        one=ask,
        two=asking("two"),
        three=asking("three"),
    )
    graph = lab.root("START > sub > END", sub=child)
    one, two = lab.run(graph).interruptions()
    assert questions(lab.run(graph, Command(answers={one.id(): 1}))) == ["two"]
    assert questions(lab.run(graph, Command(answers={two.id(): 2}))) == ["three"]
    assert lab.run(graph, Command(resume=3))["log"] == ["a", "one=1", "two=2", "three=3"]


def test_static_interrupts_in_a_none_child_are_each_passed_once(lab):
    settings = compile_config(subgraph_memory=SubgraphMemory.NONE, interrupt_before=["b", "c"])
    graph = lab.root("START > sub > END", sub=lab.draft("START > a > b > c > END").compile(settings))
    assert [lab.run(graph, inputs).interruptions()[0].node() for inputs in ({}, None)] == ["b", "c"]
    assert lab.run(graph, None)["log"] == ["a", "b", "c"]


def test_a_none_child_is_streamed_and_may_hold_what_no_saver_could(lab):
    inner = StateGraph({"handle": ReplaceStrategy()}, output_schema=["kind"])
    child = lab.child(
        "START > a > b > END",
        inner,
        memory=SubgraphMemory.NONE,
        a=writing(handle=MemorySaver),
        b=lambda state: {"kind": state["handle"].__name__},
    )
    outputs = lab.outputs(lab.root("START > sub > END", sub=child))
    assert (steps(outputs), outputs[-1].state()) == (["sub/a", "sub/b", "sub"], {"kind": "MemorySaver"})


def test_per_thread_children_nest(lab):
    graph = lab.root(
        "START > outer > END",
        outer=lab.child("START > sub > END", memory=SubgraphMemory.PER_THREAD, sub=diary(lab, pausing)),
    )
    for text, told in [("a", "a"), ("b", "ab")]:
        assert [each.namespace() for each in lab.run(graph, {"input": text}).interruptions()] == [("outer", "sub")]
        assert lab.run(graph, Command(resume="ok"))["told"] == told


def test_a_fork_in_a_per_thread_child_asks_again_in_each_run(lab, attach):
    inner = StateGraph({"log": AppendStrategy()}, input_schema=["input"])
    child = lab.child("START > a ask > END", inner, memory=SubgraphMemory.PER_THREAD, ask=asking("n"))
    graph = lab.root("START > sub > END", sub=attach(child))
    for number in range(2):
        assert questions(lab.run(graph)) == ["n"]
        lab.run(graph, Command(resume=number))
    assert lab.snapshot(graph, MEMORY).state()["log"] == ["a", "n=0", "a", "n=1"]
