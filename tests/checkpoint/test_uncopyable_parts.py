"""Earlier checkpoints stay as they were, whatever holds a lock beside its data."""

import threading
from collections import OrderedDict, defaultdict, deque
from types import SimpleNamespace
from typing import Any, NamedTuple

import pydantic
import pytest

from saa_graph import StateGraph
from tests.graphs import chain, thread


class Model(pydantic.BaseModel, extra="allow"):
    steps: list[int] = []
    lock: Any = None
    _hidden: list[int] = pydantic.PrivateAttr(default_factory=list)
    _lock: Any = pydantic.PrivateAttr(default_factory=threading.Lock)


class Pair(NamedTuple):
    steps: list[int]
    lock: Any


HOLDERS = {
    "field": (lambda lock: Model(lock=lock), lambda held: held.steps),
    "private": (lambda lock: Model(), lambda held: held._hidden),
    "extra": (lambda lock: Model(more=[]), lambda held: held.more),
    "root": (lambda lock: pydantic.RootModel[list[Any]]([[], lock]), lambda held: held.root[0]),
    "named tuple": (lambda lock: Pair([], lock), lambda held: held.steps),
    "namespace": (lambda lock: SimpleNamespace(steps=[], lock=lock), lambda held: held.steps),
    "ordered": (lambda lock: OrderedDict(steps=[], lock=lock), lambda held: held["steps"]),
    "default": (lambda lock: defaultdict(list, lock=lock), lambda held: held["steps"]),
    "deque": (lambda lock: deque([[], lock], 2), lambda held: held[0]),
}


@pytest.mark.parametrize(("make", "steps_of"), HOLDERS.values(), ids=HOLDERS)
def test_history_keeps_each_step(make, steps_of):
    def advance(state):
        steps_of(state["input"]).append(1)

    graph, held = chain(graph=StateGraph(), a=advance, b=advance).compile(), make(threading.Lock())
    graph.invoke({"input": held}, thread())
    history = [snapshot.state()["input"] for snapshot in graph.get_state_history(thread())]
    assert [len(steps_of(each)) for each in history] == [2, 1, 0]
    assert {type(each) for each in history} == {type(held)}
    assert history[0] == held
