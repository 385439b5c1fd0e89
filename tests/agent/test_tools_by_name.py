"""Tools that are named in one place and found by a resolver in another, as Spring's beans are."""

import pytest

from saa_graph import GraphStateException, OverAllState
from saa_graph.agent import ReactAgent
from saa_graph.ai import AssistantMessage, ChatClient, StaticToolCallbackResolver, ToolCall, ToolCallingChatOptions
from saa_graph.node import ToolNode
from saa_graph.testing import ScriptedChatModel
from tests.agent.agents import add, results

ADD = ToolCall("1", "add", {"a": 1, "b": 2})
NAMES = ToolCallingChatOptions(tool_names=["add"])
PLACES = {
    "agent": lambda model: {"model": model, "tool_names": ["add"]},
    "agent's options": lambda model: {"model": model, "chat_options": NAMES},
    "client": lambda model: {"chat_client": ChatClient(model, default_tool_names=["add"])},
    "client's options": lambda model: {"chat_client": ChatClient(model, default_options=NAMES)},
}
RESOLVERS = pytest.mark.parametrize(
    "resolver", [StaticToolCallbackResolver(add), {"add": add}.get], ids=["object", "function"]
)


@RESOLVERS
@pytest.mark.parametrize("place", PLACES)
def test_an_agents_resolver_finds_a_tool_wherever_it_is_named(place, resolver):
    model = ScriptedChatModel([ADD, "3"])
    agent = ReactAgent("a", resolver=resolver, **PLACES[place](model))
    assert results(agent.invoke("1 + 2?").get()["messages"]) == {"1": "3"}
    assert [tool.get_tool_definition().name() for tool in model.prompts[0].options.get_tool_callbacks()] == ["add"]


@pytest.mark.parametrize("place", PLACES)
def test_a_name_that_the_resolver_does_not_know_is_refused(place):
    with pytest.raises(GraphStateException, match="'add' is given by name"):
        ReactAgent("a", resolver=lambda name: None, **PLACES[place](ScriptedChatModel([])))


@RESOLVERS
def test_a_resolver_finds_a_tool_that_was_not_offered(resolver):
    agent = ReactAgent("a", ScriptedChatModel([ADD, "3"]), resolver=resolver)
    assert results(agent.invoke("1 + 2?").get()["messages"]) == {"1": "3"}

    state = OverAllState({"messages": [AssistantMessage(tool_calls=[ADD])]})
    assert results([ToolNode(tool_callback_resolver=resolver).apply(state)["messages"]]) == {"1": "3"}


def test_what_is_no_resolver_is_named():
    with pytest.raises(GraphStateException, match="resolver is of type list"):
        ReactAgent("a", ScriptedChatModel([]), tool_names=["add"], resolver=[add])


def test_each_of_springs_options_has_its_getter():
    options = ToolCallingChatOptions(
        top_k=3, frequency_penalty=0.1, presence_penalty=0.2, stop_sequences="x", tool_names="a", tool_context={"k": 1}
    )
    assert (options.getTopK(), options.getFrequencyPenalty(), options.getPresencePenalty()) == (3, 0.1, 0.2)
    assert (options.getStopSequences(), options.getToolNames(), options.getToolContext()) == (["x"], {"a"}, {"k": 1})
    unset = ToolCallingChatOptions()
    assert (unset.getStopSequences(), unset.getToolNames(), unset.getToolContext()) == (None, set(), {})
