"""A graph that is ready to run, and whose threads can be inspected."""

from __future__ import annotations

import warnings
from collections import deque
from collections.abc import Mapping
from types import MappingProxyType
from typing import TYPE_CHECKING, Any, TypeAlias

from saa_graph import runnable_config
from saa_graph.checkpoint.saver import BaseCheckpointSaver
from saa_graph.checkpoint.savers.memory import MemorySaver
from saa_graph.compile_config import CompileConfig
from saa_graph.concurrency.cancel_scope import CancelScope
from saa_graph.concurrency.drivers import AsyncDriver, SyncDriver, complete
from saa_graph.errors import GraphRunnerException, require_positive
from saa_graph.model.commands import Command
from saa_graph.model.planning import make_plan
from saa_graph.naming import JavaNamed
from saa_graph.optional import Optional
from saa_graph.outputs.node_output import NodeOutput, StateSnapshot
from saa_graph.runnable_config import RunnableConfig
from saa_graph.runtime.children.subgraphs import ChildCall
from saa_graph.runtime.program import Program
from saa_graph.runtime.root import RootCall, as_resume
from saa_graph.runtime.saved import edit as editing
from saa_graph.runtime.saved.read import history_of, snapshot_if_any, snapshot_of
from saa_graph.runtime.session import Session
from saa_graph.runtime.step import StepExecution, enclosing_step
from saa_graph.runtime.streaming import generator as node_generator
from saa_graph.runtime.streaming.generator import Call
from saa_graph.runtime.streaming.queue import OutputQueue
from saa_graph.state.action_state import SavedState
from saa_graph.state.over_all_state import HumanFeedback, OverAllState

if TYPE_CHECKING:
    from saa_graph.diagram import GraphRepresentation
    from saa_graph.state_graph import StateGraph

Inputs: TypeAlias = Mapping[str, Any] | Command[Any] | None
"""Values that start a run; or None, a `Command` or a state flagged with `with_resume`, to go on with the thread."""

_NO_INPUTS: Mapping[str, Any] = MappingProxyType({})


