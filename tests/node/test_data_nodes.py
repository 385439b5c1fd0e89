"""The nodes that only rearrange the state."""

import operator
import sys
from dataclasses import dataclass
from typing import NamedTuple

import attrs
import pytest

import saa_graph
from saa_graph import AssistantMessage, GraphStateException
from saa_graph.node import (
    AnswerNode,
    AssignerNode,
    BranchNode,
    HumanNode,
    ListOperatorNode,
    NodeInputException,
    TemplateTransformNode,
    VariableAggregatorNode,
)
from tests.node.support import apply, graph_of

Mode = AssignerNode.WriteMode


@dataclass
class Item:
    name: str
    unit_price: int = 0

    @property
    def computed(self):
        raise AssertionError("A template ran code.")


@attrs.define
class Slotted:
    shown: str = "yes"
    _hidden: str = "no"


class Pair(NamedTuple):
    left: int


def test_human_node_is_the_engines():
    assert HumanNode is saa_graph.HumanNode


def test_an_answer_fills_keys_once_and_keeps_other_braces():
    node = AnswerNode.builder().answer('{a}|{ 名 }|{{m}}|{gone}|{"x": 1}|{l}').outputKey("out").build()
    filled = apply(node, a=r"{m} \1 $0", 名=True, m=AssistantMessage("hi"), l=["茶"])
    assert filled == {"out": r'{m} \1 $0|true|hi||{"x": 1}|["茶"]'}
    assert apply(AnswerNode("{n}"), n=0) == {"answer": "0"}


@pytest.mark.parametrize(
    ("template", "text"),
    [
        ("{{ a.b[1].c }}", "0"),
        (
            "{{json.x[0]}} {{item.name}} {{item.unitPrice}} {{slotted.shown}} {{pair.left}} {{m.text}}",
            "1 tea 4 yes 7 hi",
        ),
        ("{{a._id}} {{dotted.key}}", "9 {{none}}"),
        ("{{gone}} {{a.b[2]}} {{none}}", "{{gone}} {{a.b[2]}} null"),
        ("{{gone ?: 'x y'}} {{none?:z}} {{a.b[0] ?: 1}} {{gone ?: ''}}|{{gone ?: '{}'}}", "x y z false |{}"),
        ('{"n":{{item.name}}}', '{"n":tea}'),
        *(
            (f"{{{{{path}}}}}",) * 2
            for path in (
                "slotted._hidden",
                "item.__class__",
                "item.__dict__.name",
                "item.computed",
                "m.copy",
                "generator.gi_frame.f_globals",
                "module.path",
                "1 + 1",
            )
        ),
    ],
)
def test_a_template_only_looks_values_up(template, text):
    values = {"a": {"b": [False, {"c": 0}], "_id": 9}, "json": '{"x": [1]}', "none": None, "dotted.key": "{{none}}"}
    objects = {"item": Item("tea", 4), "slotted": Slotted(), "pair": Pair(7), "m": AssistantMessage("hi")}
    node = TemplateTransformNode.builder().template(template).build()
    assert apply(node, **values, **objects, generator=(n for n in ()), module=sys) == {"result": text}


def test_a_branch_copies_text():
    node = BranchNode.builder().inputKey("in").outputKey("out").build()
    assert [apply(node, **values)["out"] for values in ({"in": False}, {"in": 2}, {})] == ["false", "2", None]


def test_an_aggregator_skips_what_is_missing():
    builder = VariableAggregatorNode.builder().variables([["a"], ["gone", "a"], ["o", "n"], "b"]).outputKey("all")
    assert apply(builder.build(), a="x", o={"n": 0}, b=None) == {"all": ["x", 0]}
    assert apply(builder.outputType("string").build(), a="x", o={"n": 0}) == {"all": "x\n0"}


def test_an_assigner_writes_in_each_mode():
    builder = AssignerNode.builder().setItems([AssignerNode.AssignItem("a", "b", Mode.OVER_WRITE)])
    builder.addItem("b", "a", Mode.OVER_WRITE).addItem("l", "a", Mode.APPEND).addItem("l", "more", Mode.APPEND)
    node = builder.addConst("c", [1]).addClear("more").addClear("n").addItem("t", None, Mode.CLEAR).build()
    for _ in range(2):
        update = apply(node, a=1, b=2, l=[0], more=[2, 3], n=5, t="x")
        assert update == {"a": 2, "b": 1, "l": [0, 1, 2, 3], "c": [1], "more": [], "n": 0, "t": ""}
        update["c"].append(2)


def test_an_assigner_does_not_double_a_key_that_appends(run):
    append = AssignerNode("messages", "a", Mode.APPEND)
    restart = AssignerNode.builder().addClear("messages").addItem("messages", "a", Mode.APPEND).build()
    for node, messages in ((append, ["old", "new"]), (restart, ["new"]), (AssignerNode("messages"), [])):
        assert run(graph_of(node, keys="a").compile(), {"messages": ["old"], "a": "new"})["messages"] == messages


def test_an_assigner_refuses_what_would_lose_a_value():
    node = AssignerNode("l", "a", Mode.APPEND)
    with pytest.raises(NodeInputException, match="a list to append to under the key 'l', which is of type str"):
        apply(node, l="text", a=1)
    with pytest.raises(NodeInputException, match="'a', which is missing"):
        apply(node, l=[])
    with pytest.raises(NodeInputException, match="own strategy"):
        graph_of(node, keys="a", l=operator.add).compile().invoke({"a": 1})
    with pytest.raises(GraphStateException, match="no WriteMode"):
        AssignerNode("l", "a", "ADD")


def test_a_list_is_filtered_sorted_and_cut():
    builder = ListOperatorNode.builder().elementClassType(Item).filter(lambda item: item.unit_price).limitNumber(2)
    node = builder.comparator(lambda a, b: b.unit_price - a.unit_price).comparator(lambda item: item.name).build()
    given = (
        '[{"name":"z","unit_price":1},{"name":"茶","unit_price":2,"x":1},{"name":"a","unit_price":1},{"name":"free"}]'
    )
    assert apply(node, input=given) == {"output": '[{"name":"茶","unit_price":2,"x":1},{"name":"a","unit_price":1}]'}
    for mode, kind in ((ListOperatorNode.Mode.LIST, list), (ListOperatorNode.Mode.ARRAY, tuple)):
        plain = ListOperatorNode("a", "b", mode=mode, comparators=[abs], limit_number=0)
        assert apply(plain, a=[-3, 1, 2]) == {"b": kind([1, 2, -3])}
    for bad, cause in (("[1", "as JSON"), ("{}", "of type dict"), (None, "missing"), ("[{}]", "name: Field required")):
        with pytest.raises(NodeInputException, match=cause):
            apply(node, input=bad)
