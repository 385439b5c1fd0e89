"""A write made in a branch or a child has the effect that it would have in a plain line of nodes."""

import operator
from typing import Annotated, TypedDict

import pytest

from saa_graph import (
    START,
    AppendStrategy,
    AssistantMessage,
    Command,
    GraphRunnerException,
    MergeStrategy,
    RemoveMessage,
    ReplaceStrategy,
    Send,
    StateGraph,
    add_messages,
    interrupt,
)
from tests.runtime.lab import writing


@pytest.fixture(params=["line", "branch", "meeting", "child", "invoked", "child in a branch"])
def place(request):
    return request.param


def outcome(lab, place, state_source, inputs, *actions, pauses=False):
    """Runs the actions one after another in that place, and returns the final state."""
    first, *rest = actions
    named = {f"n{n}": action for n, action in enumerate([first, *[lambda state: interrupt()] * pauses, *rest])}
    line = lab.draft(" > ".join(["START", *named, "END"]), StateGraph(state_source), **named)
    child = line.compile()
    sub = {"child": child, "child in a branch": child, "invoked": lambda state: child.invoke(state)}.get(place, line)
    paths = {
        "branch": "START > sub idle > END",
        "child in a branch": "START > sub idle > END",
        "meeting": "START > p q idle; p q > sub > END; idle > END",
    }.get(place, "START > sub > END")
    graph = lab.root(paths, StateGraph(state_source), sub=sub, idle=writing(), p=writing(), q=writing())
    result = lab.run(graph, inputs)
    return lab.run(graph, Command(resume=None)) if pauses else result


paused_or_not = pytest.mark.parametrize("pauses", [False, True], ids=["straight", "paused"])


def extend_in_place(old, new):
    old = [] if old is None else old
    old.extend(new)
    return old


@paused_or_not
@pytest.mark.parametrize(
    ("strategy", "first", "writes", "expected"),
    [
        (AppendStrategy(), ["in"], [["x", "x"], [["y"]], "z"], ["in", "x", "x", ["y"], "z"]),
        (AppendStrategy(), ["in"], ["x", None, "z"], ["in", "x", "z"]),
        (AppendStrategy(False), ["in"], [["in", "x"], ["x", "y"]], ["in", "x", "y"]),
        (MergeStrategy(), {"a": 1}, [{"b": 2}, {"a": 3}], {"a": 3, "b": 2}),
        (ReplaceStrategy(), "in", [None, "back"], "back"),
        (lambda old, new: f"({old} {new})" if old else new, "in", ["x", "y"], "((in x) y)"),
        (extend_in_place, ["in"], [["x"], ["y"]], ["in", "x", "y"]),
    ],
    ids=["append", "append none", "distinct", "merge", "removed and back", "order", "in place"],
)
def test_a_strategy_gives_the_same_result_anywhere(lab, place, pauses, strategy, first, writes, expected):
    actions = [writing(k=write) for write in writes]
    assert outcome(lab, place, {"k": strategy}, {"k": first}, *actions, pauses=pauses)["k"] == expected


@paused_or_not
def test_a_list_that_a_node_reuses_counts_as_it_was_when_written(lab, place, pauses):
    buffer = []

    def flush(item):
        def action(state):
            buffer[:] = [item]
            return {"k": buffer}

        return action

    result = outcome(lab, place, {"k": AppendStrategy()}, {"k": "in"}, flush("x"), flush("y"), pauses=pauses)
    assert result["k"] == ["in", "x", "y"]


@paused_or_not
def test_returning_the_state_or_its_own_list_doubles_nothing(lab, place, pauses):
    actions = [writing(k="x"), lambda state: state, lambda state: {"k": state["k"]}, lambda state: state.data()]
    assert outcome(lab, place, {"k": AppendStrategy()}, {"k": "in"}, *actions, pauses=pauses) == {"k": ["in", "x"]}


