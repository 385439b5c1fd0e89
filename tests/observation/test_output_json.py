"""The JSON form of outputs."""

import dataclasses
import json
from collections import OrderedDict, deque
from datetime import UTC, date, datetime, timedelta
from decimal import Decimal
from enum import Enum, IntEnum
from pathlib import PurePosixPath
from typing import NamedTuple
from uuid import UUID

import attrs
import pydantic
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from saa_graph import (
    END,
    START,
    NodeOutput,
    Optional,
    OverAllState,
    StateGraph,
    StreamingOutput,
    UserMessage,
    interrupt,
)


def parsed(output, **options):
    """What a browser gets."""
    text = output.to_json(**options)
    assert "\n" not in text
    form = json.loads(text.encode(), parse_constant=pytest.fail)
    assert form == output.to_dict(**options)
    return form


def shown(value):
    return parsed(StreamingOutput(value, "a"))["chunk"]


def single(action):
    return StateGraph().add_node("a", action).add_edge(START, "a").add_edge("a", END).compile()


def test_nodes_and_chunks():
    _, chunk, node, end = single(lambda state: {"text": iter(["好"])}).stream({"input": 1})
    assert parsed(chunk) == {"type": "chunk", "node": "a", "namespace": [], "chunk": "好"}
    assert parsed(chunk, state=True)["state"] == {"input": 1}
    assert parsed(node, state=False) == {"type": "node", "node": "a", "namespace": [], "update": {"text": "好"}}
    assert parsed(node)["state"] == parsed(end)["state"] == {"input": 1, "text": "好"}


def test_pauses_and_snapshots():
    graph = single(single(lambda state: interrupt({"pick": (1, 2)})))
    *_, pause = graph.stream({"input": 1})
    namespace = list(pause.namespace())
    question = {"type": "interruption", "node": "a", "namespace": namespace, "id": pause.id(), "static": False}
    assert parsed(pause, state=False) == {**question, "value": {"pick": [1, 2]}}

    snapshot = graph.get_state()
    form = parsed(snapshot)
    (child,) = form.pop("subgraphs")
    assert form == {
        "type": "snapshot",
        "node": START,
        "namespace": [],
        "next": "a",
        "thread_id": None,
        "checkpoint_id": snapshot.config().check_point_id().get(),
        "state": {"input": 1},
        "interruptions": [parsed(pause, state=False)],
    }
    assert (child["type"], child["namespace"], child["state"]) == ("snapshot", namespace, {"input": 1})
    assert '"state"' not in snapshot.to_json(state=False)


Colour = Enum("Colour", {"RED": "red"})
Level = IntEnum("Level", ["LOW"])


class Point(NamedTuple):
    x: int


@dataclasses.dataclass
class Plan:
    steps: list
    token: str = dataclasses.field(default="private", repr=False)


@attrs.define
class Step:
    _title: str
    token: str = attrs.field(default="private", repr=False)


class Login(pydantic.BaseModel):
    when: date
    password: pydantic.SecretStr = pydantic.SecretStr("private")
    token: str = pydantic.Field("private", repr=False)


class Session(pydantic.BaseModel):
    login: Login


class Client:
    def __init__(self):
        self.api_key = "private"

    def __repr__(self):
        return "Client(private)"


class Broken:
    def to_dict(self):
        raise RuntimeError


class Endless:
    def to_dict(self):
        return Endless()


LOGIN = {"when": "2025-01-02", "password": "<SecretStr>"}


@pytest.mark.parametrize(
    ("value", "expected"),
    [
        ([float("nan"), float("inf"), -float("inf"), 0.5], ["NaN", "Infinity", "-Infinity", 0.5]),
        ([2**53 - 1, -(2**53), 10**5000], [2**53 - 1, "-9007199254740992", "<int>"]),
        (["\ud83d", "\ud83d\ude00", "\0\r\n"], ["\ufffd", "😀", "\0\r\n"]),
        ({1: "a", "1": "b", None: "c", (1, 2): "d"}, {"1": "a", "1 <2>": "b", "null": "c", "[1, 2]": "d"}),
        (({10, 9, "a"}, deque([1]), OrderedDict(a=1), b"\xff"), [[9, 10, "a"], [1], {"a": 1}, "/w=="]),
        ([datetime(2025, 1, 2, tzinfo=UTC), timedelta(minutes=1)], ["2025-01-02T00:00:00+00:00", "0:01:00"]),
        ([Decimal("1.10"), UUID(int=0), PurePosixPath("/a")], ["1.10", str(UUID(int=0)), "/a"]),
        ([Colour.RED, Level.LOW, Optional.of(1), Optional.empty()], ["red", "LOW", 1, None]),
        (Plan([Step("read"), Point(1)]), {"steps": [{"title": "read"}, {"x": 1}]}),
        (Login(when=date(2025, 1, 2)), LOGIN),
        (Session(login=Login(when=date(2025, 1, 2))), {"login": LOGIN}),
        (UserMessage("hi"), UserMessage("hi").to_dict()),
        ([Client(), Broken(), Plan, len], ["<Client>", "<Broken>", "<type>", "<builtin_function_or_method>"]),
        (Endless(), "<too deep>"),
    ],
    ids=lambda value: type(value).__name__,
)
def test_any_value_has_a_form(value, expected):
    assert shown(value) == expected


def test_an_iterator_is_not_consumed():
    items = iter([1])
    assert shown([items]) == ["<list_iterator>"]
    assert list(items) == [1]


def test_cycles_and_depth_get_placeholders_and_shared_values_do_not():
    shared, cycle, deep = [1], [], []
    cycle += [shared, shared, cycle]
    for _ in range(5000):
        deep = [deep]
    form = parsed(NodeOutput("a", OverAllState({"cycle": cycle, "deep": deep})))["state"]
    assert form["cycle"] == [[1], [1], "<cycle>"]
    assert "<too deep>" in json.dumps(form["deep"])


def test_objects_that_all_refer_to_each_other_are_shown_in_bounded_space():
    plans = [Plan([]) for _ in range(30)]
    for plan in plans:
        plan.steps += plans
    assert len(json.dumps(shown(plans))) < 1_000_000


ATOMS = st.none() | st.booleans() | st.integers() | st.floats() | st.text(st.characters()) | st.binary() | st.dates()


@settings(derandomize=True, deadline=None, max_examples=150)
@given(
    st.recursive(ATOMS, lambda inner: st.lists(inner) | st.dictionaries(ATOMS, inner) | st.sets(ATOMS), max_leaves=10)
)
def test_the_form_is_standard_json_and_keeps_every_entry(value):
    form = shown(value)
    assert shown(form) == form
    assert not isinstance(value, (list, dict, set)) or len(form) == len(value)


def test_json_stays_one_line_for_every_reader():
    text = "a\u2028b\u2029c\x85d\x0be\x1cf\\\u2028"
    [line] = StreamingOutput(text, "n").to_json().splitlines()
    assert json.loads(line)["chunk"] == text
