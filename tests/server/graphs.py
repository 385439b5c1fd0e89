"""Graphs to serve."""

import asyncio
from dataclasses import dataclass, field
from datetime import date
from decimal import Decimal
from enum import Enum
from itertools import pairwise
from threading import Event
from typing import Annotated, Literal

from saa_graph import (
    END,
    START,
    AppendStrategy,
    AssistantMessage,
    ChatResponse,
    CompileConfig,
    RunnableConfig,
    StateGraph,
    ToolCall,
    interrupt,
)
from saa_graph.agent import HumanInTheLoopHook, ReactAgent
from saa_graph.testing import ScriptedChatModel


def on(thread):
    return RunnableConfig.builder().thread_id(thread).build()


def chain(graph, **nodes):
    for name, action in nodes.items():
        graph.add_node(name, action)
    for source, target in pairwise([START, *nodes, END]):
        graph.add_edge(source, target)
    return graph


def logging(name=None):
    return StateGraph(name or "log", lambda: {"log": AppendStrategy()})


def writes(text):
    return lambda state: {"log": text}


class Steered:
    """`prepare`, then `work`, which streams, waits while it is held and may fail, then a question and `send`."""

    def __init__(self):
        self.released, self.entered, self.failure = Event(), Event(), None
        self.released.set()
        self.graph = chain(
            logging("steered"),
            prepare=writes("prepare"),
            work=self._work,
            ask=lambda state: {"log": interrupt("Go on?")},
            send=writes("send"),
        ).compile()

    async def _work(self, state):
        async def words():
            yield "正在"
            yield "处理"
            self.entered.set()
            while not self.released.is_set():
                await asyncio.sleep(0.01)
            if self.failure is not None:
                raise self.failure
            yield " done"

        return {"text": words()}


class Priority(Enum):
    LOW = "low"
    HIGH = "high"


@dataclass
class Item:
    sku: str
    price: Decimal
    due: date


@dataclass
class Order:
    customer: str
    quantity: int = 1
    rate: float = 1.5
    gift: bool = False
    priority: Priority = Priority.LOW
    speed: Literal["slow", "fast"] = "slow"
    item: Item | None = None
    big: int = 2**60 + 1
    log: Annotated[list[str], AppendStrategy()] = field(default_factory=list)


def orders():
    def total(state):
        return {"log": f"total {state['item'].price * state['quantity']} by {state['item'].due:%d %B}"}

    item = Item("A-1", Decimal("9.90"), date(2030, 1, 2))
    graph = StateGraph("orders", Order)
    return chain(graph, pick=lambda state: {"item": item, "log": "picked"}, total=total).compile()


def nested():
    """A flattened subgraph with a router, then two branches, one of them a compiled subgraph that may ask."""
    triage = (
        logging()
        .add_node("read", writes("read"))
        .add_node("urgent", writes("urgent"))
        .add_node("routine", writes("routine"))
        .add_edge(START, "read")
        .add_conditional_edges("read", lambda state: "no", {"yes": "urgent", "no": "routine"})
        .add_edge(["urgent", "routine"], END)
    )

    def check(state):
        return {"log": interrupt("Is it right?") if state.get("input") == "ask" else "checked"}

    research = chain(logging("research"), search=writes("searched"), check=check).compile()
    return (
        logging("nested")
        .add_node("triage", triage)
        .add_node("plan", writes("planned"))
        .add_node("research", research)
        .add_node("price", writes("priced"))
        .add_node("report", writes("reported"))
        .add_edge(START, "triage")
        .add_edge("triage", "plan")
        .add_edge("plan", "research")
        .add_edge("plan", "price")
        .add_edge(["research", "price"], "report")
        .add_edge("report", END)
        .compile()
    )


def counter():
    """Counts `n` up to `until`."""
    return (
        StateGraph("counter")
        .add_node("count", lambda state: {"n": state.get("n", 0) + 1})
        .add_edge(START, "count")
        .add_conditional_edges("count", lambda state: END if state["n"] >= state["until"] else "count", ["count", END])
        .compile(CompileConfig.builder().recursion_limit(100_000).build())
    )


class Shop:
    """An agent that looks an order up unasked, and needs approval for each of three refunds."""

    def __init__(self):
        self.refunded = []
        calls = [ToolCall(f"r{order}", "refund", {"order": order, "amount": 20.0}) for order in (7, 8, 9)]
        first = AssistantMessage("Let me see.", tool_calls=[ToolCall("l", "look_up", {"order": 7}), *calls])
        usage = {"prompt_tokens": 1200, "completion_tokens": 34}
        self.model = ScriptedChatModel([first, ChatResponse("已为您退款 two orders.", {"usage": usage}), "Goodbye."])
        hook = HumanInTheLoopHook({"refund": "Money leaves the shop."})
        self.agent = ReactAgent(name="support", model=self.model, tools=[self.look_up, self.refund], hooks=[hook])

    def look_up(self, order: int) -> dict:
        return {"order": order, "status": "lost"}

    def refund(self, order: int, amount: float) -> str:
        self.refunded.append((order, amount))
        return f"Refunded {amount}"
