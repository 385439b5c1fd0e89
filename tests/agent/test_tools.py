import asyncio
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from saa_graph import AppendStrategy, Command, MemorySaver, RunnableConfig, SqliteSaver, interrupt
from saa_graph.agent import HumanInTheLoopHook, ReactAgent, ReturnDirectModelHook, ToolContextHelper
from saa_graph.ai import DefaultToolExecutionExceptionProcessor, Tool, ToolCall, ToolContext, UserMessage
from tests.agent.agents import WAYS, add, results, roles, run, scripted, thread
from tests.ai.provider import Provider, call, calls

both_modes = pytest.mark.parametrize("parallel", [False, True])


def each(tool, *values):
    return [ToolCall(value, tool, {"value": value}) for value in values]


def fail():
    raise ValueError("out of paper")


@both_modes
@pytest.mark.parametrize("way", WAYS)
def test_bad_calls_get_error_results_and_their_siblings_run(way, parallel):
    reply = calls(call("1", "add", '{"a": 1,'), call("2", "subtract"), call("3", "fail"), call("4", "add", a=1, b=2))
    with Provider([reply, "ok"]) as provider:
        agent = ReactAgent(name="a", model=provider.model(), tools=[add, fail], parallel_tool_execution=parallel)
        messages = run(way, agent, "x")["messages"]
    told = results(messages)
    assert told["1"].startswith("Error: ") and "'add', 'fail'" in told["2"]
    assert (told["3"], told["4"], messages[-1].text) == ("out of paper", "3", "ok")


@both_modes
def test_a_processor_can_fail_the_run_and_the_resume_repeats_no_finished_call(parallel):
    ran = []

    def work(value: str):
        ran.append(value)
        if ran.count("b") == 1 and value == "b":
            raise OSError("down")

    processor = DefaultToolExecutionExceptionProcessor(always_throw=True)
    agent, _ = scripted(
        [each("work", "a", "b", "c"), "ok"],
        tools=[work],
        tool_execution_exception_processor=processor,
        parallel_tool_execution=parallel,
        saver=MemorySaver(),
    )
    with pytest.raises(OSError, match="down"):
        agent.call("x", thread())
    assert agent.call(None, thread()).text == "ok" and sorted(ran) == ["a", "b", "b", "c"]


@pytest.mark.parametrize("hooks", [[], [ReturnDirectModelHook()]])
@pytest.mark.parametrize("way", WAYS)
def test_a_direct_result_is_the_answer(way, hooks):
    @Tool(return_direct=True)
    def report(value: str):
        return {"value": value}

    agent, model = scripted([each("report", "a", "b")], tools=[report], hooks=hooks, output_key="out")
    state = run(way, agent, "x")
    assert state["out"].text == state["messages"][-1].text == '[{"value":"a"},{"value":"b"}]'
    assert roles(state["messages"]) == "user assistant tool assistant" and len(model.prompts) == 1


def test_a_direct_tool_that_fails_goes_back_to_the_model():
    @Tool(return_direct=True)
    def report():
        fail()

    agent, _ = scripted([ToolCall("1", "report"), "Sorry."], tools=[report])
    assert agent.call("x").text == "Sorry."


@both_modes
@pytest.mark.parametrize("way", WAYS)
def test_answers_reach_their_own_calls_and_finished_siblings_run_once(way, parallel, tmp_path):
    finished = []

    def work(value: str):
        answer = value if value == "b" else interrupt("Go on?")
        finished.append(value)
        return answer

    with SqliteSaver(tmp_path / "runs.db") as saver:
        agent, _ = scripted(
            [each("work", "a", "b", "c"), "ok"], tools=[work], parallel_tool_execution=parallel, saver=saver
        )
        state = run(way, agent, "x", thread())
        assert finished == ["b"] * parallel
        for answer in ("first", "second"):
            pause = agent.get_current_state(thread()).interruptions()[-1]
            state = run(way, agent, Command(answers={pause.id(): answer}), thread())
    told = results(state["messages"])
    assert list(told) == ["a", "b", "c"] and sorted(finished) == ["a", "b", "c"]
    assert {finished[1 if parallel else 0]: '"first"', finished[2]: '"second"', "b": '"b"'} == told


