"""One method for each endpoint of the Java application."""

from collections.abc import Iterator, Mapping
from typing import Any

from saa_graph import AsyncNodeGenerator, CompiledGraph, NodeOutput, OverAllState, RunnableConfig, StreamingOutput


class ResearchController:
    def __init__(self, graph: CompiledGraph) -> None:
        self.graph = graph
        self._running: dict[str, AsyncNodeGenerator] = {}

    def start(self, thread_id: str, inputs: Mapping[str, Any]) -> Iterator[NodeOutput]:
        """Streams up to the pause before `human_feedback`, or to the end."""
        return self._stoppable(thread_id, self.graph.stream(inputs, config_of(thread_id)))

    def resume(self, thread_id: str, feed_back: bool, feed_back_content: str | None = None) -> Iterator[NodeOutput]:
        """Accepts the plan, or rejects it. A rejection with a wish leads to a new plan."""
        config = config_of(thread_id)
        state = self.graph.getState(config).state()
        state.withResume()
        data = {"feed_back": feed_back, "feed_back_content": feed_back_content}
        state.withHumanFeedback(OverAllState.HumanFeedback(data, "team"))
        return self._stoppable(thread_id, self.graph.streamFromInitialNode(state, config))

    def stop(self, thread_id: str) -> bool:
        """Cancels a run, from any thread, and says whether there was one."""
        generator = self._running.pop(thread_id, None)
        if generator is not None:
            generator.close()
        return generator is not None

    def carry_on(self, thread_id: str) -> Iterator[NodeOutput]:
        """Goes on with a run that was stopped."""
        return self._stoppable(thread_id, self.graph.stream(None, config_of(thread_id)))

    def _stoppable(self, thread_id: str, generator: AsyncNodeGenerator) -> Iterator[NodeOutput]:
        self._running[thread_id] = generator
        try:
            yield from generator
        finally:
            if self._running.get(thread_id) is generator:
                del self._running[thread_id]


def config_of(thread_id: str) -> RunnableConfig:
    return RunnableConfig.builder().threadId(thread_id).build()


def title_of(chunk: StreamingOutput) -> str:
    """The heading that a page shows a chunk under."""
    return chunk.state().value(f"{chunk.node()}_step_title", str).orElse("")
