"""A finished diagram."""

from __future__ import annotations

from collections.abc import Callable
from enum import Enum

import attrs


@attrs.frozen
class GraphRepresentation:
    """A diagram of a graph, as `get_graph` returns it.

    `content()` and `str()` give the diagram's text. JupyterLab shows a Mermaid diagram as a picture.

        print(graph.get_graph(GraphRepresentation.Type.ASCII))

    Args:
        type: The diagram's language.
        content: The diagram's text.
    """

    class Type(Enum):
        """The languages that a graph can be drawn in."""

        PLANTUML = "PLANTUML"
        MERMAID = "MERMAID"
        ASCII = "ASCII"

    _type: Type
    _content: str
    _fallback: Callable[[], str] | None = attrs.field(default=None, kw_only=True, eq=False, repr=False)
    """Draws the graph for a notebook front end that shows only plain text."""

    def type(self) -> GraphRepresentation.Type:
        """The diagram's language: `MERMAID`, `PLANTUML` or `ASCII`."""
        return self._type

    def content(self) -> str:
        """The diagram's text, in the language that `type()` names."""
        return self._content

    def __str__(self) -> str:
        return self._content

    def _repr_mimebundle_(self, include: object = None, exclude: object = None) -> dict[str, str]:
        # JupyterLab has Mermaid built in, so the graph is sent to no server.
        picture = {"text/vnd.mermaid": self._content} if self._type is GraphRepresentation.Type.MERMAID else {}
        return {**picture, "text/plain": self._content if self._fallback is None else self._fallback()}
