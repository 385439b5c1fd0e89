"""What a stream yields, and what a look at a thread returns."""

from __future__ import annotations

import json
from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, Any, Self, TypeVar

from saa_graph.constants import END, START
from saa_graph.errors import GraphStateException
from saa_graph.metadata import HasMetadata
from saa_graph.naming import JavaNamed
from saa_graph.runnable_config import Namespace, RunnableConfig
from saa_graph.state.action_state import ActionState, Writes, combined
from saa_graph.state.over_all_state import OverAllState, rules_of

if TYPE_CHECKING:
    from datetime import datetime

_Output = TypeVar("_Output", bound="NodeOutput")


class NodeOutput(JavaNamed):
    """The state after a step. Later writes do not change it, but its values are the run's own objects."""

    _namespace: Namespace = ()
    _is_sub_graph = False
    _writes: Writes | None = None

    def __init__(self, node: str, state: OverAllState) -> None:
        self._node = node
        self._state = state

    @staticmethod
    def of(node: str, state: OverAllState) -> NodeOutput:
        """An output of this node and state."""
        return NodeOutput(node, state)

    def node(self) -> str:
        """The node's id."""
        return self._node

    def state(self) -> OverAllState:
        """The state."""
        return self._state

    def get_state(self) -> OverAllState:
        """Java's older name for `state`."""
        return self.state()

    def update(self) -> dict[str, Any]:
        """The step's writes. Several to one key are combined."""
        return combined(self._writes, rules_of(self.state())) if self._writes else {}

    def namespace(self) -> Namespace:
        """The branches and subgraphs that the node ran in, outermost first; empty at the root."""
        return self._namespace

    def is_start(self) -> bool:
        """Whether this is the output of START."""
        return self._node == START

    def is_end(self) -> bool:
        """Whether this is the output of END."""
        return self._node == END

    def is_sub_graph(self) -> bool:
        """Whether it comes from inside a step: from a compiled subgraph or, as in Java, from a node's stream."""
        return self._is_sub_graph

    def to_dict(self, *, state: bool | None = None) -> dict[str, Any]:
        """The output as plain JSON values, for a client. By default, only a chunk goes without its state."""
        from saa_graph.outputs.json_form import output_as_dict

        return output_as_dict(self, state=state)

    def to_json(self, *, state: bool | None = None) -> str:
        """`to_dict` as one line of standard JSON."""
        text = json.dumps(self.to_dict(state=state), ensure_ascii=False, allow_nan=False)
        # JSON allows these raw, but `str.splitlines`, and so some readers of server-sent events, end a line at them.
        return text.replace("\x85", r"\u0085").replace("\u2028", r"\u2028").replace("\u2029", r"\u2029")

    def __repr__(self) -> str:
        return f"{type(self).__name__}(node={self._node!r}, state={self.state()!r})"

    getState = get_state
    isSTART = is_start
    isEND = is_end
    isSubGraph = is_sub_graph
    toDict = to_dict
    toJson = to_json


class StreamingOutput(NodeOutput):
    """One chunk of a node's stream. The engine fills in a node or a state that is None."""

    _is_sub_graph = True

    def __init__(
        self, chunk: Any, node: str | None = None, state: OverAllState | None = None, chat_response: Any = None
    ) -> None:
        self._chunk = chunk
        self._node = node  # type: ignore[assignment]
        self._state = state  # type: ignore[assignment]
        self._chat_response = chat_response

    def chunk(self) -> Any:
        """The item that the node yielded, usually text."""
        return self._chunk

    def chat_response(self) -> Any:
        """The model's whole chunk, if the stream was built with `build_with_chat_response`."""
        return self._chat_response

    def __repr__(self) -> str:
        return f"StreamingOutput(node={self._node!r}, chunk={self._chunk!r})"

    chatResponse = chat_response


