"""State to text and back."""

from typing import TYPE_CHECKING

from saa_graph.exports import lazy_exports

if TYPE_CHECKING:
    from saa_graph.serializer.base import PlainTextStateSerializer, Serializer, StateSerializer
    from saa_graph.serializer.jackson import JacksonStateSerializer
else:
    __getattr__ = lazy_exports(
        __name__,
        {
            ".base": ("PlainTextStateSerializer", "Serializer", "StateSerializer"),
            ".jackson": ("JacksonStateSerializer",),
        },
    )

__all__ = ["JacksonStateSerializer", "PlainTextStateSerializer", "Serializer", "StateSerializer"]
