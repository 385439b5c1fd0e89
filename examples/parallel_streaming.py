"""Translates and rephrases a query in two branches that stream at once, and merges their results."""

from typing import Any

from examples import language_nodes
from examples.chat_model import ChatModel, chat_model
from examples.console import show, text_from_user
from saa_graph import (
    END,
    START,
    ChatResponse,
    CompiledGraph,
    KeyStrategy,
    KeyStrategyFactoryBuilder,
    NodeAction,
    OverAllState,
    StateGraph,
    node_async,
)


class TranslateNode(language_nodes.TranslateNode):
    """Adds to the append key `progress` twice: beside its generator, and when that ends."""

    def apply(self, state: OverAllState) -> dict[str, Any]:
        return {**super().apply(state), "progress": "translation started"}

    def result_of(self, response: ChatResponse) -> dict[str, Any]:
        return {**super().result_of(response), "progress": "translation finished"}


class MergeResultsNode(NodeAction):
    def apply(self, state: OverAllState) -> dict[str, Any]:
        translation = state.value("translate_content", list[str]).orElseThrow()
        variants = state.value("expander_content", list[str]).orElseThrow()
        return {"merge_result": {"translation": translation, "variants": variants}, "progress": "merged"}


def build_graph(model: ChatModel | None = None) -> CompiledGraph:
    model = model or chat_model(language_nodes.script)
    key_strategy_factory = (
        KeyStrategyFactoryBuilder()
        .addStrategy("query")
        .addPatternStrategy("(expander|translate|merge)_.*", KeyStrategy.REPLACE)
        .addStrategy("progress", KeyStrategy.APPEND)
        .build()
    )
    return (
        StateGraph("Parallel streaming", key_strategy_factory)
        .addNode("translate", node_async(TranslateNode(model)))
        .addNode("expander", node_async(language_nodes.ExpanderNode(model)))
        .addNode("merge", node_async(MergeResultsNode()))
        .addEdge(START, "translate")
        .addEdge(START, "expander")
        .addEdge("translate", "merge")
        .addEdge("expander", "merge")
        .addEdge("merge", END)
        .compile()
    )


def main() -> None:
    model = chat_model(language_nodes.script)
    print(f"Model: {model.label}")
    show(build_graph(model).stream({"query": text_from_user("Query:", language_nodes.SAMPLE)}))


if __name__ == "__main__":
    main()
