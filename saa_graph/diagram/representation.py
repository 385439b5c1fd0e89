"""A finished diagram."""

from __future__ import annotations

from collections.abc import Callable
from enum import Enum

import attrs


@attrs.frozen
class GraphRepresentation:
    """A diagram's text, and the language that it is in. `str()` gives the text, and a notebook shows the picture."""

    class Type(Enum):
        """The languages that a graph can be drawn in."""

        PLANTUML = "PLANTUML"
        MERMAID = "MERMAID"
        ASCII = "ASCII"

    _type: Type
    _content: str
    _fallback: Callable[[], str] | None = attrs.field(default=None, kw_only=True, eq=False, repr=False)
    """Draws it for a front end that shows only plain text."""

    def type(self) -> GraphRepresentation.Type:
        """The language."""
        return self._type

    def content(self) -> str:
        """The text."""
        return self._content

    def __str__(self) -> str:
        return self._content

    def _repr_mimebundle_(self, include: object = None, exclude: object = None) -> dict[str, str]:
        # JupyterLab has Mermaid built in, so the graph is sent to no server.
        picture = {"text/vnd.mermaid": self._content} if self._type is GraphRepresentation.Type.MERMAID else {}
        return {**picture, "text/plain": self._content if self._fallback is None else self._fallback()}
