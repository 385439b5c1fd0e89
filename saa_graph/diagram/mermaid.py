"""A picture as a Mermaid flowchart."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator

from saa_graph.diagram.picture import Arrow, Kind, Picture, Shape, Tone
from saa_graph.diagram.text import lines_of

_BRACKETS = {
    Kind.START: ("([", "])"),
    Kind.END: ("([", "])"),
    Kind.NODE: ("(", ")"),
    Kind.COMMAND: ("{{", "}}"),
    Kind.CONDITION: ("{", "}"),
    Kind.FORK: ("[/", "\\]"),
}
# A quoted label is still read as Markdown and HTML, and searched for directives and for "direction TB".
_SYNTAX = re.compile(
    r"(?<![^\W_])[-_]|_(?![^\W_])|(?<=\d)\)(?!\S)(?=.)|^\s|(?<=direction)\s|(?<=\d\))$|[^\w\s,?()\-\u0100-\U0010ffff]"
)
_PLAIN_TITLE = re.compile(r"(?!(true|false|null)$)[^\W\d_]([\w -]*\w)?", re.IGNORECASE)


def render(picture: Picture) -> str:
    lines = ["---", f"title: {_title(picture.title)}", "---"] if picture.title else []
    body = [*_shapes(picture.root), *map(_arrow, picture.arrows), *_styles(picture)]
    return "\n".join([*lines, "flowchart TD", *_indented(body), ""])


def _shapes(graph: Shape) -> Iterator[str]:
    for shape in graph.members:
        if shape.kind is Kind.SUBGRAPH:
            # Mermaid leaves room for only one line above a subgraph.
            yield f"subgraph {shape.id}[{_label([' '.join(shape.lines())])}]"
            yield from _indented(_shapes(shape))
            yield "end"
        else:
            opening, closing = _BRACKETS[shape.kind]
            yield f"{shape.id}{opening}{_label(shape.lines())}{closing}"


def _arrow(arrow: Arrow) -> str:
    label = "" if arrow.label is None else f"|{_label(lines_of(arrow.label))}|"
    return f"{arrow.source.exit.id} {'-.->' if arrow.is_conditional else '-->'}{label} {arrow.target.entry.id}"


def _styles(picture: Picture) -> Iterator[str]:
    for tone in Tone:
        if ids := [shape.id for shape in picture.root.descendants() if shape.tone is tone]:
            fill, outline = tone.value
            yield f"classDef {tone.name.lower()} fill:{fill},stroke:{outline},stroke-width:2px,color:#000"
            yield f"class {','.join(ids)} {tone.name.lower()}"


def _indented(lines: Iterable[str]) -> list[str]:
    return ["    " + line for line in lines]


def _label(lines: list[str]) -> str:
    return '"' + "<br>".join(_SYNTAX.sub(lambda match: f"#{ord(match[0])};", line) for line in lines) + '"'


def _title(title: str) -> str:
    """As a YAML scalar."""
    line = " ".join(lines_of(title))
    if _PLAIN_TITLE.fullmatch(line):
        return line
    return '"' + re.sub(r'["\\<%]', lambda match: f"\\x{ord(match[0]):02x}", line) + '"'
