"""`FluxConverter`: Java 1.0.0.4's way to stream a model's reply from a node."""

from __future__ import annotations

from copy import copy
from typing import Self

from saa_graph.naming import JavaNamed
from saa_graph.outputs.graph_response import GraphResponse, graph_responses
from saa_graph.outputs.node_output import StreamingOutput
from saa_graph.outputs.streaming_chat import Chunks, ResultMapper, StreamingChatGenerator
from saa_graph.reactor.flux import Flux
from saa_graph.reactor.origins import once_if_iterator
from saa_graph.state.over_all_state import OverAllState


class FluxConverter(JavaNamed):
    """Turns a model's chunks into `GraphResponse`s, the last of which holds the node's update.

    def answer(state):
        builder = FluxConverter.builder().map_result(lambda reply: {"answer": reply.text})
        return {"answer": builder.build(chunks)}
    """

    class Builder(JavaNamed):
        """Takes the settings of `StreamingChatGenerator.Builder`. Each may be left out."""

        def __init__(self) -> None:
            self._builder = StreamingChatGenerator.builder()

        def starting_node(self, node: str) -> Self:
            """Sets the node that the outputs name. It defaults to the running node."""
            self._builder.starting_node(node)
            return self

        def starting_state(self, state: OverAllState) -> Self:
            """Sets the state that the outputs carry. It defaults to the running node's."""
            self._builder.starting_state(state)
            return self

        def map_result(self, map_result: ResultMapper) -> Self:
            """Sets the function that makes the update of the whole reply, which it gets as a `ChatResponse`."""
            self._builder.map_result(map_result)
            return self

        def build(self, chunks: Chunks) -> Flux[GraphResponse[StreamingOutput]]:
            """Builds the stream that the node returns.

            Args:
                chunks: A Flux or any other iterable of what `StreamingChatGenerator` reads.

            Returns:
                A response for each chunk that has text, and then `done` with the update. The model's error fails it.
            """
            builder = copy(self._builder)
            responses = Flux.defer(lambda: graph_responses(builder.build(chunks))).do_on_next(_raise_failure)
            return Flux(once_if_iterator(chunks, responses.source))

        startingNode = starting_node
        startingState = starting_state
        mapResult = map_result

    @staticmethod
    def builder() -> FluxConverter.Builder:
        """A new builder."""
        return FluxConverter.Builder()


def _raise_failure(response: GraphResponse[StreamingOutput]) -> None:
    if response.is_error():
        response.get_output().join()
