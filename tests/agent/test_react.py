import asyncio
import logging
from concurrent.futures import ThreadPoolExecutor

import attrs
import pytest

from saa_graph import (
    END,
    START,
    AppendStrategy,
    CompileConfig,
    GraphRunnerException,
    GraphStateException,
    MaxIterationsException,
    MemorySaver,
    OutputType,
    SqliteSaver,
    StateGraph,
)
from saa_graph.agent import AgentException, AgentHook, AgentInstructionMessage, ReactAgent
from saa_graph.ai import (
    AssistantMessage,
    ChatClient,
    ChatOptions,
    ModelException,
    OutputConversionException,
    StaticToolCallbackResolver,
    TemplateException,
    ToolCall,
    UserMessage,
)
from saa_graph.testing import ScriptedChatModel
from tests.agent.agents import WAYS, add, fault, results, roles, run, scripted, texts, thread
from tests.ai.provider import Provider, Raw, call, calls

ADD = ToolCall("1", "add", {"a": 1, "b": 2})


@attrs.define
class Verdict:
    score: int


@pytest.mark.parametrize("way", WAYS)
def test_a_tool_call_through_the_real_client(way, tmp_path):
    with Provider([calls(call("1", "add", a=1, b=2)), "It is 3.", "Yes."]) as provider:
        with SqliteSaver(tmp_path / "runs.db") as saver:
            agent = ReactAgent(name="a", model=provider.model(), tools=[add], saver=saver, system_prompt="Be {brief}.")
            run(way, agent, "1 + 2?", thread())
            messages = run(way, agent, "Sure?", thread())["messages"]
        assert roles(messages) == "user assistant tool assistant user assistant"
        assert results(messages) == {"1": "3"} and messages[-1].text == "Yes."
        assert provider.requests[-1]["messages"][0] == {"role": "system", "content": "Be {brief}."}
        assert [tool["function"]["name"] for tool in provider.requests[-1]["tools"]] == ["add"]
        assert [bool(each.get("stream")) for each in provider.requests] == ["stream" in way] * 3


def test_a_stream_has_javas_nodes_types_and_usage():
    with Provider([calls(call("1", "add", a=1, b=2)), "It is 3."]) as provider:
        outputs = list(ReactAgent(name="a", model=provider.model(), tools=[add]).stream("1 + 2?"))
    steps = [each for each in outputs[1:-1] if not each.is_chunk()]
    assert [(each.node(), each.get_output_type()) for each in steps] == [
        ("_AGENT_HOOK_InstructionAgentHook.before", OutputType.AGENT_HOOK_FINISHED),
        ("_AGENT_MODEL_", OutputType.AGENT_MODEL_FINISHED),
        ("_AGENT_TOOL_", OutputType.AGENT_TOOL_FINISHED),
        ("_AGENT_MODEL_", OutputType.AGENT_MODEL_FINISHED),
    ]
    assert "".join(each.chunk() or "" for each in outputs[1:-1] if each.is_chunk()) == steps[-1].message().text
    assert {each.agent() for each in steps} == {"a"} and steps[-1].token_usage().get_total_tokens() == 13


def test_stream_messages_gives_chunks_and_results():
    agent, _ = scripted([ADD, "It is 3."], tools=[add])
    messages = list(agent.stream_messages("1 + 2?"))
    assert results(messages) == {"1": "3"} and "".join(texts(messages)) == "It is 3."


def test_every_kind_of_input_on_one_thread():
    agent, _ = scripted(lambda prompt: prompt.messages[-1].text.upper(), saver=MemorySaver())
    inputs = [
        "a",
        UserMessage("b"),
        [UserMessage("c")],
        {"input": "d"},
        {"messages": [{"role": "user", "content": "e"}]},
    ]
    assert [agent.call(each, thread()).text for each in inputs] == list("ABCDE")
    assert asyncio.run(agent.acall("f", thread())).text == "F"
    assert "".join(texts(agent.get_current_state(thread()).state()["messages"])) == "aAbBcCdDeEfF"
    with pytest.raises(AgentException, match="nothing to send"):
        agent.call({})


def test_a_failed_model_call_raises_and_the_thread_resumes():
    with Provider([Raw({"error": {"message": "no credit"}}, 402), "Hello."]) as provider:
        agent = ReactAgent(name="a", model=provider.model(), saver=MemorySaver())
        with pytest.raises(ModelException, match="no credit"):
            agent.call("Hi", thread())
        assert texts(agent.invoke(None, thread()).get()["messages"]) == ["Hi", "Hello."]


