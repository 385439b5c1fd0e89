"""What a run shows its caller, and the generators that carry it."""

from typing import TYPE_CHECKING

from saa_graph.exports import lazy_exports

if TYPE_CHECKING:
    from saa_graph.outputs.async_generator import AsyncGenerator
    from saa_graph.outputs.completable import CompletableFuture
    from saa_graph.outputs.flux_converter import FluxConverter
    from saa_graph.outputs.graph_response import GraphResponse
    from saa_graph.outputs.node_output import InterruptionMetadata, NodeOutput, StateSnapshot, StreamingOutput
    from saa_graph.outputs.output_type import OutputType
    from saa_graph.outputs.streaming_chat import StreamingChatGenerator
else:
    __getattr__ = lazy_exports(
        __name__,
        {
            ".output_type": ("OutputType",),
            ".async_generator": ("AsyncGenerator",),
            ".completable": ("CompletableFuture",),
            ".flux_converter": ("FluxConverter",),
            ".graph_response": ("GraphResponse",),
            ".node_output": ("InterruptionMetadata", "NodeOutput", "StateSnapshot", "StreamingOutput"),
            ".streaming_chat": ("StreamingChatGenerator",),
        },
    )

__all__ = [
    "AsyncGenerator",
    "CompletableFuture",
    "FluxConverter",
    "GraphResponse",
    "InterruptionMetadata",
    "NodeOutput",
    "OutputType",
    "StateSnapshot",
    "StreamingChatGenerator",
    "StreamingOutput",
]
