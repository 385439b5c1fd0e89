"""The two streaming model nodes of the human-feedback and parallel-streaming examples."""

import re
from collections.abc import Sequence
from typing import Any

from examples.chat_model import ChatModel, prompt
from saa_graph import ChatResponse, Message, NodeAction, OverAllState, StreamingChatGenerator

SAMPLE = "How do tides work?"


def lines_of(response: ChatResponse) -> list[str]:
    text = response.getResult().getOutput().getText()
    return [line.strip() for line in text.splitlines() if line.strip()]


class ExpanderNode(NodeAction):
    def __init__(self, model: ChatModel) -> None:
        self.model = model

    def apply(self, state: OverAllState) -> dict[str, Any]:
        instruction = f"Rephrase the query in {state.value('expander_number', 3)} ways, one on each line."
        generator = (
            StreamingChatGenerator.builder()
            .startingNode("expander_llm_stream")
            .startingState(state)
            .mapResult(self.result_of)
            .build(self.model.stream(prompt(instruction, state.value("query", ""))))
        )
        return {"expander_content": generator}

    def result_of(self, response: ChatResponse) -> dict[str, Any]:
        return {"expander_content": lines_of(response)}


class TranslateNode(NodeAction):
    def __init__(self, model: ChatModel) -> None:
        self.model = model

    def apply(self, state: OverAllState) -> dict[str, Any]:
        instruction = f"Translate the query into {state.value('translate_language', 'French')}."
        generator = (
            StreamingChatGenerator.builder()
            .startingNode("translate_llm_stream")
            .startingState(state)
            .mapResult(self.result_of)
            .build(self.model.stream(prompt(instruction, state.value("query", ""))))
        )
        return {"translate_content": generator}

    def result_of(self, response: ChatResponse) -> dict[str, Any]:
        return {"translate_content": lines_of(response)}


def script(messages: Sequence[Message]) -> str:
    """Fills in templates, in place of a model. It marks the text for translation and does not translate."""
    instruction, query = messages[0].getText(), messages[-1].getText()
    if wanted := re.match(r"Rephrase the query in (\d+)", instruction):
        return "\n".join(f"Variant {number + 1}: {query}" for number in range(int(wanted[1])))
    return f"(to be put into {instruction.removeprefix('Translate the query into ').rstrip('.')}) {query}"