def test_the_instruction_follows_the_input_and_is_rendered_once(tmp_path):
    with SqliteSaver(tmp_path / "runs.db") as saver:
        agent, model = scripted([ADD, "ok"], tools=[add], instruction='On {input}, give {"a": 1}', saver=saver)
        agent.call("{secret}", thread())
        stored = agent.get_current_state(thread()).state()["messages"][1]
    assert texts(model.prompts[1].messages[:2]) == ["{secret}", 'On {secret}, give {"a": 1}']
    assert isinstance(stored, AgentInstructionMessage) and stored.is_rendered()


def test_a_hook_may_supply_the_instructions_variables():
    class Topic(AgentHook):
        def before_agent(self, state, config):
            return {"topic": state["input"].upper()}

    agent, model = scripted(["1", "2"], instruction="About {topic}", hooks=[Topic()], saver=MemorySaver())
    agent.call("x", thread())
    agent.call("y", thread())
    assert texts(model.prompts[1].messages) == ["x", "About X", "1", "y", "About Y"]
    with pytest.raises(TemplateException, match="topic"):
        scripted(["1"], instruction="About {topic}")[0].call("x")


def test_the_output_schema_is_sent_once_with_its_braces():
    agent, model = scripted([ADD, "{}"], tools=[add], instruction="Go", output_schema='{"type": {name}}')
    agent.call("x")
    assert [prompt.messages[1].text for prompt in model.prompts] == ['Go\n{"type": {name}}'] * 2


@pytest.mark.parametrize("way", WAYS)
def test_the_output_key_gets_the_reply_too(way):
    state = run(way, scripted(["Hello there"], output_key="answer")[0], "Hi")
    assert state["answer"].text == "Hello there" and texts(state["messages"]) == ["Hi", "Hello there"]


def test_call_entity_lets_the_model_correct_a_bad_reply():
    agent, model = scripted(['{"score": "high"}', '```json\n{"score": 3}\n```'], output_type=Verdict)
    assert agent.call_entity("Rate it") == Verdict(3)
    assert "score" in model.prompts[1].messages[-1].text and "not a valid Verdict" in model.prompts[1].messages[-1].text
    agent, model = scripted(lambda prompt: "no", output_type=Verdict, saver=MemorySaver())
    for total in (3, 6):
        with pytest.raises(OutputConversionException):
            asyncio.run(agent.acall_entity("Rate it", thread()))
        assert len(model.prompts) == total
    assert agent.call("Rate it").text == "no"
    with pytest.raises(GraphStateException, match="output_type"):
        scripted([])[0].call_entity("x")


def test_a_model_that_never_stops_ends_at_the_limit():
    model = ScriptedChatModel(lambda prompt: ADD)
    with pytest.raises(MaxIterationsException, match=r"1000 times.*max_iterations"):
        ReactAgent(name="a", model=model, tools=[add]).call("x")
    agent, model = scripted([ADD, ADD, ADD, "done"], tools=[add], max_iterations=2, saver=MemorySaver())
    with pytest.raises(MaxIterationsException):
        agent.call("x", thread())
    assert len(model.prompts) == 2 and agent.call(None, thread()).text == "done"


def test_a_compile_config_brings_its_own_limit():
    agent, _ = scripted(lambda _: ADD, tools=[add], compile_config=CompileConfig.builder().recursion_limit(7).build())
    with pytest.raises(MaxIterationsException, match=r"\(7\)"):
        agent.call("x")


@pytest.mark.parametrize("way", ["invoke", "stream"])
def test_ids_that_a_model_repeats_become_unique(way):
    agent, _ = scripted([[ADD, ADD], ADD, ADD, ADD, "done"], tools=[add])
    messages = run(way, agent, "x")["messages"]
    assert len(results(messages)) == 5 and fault(messages) is None


def test_one_agent_serves_threads_and_tasks():
    agent, _ = scripted(lambda p: p.messages[0].text if len(p.messages) > 1 else ADD, tools=[add], saver=MemorySaver())
    names = [str(number) for number in range(30)]
    with ThreadPoolExecutor(6) as pool:
        assert list(pool.map(lambda name: agent.call(name, thread(name)).text, names)) == names

    async def all_at_once():
        return await asyncio.gather(*(agent.acall(name) for name in names))

    assert texts(asyncio.run(all_at_once())) == names


