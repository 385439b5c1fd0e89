"""The step machine, its drivers, and what it yields."""

from typing import TYPE_CHECKING

from saa_graph.exports import lazy_exports

if TYPE_CHECKING:
    from saa_graph.outputs.async_generator import AsyncGenerator
    from saa_graph.outputs.completable import CompletableFuture
    from saa_graph.outputs.node_output import InterruptionMetadata, NodeOutput, StateSnapshot, StreamingOutput
    from saa_graph.outputs.streaming_chat import StreamingChatGenerator
    from saa_graph.runtime.human_node import HumanNode
    from saa_graph.runtime.listeners import GraphLifecycleListener
    from saa_graph.runtime.program import SubgraphMemory
    from saa_graph.runtime.saved.reader import ThreadReader
    from saa_graph.runtime.step import interrupt
    from saa_graph.runtime.streaming.generator import AsyncNodeGenerator
else:
    __getattr__ = lazy_exports(
        __name__,
        {
            "..outputs.async_generator": ("AsyncGenerator",),
            "..outputs.completable": ("CompletableFuture",),
            ".human_node": ("HumanNode",),
            ".listeners": ("GraphLifecycleListener",),
            ".streaming.generator": ("AsyncNodeGenerator",),
            "..outputs.node_output": ("InterruptionMetadata", "NodeOutput", "StateSnapshot", "StreamingOutput"),
            ".program": ("SubgraphMemory",),
            "..outputs.streaming_chat": ("StreamingChatGenerator",),
            ".saved.reader": ("ThreadReader",),
            ".step": ("interrupt",),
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
    "ThreadReader",
    "interrupt",
]
