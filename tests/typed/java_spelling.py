"""User code in Java's spelling. It is checked by mypy and pyright, and run."""

from collections.abc import Mapping, Sequence
from typing import Any, assert_type

from saa_graph import (
    END,
    START,
    AppendStrategy,
    AsyncEdgeAction,
    AsyncGenerator,
    AsyncNodeAction,
    BaseCheckpointSaver,
    Checkpoint,
    Command,
    CommandAction,
    CompileConfig,
    CompiledGraph,
    EdgeAction,
    EdgeMappings,
    GraphLifecycleListener,
    HasVersions,
    KeyStrategy,
    KeyStrategyFactory,
    KeyStrategyFactoryBuilder,
    MemorySaver,
    NodeAction,
    NodeActionWithConfig,
    NodeOutput,
    Optional,
    OverAllState,
    RunnableConfig,
    SaverConfig,
    SaverConstant,
    StateGraph,
    StateSnapshot,
    StreamingChatGenerator,
    StreamingOutput,
    edge_async,
    node_async,
)


class Writer(NodeAction):
    def apply(self, state: OverAllState) -> dict[str, Any]:
        assert_type(state.value("input"), Optional[Any])
        assert_type(state.value("input", str).map(len).orElse(0), int)
        assert_type(state.value("tries", 0) + 1, int)
        generator = (
            StreamingChatGenerator.builder()
            .startingNode("writing")
            .startingState(state)
            .mapResult(lambda response: {"draft": response.getResult().getOutput().getText()})
            .build(["a ", "draft"])
        )
        return {"draft": generator}


class Publisher(NodeActionWithConfig):
    def apply(self, state: OverAllState, config: RunnableConfig) -> dict[str, Any]:
        return {"log": assert_type(config.threadId().orElseThrow(), str)}


class Waiter(AsyncNodeAction):
    async def apply(self, state: OverAllState) -> dict[str, Any]:
        return {}


class Dispatcher(EdgeAction):
    def apply(self, state: OverAllState) -> str:
        return "wait" if state.value("draft").isPresent() else END


class Picker(CommandAction):
    def apply(self, state: OverAllState, config: RunnableConfig) -> Command[str]:
        return Command("publish", {"log": "picked"})


class Listener(GraphLifecycleListener):
    def onStart(self, nodeId: str, state: Mapping[str, Any], config: RunnableConfig) -> None:
        started.append(nodeId)


class Longest(KeyStrategy):
    def apply(self, oldValue: Any, newValue: Any) -> Any:
        return max(oldValue or "", newValue, key=len)


class Strategies(KeyStrategyFactory):
    def apply(self) -> Mapping[str, KeyStrategy]:
        return {"draft": Longest()}


class ForgetfulSaver(BaseCheckpointSaver, HasVersions):
    def list(self, config: RunnableConfig) -> Sequence[Checkpoint]:
        return []

    def get(self, config: RunnableConfig) -> Optional[Checkpoint]:
        return Optional.empty()

    def put(self, config: RunnableConfig, checkpoint: Checkpoint) -> RunnableConfig:
        return config.withCheckPointId(checkpoint.getId())

    def clear(self, config: RunnableConfig) -> bool:
        return False

    def versionsByThreadId(self, thread: str | RunnableConfig | None) -> Any:
        return []


class Nothing(AsyncGenerator[str]):
    def next(self) -> AsyncGenerator.Data[str]:
        return AsyncGenerator.Data.done()


started: list[str] = []
assert ForgetfulSaver().lastVersionByThreadId("t").isEmpty()
assert list(Nothing()) == []
assert StateGraph(Strategies()).getName() is None
assert StateGraph(lambda: {"log": AppendStrategy()}).getOverAllStateFactory() is None

factory = KeyStrategyFactoryBuilder().addStrategy("draft").addPatternStrategy("log", KeyStrategy.APPEND).build()
savers = SaverConfig.builder().register(SaverConstant.MEMORY, MemorySaver()).build()
graph = (
    StateGraph("review", factory)
    .addNode("write", node_async(Writer()))
    .addNode("wait", Waiter())
    .addNode("note", AsyncNodeAction.node_async(lambda state: {"log": "noted"}))
    .addNode("pick", Picker(), {"publish": "publish"})
    .addNode("publish", Publisher())
    .addEdge(StateGraph.START, "write")
    .addConditionalEdges("write", edge_async(Dispatcher()), EdgeMappings.builder().to("wait").toEND().build())
    .addConditionalEdges("wait", AsyncEdgeAction.edge_async(lambda state: "on"), {"on": "note"})
    .addEdge("note", "pick")
    .addEdge("publish", END)
    .compile(
        CompileConfig.builder().saverConfig(savers).withLifecycleListener(Listener()).interruptBefore("publish").build()
    )
)
assert_type(graph.stateGraph, StateGraph)
config = (
    RunnableConfig.builder().addMetadata("user", "u").threadId("t").streamMode(CompiledGraph.StreamMode.VALUES).build()
)

stream: AsyncGenerator[NodeOutput] = graph.stream({"input": "hello"}, config)
assert [output.chunk() for output in stream if isinstance(output, StreamingOutput)] == ["a ", "draft"]
state = assert_type(graph.getState(config), StateSnapshot).state()
state.withResume()
state.withHumanFeedback(OverAllState.HumanFeedback({"ok": True}, "publish"))
resumed = graph.streamFromInitialNode(state, config)
assert assert_type(resumed.next().getData().get(), NodeOutput).node() == "publish"
resumed.forEachAsync(lambda output: assert_type(output, NodeOutput)).thenRun(lambda: None).join()
assert assert_type(next(graph.stream({}).map(lambda output: output.node())), str) == START

assert_type(graph.call({"input": "again"}), Optional[OverAllState])
assert assert_type(OverAllState.updateState({"k": 1}, {"k": 2}), dict[str, Any]) == {"k": 2}
assert assert_type(OverAllState().updateState({"input": 1}), Mapping[str, Any]) == {"input": 1}
assert started[0] == START
