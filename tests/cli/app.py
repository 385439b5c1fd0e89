"""A user's graphs, for the command to load."""

import base64
import json
import sys
import time
from dataclasses import dataclass
from decimal import Decimal
from typing import TypedDict

from saa_graph import (
    END,
    START,
    AppendStrategy,
    CompileConfig,
    HumanNode,
    JacksonStateSerializer,
    PlainTextStateSerializer,
    ReplaceStrategy,
    SaverConfig,
    Send,
    StateGraph,
    interrupt,
)

NOT_A_GRAPH = 7


@dataclass
class Order:
    total: Decimal


class Base64Serializer(PlainTextStateSerializer):
    def write(self, state):
        return base64.b64encode(json.dumps(dict(state)).encode()).decode()

    def read(self, text):
        return self.state_of(json.loads(base64.b64decode(text)))


class PlainJsonSerializer(PlainTextStateSerializer):
    def write(self, state):
        return json.dumps(dict(state))

    def read(self, text):
        return self.state_of(json.loads(text))


class Counted(TypedDict):
    count: int


def _line(graph=None, **nodes):
    graph = graph or StateGraph()
    for name, action in nodes.items():
        graph.add_node(name, action)
    for source, target in zip([START, *nodes], [*nodes, END], strict=True):
        graph.add_edge(source, target)
    return graph


def _ask(state):
    return {"verdict": interrupt("Send it?"), "log": "asked"}


def _review(serializer=None):
    graph = StateGraph("review", {"input": ReplaceStrategy(), "log": AppendStrategy()}, serializer)
    return _line(graph, write=lambda state: {"log": "written"}, ask=_ask, send=lambda state: {"log": "sent"})


def _fail(state):
    raise ValueError("no stock\nleft")


def _noisy(state):
    print("noise")
    return {"done": True}


def _wait(state):
    print("waiting", file=sys.stderr, flush=True)
    time.sleep(state["seconds"])
    return {"waited": True}


async def _async_node(state):
    return {"done": True}


def _gated():
    def publish(state):
        feedback = state.human_feedback()
        return {"published": state.get("draft"), "feedback": feedback and dict(feedback.data())}

    graph = _line(write=lambda state: {"draft": "v1"}, publish=publish)
    return graph.compile(CompileConfig.builder().interrupt_before("publish").build())


def make_review():
    return _review().compile()


def needs_arguments(model):
    return _review()


review = _review()
encoded = _line(StateGraph(Base64Serializer()), first=lambda state: {"n": [1], "m": 2}, inner=_review().compile())
plain_json = _review(PlainJsonSerializer())
echo = _line(echo=lambda state: {"said": state.get("input")})
question = _line(ask=lambda state: {"answer": interrupt(state["input"])})
talk = _line(talk=lambda state: {"reply": iter(state["chunks"])})
failing = _line(first=lambda state: {"n": 1}, second=_fail)
noisy = _line(noisy=_noisy)
slow = _line(first=lambda state: {"n": 1}, wait=_wait)
asynchronous = _line(work=_async_node)
typed = _line(StateGraph(Counted), add=lambda state: {"count": state["count"] + 1})
gated = _gated()
human = _line(StateGraph({"ok": ReplaceStrategy()}), human=HumanNode())
unsaved = _review().compile(CompileConfig.builder().saver_config(SaverConfig()).build())
orders = _line(
    StateGraph(JacksonStateSerializer(types=[Order])),
    take=lambda state: {"order": Order(Decimal("9.50"))},
    check=lambda state: {"ok": interrupt(state["order"])},
)
endless = StateGraph().add_node("again", lambda state: {}).add_edge(START, "again").add_edge("again", "again")
copies = (
    StateGraph({"got": AppendStrategy()})
    .add_node("each", _line(ask=lambda state: {"got": interrupt(f"item {state['item']}?")}).compile())
    .add_conditional_edges(START, lambda state: [Send("each", {"item": item}) for item in "ab"], ["each"])
    .add_edge("each", END)
)
