"""The real tools accept every diagram, and show each name as the text that it is."""

from saa_graph.diagram import GraphRepresentation
from saa_graph.diagram.text import lines_of
from tests.diagram.graphs import AWKWARD_NAMES, THREAD, awkward, compiled, everything
from tests.diagram.renderers import mermaid_parts, plantuml_texts

Type = GraphRepresentation.Type


def marked(type):
    graph = compiled(everything(), before=["发布"], after=["research"])
    graph.invoke({}, THREAD)
    return graph.get_graph(type, at=THREAD).content()


def words(pieces):
    return sorted(" ".join(pieces).split())


def test_names_are_shown_as_they_are_but_for_control_characters():
    assert lines_of('<a> "好" \\') == ['<a> "好" \\']
    assert lines_of("a\r\nb\x1b\t\ud800") == ["a", r"b\u001b\t\ud800"]
    assert lines_of(" ") == ['" "']


def test_plantuml(tmp_path):
    sources = [awkward(name).get_graph(Type.PLANTUML).content() for name in AWKWARD_NAMES]
    *pictures, whole = plantuml_texts([*sources, marked(Type.PLANTUML)], tmp_path)
    fixed = ["start", "stop", "start", "stop", "check state", "other"]
    for name, texts in zip(AWKWARD_NAMES, pictures, strict=True):
        assert words(texts) == words(fixed + lines_of(name) * 4), ascii(name)
    assert {"Review", "research-search", "发布", "(paused here)", "(interrupt before)", "again"} <= set(whole)


def test_mermaid():
    sources = [awkward(name).get_graph(Type.MERMAID).content() for name in AWKWARD_NAMES]
    *diagrams, whole = mermaid_parts([*sources, marked(Type.MERMAID)])
    for name, parts in zip(AWKWARD_NAMES, diagrams, strict=True):
        text = "\n".join(lines_of(name))
        assert parts == {
            "config": {},
            "direction": "TB",
            "nodes": ["start", "check state", "start", text, "stop", "stop"],
            "subgraphs": [" ".join(lines_of(name))],
            "arrows": ["", text, "other", "", "", ""],
        }, ascii(name)
    assert "sign\n(paused here)" in whole["nodes"]
    assert len(whole["arrows"]) == 20
