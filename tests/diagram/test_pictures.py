"""What a diagram shows, read back from its Mermaid."""

import re
from enum import Enum

import pytest

from saa_graph import END, START, Command, GraphStateException, MissingCheckpointException, Node, Send, StateGraph
from saa_graph.compile_config import CompileConfig, SubgraphMemory
from saa_graph.diagram import GraphRepresentation
from tests.diagram.graphs import THREAD, ask, compiled, everything, idle, line

Type = GraphRepresentation.Type


def labels(diagram):
    return dict(re.findall(r'^ *(?:subgraph )?(\w+)[\[({/]+"(.*)"', diagram.content(), re.MULTILINE))


def arrows(diagram):
    names = {id: label.split("<br>")[0] for id, label in labels(diagram).items()}
    found = re.findall(r'(\w+) (-->|-\.->)(?:\|"(.*)"\|)? (\w+)', diagram.content())
    return sorted(f"{names[source]} {line}{label} {names[target]}" for source, line, label, target in found)


def noted(diagram):
    return sorted(label.replace("<br>", " ") for label in labels(diagram).values() if "(" in label)


def marks(graph, at=THREAD):
    return [label for label in noted(graph.get_graph(at=at)) if re.search("next|paused|finished", label)]


def routed():
    graph = StateGraph().add_node("a", idle).add_edge(START, "a")
    return graph.add_conditional_edges("a", lambda state: "done", {"done": END, "a": "a"})


def test_ported_code_finds_what_java_gives():
    graph = line("a", name="Orders")
    plantuml = graph.getGraph(Type.PLANTUML, "My flow")
    assert plantuml.type() is Type.PLANTUML
    assert re.fullmatch(r"@startuml\n.*title My flow\n.*@enduml\n", plantuml.content(), re.DOTALL)
    assert str(graph.get_graph()).startswith("---\ntitle: Orders\n---\nflowchart TD\n")
    assert str(line("a").get_graph()).startswith("flowchart TD\n")
    assert "title: Graph Diagram" in str(line("a").compile().get_graph())
    assert plantuml == GraphRepresentation(Type.PLANTUML, plantuml.content())


@pytest.mark.parametrize("graph", [routed(), routed().compile()])
def test_conditions_are_shown_or_left_out(graph):
    assert arrows(graph.get_graph()) == [
        "a -.-> check state",
        "check state -.-> a",
        "check state -.->done stop",
        "start --> a",
    ]
    assert arrows(graph.get_graph(None, None, False)) == ["a -.-> a", "a -.->done stop", "start --> a"]


def test_forks_and_command_nodes():
    diagram = everything().get_graph()
    assert arrows(diagram).count("parallel --> start") == 2
    assert {"plan --> parallel", "decide -.->again plan", "decide -.->ship approve"} <= set(arrows(diagram))
    assert '{{"decide"}}' in diagram.content()


def test_labels_need_not_be_text():
    Colour = Enum("Colour", ["RED"])
    graph = StateGraph().add_conditional_edges(START, lambda state: True, {True: END, Colour.RED: END, 3: END})
    assert arrows(graph.get_graph(None, None, False)) == [
        "start -.->3 stop",
        "start -.->RED stop",
        "start -.->True stop",
    ]


def test_a_compiled_graph_differs_from_its_builder_only_in_its_flat_ids():
    inner = StateGraph().add_node("all", everything()).add_node("loop", routed())
    inner.add_edge(START, ["all", "loop"]).add_edge(["all", "loop"], END)
    graph = StateGraph().add_node("outer", inner).add_edge(START, "outer")
    graph.add_conditional_edges("outer", lambda state: END, ["outer", END])
    diagram = graph.compile().get_graph()
    assert {"outer-all-research-search", "outer-loop-a", "sign"} <= set(labels(diagram).values())
    assert sorted(re.sub(r"(\w+-)+(?=\w)", "", arrow) for arrow in arrows(diagram)) == arrows(graph.get_graph())


def test_a_compiled_graph_is_drawn_as_it_was_compiled():
    inner = line("a")
    builder = StateGraph().add_node("sub", inner).add_edge(START, "sub").add_edge("sub", END)
    graph = builder.compile()
    before = graph.get_graph()
    builder.add_node("late", idle)
    inner.add_node("later", idle)
    assert graph.get_graph() == before


def test_an_unfinished_graph_is_drawn_without_calling_its_code():
    graph = StateGraph(lambda: 1 / 0).add_node("a", Node("a", lambda config: 1 / 0)).add_edge("a", "b")
    assert noted(graph.get_graph()) == ["b (not added)"]
    assert StateGraph().get_graph(Type.ASCII).content() == "( start )\n\n( stop )\n"


