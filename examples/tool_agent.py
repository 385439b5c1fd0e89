"""An agent loop: the model asks for tools and reads their results until it can answer."""

import json
import operator
import re
from collections.abc import Sequence
from typing import Annotated, Any, TypedDict

from examples.chat_model import ChatModel, chat_model
from examples.console import show, text_from_user
from saa_graph import (
    END,
    START,
    AssistantMessage,
    CompiledGraph,
    Message,
    OverAllState,
    StateGraph,
    StreamingChatGenerator,
    ToolCall,
    ToolResponseMessage,
    add_messages,
)

SAMPLE = "What are 12 * 7 and 90 / 4?"
OPERATORS = {"+": operator.add, "-": operator.sub, "*": operator.mul, "/": operator.truediv}


def calculate(left: float, sign: str, right: float) -> str:
    left, right = float(left), float(right)
    return f"{left:.15g} {sign} {right:.15g} = {OPERATORS[sign](left, right):.15g}"


TOOLS = {"calculate": calculate}
TOOL_DESCRIPTIONS = [
    {
        "type": "function",
        "function": {
            "name": "calculate",
            "description": "Does one step of arithmetic.",
            "parameters": {
                "type": "object",
                "properties": {
                    "left": {"type": "number"},
                    "sign": {"type": "string", "enum": list(OPERATORS)},
                    "right": {"type": "number"},
                },
                "required": ["left", "sign", "right"],
            },
        },
    }
]


class Chat(TypedDict):
    messages: Annotated[list[Message], add_messages]


def run_tool(call: ToolCall) -> ToolResponseMessage:
    """A bad call goes back to the model as text, so that it can try again."""
    try:
        result = TOOLS[call.name](**json.loads(call.arguments))
    except (ArithmeticError, LookupError, TypeError, ValueError) as error:
        result = f"The call failed with {type(error).__name__}: {error}"
    return ToolResponseMessage(result, call.id)


def build_graph(model: ChatModel | None = None) -> CompiledGraph:
    thinker = model or chat_model(script)

    def agent(state: OverAllState) -> dict[str, Any]:
        builder = StreamingChatGenerator.builder().map_result(lambda reply: {"messages": reply.message})
        return {"messages": builder.build(thinker.stream(state["messages"], TOOL_DESCRIPTIONS))}

    def tools(state: OverAllState) -> dict[str, Any]:
        return {"messages": [run_tool(call) for call in state["messages"][-1].tool_calls]}

    def route(state: OverAllState) -> str:
        last = state["messages"][-1]
        return "tools" if isinstance(last, AssistantMessage) and last.has_tool_calls() else END

    return (
        StateGraph("Tool agent", Chat)
        .add_node("agent", agent)
        .add_node("tools", tools)
        .add_edge(START, "agent")
        .add_conditional_edges("agent", route, ["tools", END])
        .add_edge("tools", "agent")
        .compile()
    )


def script(messages: Sequence[Message]) -> str | AssistantMessage:
    """Calls the tool for each sum of two numbers in the question and then repeats the results, in place of a model."""
    asked_at = max(index for index, message in enumerate(messages) if message.role == "user")
    if results := [message.text for message in messages[asked_at:] if message.role == "tool"]:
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
    show(build_graph(model).stream({"messages": text_from_user("Question:", SAMPLE)}))


if __name__ == "__main__":
    main()