def test_time_travel_replays_from_a_checkpoint():
    agent, _ = scripted([ADD, "first", "second"], tools=[add], saver=MemorySaver())
    agent.call("x", thread())
    after_tools = agent.get_and_compile_graph().get_state_history(thread())[1]
    assert texts(agent.invoke("", after_tools.config()).get()["messages"]) == ["x", "", "", "second"]


def test_javas_builder_with_options_and_a_client():
    model = ScriptedChatModel([ADD, "3"], default_options=ChatOptions(model="m", temperature=1))
    client = ChatClient(model, default_system="Be brief.", default_tools=[add])
    agent = ReactAgent.builder().name("a").chatClient(client).chatOptions(ChatOptions(temperature=0)).build()
    assert results(agent.invoke("x").get()["messages"]) == {"1": "3"}
    prompt = model.prompts[0]
    assert (prompt.options.model, prompt.options.temperature, prompt.messages[0].text) == ("m", 0, "Be brief.")


def test_setters_reach_later_runs_and_logging_tells_of_calls(caplog):
    agent, model = scripted([ADD, "ok"], tools=[add], enable_logging=True)
    agent.set_instruction("Go")
    agent.set_system_prompt("Be brief.")
    with caplog.at_level(logging.INFO, "saa_graph.agent"):
        agent.call("x")
    assert texts(model.prompts[0].messages) == ["Be brief.", "x", "Go"] and "runs add" in caplog.text


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"name": None}, "name"),
        ({"model": "gpt"}, "ChatModel"),
        ({"tools": [add, add]}, "Two tools"),
        ({"tool_names": ["sub"]}, "'sub'"),
        ({"hooks": [AgentHook]}, "the class AgentHook"),
        ({"hooks": [AgentHook(), AgentHook()]}, "Two hooks"),
        ({"interceptors": [print]}, "ModelInterceptor"),
        ({"saver": "runs.db"}, "saver"),
        ({"max_iterations": 0}, "max_iterations"),
        ({"state": {"messages": lambda old, new: new}}, "ReplaceAllWith"),
    ],
)
def test_bad_settings_are_refused_by_name(settings, cause):
    with pytest.raises(GraphStateException, match=cause):
        ReactAgent(**{"name": "a", "model": ScriptedChatModel([]), **settings})


def test_a_config_of_another_type_is_refused():
    with pytest.raises(GraphRunnerException, match="RunnableConfig"):
        scripted([])[0].call("x", {"thread_id": "t"})


def test_the_hooks_and_state_of_java_1_0():
    hooks = {
        f"{name}_hook": lambda state, name=name: {"log": name}
        for name in ("pre_llm", "post_llm", "pre_tool", "post_tool")
    }
    agent, _ = scripted([ADD, "3"], tools=[add], state=lambda: {"log": AppendStrategy()}, **hooks)
    state = agent.get_and_compile_graph().invoke({"messages": UserMessage("x")}).get()
    assert state["log"] == ["pre_llm", "post_llm", "pre_tool", "post_tool", "pre_llm", "post_llm"]


def test_should_continue_function_ends_the_run_with_a_valid_history():
    agent, _ = scripted([ADD], tools=[add], should_continue_function=lambda state: False)
    assert "not run" in results(agent.invoke("x").get()["messages"])["1"]


@pytest.mark.parametrize("way", ["invoke", "ainvoke"])
@pytest.mark.parametrize("adapter", ["as_node_action", "as_async_node_action"])
def test_the_constructor_and_node_actions_of_java_1_0(way, adapter):
    client = ChatClient(ScriptedChatModel([ADD, "3"]))
    agent = ReactAgent("a", client, StaticToolCallbackResolver(add), 10)
    graph = StateGraph().add_node("n", getattr(agent, adapter)("q", "r")).add_edge(START, "n").add_edge("n", END)
    assert run(way, graph.compile(), {"q": "1 + 2?"})["r"] == "3"


def test_input_key_becomes_the_message():
    agent, model = scripted([AssistantMessage("ok")], input_key="draft", instruction="Review it")
    agent.invoke({"draft": "A poem"})
    assert texts(model.prompts[0].messages) == ["A poem", "Review it"]
