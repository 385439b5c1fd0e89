"""The name under which Java 1.0.0.4 and later make the default serializer."""

from __future__ import annotations

from typing import TYPE_CHECKING

from saa_graph.serializer.jackson import JacksonStateSerializer

if TYPE_CHECKING:
    from cattrs import BaseConverter


class SpringAIJacksonStateSerializer(JacksonStateSerializer):
    """A `JacksonStateSerializer` with Java's `objectMapper`. Both store messages, and each reads the other's text.

        SpringAIJacksonStateSerializer(OverAllState)
        SpringAIJacksonStateSerializer(OverAllState, cattrs.Converter(), types=[Order])

    Args:
        state_factory: Makes a state from a dict. Defaults to `OverAllState`.
        converter: A cattrs converter, in the place of Java's `ObjectMapper`.
        types: Classes to `register`.

    Raises:
        GraphStateException: An argument is of the wrong type, or two classes in `types` have the same name.
    """

    def object_mapper(self) -> BaseConverter:
        """The `converter`, which does the work of Java's `ObjectMapper`."""
        return self.converter

    objectMapper = object_mapper
