"""Imported threads resume at the node ids that Java makes up."""

import pytest

from saa_graph import END, START, AppendStrategy, CompileConfig, MemorySaver, SaverConfig, StateGraph
from saa_graph.checkpoint.java_import import import_java_thread
from saa_graph.errors import GraphRunnerException
from tests.checkpoint.java_import.layouts import entry, thread_file


def graph_of(*names):
    graph = StateGraph({"log": AppendStrategy()})
    for name in names:
        graph.add_node(name, lambda state, name=name: {"log": name})
    return graph


def log_after(graph, node, following):
    saver = MemorySaver()
    source = thread_file(entry(nodeId=node, nextNodeId=following, state={"log": ["java.util.ArrayList", ["java"]]}))
    config = import_java_thread(source, saver, "t")
    savers = SaverConfig.builder().register("memory", saver).build()
    return graph.compile(CompileConfig.builder().saver_config(savers).build()).invoke(None, config).get()["log"]


@pytest.mark.parametrize(
    ("node", "following", "ran"), [("a", "__PARALLEL__(a)", "bcd"), ("__PARALLEL__(a)", "d", "d"), ("d", END, "")]
)
def test_around_parallel_branches(node, following, ran):
    graph = graph_of(*"abcd").add_edge(START, "a").add_edge("a", ["b", "c"]).add_edge(["b", "c"], "d")
    assert log_after(graph.add_edge("d", END), node, following) == ["java", *ran]


def test_inside_a_subgraph_that_java_merged_into_its_parent():
    inner = graph_of(*"xy").add_edge(START, "x").add_edge("x", "y").add_edge("y", END)
    graph = graph_of("z").add_node("sub", inner).add_edge(START, "sub").add_edge("sub", "z").add_edge("z", END)
    assert log_after(graph, "sub-x", "sub-y") == ["java", "y", "z"]


def test_a_node_that_the_ported_graph_lacks_is_named():
    with pytest.raises(GraphRunnerException, match="renamed"):
        log_after(graph_of("a").add_edge(START, "a").add_edge("a", END), "a", "renamed")
