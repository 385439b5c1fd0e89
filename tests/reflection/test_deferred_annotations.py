"""Annotations that cannot be evaluated where they stand: quoted, postponed, or deferred as from Python 3.14."""

import importlib.util
import sys

import pytest

from saa_graph import GraphStateException, JacksonStateSerializer, OverAllState, StateGraph
from tests.state.graphs import chain, writing

HEADER = """
from dataclasses import dataclass
from typing import TYPE_CHECKING, Annotated, NamedTuple, NotRequired, Optional, TypedDict
import attrs, pydantic
from saa_graph import AppendStrategy
if TYPE_CHECKING:
    from decimal import Decimal as Hidden
"""
PLAN = "\n@dataclass\nclass Plan:\n    step: int\n"
KINDS = {
    "TypedDict": "class State(TypedDict):",
    "dataclass": "@dataclass\nclass State:",
    "attrs": "@attrs.define\nclass State:",
    "pydantic": "class State(pydantic.BaseModel):",
}
each_kind = pytest.mark.parametrize("start", KINDS.values(), ids=KINDS)


@pytest.fixture(params=["postponed", *(["deferred"] if sys.version_info >= (3, 14) else [])])
def load(request, tmp_path, monkeypatch):
    def load(source):
        future = "from __future__ import annotations" if request.param == "postponed" else ""
        (path := tmp_path / "users_module.py").write_text(future + HEADER + source)
        spec = importlib.util.spec_from_file_location("users_module", path)
        monkeypatch.setitem(sys.modules, "users_module", module := importlib.util.module_from_spec(spec))
        spec.loader.exec_module(module)
        return module

    return load


@each_kind
@pytest.mark.parametrize("annotation", ['Optional["Plan"]', "Optional[Plan]", '"Plan | None"', "Plan | None"])
def test_a_class_that_is_defined_later_is_found(load, start, annotation):
    module = load(f"{start}\n    plan: {annotation}\n    log: Annotated[list['Plan'], AppendStrategy()]\n{PLAN}")
    graph = chain(StateGraph(module.State), writing(log=module.Plan(2)))
    state = graph.invoke({"plan": {"step": 1}}).get()
    assert state == {"plan": module.Plan(1), "log": [module.Plan(2)]}
    assert JacksonStateSerializer().including([module.State]).clone_object(state) == state


def test_an_inherited_key_is_found(load):
    source = "class Base(TypedDict):\n    plan: NotRequired['Plan']\nclass State(Base):\n    more: list['Plan']\n"
    module = load(source + PLAN)
    assert OverAllState({"v": {"more": [{"step": 1}]}}).value("v", module.State).get() == {"more": [module.Plan(1)]}


@each_kind
def test_a_state_key_whose_type_only_checkers_see_is_named(load, start):
    module = load(f"{start}\n    fine: int\n    price: Hidden | None\n")
    with pytest.raises(GraphStateException, match=r"State\.price cannot be evaluated.*Hidden.*TYPE_CHECKING"):
        StateGraph(module.State).compile()


@pytest.mark.parametrize("start", [KINDS["dataclass"], KINDS["attrs"], "class State(NamedTuple):"])
def test_such_a_type_inside_a_value_hides_no_other(load, start):
    source = f"{PLAN}{start}\n    price: Hidden\n    plans: dict[Hidden, Plan]\nclass Outer(TypedDict):\n    v: State\n"
    module = load(source)
    value = module.State(1, {2: module.Plan(3)})
    assert chain(StateGraph(module.Outer), writing()).invoke({"v": value}).get() == {"v": value}
    assert JacksonStateSerializer(types=[module.State]).clone_object({"v": value}) == {"v": value}


def test_such_a_type_in_a_nested_typed_dict_leaves_the_others_checked(load):
    module = load(f"{PLAN}class Inner(TypedDict):\n    price: Hidden\n    plan: Plan\n")
    read = OverAllState({"v": {"price": 1, "plan": {"step": 1}}}).value("v", module.Inner).get()
    assert read == {"price": 1, "plan": module.Plan(1)}
    assert JacksonStateSerializer().including([module.Inner]).clone_object(read) == read
