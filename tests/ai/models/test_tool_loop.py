"""The tool loop, through the real `openai` client. Each fault here is one that users of other libraries have met."""

import json

import pytest

from saa_graph import (
    END,
    START,
    Command,
    GraphStateException,
    MaxIterationsException,
    RunnableConfig,
    StateGraph,
    interrupt,
)
from saa_graph.ai import (
    DefaultToolExecutionExceptionProcessor,
    Prompt,
    StaticToolCallbackResolver,
    Tool,
    ToolCall,
    ToolCallbacks,
    ToolCallingChatOptions,
    ToolContext,
    Usage,
)
from saa_graph.ai.tools.execution import run_tool
from saa_graph.ai.tools.providers import tools_by_name
from saa_graph.concurrency.jobs import run_blocking
from saa_graph.testing import ScriptedChatModel
from tests.ai.provider import Raw, call, calls, chunk


def add(a: int, b: int):
    return a + b


async def now():
    return "noon"


def fail():
    raise ValueError("out of stock")


@Tool(return_direct=True)
def receipt(order: int):
    return {"order": order}


def results(provider):
    return {
        each["tool_call_id"]: each["content"] for each in provider.requests[-1]["messages"] if each["role"] == "tool"
    }


def piece(arguments=None, name=None, **fields):
    return chunk(tool_calls=[{**fields, "function": {"name": name, "arguments": arguments}}])


def test_the_model_runs_its_tools_and_adds_up_the_usage(provider, ask):
    provider.replies = [calls(call("1", "add", a=1, b=2), call("2", "now")), "It is 3"]
    reply = ask(provider.model(tool_callbacks=[add, now]), "Go")
    assert (reply, reply.has_tool_calls(), reply.get_metadata().get_usage()) == ("It is 3", False, Usage(20, 6))
    assert results(provider) == {"1": "3", "2": '"noon"'}
    assert [tool["function"]["name"] for tool in provider.requests[0]["tools"]] == ["add", "now"]


def test_without_internal_execution_the_calls_are_returned(provider, ask):
    provider.replies = [calls(call("1", "fail"))]
    reply = ask(provider.model(tool_callbacks=[fail], internal_tool_execution_enabled=False), "Go")
    assert (reply.message.tool_calls, len(provider.requests)) == ([ToolCall("1", "fail")], 1)


def test_a_call_in_pieces_that_repeat_its_id_between_texts_is_one_call(provider, ask_stream):
    pieces = [piece('{"a": 1', "add", id="1", index=0), piece(', "b": 2}', "", id="1", index=0)]
    provider.replies = [
        Raw(events=[chunk(content="Let me"), *pieces, chunk(content=" see."), chunk("tool_calls")]),
        " 3",
    ]
    assert ask_stream(provider.model(tool_callbacks=[add]), "Go") == "Let me see. 3"
    assert results(provider) == {"1": "3"}
    assert provider.requests[1]["messages"][1]["content"] == "Let me see."


def test_a_call_without_arguments_runs_and_goes_back_as_an_empty_object(provider, ask):
    provider.replies = [calls(call("1", "now", "")), "Noon"]
    assert ask(provider.model(tool_callbacks=[now]), "Go") == "Noon"
    assert provider.requests[1]["messages"][1]["tool_calls"][0]["function"]["arguments"] == "{}"


def test_calls_without_an_index_are_told_apart_by_id(provider, ask_stream):
    pieces = [piece('{"a": 1, "b": 1}', "add", id="1"), piece('{"a": 2, ', "add", id="2"), piece('"b": 2}', id="2")]
    provider.replies = [Raw(events=[*pieces, chunk("tool_calls")]), "ok"]
    ask_stream(provider.model(tool_callbacks=[add]), "Go")
    assert results(provider) == {"1": "2", "2": "4"}


@pytest.mark.parametrize("call_id", ["", "same"])
def test_calls_with_no_id_or_one_id_get_their_own(provider, ask, call_id):
    provider.replies = [calls(call(call_id, "add", a=1, b=1), call(call_id, "add", a=2, b=2)), "ok"]
    assert ask(provider.model(tool_callbacks=[add]), "Go") == "ok"
    assert list(results(provider).values()) == ["2", "4"]


def test_bad_calls_get_error_results_and_their_siblings_run(provider, ask):
    broken = [call("json", "add", '{"a": 1'), call("type", "add", a="x", b=1), call("name", "subtract")]
    provider.replies = [calls(*broken, call("raise", "fail"), call("good", "add", a=1, b=2)), "Sorry"]
    assert ask(provider.model(tool_callbacks=[add, fail]), "Go") == "Sorry"
    got = results(provider)
    assert got["json"].startswith("Error: ") and "Invalid JSON" in got["json"]
    assert "a: Input should be a valid integer" in got["type"]
    assert got["name"] == "Error: There is no tool named 'subtract'. The tools are: 'add', 'fail'."
    assert (got["raise"], got["good"]) == ("out of stock", "3")


