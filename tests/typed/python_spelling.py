"""User code in Python's spelling. It is checked by mypy and pyright, and run."""

import asyncio
import operator
from collections.abc import AsyncIterator, Mapping
from typing import Annotated, Any, Literal, TypedDict, assert_type

from saa_graph import (
    END,
    START,
    Command,
    CompileConfig,
    GraphLifecycleListener,
    HumanFeedback,
    InterruptionMetadata,
    Message,
    MultiCommand,
    NodeOutput,
    Optional,
    OverAllState,
    RetryPolicy,
    RunnableConfig,
    Send,
    StateGraph,
    StateSnapshot,
    add_messages,
    interrupt,
)


class State(TypedDict):
    ports: list[str]
    tides: Annotated[list[str], operator.add]
    messages: Annotated[list[Message], add_messages]
    summary: str


def fan_out(state: OverAllState) -> list[Send]:
    return [Send("look_up", {"port": port}) for port in assert_type(state.as_type(State), State)["ports"]]


def look_up(state: OverAllState, config: RunnableConfig) -> dict[str, list[str]]:
    assert_type(config.thread_id(), Optional[str])
    return {"tides": [state.value("port", str).or_else_throw().upper()]}


def approve(state: OverAllState) -> Command[Literal["summarise"]]:
    return Command("summarise", {"messages": interrupt("Go on?")})


async def summarise(state: OverAllState) -> dict[str, Any]:
    async def words() -> AsyncIterator[str]:
        for tide in assert_type(state.value("tides", list[str]).get(), list[str]):
            yield tide

    return {"summary": words()}


class Listener(GraphLifecycleListener):
    async def on_complete(self, node_id: str, state: Mapping[str, Any], config: RunnableConfig) -> None:
        completed.append(node_id)


completed: list[str] = []
child = StateGraph(State).add_node("rest", lambda state: None).add_edge(START, "rest").add_edge("rest", END)
graph = (
    StateGraph(State)
    .add_node("look_up", look_up, retry=RetryPolicy(max_attempts=2), timeout=30)
    .add_node("approve", approve)
    .add_node("summarise", summarise)
    .add_node("flat", child)
    .add_node("child", child.compile())
    .add_node("wrapped", lambda state: {"summary": state["summary"].title()})
    .add_conditional_edges(START, fan_out, ["look_up"])
    .add_edge("look_up", "approve")
    .add_edge("summarise", "flat")
    .add_edge("flat", "child")
    .add_edge("child", "wrapped")
    .add_edge("wrapped", END)
    .compile(CompileConfig.builder().with_lifecycle_listener(Listener()).recursion_limit(50).build())
)


async def main() -> None:
    config = RunnableConfig.builder().thread_id("t").max_concurrency(2).build()
    paused = assert_type(await graph.ainvoke({"ports": ["a", "b"]}, config), Optional[OverAllState]).get()
    (pause,) = assert_type(paused.interruptions(), list[InterruptionMetadata])
    async with graph.stream(Command(answers={pause.id(): "yes"}), config) as stream:
        async for output in stream:
            assert_type(output, NodeOutput)
    history = assert_type(await graph.aget_state_history(config, limit=1), list[StateSnapshot])
    assert history[0].state()["summary"] == "Ab"
    assert completed[-1] == END


asyncio.run(main())

assert Command[str](goto_node="a", update={"k": 1}, graph=Command.PARENT).goto_node() == "a"
assert Command[str](resume="yes").is_answer()
assert Send(node="a", data={"k": 1}).node() == "a"
assert MultiCommand(goto_nodes=["a"], update={"k": 1}).goto_nodes() == ["a"]
assert HumanFeedback(data={"k": 1}, next_node_id="a").next_node_id() == "a"
