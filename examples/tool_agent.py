"""An agent loop: the model asks for tools and reads their results until it can answer."""

import operator
import re
from collections.abc import Sequence
from typing import Literal

from examples.chat_model import ChatModel, chat_model
from examples.console import show_agent, text_from_user
from saa_graph import CompiledGraph, MemorySaver
from saa_graph.agent import ReactAgent
from saa_graph.ai import AssistantMessage, Message, ToolCall, ToolResponseMessage

SAMPLE = "What are 12 * 7 and 90 / 4?"
OPERATORS = {"+": operator.add, "-": operator.sub, "*": operator.mul, "/": operator.truediv}


def calculate(left: float, sign: Literal["+", "-", "*", "/"], right: float) -> str:
    """Does one step of arithmetic."""
    return f"{left:.15g} {sign} {right:.15g} = {OPERATORS[sign](left, right):.15g}"


def build_agent(model: ChatModel) -> ReactAgent:
    return ReactAgent(name="calculator", model=model, tools=[calculate], max_iterations=12, saver=MemorySaver())


def build_graph(model: ChatModel | None = None) -> CompiledGraph:
    return build_agent(model or chat_model(script)).get_and_compile_graph()


def script(messages: Sequence[Message]) -> str | AssistantMessage:
    """Calls the tool for each sum of two numbers in the question and then repeats the results, in place of a model."""
    asked_at = max(index for index, message in enumerate(messages) if message.role == "user")
    answers = [message for message in messages[asked_at:] if isinstance(message, ToolResponseMessage)]
    if results := [result.response_data.strip('"') for message in answers for result in message.responses]:
        return "; ".join(results)
    sums = re.findall(r"(-?\d+(?:\.\d+)?) *([-+*/]) *(-?\d+(?:\.\d+)?)", messages[asked_at].text)
    calls = [
        ToolCall(f"call-{asked_at}-{number}", "calculate", {"left": float(left), "sign": sign, "right": float(right)})
        for number, (left, sign, right) in enumerate(sums)
    ]
    return AssistantMessage(tool_calls=calls) if calls else "Ask me for a sum, such as 12 * 7."


def main() -> None:
    model = chat_model(script)
    print(f"Model: {model.label}")
    show_agent(build_agent(model).stream(text_from_user("Question:", SAMPLE)))


if __name__ == "__main__":
    main()
