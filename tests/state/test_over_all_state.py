import copy
import json
import typing

import attrs
import pytest

from saa_graph.errors import GraphStateException
from saa_graph.optional import Optional
from saa_graph.state.over_all_state import OverAllState, OverAllStateBuilder, OverAllStateFactory
from saa_graph.state.strategies import KeyStrategy

REPLACE, APPEND = KeyStrategy.REPLACE, KeyStrategy.APPEND


@attrs.define
class Step:
    title: str


@pytest.fixture
def state():
    return OverAllState({"log": ["a"], "flag": False}, {"log": APPEND, "flag": REPLACE})


def test_constructors():
    data = {"k": 1}
    state = OverAllState(data)
    data.clear()
    assert (dict(state), state.is_resume()) == ({"k": 1}, False)
    assert OverAllState(True).is_resume() and OverAllState({}, {}, True).isResume()
    assert OverAllState().key_strategies() == {OverAllState.DEFAULT_INPUT_KEY: REPLACE} == {"input": REPLACE}


def test_it_is_a_read_only_mapping(state):
    assert (state["log"], state.get("flag", 1), state.get("none"), len(state)) == (["a"], False, None, 2)
    assert "flag" in state and "none" not in state
    assert state == {**state} == {"log": ["a"], "flag": False}
    with pytest.raises(KeyError):
        state["none"]
    with pytest.raises(TypeError):
        state["flag"] = True


@pytest.mark.parametrize(
    ("method", "arguments"),
    [
        ("__setitem__", ("k", 1)),
        ("__delitem__", ("log",)),
        ("__ior__", ({},)),
        ("update", ({},)),
        ("setdefault", ("k",)),
        ("pop", ("log",)),
        ("popitem", ()),
        ("clear", ()),
    ],
)
def test_its_data_refuses_changes(state, method, arguments):
    with pytest.raises(TypeError, match="read-only"):
        getattr(state.data(), method)(*arguments)


def test_its_data_dumps_and_copies_as_a_plain_dict(state):
    assert json.loads(json.dumps(state.data())) == state
    assert {type(state.data().copy()), type(copy.deepcopy(state.data()))} == {dict}


def test_value_gives_an_optional_or_a_default(state):
    assert (state.value("flag"), state.value("none")) == (Optional.of(False), Optional.empty())
    assert (state.value("flag", True), state.value("none", "x"), state.value("none", None)) == (False, "x", None)


def test_value_with_a_class():
    state = OverAllState({"step": {"title": "a"}, "steps": [Step("a")]})
    assert state.value("step", Step).get() == Step("a")
    assert state.value("steps", list[Step]).get() is state.value("steps", list).get() is state["steps"]
    assert state.value("none", Step).is_empty()
    with pytest.raises(TypeError, match=r"'steps'.*list.*Step"):
        state.value("steps", Step)


@pytest.mark.parametrize("union", [int | str, typing.Union[int, str]])  # noqa: UP007
def test_value_with_a_union(union):
    state = OverAllState({"k": 1})
    assert (state.value("k", union), state.value("none", union)) == (Optional.of(1), Optional.empty())


def test_as_type():
    assert OverAllState({"title": "a", "other": 1}).asType(Step) == Step("a")


@pytest.mark.parametrize("method", ["input", "update_state", "updateState"])
def test_a_write_uses_the_strategy_and_skips_keys_without_one(state, method):
    earlier = state.data()
    result = getattr(state, method)({"log": Optional.of("b"), "flag": None, "input": "q", "unknown": 1})
    assert result == state == {"log": ["a", "b"], "input": "q"}
    assert earlier == {"log": ["a"], "flag": False}


def test_input_of_none_flags_a_resume(state):
    assert state.input(None) is state
    assert state.is_resume() and len(state) == 2


