"""Sorts a customer's message by sentiment and then by topic, and records what to do about it."""

import re
from collections.abc import Sequence
from typing import Any

from examples.chat_model import ChatModel, chat_model
from examples.console import text_from_user
from saa_graph import (
    END,
    START,
    CompiledGraph,
    EdgeAction,
    KeyStrategyFactoryBuilder,
    Message,
    NodeAction,
    OverAllState,
    ReplaceStrategy,
    StateGraph,
    edge_async,
    node_async,
)
from saa_graph.ai import ChatClient
from saa_graph.diagram import GraphRepresentation
from saa_graph.node import QuestionClassifierNode

SAMPLE = "My parcel is two weeks late and the tracking page shows nothing."
SENTIMENTS = ("positive", "negative")
TOPICS = ("after-sale", "transportation", "quality", "others")
SOLUTIONS = {
    "positive": "pass the praise on to the team",
    "after-sale": "open a return or refund case",
    "transportation": "trace the parcel with the carrier",
    "quality": "send a replacement and report the defect",
    "others": "hand the message to a member of staff",
}


def category_in(state: OverAllState, categories: Sequence[str]) -> str:
    """The category that the classifier's reply names first. A reply that names none gets the last category."""
    reply = state.value("classifier_output", str).orElse("").lower()
    return min((category for category in categories if category in reply), key=reply.index, default=categories[-1])


class RecordingNode(NodeAction):
    def apply(self, state: OverAllState) -> dict[str, Any]:
        return {"solution": SOLUTIONS[category_in(state, list(SOLUTIONS))]}


class CategoryDispatcher(EdgeAction):
    def __init__(self, categories: Sequence[str]) -> None:
        self.categories = categories

    def apply(self, state: OverAllState) -> str:
        return category_in(state, self.categories)


def classifier(model: ChatModel, categories: Sequence[str]) -> QuestionClassifierNode:
    client = ChatClient.builder(model).build()
    return QuestionClassifierNode.builder().chatClient(client).inputTextKey("input").categories(categories).build()


def build_state_graph(model: ChatModel) -> StateGraph:
    key_strategy_factory = (
        KeyStrategyFactoryBuilder()
        .addPatternStrategy("input", ReplaceStrategy())
        .addPatternStrategy("classifier_output", ReplaceStrategy())
        .addPatternStrategy("solution", ReplaceStrategy())
        .build()
    )
    return (
        StateGraph("Customer service", key_strategy_factory)
        .addNode("sentiment", node_async(classifier(model, SENTIMENTS)))
        .addNode("topic", node_async(classifier(model, TOPICS)))
        .addNode("recorder", node_async(RecordingNode()))
        .addEdge(START, "sentiment")
        .addConditionalEdges(
            "sentiment", edge_async(CategoryDispatcher(SENTIMENTS)), {"positive": "recorder", "negative": "topic"}
        )
        .addConditionalEdges("topic", edge_async(CategoryDispatcher(TOPICS)), dict.fromkeys(TOPICS, "recorder"))
        .addEdge("recorder", END)
    )


def build_graph(model: ChatModel | None = None) -> CompiledGraph:
    return build_state_graph(model or chat_model(script)).compile()


def solve(graph: CompiledGraph, text: str) -> str:
    return graph.invoke({"input": text}).get().value("solution", str).get()


_PRAISE = r"\b(love|great|excellent|perfect|wonderful|amazing|awesome|fantastic|happy|good|fast|best)|好|棒|满意|喜欢"
_DOUBT = r"\b(not|never|but|however|hardly)\b|n['’]t\b|\?|不|没|但"
_TOPIC_WORDS = {
    "after-sale": r"\b(refund|return|warranty|repair|exchange|money back|charged|cancel)|退|保修|售后|维修",
    "transportation": r"\b(parcel|package|deliver|shipp|courier|tracking|late\b|delay|lost|arrive)|快递|物流|发货",
    "quality": r"\b(broke|defect|faulty|crack|leak|damage|quality|scratch|torn|stopped working)|质量|坏|破",
}
_COMPLAINT = (
    rf"{_TOPIC_WORDS['after-sale']}|\b(late\b|delay|lost|broke|defect|faulty|crack|leak|damage|bad|awful)|坏|差"
)


def script(messages: Sequence[Message]) -> str:
    """Classifies by keywords, in place of a model."""
    instruction, text = messages[0].getText(), messages[-1].getText().lower()
    if "positive" in instruction:
        is_praise = re.search(_PRAISE, text) and not re.search(f"{_DOUBT}|{_COMPLAINT}", text)
        return "positive" if is_praise else "negative"
    return next(
        (topic for topic in ("after-sale", "quality", "transportation") if re.search(_TOPIC_WORDS[topic], text)),
        "others",
    )


def main() -> None:
    model = chat_model(script)
    state_graph = build_state_graph(model)
    print(state_graph.getGraph(GraphRepresentation.Type.PLANTUML, "Customer service").content())
    print(f"Model: {model.label}")
    print("Solution:", solve(state_graph.compile(), text_from_user("Customer's message:", SAMPLE)))


if __name__ == "__main__":
    main()
