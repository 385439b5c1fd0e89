"""Templates whose variables stand between delimiters of the user's choice."""

from __future__ import annotations

import re
from collections.abc import Mapping
from typing import Any

from saa_graph.ai.errors import TemplateException
from saa_graph.ai.templates import DEFAULT_RENDERER, TemplateRenderer
from saa_graph.builders import BuilderOf, Setter, builder_method
from saa_graph.errors import GraphStateException


class SaaStTemplateRenderer(TemplateRenderer):
    """Fills in variables between other delimiters, such as `{{name}}`. All else is text.

    Args:
        start_delimiter: What comes before a variable's name.
        end_delimiter: What comes after it.

    Raises:
        GraphStateException: A delimiter is empty.
    """

    def __init__(self, start_delimiter: str = "{", end_delimiter: str = "}") -> None:
        if not all(isinstance(each, str) and each for each in (start_delimiter, end_delimiter)):
            raise GraphStateException("start_delimiter and end_delimiter must be strings that are not empty.")
        self._variable = re.compile(rf"{re.escape(start_delimiter)} *([^\W\d]\w*) *{re.escape(end_delimiter)}")

    def apply(self, template: str, variables: Mapping[str, Any], /) -> str:
        """The template with its variables filled in. Raises `TemplateException` if one has no value."""

        def value_of(found: re.Match[str]) -> str:
            if found[1] not in variables:
                raise TemplateException(f"The template has no value for {found[1]!r}. Pass one.")
            return DEFAULT_RENDERER.apply("{value}", {"value": variables[found[1]]})

        return self._variable.sub(value_of, template)

    class Builder(BuilderOf["SaaStTemplateRenderer"]):
        """Builds a `SaaStTemplateRenderer`."""

        start_delimiter = startDelimiter = Setter[str]()
        end_delimiter = endDelimiter = Setter[str]()

    builder = builder_method(Builder)
