import pytest

from examples import tool_agent
from examples.chat_model import ScriptedModel
from saa_graph import END, AssistantMessage, MaxIterationsException, RunnableConfig, ToolCall
from saa_graph.testing import ScriptedChatModel
from tests.examples.outputs import steps, text_by_label


def test_the_agent_answers_from_its_tools(read):
    outputs = read(tool_agent.build_graph().stream({"messages": "12 * 7 and 1 / 8?"}))
    assert steps(outputs)[2:] == ["_AGENT_MODEL_", "_AGENT_TOOL_", "_AGENT_MODEL_", END]
    assert text_by_label(outputs) == {"_AGENT_MODEL_": "12 * 7 = 84; 1 / 8 = 0.125"}
    _, request, results, _ = outputs[-1].state()["messages"]
    assert [result.id for result in results.responses] == [call.id for call in request.tool_calls]


def test_a_thread_keeps_the_chat():
    graph, config = tool_agent.build_graph(), RunnableConfig.builder().thread_id("t").build()
    graph.invoke({"messages": "hello"}, config)
    messages = graph.invoke({"messages": "2 + 2"}, config).get()["messages"]
    assert [message.role for message in messages] == ["user", "assistant", "user", "assistant", "tool", "assistant"]
    assert messages[-1].text == "2 + 2 = 4"


@pytest.mark.parametrize(
    ("name", "arguments", "error"),
    [
        ("calculate", {"left": 1, "sign": "/", "right": 0}, "division by zero"),
        ("calculate", '{"left": ', "Invalid JSON"),
        ("calculate", {"left": 1}, "sign: Field required"),
        ("forecast", {}, "no tool named 'forecast'"),
    ],
)
def test_a_bad_call_goes_back_to_the_model(name, arguments, error):
    model = ScriptedChatModel([ToolCall("1", name, arguments), "Sorry."])
    tool_agent.build_agent(model).call("go")
    assert error in model.prompts[-1].messages[-1].responses[0].response_data


def test_the_guard_ends_a_model_that_never_stops_calling():
    model = ScriptedModel(lambda messages: AssistantMessage(tool_calls=[ToolCall("1", "calculate")]))
    with pytest.raises(MaxIterationsException):
        tool_agent.build_graph(model).invoke({"messages": "go"})