class CompiledGraph(JavaNamed):
    """Runs a graph. One instance serves any number of threads and tasks at once.

    A run with no thread id starts empty and stays out of the saver; only the latest such run can be inspected.
    """

    StreamMode: TypeAlias = runnable_config.StreamMode
    AsyncNodeGenerator: TypeAlias = node_generator.AsyncNodeGenerator

    def __init__(self, state_graph: StateGraph, compile_config: CompileConfig) -> None:
        self._state_graph, self._compile_config = state_graph, compile_config
        plan, definition = make_plan(state_graph, compile_config)
        self._program = Program(state_graph.get_name(), plan, definition, compile_config, state_graph._own_serializer)
        self._saver = compile_config._saver_config._chosen()
        self._latest_unnamed: MemorySaver | None = None
        if self._saver is not None:
            self._saver._serve(self._program.serializer)

    @property
    def state_graph(self) -> StateGraph:
        """The graph that was compiled."""
        return self._state_graph

    @property
    def compile_config(self) -> CompileConfig:
        """The config that it was compiled with."""
        return self._compile_config

    def set_max_iterations(self, max_iterations: int) -> None:
        """Sets how many iterations a run may take. START and each step count one; each child has its own count."""
        self._program.max_iterations = require_positive("max_iterations", max_iterations)

    def invoke(self, inputs: Inputs = _NO_INPUTS, config: RunnableConfig | None = None) -> Optional[OverAllState]:
        """Runs to END or to a pause, and returns the state there. Inside a node, it runs as that node's child."""
        call = self._call(inputs, config)
        return Optional(complete(call.invoke(SyncDriver(call.lifetime or CancelScope()))))

    async def ainvoke(
        self, inputs: Inputs = _NO_INPUTS, config: RunnableConfig | None = None
    ) -> Optional[OverAllState]:
        """`invoke`, on the running event loop. Blocking nodes, routers and savers go to threads."""
        call = self._call(inputs, config)
        return Optional(await call.invoke(AsyncDriver(call.lifetime or CancelScope())))

    def call(self, inputs: Inputs = _NO_INPUTS, config: RunnableConfig | None = None) -> Optional[OverAllState]:
        """Java 1.0.0.4's name for `invoke`."""
        return self.invoke(inputs, config)

    def resume(self, feedback: HumanFeedback | None, config: RunnableConfig | None = None) -> Optional[OverAllState]:
        """Goes on from a pause. Nodes find the feedback in `state.human_feedback()`."""
        return self.invoke(_flagged(feedback), config)

    async def aresume(
        self, feedback: HumanFeedback | None, config: RunnableConfig | None = None
    ) -> Optional[OverAllState]:
        """`resume`, on the running event loop."""
        return await self.ainvoke(_flagged(feedback), config)

    def invoke_and_get_output(
        self, inputs: Inputs = _NO_INPUTS, config: RunnableConfig | None = None
    ) -> Optional[NodeOutput]:
        """Runs like `invoke`, and returns END's output, or the `InterruptionMetadata` of a pause."""
        stream = self.stream(inputs, config)
        last = deque(stream, maxlen=1)
        return Optional((stream.interruptions() or last)[-1])

    def stream(
        self,
        inputs: Inputs = _NO_INPUTS,
        config: RunnableConfig | None = None,
        *,
        subgraphs: bool = True,
        branches: bool = False,
    ) -> node_generator.AsyncNodeGenerator:
        """The outputs of a run, which starts when they are first read.

        `subgraphs` and `branches` say whether to show the steps inside those. Chunks and questions are always shown.
        """
        takes_snapshots = _checked(config)._stream_mode is runnable_config.StreamMode.SNAPSHOTS
        outbox = OutputQueue(subgraphs, branches, takes_snapshots)
        visit = enclosing_step(_checked(config)._thread_id)
        if type(inputs) is dict:
            inputs = inputs.copy()
        return node_generator.AsyncNodeGenerator(lambda: self._call(inputs, config, visit), outbox)

    def flux_stream(
        self,
        inputs: Inputs = _NO_INPUTS,
        config: RunnableConfig | None = None,
        *,
        subgraphs: bool = True,
        branches: bool = False,
    ) -> node_generator.AsyncNodeGenerator:
        """Java 1.0.0.4's name for `stream`."""
        return self.stream(inputs, config, subgraphs=subgraphs, branches=branches)

    def stream_snapshots(
        self,
        inputs: Inputs = _NO_INPUTS,
        config: RunnableConfig | None = None,
        *,
        subgraphs: bool = True,
        branches: bool = False,
    ) -> node_generator.AsyncNodeGenerator:
        """`stream`, with the `StateSnapshot` of each step's checkpoint."""
        config = _checked(config).with_stream_mode(runnable_config.StreamMode.SNAPSHOTS)
        return self.stream(inputs, config, subgraphs=subgraphs, branches=branches)

    def stream_from_initial_node(
        self,
        state: OverAllState,
        config: RunnableConfig | None = None,
        *,
        subgraphs: bool = True,
        branches: bool = False,
    ) -> node_generator.AsyncNodeGenerator:
        """`stream` from a state, which resumes the thread if it is flagged with `with_resume`."""
        return self.stream(state, config, subgraphs=subgraphs, branches=branches)

    def get_state(self, config: RunnableConfig | None = None) -> StateSnapshot:
        """The checkpoint that the config names, or else the thread's newest. Raises `MissingCheckpointException`."""
        return snapshot_of(self._session(config))

    async def aget_state(self, config: RunnableConfig | None = None) -> StateSnapshot:
        """`get_state`, without blocking the event loop."""
        session = self._session(config)
        return await session.with_store(AsyncDriver(CancelScope()), snapshot_of, session)

    def state_of(self, config: RunnableConfig | None = None) -> Optional[StateSnapshot]:
        """`get_state`, but empty if there is no such checkpoint."""
        return snapshot_if_any(self._session(config))

    async def astate_of(self, config: RunnableConfig | None = None) -> Optional[StateSnapshot]:
        """`state_of`, without blocking the event loop."""
        session = self._session(config)
        return await session.with_store(AsyncDriver(CancelScope()), snapshot_if_any, session)

    def get_state_history(
        self, config: RunnableConfig | None = None, *, limit: int | None = None, before: str | None = None
    ) -> list[StateSnapshot]:
        """A thread's checkpoints, newest first: at most `limit`, and older than the one with the id `before`."""
        return history_of(self._session(config), limit, before)

    async def aget_state_history(
        self, config: RunnableConfig | None = None, *, limit: int | None = None, before: str | None = None
    ) -> list[StateSnapshot]:
        """`get_state_history`, without blocking the event loop."""
        session = self._session(config)
        return await session.with_store(AsyncDriver(CancelScope()), history_of, session, limit, before)

    def update_state(
        self, config: RunnableConfig | None, values: Mapping[str, Any] | None, as_node: str | None = None
    ) -> RunnableConfig:
        """Adds a checkpoint with these writes, and returns a config that names it.

        With `as_node`, the thread goes on where that node's edge leads for the new state.
        """
        return complete(editing.update_state(self._session(config), SyncDriver(CancelScope()), values, as_node))

    async def aupdate_state(
        self, config: RunnableConfig | None, values: Mapping[str, Any] | None, as_node: str | None = None
    ) -> RunnableConfig:
        """`update_state`, without blocking the event loop."""
        return await editing.update_state(self._session(config), AsyncDriver(CancelScope()), values, as_node)

    def get_graph(
        self,
        type: GraphRepresentation.Type | None = None,
        title: str | None = None,
        print_conditional_edges: bool = True,
        *,
        at: StateSnapshot | RunnableConfig | None = None,
    ) -> GraphRepresentation:
        """A diagram of the graph, by default in Mermaid. `at` marks where a thread stands."""
        from saa_graph.diagram import draw

        return draw(self, type, title, print_conditional_edges, at)

    def _repr_mimebundle_(self, include: object = None, exclude: object = None) -> Any:
        return self.get_graph()._repr_mimebundle_()

    def _call(self, inputs: Inputs, config: RunnableConfig | None, created_in: StepExecution | None = None) -> Call:
        settings = _checked(config)
        visit = created_in if created_in is not None and created_in.is_open else enclosing_step(settings._thread_id)
        if visit is not None:
            return ChildCall(visit, self._program, inputs, config)
        resume = as_resume(inputs, settings)
        is_new = resume is None and settings._check_point_id is None
        return RootCall(self._program, self._saver_for(settings, is_new), inputs, resume, settings)

    async def _run_as_node(self, visit: StepExecution) -> SavedState:
        return await ChildCall(visit, self._program, visit.state.data(), None, is_node=True).invoke(visit.driver)

    def _saver_for(self, config: RunnableConfig, is_new_run: bool) -> BaseCheckpointSaver | None:
        if config._thread_id is not None or self._saver is None:
            return self._saver
        if not is_new_run:
            return self._latest_unnamed or MemorySaver()
        if self._latest_unnamed is None and self._saver.is_durable:
            warnings.warn(
                f"A run without a thread id is not saved in {type(self._saver).__name__}. "
                "Pass RunnableConfig.builder().thread_id(...).build() to keep it.",
                stacklevel=4,
            )
        scratch = self._latest_unnamed = MemorySaver()
        return scratch

    def _session(self, config: RunnableConfig | None) -> Session:
        config = _checked(config)
        return Session(self._program, self._saver_for(config, is_new_run=False), config)

    stateGraph = state_graph
    compileConfig = compile_config
    setMaxIterations = set_max_iterations
    invokeAndGetOutput = invoke_and_get_output
    fluxStream = flux_stream
    streamSnapshots = stream_snapshots
    streamFromInitialNode = stream_from_initial_node
    getState = get_state
    agetState = aget_state
    stateOf = state_of
    astateOf = astate_of
    getStateHistory = get_state_history
    agetStateHistory = aget_state_history
    updateState = update_state
    aupdateState = aupdate_state
    getGraph = get_graph


def _checked(config: RunnableConfig | None) -> RunnableConfig:
    if config is None:
        return RunnableConfig()
    if not isinstance(config, RunnableConfig):
        raise GraphRunnerException(
            f"The config must be a RunnableConfig, not {type(config).__name__}. "
            "Make one with RunnableConfig.builder().thread_id(...).build()."
        )
    return config


def _flagged(feedback: HumanFeedback | None) -> OverAllState:
    if feedback is not None and not isinstance(feedback, HumanFeedback):
        raise GraphRunnerException(
            f"resume takes a HumanFeedback, not {type(feedback).__name__}. "
            "Pass OverAllState.HumanFeedback(data, next_node_id), or invoke with Command(resume=answer)."
        )
    return OverAllState().with_resume().with_human_feedback(feedback)
