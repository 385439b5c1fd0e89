"""The hooks through which users and the observation layer watch a run."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, Literal, Protocol

from saa_graph.naming import JavaNamed
from saa_graph.runnable_config import RunnableConfig


class GraphLifecycleListener(JavaNamed):
    """Hears what a run does. Override what you need, plain or async; an exception from here is logged and ignored.

    Branches call it from several threads or tasks at once. `config.namespace()` says where an event comes from.
    """

    def on_start(self, node_id: str, state: Mapping[str, Any], config: RunnableConfig, /) -> object:
        """A run starts at START. A resumed run does not."""

    def before(self, node_id: str, state: Mapping[str, Any], config: RunnableConfig, cur_time: int, /) -> object:
        """A node is about to run. `cur_time` is in milliseconds since the epoch."""

    def after(self, node_id: str, state: Mapping[str, Any], config: RunnableConfig, cur_time: int, /) -> object:
        """A node is over, with its stream drained, however it ended. In a graph of Java 1.1, not if it failed."""

    def on_error(
        self, node_id: str, state: Mapping[str, Any], error: BaseException, config: RunnableConfig, /
    ) -> object:
        """A node, its router or its checkpoint failed, or the run used up its iterations."""

    def on_interrupt(self, node_id: str, state: Mapping[str, Any], config: RunnableConfig, /) -> object:
        """The run paused at this node. It is called once for each pending pause."""

    def on_complete(self, node_id: str, state: Mapping[str, Any], config: RunnableConfig, /) -> object:
        """The run reached END."""

    if TYPE_CHECKING:  # Checkers compare an override only with a `def`.

        def onStart(self, node_id: str, state: Mapping[str, Any], config: RunnableConfig, /) -> object: ...
        def onError(
            self, node_id: str, state: Mapping[str, Any], error: BaseException, config: RunnableConfig, /
        ) -> object: ...
        def onInterrupt(self, node_id: str, state: Mapping[str, Any], config: RunnableConfig, /) -> object: ...
        def onComplete(self, node_id: str, state: Mapping[str, Any], config: RunnableConfig, /) -> object: ...

    else:
        onStart = on_start
        onError = on_error
        onInterrupt = on_interrupt
        onComplete = on_complete


class Span(Protocol):
    def end(self, state: Mapping[str, Any], raised: BaseException | None) -> None:
        """`raised` is an `Exception` for a failure, and another `BaseException` for a pause, a jump or a stop."""


class Tracer(Protocol):
    def start(
        self,
        kind: Literal["graph", "node", "edge"],
        name: str,
        graph_name: str | None,
        state: Mapping[str, Any],
        config: RunnableConfig,
    ) -> Span:
        """Opens a span. It is ended in the same `contextvars` context, which a stream's consumer does not share."""


class TracerSource(ABC):
    """A registry or a listener on whose behalf the engine opens spans."""

    @abstractmethod
    def tracer(self) -> Tracer | None:
        """The tracer that the engine uses, if anything is to be recorded."""
