"""Instances of users' classes as inputs and updates, and their aliases."""

import dataclasses
import uuid
from typing import Annotated

import attrs
import pydantic
import pytest
from pydantic import AliasChoices, AliasPath, Field
from pydantic.alias_generators import to_camel

from saa_graph import AppendStrategy, AssistantMessage, GraphRunnerException, OverAllState, StateGraph
from tests.graphs import chain, thread

Log = Annotated[list[str], AppendStrategy()]


class Plan(pydantic.BaseModel):
    id: uuid.UUID = Field(default_factory=uuid.uuid4)
    step: int = 0


class Model(pydantic.BaseModel):
    text: str = ""
    depth: int = 1
    log: Log = []


class Planned(Model):
    plan: Plan = Field(default_factory=Plan)


@dataclasses.dataclass
class Data:
    text: str = ""
    depth: int = 1
    log: Log = dataclasses.field(default_factory=list)


@attrs.define
class Attrs:
    text: str = ""
    depth: int = 1
    log: Log = attrs.Factory(list)


def compiled(schema, action=lambda state: None):
    return chain(graph=StateGraph(schema), node=action).compile()


@pytest.mark.parametrize("cls", [Model, Data, Attrs])
def test_an_instance_serves_as_inputs_as_an_update_and_as_an_edit(cls):
    graph = compiled(cls, lambda state: cls(text=state["text"].upper(), log=["node"]))
    assert graph.invoke(cls(text="a", log=["in"]), thread()).get() == {"text": "A", "depth": 1, "log": ["in", "node"]}
    assert list(graph.stream(cls(text="b")))[-1].state()["text"] == "B"
    graph.update_state(thread(), cls(text="edit"))
    assert graph.get_state(thread()).state()["text"] == "edit"


@pytest.mark.parametrize("cls", [Model, Data, Attrs])
def test_returning_the_typed_state_appends_nothing_twice(cls):
    def deepen(state):
        typed = state.as_type(cls)
        typed.depth += 1
        return typed

    assert compiled(cls, deepen).invoke({"log": ["in"]}).get() == {"text": "", "depth": 2, "log": ["in"]}


def test_a_pydantic_model_writes_only_what_was_set():
    plan = Plan(step=4)
    state = compiled(Planned, lambda state: Planned(text="new")).invoke({"depth": 7, "plan": plan}).get()
    assert state == {"text": "new", "depth": 7, "log": [], "plan": plan}


def test_a_default_that_was_changed_in_place_is_written():
    def change(state):
        update = Planned()
        update.log.append("added")
        update.plan.step = 2
        return update

    state = compiled(Planned, change).invoke().get()
    assert (state["log"], state["plan"].step) == (["added"], 2)


def test_a_model_serves_an_untyped_graph_and_a_child():
    child = compiled(Model, lambda state: Model(depth=len(state["text"])))
    graph = chain(node=lambda state: Model(log=[str(child.invoke(Model(text="abc")).get()["depth"])])).compile()
    assert graph.invoke(Model(log=["in"])).get()["log"] == ["in", "3"]


@pytest.mark.parametrize("value", [Plan(step=1), AssistantMessage("hi"), Model], ids=["other", "message", "class"])
def test_an_object_whose_fields_are_not_state_keys_is_refused(value):
    with pytest.raises(GraphRunnerException, match="a model whose fields are state keys"):
        compiled(Model, lambda state: value).invoke()
    with pytest.raises(GraphRunnerException, match="inputs are a mapping"):
        compiled(Model).invoke(value)


class Aliased(pydantic.BaseModel, alias_generator=to_camel):
    max_depth: int = 0
    user: str = Field("", validation_alias=AliasChoices("login", AliasPath("people", 0, "name")))


@pytest.mark.parametrize(
    ("inputs", "expected"),
    [
        ({"maxDepth": 9}, (9, "")),
        ({"max_depth": 8, "user": "u"}, (8, "u")),
        ({"max_depth": 8, "maxDepth": 9}, (9, "")),
        ({"people": [{"name": "p"}]}, (0, "p")),
        ({"people": [{"name": "p"}], "login": "l"}, (0, "l")),
        ({"people": []}, (0, "")),
        (Aliased(maxDepth=3), (3, "")),
    ],
)
def test_inputs_may_use_every_kind_of_alias(inputs, expected):
    assert compiled(Aliased).invoke(inputs).get() == dict(zip(("max_depth", "user"), expected, strict=True))


def test_aliases_count_in_an_edit_and_when_reading_a_state():
    graph = compiled(Aliased)
    graph.invoke({}, thread())
    graph.update_state(thread(), {"maxDepth": 4})
    assert graph.get_state(thread()).state()["max_depth"] == 4
    assert OverAllState({"maxDepth": 5}).as_type(Aliased).max_depth == 5


def test_an_aliased_input_is_checked():
    with pytest.raises(GraphRunnerException, match="max_depth of type str"):
        compiled(Aliased).invoke({"maxDepth": "deep"})