@pytest.mark.parametrize("way", ["invoke", "ainvoke"])
def test_parallel_calls_overlap_within_their_bound(way):
    barrier, running, most = threading.Barrier(2, timeout=30), set(), []

    def work(value: str):
        running.add(value)
        barrier.wait()
        most.append(len(running))
        running.remove(value)
        return value

    agent, _ = scripted([each("work", *"abcd"), "ok"], tools=[work], parallel_tool_execution=True, max_parallel_tools=2)
    assert list(results(run(way, agent, "x")["messages"]).values()) == ['"a"', '"b"', '"c"', '"d"'] and max(most) == 2


def test_parallel_calls_run_on_the_executor():
    with ThreadPoolExecutor(1, "mine") as executor:
        seen = []

        def work(value: str):
            seen.append(value)
            return len(seen)

        agent, _ = scripted(
            [each("work", "a", "b"), "ok"], tools=[work], parallel_tool_execution=True, executor=executor
        )
        agent.call("x")
        assert seen == ["a", "b"] and any(each.name.startswith("mine") for each in threading.enumerate())


@both_modes
def test_updates_merge_in_call_order_and_a_failed_or_late_tool_writes_nothing(parallel):
    release = threading.Event()

    def work(value: str, context: ToolContext):
        ToolContextHelper.get_state_for_update(context).get().update(log=value, messages=UserMessage(value))
        if value == "late":
            release.wait(30)
        if value == "bad":
            raise ValueError

    agent, _ = scripted(
        [each("work", "a", "late", "bad", "b"), "ok"],
        tools=[work],
        state={"log": AppendStrategy()},
        parallel_tool_execution=parallel,
        tool_execution_timeout=1,
    )
    state = agent.invoke("x").get()
    release.set()
    assert state["log"] == ["a", "b"] and "timed out" in results(state["messages"])["late"]
    assert roles(state["messages"]) == "user assistant tool user user assistant"


def test_a_tool_gets_the_context_the_config_and_the_state():
    def look(context: ToolContext):
        config, state = ToolContextHelper.get_config(context).get(), ToolContextHelper.get_state(context).get()
        user, shop = (ToolContextHelper.get_metadata_or_default(context, key, str, "?") for key in ("user", "shop"))
        state.update_state({"seen": True})
        return [user, shop, config.thread_id().get(), state["input"], context.tool_call_id]

    agent, _ = scripted([ToolCall("1", "look"), "ok"], tools=[look], tool_context={"user": "-", "shop": "s"})
    state = agent.invoke("x", RunnableConfig.builder(thread()).add_metadata("user", "u").build()).get()
    assert results(state["messages"]) == {"1": '["u","s","t","x","1"]'} and state["seen"]


def test_the_turn_after_a_cancelled_tool_closes_its_call():
    async def scenario():
        started = asyncio.Event()

        async def hang():
            started.set()
            await asyncio.Event().wait()

        with Provider([calls(call("1", "hang")), "Hello."]) as provider:
            agent = ReactAgent(name="a", model=provider.model(), tools=[hang], saver=MemorySaver())
            task = asyncio.create_task(agent.acall("x", thread()))
            await started.wait()
            task.cancel()
            await asyncio.wait([task])
            return (await agent.ainvoke("y", thread())).get()["messages"]

    messages = asyncio.run(scenario())
    assert roles(messages) == "user assistant tool user assistant" and "interrupted" in results(messages)["1"]


def test_an_approval_inside_an_agent_that_a_tool_calls_pauses_the_outer_one():
    inner, model = scripted(
        [ToolCall("i", "add", {"a": 1, "b": 2}), "3"], tools=[add], hooks=[HumanInTheLoopHook("add")]
    )

    def ask(value: str):
        return inner.call(value).text

    outer, _ = scripted([each("ask", "q"), "ok"], "outer", tools=[ask], saver=MemorySaver())
    assert outer.invoke_and_get_output("x", thread()).get().tool_feedbacks()[0].get_id() == "i"
    assert results(outer.invoke(Command(resume="approve"), thread()).get()["messages"]) == {"q": "3"}
    assert len(model.prompts) == 2
