"""A picture as a PlantUML diagram."""

from __future__ import annotations

import re
from collections.abc import Iterator

from saa_graph.diagram.picture import Arrow, Kind, Picture, Shape
from saa_graph.diagram.text import lines_of

_ELEMENTS = {
    Kind.START: "usecase",
    Kind.END: "usecase",
    Kind.NODE: "rectangle",
    Kind.COMMAND: "component",
    Kind.CONDITION: "usecase",
    Kind.FORK: "queue",
    Kind.SUBGRAPH: "frame",
}
# All punctuation that Creole, the preprocessor or the parser could take for its own.
_SYNTAX = re.compile(r"(?<![^\W_])[-_]|[-_](?![^\W_])|^\s|[^\w\s,?()\-\u0100-\U0010ffff]|[\u201c\u201d]")


def render(picture: Picture) -> str:
    lines = ["@startuml", "skinparam shadowing false", "skinparam roundCorner 12"]
    if picture.title:
        lines.append(f"title {_label(lines_of(picture.title))}")
    return "\n".join([*lines, *_shapes(picture.root), *map(_arrow, picture.arrows), "@enduml", ""])


def _shapes(graph: Shape) -> Iterator[str]:
    for shape in graph.members:
        fill = "" if shape.tone is None else f" {shape.tone.value[0]}"
        declaration = f"{_ELEMENTS[shape.kind]} {_label(shape.lines())} as {shape.id}{fill}"
        if shape.kind is Kind.SUBGRAPH:
            yield declaration + " {"
            yield from ("    " + line for line in _shapes(shape))
            yield "}"
        else:
            yield declaration


def _arrow(arrow: Arrow) -> str:
    label = "" if arrow.label is None else f" : {_label(lines_of(arrow.label))}"
    return f"{arrow.source.exit.id} {'..>' if arrow.is_conditional else '-->'} {arrow.target.entry.id}{label}"


def _label(lines: list[str]) -> str:
    return '"' + r"\n".join(_SYNTAX.sub(lambda match: f"<U+{ord(match[0]):04X}>", line) for line in lines) + '"'