@paused_or_not
def test_an_item_appended_in_place_is_kept_beside_a_write(lab, place, pauses):
    actions = [writing(k="x"), lambda state: state["k"].append("by hand"), writing(k="y")]
    result = outcome(lab, place, {"k": AppendStrategy()}, {"k": "in"}, *actions, pauses=pauses)
    assert result == {"k": ["in", "x", "by hand", "y"]}


class Tally(TypedDict, total=False):
    total: Annotated[int, operator.add]
    notes: Annotated[list[str], operator.add]
    owner: str | None


@paused_or_not
def test_a_typed_state_merges_first_values_and_none(lab, place, pauses):
    actions = [writing(total=1, notes=["x"]), writing(total=2, owner=None)]
    result = outcome(lab, place, Tally, {"owner": "kim"}, *actions, pauses=pauses)
    assert result == {"total": 3, "notes": ["x"], "owner": None}


def test_a_misspelt_key_is_named_with_its_node(lab, place):
    with pytest.raises(GraphRunnerException, match=r"(?=.*n0')(?=.*'totl')"):
        outcome(lab, place, Tally, {}, writing(totl=1))


class Chat(TypedDict, total=False):
    messages: Annotated[list, add_messages]
    ids: list


@paused_or_not
@pytest.mark.parametrize("saver", ["memory", "sqlite"], indirect=True)
class TestMessagesWithoutIds:
    def texts(self, lab, place, pauses, then):
        result = outcome(
            lab, place, Chat, {"messages": "hi"}, writing(messages=AssistantMessage("draft")), then, pauses=pauses
        )
        return [message.text for message in result["messages"]]

    def test_they_keep_the_id_they_were_given(self, lab, place, pauses):
        note_ids = lambda state: {"ids": [message.id for message in state["messages"]]}  # noqa: E731
        result = outcome(lab, place, Chat, {"messages": "hi"}, writing(messages="more"), note_ids, pauses=pauses)
        assert [message.id for message in result["messages"]] == result["ids"]

    def test_they_can_be_replaced(self, lab, place, pauses):
        replace = lambda state: {"messages": AssistantMessage("final", id=state["messages"][-1].id)}  # noqa: E731
        assert self.texts(lab, place, pauses, replace) == ["hi", "final"]

    def test_they_can_be_removed(self, lab, place, pauses):
        assert self.texts(lab, place, pauses, lambda state: {"messages": RemoveMessage(state["messages"][-1].id)}) == [
            "hi"
        ]


@pytest.mark.parametrize("saver", ["memory", "sqlite"], indirect=True)
def test_two_branches_may_remove_the_same_message(lab):
    remove = lambda state: {"messages": RemoveMessage(state["messages"][0].id)}  # noqa: E731
    graph = lab.root("START > a b > END", StateGraph(Chat), a=remove, b=remove)
    assert [each.text for each in lab.run(graph, {"messages": ["old", "new"]})["messages"]] == ["new"]


def test_sent_data_may_hold_keys_that_a_typed_state_lacks_and_reaches_a_child(lab, attach):
    class Job(Tally):
        item: str

    child = lab.child("START > a > END", StateGraph(Job), a=lambda state: {"notes": [state["item"]]})
    draft = lab.draft("sub > END", StateGraph(Tally), sub=attach(child))
    draft.add_conditional_edges(START, lambda state: [Send("sub", {**state, "item": item}) for item in "xy"], ["sub"])
    assert lab.run(lab.compile(draft), {"notes": ["in"]}) == {"notes": ["in", "x", "y"]}


def test_a_copy_may_return_what_it_was_sent(lab):
    draft = lab.draft("echo > END", echo=lambda state: {"log": state["log"], "item": state["item"]})
    draft.add_conditional_edges(START, lambda state: [Send("echo", {"item": item}) for item in "xy"], ["echo"])
    assert lab.run(lab.compile(draft), {"log": "in"}) == {"log": ["in"], "item": "y"}
