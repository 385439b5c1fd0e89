import asyncio
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from saa_graph import Command, GraphStateException
from saa_graph.agent import HumanInTheLoopHook, ParallelAgent, ReactAgent, SequentialAgent
from saa_graph.ai import ToolCall
from saa_graph.testing import ScriptedChatModel
from tests.agent.agents import WAYS, add, results, run, scripted, texts, thread
from tests.agent.flow.flows import echo, parallel, saying, sequence


@pytest.mark.parametrize("way", WAYS)
def test_agents_overlap_see_nothing_of_each_other_and_pass_their_output_on(way):
    together = threading.Barrier(12)

    def reply(prompt):
        together.wait(30)
        return "|".join(texts(prompt.messages))

    agents = [scripted(reply, f"a{n}", instruction=f"i{n}", output_key=f"k{n}")[0] for n in range(12)]
    flow = SequentialAgent("all", [ParallelAgent("fan", agents), echo("next", instruction="{k0} {k11}")])
    replies = "|".join(f"x|i{n}" for n in range(12))
    assert run(way, flow, "x")["messages"][-1].text == f"next(x|{replies}|x|i0 x|i11)"


async def count(results, state):
    return f"{len(results)} for {state['input']}"


@pytest.mark.parametrize(
    ("strategy", "read", "expected"),
    [
        (None, lambda merged: [(key, each.text) for key, each in merged.items()], [("z", "b"), ("a", "a")]),
        (ParallelAgent.ListMergeStrategy(), texts, ["b", "a"]),
        (ParallelAgent.ConcatenationMergeStrategy(), str, "b\na"),
        (ParallelAgent.ConcatenationMergeStrategy(" & "), str, "b & a"),
        (count, str, "2 for x"),
    ],
)
def test_answers_merge_in_the_agents_order(strategy, read, expected):
    flow = ParallelAgent.builder().name("fan").subAgents([saying("b", output_key="z"), sequence("a", saying("c", "a"))])
    assert read(flow.mergeStrategy(strategy).mergeOutputKey("all").build().invoke("x").get()["all"]) == expected


def test_with_an_input_key_the_output_key_gets_the_merged_texts():
    flow = ParallelAgent("fan", [echo("a", output_key="one"), echo("b")], input_key="task", output_key="all")
    assert flow.invoke({"task": "x"}).get()["all"] == {"one": "a(x)", "b": "b(x)"}


@pytest.mark.parametrize("way", ["invoke", "ainvoke"])
def test_max_concurrency_holds_in_a_nested_flow(way):
    pair, running, seen = threading.Barrier(2), [], []

    def reply(prompt):
        running.append(prompt)
        pair.wait(30)
        seen.append(len(running))
        pair.wait(30)
        running.pop()
        return "ok"

    agents = [scripted(reply, f"a{n}")[0] for n in range(6)]
    run(way, sequence("all", ParallelAgent("fan", agents, max_concurrency=2)), "x")
    assert seen == [2] * 6


def test_max_concurrency_is_counted_for_each_run():
    async def main():
        together = asyncio.Barrier(3)

        async def reply(prompt):
            await together.wait()
            return "ok"

        agents = [ReactAgent(name, ScriptedChatModel(reply)) for name in "ab"]
        flow, config = ParallelAgent("fan", agents, max_concurrency=1), thread(None)
        return await asyncio.wait_for(asyncio.gather(*(flow.ainvoke("x", config) for _ in range(3))), 30)

    assert [texts(each.get()["messages"]) for each in asyncio.run(main())] == [["x", "ok", "ok"]] * 3


@pytest.mark.parametrize("way", ["invoke", "stream"])
def test_agents_run_on_the_executor_and_nesting_does_not_deadlock(way):
    where, _ = scripted(lambda prompt: threading.current_thread().name, "where")
    with ThreadPoolExecutor(1, "mine") as pool:
        flow = ParallelAgent("fan", [parallel("inner", saying("a"), executor=pool), where], executor=pool)
        assert texts(run(way, flow, "x")["messages"]) == ["x", "inner_beside", "a", "mine_0"]


def test_each_agent_gets_its_own_answer_and_a_finished_one_is_not_run_again():
    def gated(name):
        call = ToolCall("1", "add", {"a": 1, "b": 2})
        return scripted([call, name], name, tools=[add], hooks=[HumanInTheLoopHook(["add"])])

    (a, first), (b, second), (c, third) = gated("a"), gated("b"), scripted(["c"], "c")
    flow = ParallelAgent("fan", [a, b, c], max_concurrency=1, merge_output_key="all")
    for_a, for_b = flow.invoke("x", thread()).get().interruptions()
    assert len(flow.invoke(Command(answers={for_b.id(): "reject"}), thread()).get().interruptions()) == 1
    state = flow.invoke(Command(answers={for_a.id(): "approve"}), thread()).get()
    assert results(first.prompts[-1].messages) == {"1": "3"} != results(second.prompts[-1].messages)
    assert texts(state["all"].values()) == ["a", "b", "c"] and len(third.prompts) == 1


@pytest.mark.parametrize(
    ("agents", "settings", "message"),
    [
        ([saying("a")], {}, "has one sub-agent"),
        ([saying("a", output_key="k"), sequence("s", saying("b", output_key="k"))], {}, "output key 'k'"),
        ([saying("a"), saying("b")], {"max_concurrency": 0}, "max_concurrency"),
        ([saying("a"), saying("b")], {"merge_strategy": ParallelAgent.ListMergeStrategy}, "Pass an instance"),
    ],
)
def test_bad_settings_are_refused(agents, settings, message):
    with pytest.raises(GraphStateException, match=message):
        ParallelAgent("fan", agents, **settings)