def test_interrupts_are_shown():
    graph = compiled(everything(), before=["merge", "research"], after=["merge", "research"])
    assert noted(graph.get_graph()) == [
        "approve (may ask)",
        "legal (compiled)",
        "merge (interrupt before) (interrupt after)",
        "research (interrupt after)",
        "research-search (interrupt before)",
    ]


@pytest.mark.parametrize(
    ("interrupts", "expected"),
    [
        ({}, ["stop (finished)"]),
        ({"before": ["b"]}, ["b (interrupt before) (paused here)"]),
        ({"after": ["a"]}, ["a (interrupt after) (paused here)", "b (next)"]),
        ({"after": ["a"], "before_edge": True}, ["a (interrupt after) (paused here)"]),
    ],
)
def test_marks_where_a_thread_stands(interrupts, expected):
    graph = compiled(line("a", "b"), **interrupts)
    graph.invoke({}, THREAD)
    assert marks(graph) == marks(graph, graph.get_state(THREAD)) == expected


def test_marks_an_older_checkpoint():
    graph = line("a", "b").compile()
    graph.invoke({}, THREAD)
    assert marks(graph, graph.get_state_history(THREAD)[1]) == ["b (next)"]


@pytest.mark.parametrize("before_edge", [False, True])
def test_marks_a_pause_after_a_flattened_subgraph(before_edge):
    graph = StateGraph().add_node("sub", line("a")).add_node("b", idle).add_edge(START, "sub").add_edge("b", END)
    graph = compiled(graph.add_conditional_edges("sub", lambda state: "b", ["b"]), [], ["sub"], before_edge)
    graph.invoke({}, THREAD)
    assert marks(graph) == ["b (next)"] * (not before_edge) + ["sub (interrupt after) (paused here)"]


def test_marks_each_branch():
    graph = compiled(everything(), before=["research-summarise"])
    graph.invoke({}, THREAD)
    assert marks(graph) == ["research-summarise (interrupt before) (paused here)", "sign (paused here)"]
    graph.invoke(None, THREAD)
    assert marks(graph) == ["sign (paused here)"]
    graph.invoke(Command(resume="ok"), THREAD)
    assert marks(graph) == ["approve (may ask) (paused here)"]


def test_counts_the_copies_of_a_send():
    graph = StateGraph().add_node("each", ask).add_edge("each", END)
    graph = graph.add_conditional_edges(START, lambda state: [Send("each", {})] * 3, ["each"]).compile()
    graph.invoke({}, THREAD)
    assert marks(graph) == ["each (paused here, 3 times)"]


@pytest.mark.parametrize("memory", list(SubgraphMemory))
def test_marks_only_the_copy_of_a_subgraph_that_is_paused(memory):
    child = line("ask", ask=ask).compile(CompileConfig.builder().subgraph_memory(memory).build())
    middle = line("first", "second:x", **{"first": child, "second:x": child}).compile()
    graph = line("middle", middle=middle).compile()
    graph.invoke({}, THREAD)
    graph.invoke(Command(resume="ok"), THREAD)
    shown = [label for label in labels(graph.get_graph(at=THREAD)).values() if label.startswith("ask")]
    assert shown == ["ask", "ask<br>(paused here)"]


def test_a_graph_invoked_inside_a_node_marks_that_node():
    child = line("ask", ask=ask).compile()
    graph = line("ask", "wrapper", wrapper=lambda state: child.invoke({})).compile()
    graph.invoke({}, THREAD)
    assert marks(graph) == ["wrapper (paused here)"]


def test_marks_the_failed_node_of_a_subgraph():
    graph = line("sub", sub=line("a", "b", b=lambda state: 1 / 0).compile()).compile()
    with pytest.raises(ZeroDivisionError):
        graph.invoke({}, THREAD)
    assert marks(graph) == ["b (next)"]


def test_bad_arguments_are_named():
    graph, other = line("a").compile(), compiled(line("z"), before=["z"])
    other.invoke({}, THREAD)
    with pytest.raises(GraphStateException, match="'svg' is no diagram type"):
        graph.get_graph("svg")
    with pytest.raises(GraphStateException, match="title is a str"):
        graph.get_graph(None, False)
    with pytest.raises(GraphStateException, match="RunnableConfig or a StateSnapshot"):
        graph.get_graph(at="t")
    with pytest.raises(GraphStateException, match="'z', which is not in this graph"):
        graph.get_graph(at=other.get_state(THREAD))
    with pytest.raises(MissingCheckpointException):
        graph.get_graph(at=THREAD)


def test_a_notebook_gets_mermaid_and_plain_text():
    graph = everything()
    assert graph._repr_mimebundle_(include=None, exclude=None) == {
        "text/vnd.mermaid": graph.get_graph(Type.MERMAID).content(),
        "text/plain": graph.get_graph(Type.ASCII).content(),
    }
