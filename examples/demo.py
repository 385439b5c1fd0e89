"""Routes a customer's message, streams a reply, pauses for approval and resumes."""

from collections.abc import Sequence
from typing import Any

from examples import customer_service
from examples.chat_model import ChatModel, chat_model, prompt
from examples.console import confirm, show, text_from_user
from saa_graph import (
    END,
    START,
    Command,
    CompiledGraph,
    Message,
    OverAllState,
    ReplaceStrategy,
    RunnableConfig,
    StateGraph,
    StreamingChatGenerator,
    interrupt,
)

_WRITE_A_REPLY = "Write a short, kind reply to the customer. Say that we will "


def build_graph(model: ChatModel | None = None) -> CompiledGraph:
    writer = model or chat_model(script)

    def draft(state: OverAllState) -> dict[str, Any]:
        chunks = writer.stream(prompt(_WRITE_A_REPLY + state["solution"], state["input"]))
        return {"reply": StreamingChatGenerator.builder().build(chunks)}

    def approval(state: OverAllState) -> dict[str, Any]:
        return {"approved": interrupt("Send this reply?") is True}

    return (
        StateGraph("Demo", dict.fromkeys(["input", "reply", "approved", "status"], ReplaceStrategy()))
        .addNode("classify", customer_service.build_state_graph(writer))
        .addNode("draft", draft)
        .addNode("approval", approval)
        .addNode("send", lambda state: {"status": "sent"})
        .addNode("hold", lambda state: {"status": "held for a member of staff"})
        .addEdge(START, "classify")
        .addEdge("classify", "draft")
        .addEdge("draft", "approval")
        .addConditionalEdges("approval", lambda state: "send" if state["approved"] else "hold", ["send", "hold"])
        .addEdge(["send", "hold"], END)
        .compile()
    )


def script(messages: Sequence[Message]) -> str:
    """Fills in a template, in place of a model."""
    instruction = messages[0].getText()
    if not instruction.startswith(_WRITE_A_REPLY):
        return customer_service.script(messages)
    return f"Thank you for writing to us. We will {instruction.removeprefix(_WRITE_A_REPLY)} today."


def main() -> None:
    model = chat_model(script)
    print(f"Model: {model.label}")
    text = text_from_user("Customer's message:", customer_service.SAMPLE)
    graph = build_graph(model)
    config = RunnableConfig.builder().threadId("ticket-1").build()

    show(graph.stream({"input": text}, config))
    (pause,) = graph.getState(config).interruptions()
    print(f"Paused at {pause.node()}, with the thread saved.")
    show(graph.stream(Command(resume=confirm(pause.value())), config))
    print(f"The reply was {graph.getState(config).state()['status']}.")


if __name__ == "__main__":
    main()
