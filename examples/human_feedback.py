"""Streams variants of a query, pauses, and translates it only if a person says so."""

from typing import Any

from examples.chat_model import ChatModel, chat_model
from examples.console import confirm, show, text_from_user
from examples.language_nodes import SAMPLE, ExpanderNode, TranslateNode, script
from saa_graph import (
    END,
    START,
    AsyncNodeGenerator,
    CompileConfig,
    CompiledGraph,
    EdgeAction,
    HumanNode,
    KeyStrategy,
    MemorySaver,
    NodeAction,
    OverAllState,
    ReplaceStrategy,
    RunnableConfig,
    SaverConfig,
    SaverConstant,
    StateGraph,
    edge_async,
    node_async,
)


class HumanFeedbackNode(NodeAction):
    def apply(self, state: OverAllState) -> dict[str, Any]:
        feedback = state.humanFeedback()
        is_approved = feedback is not None and feedback.data().get("feed_back", False)
        return {"human_next_node": "translate" if is_approved else END}


class HumanFeedbackDispatcher(EdgeAction):
    def apply(self, state: OverAllState) -> str:
        return state.value("human_next_node", END)


def key_strategies() -> dict[str, KeyStrategy]:
    keys = ["query", "expander_number", "expander_content", "translate_language", "translate_content"]
    return {key: ReplaceStrategy() for key in [*keys, "human_next_node"]}


def _state_graph(model: ChatModel, human_node: NodeAction) -> StateGraph:
    return (
        StateGraph("Human feedback", key_strategies)
        .addNode("expander", node_async(ExpanderNode(model)))
        .addNode("human_feedback", node_async(human_node))
        .addNode("translate", node_async(TranslateNode(model)))
        .addEdge(START, "expander")
        .addEdge("expander", "human_feedback")
        .addEdge("translate", END)
    )


def build_graph(model: ChatModel | None = None) -> CompiledGraph:
    """Pauses because its config says so."""
    saver_config = SaverConfig.builder().register(SaverConstant.MEMORY, MemorySaver()).build()
    mappings = {"translate": "translate", END: END}
    return (
        _state_graph(model or chat_model(script), HumanFeedbackNode())
        .addConditionalEdges("human_feedback", edge_async(HumanFeedbackDispatcher()), mappings)
        .compile(CompileConfig.builder().saverConfig(saver_config).interruptBefore("human_feedback").build())
    )


def build_graph_with_human_node(model: ChatModel | None = None) -> CompiledGraph:
    """Pauses in a `HumanNode`, and goes where the feedback says."""
    human_node = HumanNode.builder().build()
    return (
        _state_graph(model or chat_model(script), human_node)
        .addConditionalEdges("human_feedback", edge_async(human_node.think), {"translate": "translate", END: END})
        .compile()
    )


class GraphHumanController:
    """One method for each HTTP request of the Java application. It serves either graph."""

    def __init__(self, graph: CompiledGraph) -> None:
        self.graph = graph

    def expand(self, thread_id: str, query: str, expander_number: int = 3) -> AsyncNodeGenerator:
        config = RunnableConfig.builder().threadId(thread_id).build()
        return self.graph.stream({"query": query, "expander_number": expander_number}, config)

    def resume(self, thread_id: str, feed_back: bool) -> AsyncNodeGenerator:
        config = RunnableConfig.builder().threadId(thread_id).build()
        state = self.graph.getState(config).state()
        state.withResume()
        state.withHumanFeedback(OverAllState.HumanFeedback({"feed_back": feed_back}, "translate" if feed_back else END))
        return self.graph.streamFromInitialNode(state, config)


def main() -> None:
    model = chat_model(script)
    print(f"Model: {model.label}")
    controller = GraphHumanController(build_graph(model))
    show(controller.expand("console", text_from_user("Query:", SAMPLE)))
    show(controller.resume("console", confirm("Translate it?")))


if __name__ == "__main__":
    main()
