import operator

import pytest

from saa_graph import (
    END,
    START,
    AppendStrategy,
    Command,
    CompileConfig,
    GraphRepresentation,
    MemorySaver,
    SaverConfig,
    SqliteSaver,
)
from saa_graph.agent import HumanInTheLoopHook, ToolContextHelper
from saa_graph.ai import ToolCall, ToolContext, UserMessage
from saa_graph.v1_1 import StateGraph
from tests.agent.agents import WAYS, add, roles, run, scripted, texts, thread

ADD = ToolCall("1", "add", {"a": 1, "b": 2})


def chain(*nodes, saver=None, keys=None):
    graph = StateGraph({"messages": AppendStrategy()} if keys is None else keys)
    ids = [node.id() for node in nodes]
    for node in nodes:
        graph.add_node(node.id(), node)
    for source, target in zip([START, *ids], [*ids, END], strict=True):
        graph.add_edge(source, target)
    return graph.compile(CompileConfig.builder().saver_config(SaverConfig().register(saver or MemorySaver())).build())


@pytest.mark.parametrize("way", WAYS)
def test_agents_pass_on_their_replies_even_repeated_ones(way):
    writer, _ = scripted([ADD, "same"], "writer", tools=[add], output_key="draft")
    critic, model = scripted(["same"], "critic", instruction="Judge {draft}")
    state = run(way, chain(writer.as_node(), critic.as_node()), {"messages": [UserMessage("x")]})
    assert texts(state["messages"]) == ["x", "same", "same"] and state["draft"].text == "same"
    assert texts(model.prompts[0].messages) == ["x", "same", "Judge same"]


def test_the_two_flags():
    agent, model = scripted([ADD, "3"], tools=[add], instruction="Add")
    state = chain(agent.as_node(False, True)).invoke({"messages": ["x"]}).get()
    assert texts(model.prompts[0].messages) == ["Add"]
    assert roles(state["messages"][1:]) == "user assistant tool assistant"


def test_its_outputs_stream_through_under_its_name():
    graph = chain(scripted(["one two"])[0].as_node())
    chunks = [each for each in list(graph.stream({"input": "x"}))[1:-1] if each.is_chunk()]
    assert [(each.agent(), each.chunk()) for each in chunks] == [("subgraph_a", "one"), ("subgraph_a", " two")]
    assert "_AGENT_MODEL_" in graph.get_graph(GraphRepresentation.Type.ASCII).content()


def test_only_its_writes_reach_the_parent_and_a_plain_messages_key_keeps_the_history():
    def count(context: ToolContext):
        ToolContextHelper.get_state_for_update(context).get().update(total=1, log="tool")

    agent, _ = scripted([ToolCall("1", "count"), "ok"], tools=[count])
    graph = chain(
        agent.as_node(), keys={"total": lambda old, new: operator.add(old or 0, new), "log": AppendStrategy()}
    )
    state = graph.invoke({"messages": [UserMessage("x")], "total": 5, "log": ["start"]}).get()
    assert (state["total"], state["log"], texts(state["messages"])) == (6, ["start", "tool"], ["x", "ok"])


def test_an_approval_reaches_the_parent_and_the_resume_enters_the_child(tmp_path):
    agent, model = scripted([ADD, "3"], tools=[add], instruction="Add", hooks=[HumanInTheLoopHook(["add"])])
    with SqliteSaver(tmp_path / "runs.db") as saver:
        [pause] = chain(agent.as_node(), saver=saver).invoke({"messages": ["x"]}, thread()).get().interruptions()
    with SqliteSaver(tmp_path / "runs.db") as saver:
        state = chain(agent.as_node(), saver=saver).invoke(Command(answers={pause.id(): "approve"}), thread()).get()
    assert state["messages"][-1].text == "3" and len(state["messages"]) == len(model.prompts) == 2


@pytest.mark.parametrize("returns_all", [False, True])
def test_an_agent_with_a_saver_remembers_its_turns_and_sees_nothing_twice(returns_all):
    saver = MemorySaver()
    agent, model = scripted([ADD, "ok", "ok"], tools=[add], saver=saver)
    graph = chain(agent.as_node(True, returns_all), saver=saver)
    for _ in range(2):
        state = graph.invoke({"messages": [UserMessage("x")]}, thread()).get()
    assert texts(model.prompts[-1].messages) == ["x", "", "", "ok", "x"]
    assert texts(state["messages"]) == ["x", *["", ""] * returns_all, "ok", "x", "ok"]