def test_the_static_update_state_returns_a_new_dict():
    data = {"log": ["a"], "gone": 1}
    assert OverAllState.updateState(data, {"log": "b", "gone": None, "new": 1}, {"log": APPEND}) == {
        "log": ["a", "b"],
        "new": 1,
    }
    assert OverAllState.update_state(data, {"log": "b"}) == {"log": "b", "gone": 1}
    assert OverAllState.update_state(data, None) == data == {"log": ["a"], "gone": 1}


def test_update_state_by_schema(state):
    state.updateStateBySchema({"flag": ["x"]}, {"flag": "y"}, {"flag": APPEND})
    assert state == {"log": ["a"], "flag": ["x", "y"]}


@pytest.mark.parametrize("method", ["clear", "reset"])
def test_clearing_keeps_the_strategies(state, method):
    getattr(state, method)()
    assert state.update_state({"log": "b"}) == {"log": ["b"]}


def test_cover_takes_everything_over(state):
    feedback = OverAllState.HumanFeedback({"ok": True}, "next")
    other = OverAllState({"old": 1}, {"old": REPLACE})
    other.cover(state.withResume().withHumanFeedback(feedback))
    assert (dict(other), other.is_resume(), other.humanFeedback()) == (dict(state), True, feedback)
    assert other.containStrategy("log") and not other.contain_strategy("old")


def test_copies_are_shallow_and_independent(state):
    snapshot, resuming = state.snapShot().get(), state.copyWithResume()
    assert snapshot["log"] is state["log"]
    snapshot.register_key_and_strategy("more", REPLACE).update_state({"log": "b"})
    assert (snapshot["log"], state["log"], resuming["log"]) == (["a", "b"], ["a"], ["a"])
    assert not state.contain_strategy("more")
    assert (state.is_resume(), resuming.is_resume(), resuming.withoutResume().is_resume()) == (False, True, False)


def test_registering_strategies(state):
    state.registerKeyAndStrategy("total", lambda old, new: (old or 0) + new).registerKeyAndStrategy({"log": REPLACE})
    state.input({"total": 1}).input({"total": 2, "log": "b"})
    assert (state["total"], state["log"]) == (3, "b")
    assert state.keyStrategies().keys() == {"input", "log", "flag", "total"}
    assert not OverAllState().contain_strategy("total")


@pytest.mark.parametrize("arguments", [("k", None), (5, REPLACE)])
def test_a_bad_registration_is_refused(state, arguments):
    with pytest.raises(GraphStateException, match=repr(arguments[0])):
        state.register_key_and_strategy(*arguments)


def test_the_interrupt_message(state):
    assert (state.interruptMessage(), state.interruptions()) == (None, [])
    state.setInterruptMessage("why")
    assert state.interrupt_message() == "why"


def test_human_feedback():
    feedback = OverAllState.HumanFeedback({"ok": True}, "next")
    assert (feedback.data(), feedback.nextNodeId()) == ({"ok": True}, "next")
    feedback.setData({})
    feedback.setNextNodeId(None)
    assert (feedback.data(), feedback.next_node_id()) == ({}, None)


def test_the_builder_sets_data_without_strategies():
    builder = (
        OverAllStateBuilder.builder()
        .withKeyStrategy("log", APPEND)
        .withKeyStrategies({"k": REPLACE})
        .withKeyStrategies(None)
        .putData("log", "a")
        .withData({"log": "b", "other": 1})
    )
    first, second = builder.build(), builder.setResume(True).put_data("k", 1).build()
    assert (dict(first), first.is_resume()) == ({"log": "b", "other": 1}, False)
    assert (second["k"], second.is_resume()) == (1, True)
    assert first.key_strategies() == {"input": REPLACE, "log": APPEND, "k": REPLACE}
    assert OverAllStateBuilder.builder().with_data(None).build().is_resume()


def test_a_state_factory_is_callable(state):
    class Factory(OverAllStateFactory):
        def create(self):
            return state

    assert Factory()() is state
