"""The step machine, its drivers, and what it yields."""

from typing import TYPE_CHECKING

from saa_graph.exports import lazy_exports

if TYPE_CHECKING:
    from saa_graph.runtime.async_generator import AsyncGenerator
    from saa_graph.runtime.completable import CompletableFuture
    from saa_graph.runtime.human_node import HumanNode
    from saa_graph.runtime.listeners import GraphLifecycleListener
    from saa_graph.runtime.node_generator import AsyncNodeGenerator
    from saa_graph.runtime.outputs import InterruptionMetadata, NodeOutput, StateSnapshot, StreamingOutput
    from saa_graph.runtime.program import SubgraphMemory
    from saa_graph.runtime.streaming_chat import StreamingChatGenerator
    from saa_graph.runtime.visit import interrupt
else:
    __getattr__ = lazy_exports(
        __name__,
        {
            ".async_generator": ("AsyncGenerator",),
            ".completable": ("CompletableFuture",),
            ".human_node": ("HumanNode",),
            ".listeners": ("GraphLifecycleListener",),
            ".node_generator": ("AsyncNodeGenerator",),
            ".outputs": ("InterruptionMetadata", "NodeOutput", "StateSnapshot", "StreamingOutput"),
            ".program": ("SubgraphMemory",),
            ".streaming_chat": ("StreamingChatGenerator",),
            ".visit": ("interrupt",),
        },
    )

__all__ = [
    "AsyncGenerator",
    "AsyncNodeGenerator",
    "CompletableFuture",
    "GraphLifecycleListener",
    "HumanNode",
    "InterruptionMetadata",
    "NodeOutput",
    "StateSnapshot",
    "StreamingChatGenerator",
    "StreamingOutput",
    "SubgraphMemory",
    "interrupt",
]
