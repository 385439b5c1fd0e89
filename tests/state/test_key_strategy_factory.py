import pytest

from saa_graph.errors import GraphStateException
from saa_graph.state.key_strategy_factory import KeyStrategyFactory, KeyStrategyFactoryBuilder
from saa_graph.state.over_all_state import OverAllState
from saa_graph.state.strategies import AppendStrategy, KeyStrategy
from saa_graph.state_graph import StateGraph
from tests.state.graphs import chain, writing

REPLACE, APPEND, MERGE = KeyStrategy.REPLACE, KeyStrategy.APPEND, KeyStrategy.MERGE


def test_a_factory_is_callable():
    class Factory(KeyStrategyFactory):
        def apply(self):
            return {"log": APPEND}

    assert Factory()() == {"log": APPEND}


def test_keys_get_their_own_the_default_or_a_chosen_strategy():
    builder = (
        KeyStrategyFactoryBuilder()
        .addStrategy("a")
        .defaultStrategy(APPEND)
        .addStrategy("b")
        .addStrategies({"c": MERGE})
        .addCustomStrategy("d", {"d": MERGE}.get)
        .addCustomStrategy("e", {}.get)
    )
    assert builder.build().apply() == builder.getStrategies() == {"a": REPLACE, "b": APPEND, "c": MERGE, "d": MERGE}
    assert builder.getStrategyCount() == 4
    assert builder.hasStrategy("a") and not builder.hasStrategy("e")


@pytest.mark.parametrize(
    ("method", "rule", "matching", "other"),
    [
        ("addPatternStrategy", r"log\d+", "log12", "log12x"),
        ("addPatternStrategy", "log", "log", "logs"),
        ("addPredicateStrategy", str.isupper, "LOG", "log"),
        ("addPrefixStrategy", "a.", "a.log", "ablog"),
        ("addSuffixStrategy", "_log", "a_log", "a_logs"),
        ("addContainsStrategy", "log", "blogs", "lag"),
    ],
)
def test_rules_really_match_keys(method, rule, matching, other):
    builder = getattr(KeyStrategyFactoryBuilder(), method)(rule, APPEND)
    assert builder.has_strategy(matching) and not builder.has_strategy(other)
    assert builder.get_strategy_count() == 1
    state = OverAllState({}, builder.build().apply())
    assert state.update_state({matching: 1, other: 1}) == {matching: [1]}


def test_a_keys_own_strategy_wins_and_then_the_earlier_rule():
    builder = KeyStrategyFactoryBuilder().add_prefix_strategy("a", APPEND).add_suffix_strategy("z", MERGE)
    strategies = builder.add_strategy("abz", REPLACE).get_strategies()
    assert [strategies[key] for key in ("abz", "az", "bz")] == [REPLACE, APPEND, MERGE]


def test_removing_and_clearing_leave_a_built_factory_alone():
    builder = KeyStrategyFactoryBuilder().add_strategy("a").add_strategy("b").add_pattern_strategy("c.*", APPEND)
    factory = builder.build()
    assert builder.removeStrategy("a").remove_strategy("c.*").get_strategy_count() == 1
    assert not builder.has_strategy("cd")
    assert builder.add_prefix_strategy("x", APPEND).clearStrategies().get_strategy_count() == 0
    factory.apply().clear()
    assert [factory.apply()[key] for key in ("a", "b", "cd")] == [REPLACE, REPLACE, APPEND]


def test_a_broken_pattern_is_refused():
    with pytest.raises(GraphStateException, match=r"'log\('"):
        KeyStrategyFactoryBuilder().add_pattern_strategy("log(", APPEND)


@pytest.mark.parametrize(
    "passed_on",
    [
        lambda keys: keys,
        lambda keys: keys.copy(),
        lambda keys: keys | {"other": AppendStrategy()},
        lambda keys: {"other": AppendStrategy()} | keys,
        lambda keys: KeyStrategyFactoryBuilder().get_strategies() | keys,
        lambda keys: KeyStrategyFactoryBuilder().add_strategies(keys).build(),
    ],
)
def test_strategies_that_are_passed_on_keep_their_rules(passed_on):
    keys = KeyStrategyFactoryBuilder().add_prefix_strategy("log_", AppendStrategy()).get_strategies()
    graph = chain(StateGraph(passed_on(keys)), writing(log_x=1), writing(log_x=2))
    assert graph.invoke({}).get()["log_x"] == [1, 2]
