import asyncio

import pytest

from saa_graph import GraphRunnerException, GraphStateException
from saa_graph.ai import AssistantMessage, ChatResponse, ToolCall, Usage
from saa_graph.testing import ScriptedChatModel


def test_it_gives_its_replies_in_order_and_records_its_prompts():
    calls = [ToolCall("1", "f"), ToolCall("2", "g")]
    model = ScriptedChatModel(["a", AssistantMessage("b"), calls[0], calls, TimeoutError("slow")])
    replies = [model.call(str(n)).message for n in range(4)]
    assert [(each.text, each.tool_calls) for each in replies] == [("a", []), ("b", []), ("", calls[:1]), ("", calls)]
    with pytest.raises(TimeoutError):
        model.call("4")
    with pytest.raises(GraphRunnerException, match="no reply left for call 6"):
        model.call("5")
    assert [prompt.get_contents() for prompt in model.prompts] == list("012345")


def test_a_function_may_be_plain_or_async():
    async def later(prompt):
        return prompt.get_contents().upper()

    for function in (later, lambda prompt: prompt.get_contents().upper()):
        assert ScriptedChatModel(function).call("a") == asyncio.run(ScriptedChatModel(function).acall("a")) == "A"


def test_it_streams_words_and_then_the_calls_and_the_usage():
    reply = ChatResponse(AssistantMessage(" one\ntwo ", tool_calls=[ToolCall("1", "f")]), {"usage": Usage(1, 2)})
    chunks = list(ScriptedChatModel([reply]).stream("Hi"))
    assert chunks == [" one", "\ntwo", " ", ""]
    assert [chunk.has_tool_calls() for chunk in chunks] == [False, False, False, True]
    assert chunks[-1].get_metadata().get_usage() == Usage(1, 2)


@pytest.mark.parametrize("replies", ["text", None, [7]])
def test_what_is_no_script_is_refused(replies):
    with pytest.raises(GraphStateException):
        ScriptedChatModel(replies)