def test_the_processor_can_let_an_exception_fail_the_call(provider, ask):
    provider.replies = [calls(call("1", "fail"))]
    processor = DefaultToolExecutionExceptionProcessor.builder().alwaysThrow(True).build()
    with pytest.raises(ValueError, match="out of stock"):
        ask(provider.model(tool_callbacks=[fail], tool_execution_exception_processor=processor), "Go")


def test_a_direct_result_is_the_answer_with_no_further_request(provider, ask):
    provider.replies = [calls(call("1", "receipt", order=7))]
    reply = ask(provider.model(tool_callbacks=[receipt]), "Go")
    assert (reply, reply.metadata["finish_reason"], len(provider.requests)) == ('{"order":7}', "returnDirect", 1)


def test_results_are_direct_only_if_all_are_and_none_failed(provider):
    model, one = provider.model(tool_callbacks=[receipt, now]), call("1", "receipt", order=1)
    provider.replies = [calls(one, call("2", "receipt", order=2)), calls(one, call("2", "now")), "mixed"]
    provider.replies += [calls(call("1", "receipt")), "failed"]
    assert json.loads(model.call("Go")) == [{"order": 1}, {"order": 2}]
    assert (model.call("Go"), model.call("Go")) == ("mixed", "failed")


def test_a_model_that_never_stops_ends_at_the_limit(ask):
    model = ScriptedChatModel(lambda prompt: ToolCall("1", "unknown"))
    with pytest.raises(MaxIterationsException, match=r"after 3 rounds.*max_tool_rounds"):
        ask(model, Prompt("Go", ToolCallingChatOptions(tool_callbacks=[now], max_tool_rounds=3)))
    assert len(model.prompts) == 4


def test_the_default_limit_allows_500_rounds():
    model = ScriptedChatModel([ToolCall("1", "add", {"a": 1, "b": 2})] * 500 + ["done"])
    assert model.call(Prompt("Go", ToolCallingChatOptions(tool_callbacks=[add]))) == "done"


def test_the_context_reaches_the_tool_and_not_the_provider(provider):
    def whoami(context: ToolContext):
        return sorted(context.get_context()) + [context.tool_call_id]  # noqa: RUF005

    provider.replies = [calls(call("7", "whoami")), "ok"]
    model = provider.model(tool_callbacks=[whoami], tool_context={"tenant": "private"})
    model.call(Prompt("Go", ToolCallingChatOptions(tool_context={"user": "private"})))
    assert results(provider) == {"7": '["tenant","user","7"]'}
    assert "private" not in json.dumps(provider.requests) + repr(model)


def test_tools_by_name_need_a_resolver(provider):
    provider.replies = [calls(call("1", "now")), "ok"]
    with pytest.raises(GraphStateException, match="'now' is given by name"):
        provider.model(tool_names=["now"]).call("Go")
    provider.model(tool_names="now", tool_callback_resolver=StaticToolCallbackResolver(now, add)).call("Go")
    assert (results(provider), len(provider.requests[0]["tools"])) == ({"1": '"noon"'}, 1)


def test_run_tool_lets_the_exception_reach_its_caller():
    tools = tools_by_name(ToolCallbacks.from_(fail))
    with pytest.raises(ValueError, match="out of stock"):
        run_blocking(lambda driver: run_tool(driver, tools, ToolCall("1", "fail")))


@pytest.mark.parametrize("is_async", [False, True])
def test_a_tool_may_pause_the_graph_that_it_runs_in(ask, is_async):
    def plain():
        return interrupt("Sure?")

    async def awaited():
        return plain()

    tool = awaited if is_async else plain
    model = ScriptedChatModel(
        lambda prompt: (
            prompt.messages[-1].responses[0].response_data if prompt.messages[1:] else ToolCall("1", tool.__name__)
        ),
        default_options=ToolCallingChatOptions(tool_callbacks=[tool]),
    )
    graph = StateGraph().add_node("ask", lambda state: {"answer": ask(model, "Go").text})
    graph = graph.add_edge(START, "ask").add_edge("ask", END).compile()
    config = RunnableConfig.builder().thread_id("1").build()
    assert len(graph.invoke({}, config).get().interruptions()) == 1
    assert graph.invoke(Command(resume="yes"), config).get().value("answer").get() == '"yes"'
