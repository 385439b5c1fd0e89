import pytest

from saa_graph import (
    END,
    START,
    Command,
    CompileConfig,
    GraphStateException,
    ReplaceStrategy,
    RunnableConfig,
    SaverConfig,
    SqliteSaver,
    StateGraph,
    interrupt,
    v1_1,
)
from saa_graph.node import IterationNode, NodeInputException
from tests.node.support import graph_of

THREAD = RunnableConfig.builder().thread_id("t").build()


def converter(given="items", item="item", result="result", gathered="results"):
    keys = IterationNode.converter().inputArrayJsonKey(given).outputArrayJsonKey(gathered)
    return keys.iteratorItemKey(item).iteratorResultKey(result)


def double(state):
    return {"result": state["item"] * 2}


@pytest.mark.parametrize("kind", [StateGraph, v1_1.StateGraph])
def test_each_item_runs_and_a_second_pass_starts_afresh(run, kind):
    graph = converter().subGraph(graph_of(double, kind=kind)).convertToStateGraph()
    assert type(graph) is kind
    compiled = graph.compile()
    for items, results in (([1, 2], "[2,4]"), ('["茶"]', '["茶茶"]'), ([], "[]"), (None, "[]")):
        state = run(compiled, {"items": items}, THREAD)
        assert state["results"] == results
        assert set(state) <= {"items", "item", "result", "results"}


def test_the_loop_goes_around_nodes_of_a_graph_and_a_failure_leaves_nothing_over():
    graph = StateGraph({"items": ReplaceStrategy()}).add_node("work", lambda state: {"result": 6 // state["item"]})
    keys = converter().tempArrayKey("a").tempIndexKey("i").tempStartFlagKey("s").tempEndFlagKey("e")
    keys.subGraphStartNodeName("work").subGraphEndNodeName("work").appendToStateGraph(graph, "loop", "out")
    compiled = graph.add_edge(START, "loop").add_edge("out", END).compile()
    with pytest.raises(ZeroDivisionError):
        compiled.invoke({"items": [1, 0, 3]}, THREAD)
    assert [compiled.get_state(THREAD).state()[key] for key in "aise"] == [[1, 0, 3], 2, True, False]
    assert compiled.invoke({"items": [2, 3]}, THREAD).get()["results"] == "[3,2]"


def test_iterations_nest():
    inner = converter("row", gathered="doubled").subGraph(graph_of(double)).convertToStateGraph()
    outer = converter(item="row", result="doubled").subGraph(inner).convertToStateGraph().compile()
    assert outer.invoke({"items": [[1, 2], [3]]}).get()["results"] == '["[2,4]","[6]"]'


def test_a_pause_resumes_at_its_item(tmp_path):
    body = graph_of(lambda state: {"result": interrupt(state["item"])}, keys=["item", "result"]).compile()
    for inputs in ({"items": ["a", "b"]}, Command(resume=1), Command(resume=2)):
        with SqliteSaver(tmp_path / "runs.db") as saver:
            config = CompileConfig.builder().saver_config(SaverConfig().register(saver)).build()
            state = converter().subGraph(body).convertToStateGraph().compile(config).invoke(inputs, THREAD).get()
    assert state["results"] == "[1,2]"


def test_an_item_without_a_result_does_not_get_the_last_ones():
    body = graph_of(lambda state: {"result": 1} if state["item"] else {})
    with pytest.raises(NodeInputException, match="each item's result"):
        converter().subGraph(body).convertToStateGraph().compile().invoke({"items": [1, 0]})


def test_missing_or_clashing_settings_are_named():
    with pytest.raises(GraphStateException, match="sub_graph"):
        converter().convertToStateGraph()
    with pytest.raises(GraphStateException, match="'results' for two things"):
        converter().tempArrayKey("results").build()
    with pytest.raises(GraphStateException, match="iterator_item_key"):
        IterationNode.converter().convertToStateGraph()
