"""`StateGraph`, and the nodes and edges that it is made of."""

import pytest

import saa_graph
from saa_graph import (
    END,
    START,
    AppendStrategy,
    CompileConfig,
    Edge,
    EdgeCondition,
    EdgeMappings,
    EdgeValue,
    GraphStateException,
    JacksonStateSerializer,
    KeyStrategyFactory,
    Node,
    OverAllState,
    OverAllStateFactory,
    StateGraph,
)
from tests.graphs import chain, choice, logs, strategies


class Strategies(KeyStrategyFactory):
    def apply(self):
        return strategies()


def new_state():
    return OverAllState().registerKeyAndStrategy(strategies())


class States(OverAllStateFactory):
    def create(self):
        return new_state()


def test_the_constants():
    assert (StateGraph.START, StateGraph.END) == (saa_graph.START, saa_graph.END) == ("__START__", "__END__")
    assert (StateGraph.ERROR, StateGraph.NODE_BEFORE) == ("__ERROR__", "__NODE_BEFORE__")
    assert StateGraph.NODE_AFTER == "__NODE_AFTER__"


@pytest.mark.parametrize("name", [None, "named"])
@pytest.mark.parametrize("serializer", [None, JacksonStateSerializer()], ids=["default", "own"])
@pytest.mark.parametrize("factory", [strategies, Strategies(), new_state, States()])
def test_each_of_javas_constructors(name, factory, serializer):
    graph = StateGraph(*(part for part in (name, factory, serializer) if part is not None))
    assert chain("a", "b", graph=graph).compile().invoke().get()["log"] == ["a", "b"]
    assert graph.getName() == name
    assert isinstance(graph.getStateSerializer(), JacksonStateSerializer)
    assert serializer in (None, graph.getStateSerializer())
    assert graph.getStateFactory()({"k": 1}).value("k").get() == 1


@pytest.mark.parametrize("factory", [strategies, Strategies()])
def test_a_key_strategy_factory_is_given_back(factory):
    assert isinstance(StateGraph(factory).getKeyStrategyFactory().apply()["log"], AppendStrategy)
    assert StateGraph(factory).getOverAllStateFactory() is None


@pytest.mark.parametrize("factory", [new_state, States()])
def test_a_state_factory_is_given_back(factory):
    assert StateGraph(factory).getOverAllStateFactory().create().containStrategy("log")
    assert StateGraph(factory).getKeyStrategyFactory() is None


def test_a_graph_without_arguments_has_no_strategies():
    assert StateGraph().getKeyStrategyFactory().apply() == {}
    assert chain("a", "b", graph=StateGraph()).compile().invoke().get()["log"] == "b"


@pytest.mark.parametrize("parts", [("one", "two"), (42,), (strategies, new_state), (Strategies,)])
def test_other_arguments_are_refused(parts):
    with pytest.raises(GraphStateException, match="StateGraph"):
        StateGraph(*parts)


def test_validating_finds_a_missing_entry_or_node():
    graph = StateGraph().addNode("write", logs("a"))
    with pytest.raises(GraphStateException, match="entry point"):
        graph.validateGraph()
    with pytest.raises(GraphStateException, match="Did you mean 'write'"):
        graph.addEdge(START, "wrote").validateGraph()


def test_a_node_makes_its_action_from_the_compile_config():
    node = Node("a", lambda config: logs(config.recursionLimit()))
    config = CompileConfig.builder().recursionLimit(7).build()
    assert chain(a=node).compile(config).invoke().get()["log"] == [7]
    renamed = node.withIdUpdated(str.upper)
    assert (node.id(), renamed.id(), node.isParallel()) == ("a", "A", False)
    assert renamed.actionFactory() is node.actionFactory()
    assert node == Node("a") != renamed
    with pytest.raises(GraphStateException, match="Use one id"):
        StateGraph().addNode("b", node)


def test_nodes_keep_their_order_and_tell_subgraphs_apart():
    inner = chain("x")
    nodes = chain("b", flat=inner, child=inner.compile(), a=logs("a")).nodes
    assert isinstance(nodes, StateGraph.Nodes)
    assert [node.id() for node in nodes.elements] == ["b", "flat", "child", "a"]
    assert nodes.anyMatchById("flat") and not nodes.anyMatchById("x")
    assert [node.id() for node in nodes.exceptSubStateGraphNodes()] == ["b", "child", "a"]
    (flat,) = nodes.onlySubStateGraphNodes()
    assert (flat.subGraph(), flat.formatId("x")) == (inner, "flat-x")
    assert nodes.elements[0].actionFactory()(CompileConfig.builder().build())(OverAllState()) == {"log": "b"}


def test_edges_are_found_by_source_and_by_target():
    edges = choice(repr).edges
    assert isinstance(edges, StateGraph.Edges)
    assert [edge.sourceId() for edge in edges.elements] == [START, "left", "right", "ask"]
    assert edges.edgeBySourceId(START).get().target() == EdgeValue("ask")
    assert edges.edgeBySourceId(END).isEmpty()
    assert [edge.sourceId() for edge in edges.edgesByTargetId(END)] == ["left", "right"]
    (conditional,) = edges.edgesByTargetId("right")
    assert conditional.target().id() is None
    assert conditional.target().value().action() is repr
    assert conditional.target().value().mappings() == {"l": "left", "r": "right"}


def test_an_edge_with_several_targets_is_parallel():
    edge = Edge("a", [EdgeValue("b"), EdgeValue("c")])
    assert edge.isParallel() and not Edge("a", EdgeValue("b")).isParallel()
    assert [(target.id(), target.value()) for target in edge.targets()] == [("b", None), ("c", None)]
    assert edge.anyMatchByTargetId("c") and not edge.anyMatchByTargetId("a")
    assert edge == Edge("a")
    with pytest.raises(GraphStateException, match="targets"):
        edge.target()


@pytest.mark.parametrize(
    ("target", "renamed"),
    [
        (EdgeValue("b"), EdgeValue("B")),
        (EdgeValue(EdgeCondition(str, {"label": "b"})), EdgeValue(EdgeCondition(str, {"label": "B"}))),
    ],
)
def test_an_edge_is_copied_with_other_ids(target, renamed):
    edge = Edge("a", target)
    copy = edge.withSourceAndTargetIdsUpdated(Node("a"), str.upper, lambda node_id: EdgeValue(node_id.upper()))
    assert (copy.sourceId(), copy.target()) == ("A", renamed)
    assert edge.anyMatchByTargetId("b")


@pytest.mark.parametrize(
    ("edge", "culprit"),
    [
        (Edge("lost", EdgeValue("a")), "'lost'"),
        (Edge("a", EdgeValue("lost")), "'lost'"),
        (Edge("a", EdgeValue(EdgeCondition(str, {"label": "lost"}))), "'lost'"),
        (Edge(START, [EdgeValue("a"), EdgeValue("a")]), "two edges"),
        (Edge("a", EdgeValue()), "neither"),
    ],
)
def test_an_edge_validates_against_nodes(edge, culprit):
    nodes = StateGraph.Nodes([Node("a")])
    Edge("a", EdgeValue(END)).validate(nodes)
    with pytest.raises(GraphStateException, match=culprit):
        edge.validate(nodes)


def test_edge_mappings():
    builder = EdgeMappings.builder().to("a").to("b", "label").to(["c", "d"])
    first = builder.build()
    assert builder.toEND().toEND("stop").build() == {**first, END: END, "stop": END}
    assert first == {"a": "a", "label": "b", "c": "c", "d": "d"}
