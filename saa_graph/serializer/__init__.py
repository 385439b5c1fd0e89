"""State to text and back."""

from typing import TYPE_CHECKING

from saa_graph.exports import lazy_exports
from saa_graph.serializer.registration import storable

if TYPE_CHECKING:
    from saa_graph.serializer.base import PlainTextStateSerializer, Serializer, StateSerializer
    from saa_graph.serializer.jackson import JacksonStateSerializer
    from saa_graph.serializer.spring_ai import SpringAIJacksonStateSerializer
else:
    __getattr__ = lazy_exports(
        __name__,
        {
            ".base": ("PlainTextStateSerializer", "Serializer", "StateSerializer"),
            ".jackson": ("JacksonStateSerializer",),
            ".spring_ai": ("SpringAIJacksonStateSerializer",),
        },
    )

__all__ = [
    "JacksonStateSerializer",
    "PlainTextStateSerializer",
    "Serializer",
    "SpringAIJacksonStateSerializer",
    "StateSerializer",
    "storable",
]
