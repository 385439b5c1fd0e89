"""A model's reply, and the collector that adds up the chunks of a streamed one."""

from saa_graph.state.messages.collector import ReplyCollector
from saa_graph.state.messages.response import ChatResponse, Generation

__all__ = ["ChatResponse", "Generation", "ReplyCollector"]
