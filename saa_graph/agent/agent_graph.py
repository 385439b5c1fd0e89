"""An agent's compiled graph. However it is run, its outputs name the agent and it has an `invoke_agent` span."""

from __future__ import annotations

from collections.abc import Awaitable, Mapping
from typing import Any, Final, Protocol

import attrs

from saa_graph.agent.history import MESSAGES, last_reply
from saa_graph.ai.telemetry import agent_span
from saa_graph.compile_config import CompileConfig
from saa_graph.compiled_graph import CompiledGraph
from saa_graph.concurrency.drivers import Driver
from saa_graph.observation.registry import ObservationRegistry
from saa_graph.runnable_config import RunnableConfig
from saa_graph.runtime.runner import GraphRunner
from saa_graph.runtime.step import StepExecution
from saa_graph.runtime.streaming.generator import Call
from saa_graph.runtime.streaming.queue import OutputQueue
from saa_graph.state.action_state import SavedState
from saa_graph.state_graph import StateGraph

MODEL_CALLS: Final = "_MODEL_ITERATION_"
"""The entry of `config.context()` that counts a run's model calls."""


class Owner(Protocol):
    """The agent that a graph belongs to."""

    def name(self) -> str: ...
    def description(self) -> str | None: ...
    def complete_inputs(self, inputs: Mapping[str, Any], /) -> Mapping[str, Any]: ...


def run_config(config: RunnableConfig, agent_name: str) -> RunnableConfig:
    """The config of one run of an agent. Its context is its own, so runs may share the given config."""
    metadata = config.metadata().get() | {RunnableConfig.AGENT_NAME_KEY: agent_name}
    return attrs.evolve(config, metadata=metadata, context={**config.context(), MODEL_CALLS: 0})


class ObservedCall:
    """A run of an agent, inside its span."""

    def __init__(self, call: Call, agent: Owner, config: RunnableConfig, registry: ObservationRegistry) -> None:
        self._call, self._agent, self._config, self._registry = call, agent, config, registry
        self.scope = call.scope

    @property
    def result_value(self) -> object:
        return self._call.result_value

    async def run(self, driver: Driver, queue: OutputQueue | None = None) -> SavedState:
        return await self._observed(self._call.run(driver, queue))

    async def invoke(self, driver: Driver) -> SavedState:
        return await self._observed(self._call.invoke(driver))

    async def _observed(self, run: Awaitable[SavedState]) -> SavedState:
        agent, thread_id = self._agent, self._config.thread_id().or_else(None)
        with agent_span(agent.name(), agent.description(), thread_id, self._registry) as span:
            state = await run
            history = None if span.recorder is None else state.get(MESSAGES)
            if isinstance(history, list) and (reply := last_reply(history)) is not None:
                span.record_result(reply)
            return state


class _AgentRunner(GraphRunner):
    def __init__(self, runner: GraphRunner, agent: Owner, registry: ObservationRegistry) -> None:
        super().__init__(runner.program, runner.saver)
        self._agent, self._registry = agent, registry

    def call(self, inputs: object, config: RunnableConfig, created_in: StepExecution | None = None) -> Any:
        if type(inputs) is dict:
            inputs = self._agent.complete_inputs(inputs)
        call = super().call(inputs, run_config(config, self._agent.name()), created_in)
        return ObservedCall(call, self._agent, config, self._registry)


class AgentGraph(CompiledGraph):
    def __init__(self, state_graph: StateGraph, compile_config: CompileConfig, agent: Owner) -> None:
        self._agent = agent
        super().__init__(state_graph, compile_config)

    # A property, so that the copies which `with_saver` and the like make stay the agent's.
    @property
    def runner(self) -> GraphRunner:
        return self._runner

    @runner.setter
    def runner(self, runner: GraphRunner) -> None:
        self._runner = _AgentRunner(runner, self._agent, self.compile_config.observation_registry())
