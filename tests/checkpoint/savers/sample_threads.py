"""Threads that use what format 2 added: patches, bases, kept lists, a node's calls and its tools' results."""

from saa_graph import END, START, AppendStrategy, Command, GraphResponse, ReplaceStrategy, StateGraph, interrupt
from saa_graph.agent import ReactAgent
from saa_graph.ai import ToolCall
from saa_graph.testing import ScriptedChatModel
from saa_graph.testing.support import config_for, line, saving_to

NAME = "added.sqlite"
CONVERTED = "converted.sqlite"
PARAGRAPH = "一段 text. " * 40


def essay(saver):
    def write(state):
        return {"text": state.get("text", "") + PARAGRAPH, "log": PARAGRAPH}

    def ask(state):
        return {"answers": {order: interrupt(f"Refund {order}?") for order in state["orders"]}}

    keys = {"log": AppendStrategy(), **dict.fromkeys(["text", "orders", "answers"], ReplaceStrategy())}
    inner = StateGraph(keys).add_node("write", write).add_node("ask", ask)
    inner.add_edge(START, "write").add_edge("write", "ask").add_edge("ask", END)
    graph = StateGraph(keys).add_node("open", write).add_node("inner", inner.compile())
    graph.add_edge(START, "open").add_edge("open", "inner").add_edge("inner", END)
    return graph.compile(saving_to(saver).build())


def support(saver, replies, ran):
    def look_up(order: int):
        ran.append("look_up")
        return f"order {order} is late"

    def refund(order: int):
        return interrupt({"refund": order}, key="refund")

    return ReactAgent(name="support", model=ScriptedChatModel(replies), tools=[look_up, refund], saver=saver)


def desk(saver, replies):
    """An agent as a node, under a parent whose history has strings and dicts."""
    graph = StateGraph({"messages": AppendStrategy(), "response": ReplaceStrategy()})
    graph.add_node("support", support(None, replies, []).as_node()).add_edge(START, "support").add_edge("support", END)
    return graph.compile(saving_to(saver).build())


def write_converted(saver):
    history = [PARAGRAPH, {"role": "assistant", "content": "Which order?"}, "Order 7"]
    inputs = {"messages": history, "response": GraphResponse.of("kept")}
    desk(saver, [ToolCall("1", "refund", {"order": 7})]).invoke(inputs, config_for("desk"))


def write_threads(saver):
    essay(saver).invoke({"orders": ["a", "b"]}, config_for("essay"))
    essay(saver).invoke(Command(resume="yes to a"), config_for("essay"))
    for log in (["a"], ["a", "b"], ["a", "c"]):
        line(note=lambda state: None).compile(saving_to(saver).build()).invoke({"note": log}, config_for("rewritten"))
    calls = [ToolCall("1", "look_up", {"order": 7}), ToolCall("2", "refund", {"order": 7})]
    support(saver, [calls], []).invoke("Refund order 7", config_for("support"))
