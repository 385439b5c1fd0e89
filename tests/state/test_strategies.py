import copy
import operator
from functools import reduce

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from saa_graph.errors import GraphStateException
from saa_graph.optional import Optional
from saa_graph.state.strategies import (
    AppendStrategy,
    FunctionStrategy,
    KeyStrategy,
    MergeStrategy,
    RemoveByHash,
    ReplaceAllWith,
    ReplaceStrategy,
    as_strategy,
)


def test_the_constants():
    constants = (KeyStrategy.REPLACE, KeyStrategy.APPEND, KeyStrategy.MERGE)
    assert list(map(type, constants)) == [ReplaceStrategy, AppendStrategy, MergeStrategy]
    assert [strategy.appends for strategy in constants] == [False, True, False]


def test_replace():
    assert (ReplaceStrategy().apply("old", "new"), ReplaceStrategy()("old", None)) == ("new", None)


@pytest.mark.parametrize(
    ("old", "write", "expected"),
    [
        (None, "ab", ["ab"]),
        (None, [], []),
        (None, None, None),
        (["a"], None, ["a"]),
        (["a"], ["a", "a"], ["a", "a", "a"]),
        (["a"], ("b", "c"), ["a", "b", "c"]),
        (["a"], {"b"}, ["a", "b"]),
        (["a"], {"b": 1}, ["a", {"b": 1}]),
        (["a"], b"xy", ["a", b"xy"]),
        (["a"], [["b"]], ["a", ["b"]]),
        ("a", "b", ["a", "b"]),
        ("a", "a", ["a", "a"]),
        (Optional.of(["a"]), "b", ["a", "b"]),
        (["a", "b", "a"], RemoveByHash.of("a"), ["b", "a"]),
        (["a"], RemoveByHash.of("x"), ["a"]),
        ([{"n": 1}, "b"], [RemoveByHash.of({"n": 1}), "c"], ["b", "c"]),
        ([-1, -2], RemoveByHash.of(-2), [-1]),
        (["a"], ReplaceAllWith.of(["x", "y"]), ["x", "y"]),
        (["a"], [ReplaceAllWith.of("x"), "y"], ["x", "y"]),
        (["a"], ReplaceAllWith([]), []),
    ],
)
def test_append(old, write, expected):
    before = copy.deepcopy(old)
    assert AppendStrategy().apply(old, write) == expected
    assert old == before


def test_appending_the_list_to_itself_doubles_nothing():
    old = ["a"]
    assert AppendStrategy().apply(old, old) == ["a"]


def test_append_can_drop_equal_items():
    assert AppendStrategy(False).apply(["a", {"n": 1}, 1], ["a", {"n": 1}, True, "b"]) == ["a", {"n": 1}, 1, True, "b"]


def test_the_markers_show_their_values():
    removal = RemoveByHash.of("a")
    assert (removal.value(), removal.compareTo("a", 0)) == ("a", 0)
    assert removal.compare_to("b", 0) != 0
    assert ReplaceAllWith.of(("a", "b")).newValues() == ["a", "b"]


@pytest.mark.parametrize(
    ("old", "write", "expected"),
    [
        (None, {"a": 1}, {"a": 1}),
        ({"a": 1}, None, {"a": 1}),
        ({"a": {"x": 1}, "b": 1}, {"a": {"y": 2}}, {"a": {"y": 2}, "b": 1}),
        ({"a": 1}, "x", {"a": 1, "additional": "x"}),
        ("x", {"a": 1}, {"original": "x", "a": 1}),
        ("x", "y", "y"),
    ],
)
def test_merge(old, write, expected):
    before = copy.deepcopy(old)
    assert MergeStrategy().apply(old, write) == expected
    assert old == before


items = st.integers(0, 3)
lists = st.lists(items, max_size=3)


@pytest.mark.parametrize(
    ("strategy", "writes"),
    [
        (AppendStrategy(), st.none() | items | lists | items.map(RemoveByHash.of) | lists.map(ReplaceAllWith.of)),
        (AppendStrategy(False), items | lists),
        (MergeStrategy(), st.none() | items | st.dictionaries(st.sampled_from("ab"), items)),
        (FunctionStrategy(operator.iadd, skips_first=True), lists),
    ],
)
@settings(derandomize=True, max_examples=60, deadline=None, database=None)
@given(data=st.data())
def test_many_writes_at_once_equal_one_at_a_time_and_change_no_argument(strategy, writes, data):
    old = strategy.apply_all(None, [data.draw(writes)])
    drawn = data.draw(st.lists(writes, max_size=5))
    before = copy.deepcopy((old, drawn))
    expected = reduce(lambda value, write: strategy.apply_all(value, [write]), drawn, old)
    assert strategy.apply_all(old, drawn) == expected
    assert (old, drawn) == before


def test_a_subclass_that_overrides_apply_is_not_bypassed():
    class LastTwo(AppendStrategy):
        def apply(self, old_value, new_value):
            return super().apply(old_value, new_value)[-2:]

    assert LastTwo().apply_all(["a"], ["b", "c"]) == LastTwo().applyAll(["a"], ["b", "c"]) == ["b", "c"]


def test_functions_and_objects_with_apply_are_strategies_and_see_the_first_value():
    class Pairing:
        def apply(self, old, new):
            return old, new

    assert as_strategy("k", Pairing()).apply(None, 1) == as_strategy("k", lambda *pair: pair)(None, 1) == (None, 1)


@pytest.mark.parametrize(("mistake", "remedy"), [(AppendStrategy, r"AppendStrategy\(\)"), ("append", "of type str")])
def test_what_is_no_strategy_is_refused(mistake, remedy):
    with pytest.raises(GraphStateException, match=f"key 'k'.*{remedy}"):
        as_strategy("k", mistake)
