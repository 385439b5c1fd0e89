"""An agent that streams its words, calls a tool, pauses for approval and resumes."""

import json
import os
import re
from collections.abc import Sequence
from typing import Any

from examples.chat_model import ChatModel, chat_model
from examples.console import approve_pauses, show_agent, text_from_user
from saa_graph import CompiledGraph, MemorySaver, RunnableConfig
from saa_graph.agent import HumanInTheLoopHook, ReactAgent
from saa_graph.ai import AssistantMessage, DashScopeChatModel, Message, OpenAiChatModel, ToolCall, ToolResponseMessage

SAMPLE = "The kettle of order 7 arrived broken. I want my money back."
ORDERS = {7: {"item": "kettle", "price": 39.0}, 12: {"item": "lamp", "price": 54.5}}


def find_order(number: int) -> dict[str, Any]:
    """Looks up an order's item and price."""
    return ORDERS.get(number, {"error": f"There is no order {number}."})


def refund(number: int) -> str:
    """Pays the price of an order back to the customer."""
    return f"Refunded {ORDERS[number]['price']:.2f} for order {number}."


def build_agent(model: ChatModel) -> ReactAgent:
    return ReactAgent(
        name="support",
        model=model,
        system_prompt="You work in a shop's support. Look an order up before you refund it. Be brief.",
        tools=[find_order, refund],
        hooks=[HumanInTheLoopHook(["refund"])],
        saver=MemorySaver(),
    )


def build_graph(model: ChatModel | None = None) -> CompiledGraph:
    return build_agent(model or chat_model(script)).get_and_compile_graph()


def script(messages: Sequence[Message]) -> str | AssistantMessage:
    """Looks up the order that the customer names and refunds it, in place of a model."""
    asked = next(message.text for message in reversed(messages) if message.role == "user")
    if not (found := re.search(r"\d{1,9}", asked)):
        return "I am sorry to hear that. Please write again with the number of your order, such as 7."
    arguments, last = {"number": int(found[0])}, messages[-1]
    if not isinstance(last, ToolResponseMessage):
        return AssistantMessage("Let me look at that order.", tool_calls=[ToolCall("find", "find_order", arguments)])
    name, result = last.responses[0].name, last.responses[0].response_data
    if name == "refund":
        is_done = result.startswith('"Refunded')
        return "Your money is on its way back to you." if is_done else "A colleague will write to you about this."
    if "error" in (order := json.loads(result)):
        return f"{order['error']} Please check the number."
    words = f"I am sorry about your {order['item']}. I will ask for a refund."
    return AssistantMessage(words, tool_calls=[ToolCall("pay", "refund", arguments)])


def chosen_model() -> tuple[ChatModel, str]:
    """A provider's model if its key is set, and else that of the other examples. It comes with its name."""
    if not os.environ.get("SAA_MODEL_URL"):
        name = os.environ.get("SAA_MODEL_NAME")
        if os.environ.get("DASHSCOPE_API_KEY") or os.environ.get("AI_DASHSCOPE_API_KEY"):
            return DashScopeChatModel(model=name or "qwen-plus"), name or "qwen-plus"
        if os.environ.get("OPENAI_API_KEY"):
            return OpenAiChatModel(model=name or "gpt-4o-mini"), name or "gpt-4o-mini"
    model = chat_model(script)
    return model, model.label


def main() -> None:
    model, label = chosen_model()
    print(f"Model: {label}")
    agent, config = build_agent(model), RunnableConfig.builder().thread_id("ticket-1").build()
    show_agent(agent.stream(text_from_user("Customer's message:", SAMPLE), config))
    while answers := approve_pauses(agent.get_current_state(config).interruptions()):
        show_agent(agent.stream(answers, config))


if __name__ == "__main__":
    main()