class InterruptionMetadata(NodeOutput, HasMetadata):
    """A pause: a question from `interrupt()`, a `HumanNode` or an `InterruptableAction`, or a static interrupt."""

    def __init__(
        self,
        node: str,
        state: OverAllState,
        value: Any = None,
        id: str = "",
        namespace: Namespace = (),
        is_static: bool = False,
    ) -> None:
        super().__init__(node, state)
        self._value, self._id, self._namespace, self._is_static = value, id, namespace, is_static
        self._metadata = value if isinstance(value, Mapping) else {}

    class Builder(HasMetadata.Builder):
        """Builds the pause that an `InterruptableAction` returns. Its metadata becomes the pause's value."""

        def __init__(self, node_id: str | None = None, state: OverAllState | None = None) -> None:
            super().__init__()
            self._node_id, self._state = node_id, state

        def node_id(self, node_id: str) -> Self:
            """Sets the node."""
            self._node_id = node_id
            return self

        def state(self, state: OverAllState) -> Self:
            """Sets the state."""
            self._state = state
            return self

        def build(self) -> InterruptionMetadata:
            """The pause. It gets its id when a run raises it."""
            if self._node_id is None:
                raise GraphStateException("An InterruptionMetadata needs a node. Call node_id(...) on its builder.")
            state = OverAllState() if self._state is None else self._state
            return InterruptionMetadata(self._node_id, state, self.metadata())

        nodeId = node_id

    @staticmethod
    def builder(node_id: str | None = None, state: OverAllState | None = None) -> InterruptionMetadata.Builder:
        """A new builder."""
        return InterruptionMetadata.Builder(node_id, state)

    def id(self) -> str:
        """The key to answer it under. It stays the same while the pause is pending."""
        return self._id

    def value(self) -> Any:
        """What the node asks; None for a static interrupt."""
        return self._value

    def is_static(self) -> bool:
        """Whether it comes from the config and asks nothing, so that inputs of None go on from it."""
        return self._is_static

    def __repr__(self) -> str:
        return f"InterruptionMetadata(id={self._id!r}, node={self._node!r}, value={self._value!r})"

    isStatic = is_static


class StateSnapshot(NodeOutput):
    """A checkpoint as a graph sees it. Its values are the caller's own."""

    def __init__(
        self,
        node: str,
        state: OverAllState | Callable[[], OverAllState],
        config: RunnableConfig,
        subgraphs: tuple[StateSnapshot, ...] = (),
        created_at: int | None = None,
    ) -> None:
        self._created_at = created_at
        self._node, self._config, self._subgraphs = node, config, subgraphs
        self._namespace = config.namespace()
        self._source = state

    def state(self) -> OverAllState:
        """The state. In a history, it is decoded when first asked for."""
        if not isinstance(self._source, OverAllState):
            self._source = self._source()
        return self._source

    def next(self) -> str | None:
        """The node that a resume starts with."""
        return self._config.next_node().or_else(None)

    def config(self) -> RunnableConfig:
        """A config that names this checkpoint."""
        return self._config

    def created_at(self) -> datetime | None:
        """When the checkpoint was saved, in UTC. It is None in stored format 1, and from a saver of your own."""
        from datetime import UTC, datetime

        return None if self._created_at is None else datetime.fromtimestamp(self._created_at / 1000, UTC)

    def get_next(self) -> str | None:
        """Java's older name for `next`."""
        return self.next()

    def get_config(self) -> RunnableConfig:
        """Java's older name for `config`."""
        return self.config()

    def interruptions(self) -> list[InterruptionMetadata]:
        """The pauses that are pending here, or in branches and subgraphs below."""
        return self.state().interruptions()

    def subgraphs(self) -> list[StateSnapshot]:
        """Snapshots of the unfinished children of the next step: its branches, or its subgraphs."""
        return list(self._subgraphs)

    def __repr__(self) -> str:
        return f"StateSnapshot(node={self._node!r}, next={self.next()!r}, state={self.state()!r})"

    createdAt = created_at
    getNext = get_next
    getConfig = get_config


def placed(output: _Output, namespace: Namespace, is_sub_graph: bool, writes: Writes | None = None) -> _Output:
    """Completes a new output with where it comes from, and with its step's writes."""
    output._namespace, output._is_sub_graph, output._writes = namespace, is_sub_graph, writes
    return output


def relayed(output: _Output, node_id: str, namespace: Namespace, state: OverAllState | None) -> _Output:
    """A copy of an output that a node yielded, with the node's id, namespace and state wherever it has none."""
    copy = object.__new__(type(output))
    copy.__dict__.update(output.__dict__)
    copy._node, copy._namespace, copy._is_sub_graph = output._node or node_id, output._namespace or namespace, True
    if state is not None and (output._state is None or isinstance(output._state, ActionState)):
        copy._state = state
    return copy


def without_state(chunk: StreamingOutput) -> StreamingOutput:
    """Readies a chunk for the way to another process, where `relayed` gives it a state again."""
    chunk._state = None  # type: ignore[assignment]
    return chunk
