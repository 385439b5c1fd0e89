"""One line of execution, be it the root, a branch or a subgraph: where it stands, and how that is saved."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from types import MappingProxyType
from typing import TYPE_CHECKING, Any

import attrs

from saa_graph.checkpoint.log.copying import clone
from saa_graph.checkpoint.log.journal import Entry, NamespaceLog
from saa_graph.checkpoint.log.namespaces import track_name
from saa_graph.concurrency.drivers import Driver
from saa_graph.constants import END, ENGINE_KEY, START
from saa_graph.model.plan import Plan
from saa_graph.outputs.node_output import NodeOutput, StateSnapshot
from saa_graph.runnable_config import Namespace, RunnableConfig
from saa_graph.runtime.children.write_log import WriteLog
from saa_graph.runtime.program import Program
from saa_graph.runtime.watchers import Watchers
from saa_graph.state.action_state import ActionState, RunFlags, SavedState, Writes
from saa_graph.state.over_all_state import state_over
from saa_graph.state.rules import StateRules

if TYPE_CHECKING:
    from concurrent.futures import Executor

    from saa_graph.concurrency.semaphore import SharedSemaphore
    from saa_graph.runtime.session import Session
    from saa_graph.runtime.streaming.queue import OutputQueue

_NO_NOTES: Mapping[str, Any] = MappingProxyType({})
_SENDS = ENGINE_KEY + "sends"
_WROTE = ENGINE_KEY + "wrote:"


def writes_in(entry: Entry) -> dict[str, list[Any]]:
    return {key.removeprefix(_WROTE): writes for key, writes in entry.values().items() if key.startswith(_WROTE)}


@attrs.define(eq=False, repr=False)
class Run:
    session: Session
    program: Program
    driver: Driver
    config: RunnableConfig
    plan: Plan = attrs.field(init=False)
    rules: StateRules = attrs.field(init=False)
    watchers: Watchers | None = attrs.field(init=False)
    transient_keys: frozenset[str] = attrs.field(init=False)

    # Where it stands.
    data: dict[str, Any] = attrs.field(factory=dict)
    """Replaced and never changed, so outputs and children can share it."""
    flags: RunFlags = attrs.field(factory=RunFlags)
    node: str | None = None
    next: str = START
    visit: str = "0"
    """Names the coming step, and so its children and questions. It outlasts edits, pauses and restarts."""
    gate: str | None = None
    """The node whose static interrupt holds the run here."""
    sends: list[list[Any]] | None = None
    """If a router forked: the first node of each branch, with its `Send`'s data or None."""
    arrivals: tuple[str, ...] = ()
    """Nodes of an enclosing fork that a fork of its own has reached."""
    iterations: int = 0
    has_reported_failure: bool = False

    # Its place among the others.
    is_branch: bool = False
    path: Namespace = ()
    """Names this very call. It differs from the namespace only under a `PER_THREAD` subgraph."""
    namespace: Namespace = ()
    order: tuple[int, ...] = ()
    lineage: tuple[Program, ...] = ()
    """The subgraphs from the root's child down to this run's."""
    has_own_graph: bool = True
    """False for a subgraph that was read back in a process which lacks its graph."""
    memory_path: Namespace = ()
    stops: frozenset[str] = frozenset({END})
    log: WriteLog | None = None

    # Its checkpoints.
    track: NamespaceLog | None = None
    checkpoint_id: str | None = None
    notes: Mapping[str, Any] = _NO_NOTES
    """What all its checkpoints say."""
    visit_began: int = 0
    """A sequence number that all children of the visit come after."""
    is_unsaved: bool = False
    """Whether it differs from its last checkpoint in more than the next step's touched keys will show."""
    forked_from: str | None = None
    may_have_children: bool = False
    """Whether the saver can hold children of the coming step already."""
    _saved_sends: bool = False

    # Its outputs, and where its nodes run.
    outbox: OutputQueue | None = None
    owns_outbox: bool = False
    """Whether it is the run that is being streamed, so that its START and END are shown too."""
    shows_steps: bool = False
    is_paced: bool = True
    """Whether it waits for the stream's consumer. It cannot while the consumer's thread is busy with it."""
    executor: Executor | None = None
    slots: SharedSemaphore | None = None
    """What bounds its own nodes under `max_concurrency`."""
    branch_slots: SharedSemaphore | None = None
    """What bounds the nodes of its branches."""
    thread_slots: SharedSemaphore | None = None
    """What bounds its blocking nodes otherwise."""
    has_limits: bool = False

    def __attrs_post_init__(self) -> None:
        program = self.program
        self.plan, self.rules = program.plan, program.definition.rules
        self.watchers, self.transient_keys = program.watchers, program.transient_keys

    def is_unanchored(self) -> bool:
        """Whether it stands at an old checkpoint and has saved nothing yet, so that the thread is still as it was."""
        return self.forked_from is not None and self.forked_from == self.checkpoint_id

    def origin(self) -> tuple[int, str | None]:
        """Tells its thread from one of the same id in another saver."""
        return id(self.session.saver), self.config._thread_id

    def fingerprints(self) -> list[str]:
        return [program.fingerprint for program in self.lineage]

    def encloses(self, key: str) -> bool:
        """Whether a question's key is that of one of its own nodes, or of a node in a child of it."""
        return key.startswith((track_name(self.path) + " ", track_name(self.path) + "/")) or not self.path

    def key_for(self, node_id: str, slot: str) -> str:
        return f"{track_name(self.path)} {self.visit} {node_id} {slot}"

    def new_state(self, node_id: str) -> ActionState:
        return ActionState(self.data, self.rules, self.flags, node_id)

    def commit(self, state: ActionState) -> None:
        if self.log is not None:
            self.log.record(self.data, state)
        self.data, self.rules = state._data, state._rules
        if state._rewrote_items:
            self.is_unsaved = True

    def gate_between(self, node: str | None, next: str, passed: str | None) -> str | None:
        """The node to pause at, given the flattened subgraph, if any, whose `interrupt_after` the route has passed."""
        if passed is not None and next != END:
            return passed
        gate = self.plan.gate(node, next)
        # A pause before the node where branches meet is for whoever runs that node.
        return None if gate == next != node and next in self.stops else gate

    def may_go_to(self, node_id: str) -> bool:
        return True

    def save_step(self, touched: Iterable[str]) -> None:
        """Saves the step just taken, which starts a new visit. Where the run stops, every value is looked at."""
        notes = self.notes if self.gate is None and not self.arrivals else self._position_notes()
        is_thorough = self.gate is not None or self.is_unsaved or self.next in self.stops
        self.visit = self._write(notes, None if is_thorough else touched)
        self.visit_began, self.may_have_children = self.session.opened().seq, False

    def save_amendment(self) -> None:
        """Saves a change of the state that is no step, so the visit goes on."""
        self._write({**self._position_notes(), "visit": self.visit, "since": self.visit_began}, None)

    def save_changes_in_place(self) -> None:
        """Saves what nodes changed in place since the last checkpoint, if anything."""
        if self.track is not None and (self.is_unsaved or (self.checkpoint_id and self.track.differs(self._values()))):
            self.save_amendment()

    def _position_notes(self) -> Mapping[str, Any]:
        notes = self.notes
        if self.gate is not None and (self.path or self.gate != self.plan.gate(self.node, self.next)):
            notes = {**notes, "gate": self.gate}
        return {**notes, "arrivals": list(self.arrivals)} if self.arrivals else notes

    def _write(self, notes: Mapping[str, Any], touched: Iterable[str] | None) -> str:
        assert self.track is not None
        if self.log is None and self.sends is None and not self._saved_sends and not self.transient_keys:
            values, appends = self.data, self.rules.appends
        else:
            values, appends = self._values(), self._appends
            if touched is not None:
                touched = [*touched, _SENDS, *map(_WROTE.__add__, touched)]
            self._saved_sends = self.sends is not None
        self.checkpoint_id = self.track.write(self.node, self.next, notes, values, touched, appends)
        self.is_unsaved = False
        return self.checkpoint_id

    def _appends(self, key: str) -> bool:
        return key != _SENDS and self.rules.appends(key.removeprefix(_WROTE))

    def _values(self) -> dict[str, Any]:
        values = {} if self.is_branch else self._lasting(self.data)
        if self.log is not None:
            for key, writes in self.log.stored().items():
                if key not in self.transient_keys:
                    values[_WROTE + key] = writes
        if self.sends is not None:
            values[_SENDS] = [[node_id, data and self._lasting(data)] for node_id, data in self.sends]
        return values

    def _lasting(self, values: dict[str, Any]) -> dict[str, Any]:
        transient = self.transient_keys
        return {key: value for key, value in values.items() if key not in transient} if transient else values.copy()

    def restore(self, entry: Entry) -> None:
        """Takes its place from a checkpoint. No strategy is applied."""
        values, notes = entry.values(), entry.notes
        self.data, self.sends = entry.state(), values.get(_SENDS)
        self.node, self.next, self.checkpoint_id = entry.node, entry.next or END, entry.id
        self.visit, self.visit_began = entry.visit, notes.get("since", entry.seq)
        self.gate = notes.get("gate") or (None if self.path else self.plan.gate(self.node, self.next))
        self.arrivals = tuple(notes.get("arrivals", ()))
        self.may_have_children, self._saved_sends = True, self.sends is not None
        if self.log is not None:
            self.log.restore(writes_in(entry))
            self.log.measure(self.data, self.rules)

    def view_at(self, entry: Entry) -> dict[str, Any]:
        """The state that it had at another of its checkpoints."""
        return entry.state()

    def saved_state(self, data: dict[str, Any]) -> SavedState:
        return SavedState(data, self.rules, self.origin())

    def checkpoint_config(self) -> RunnableConfig:
        return self.config._pointing_at(self.namespace, self.checkpoint_id, self.next)

    def output(self, node_id: str, writes: Writes) -> NodeOutput:
        output: NodeOutput
        if self.outbox is not None and self.outbox.takes_snapshots and self.track is not None:
            state = self.saved_state(clone(self._lasting(self.data)))
            output = StateSnapshot(node_id, state, self.checkpoint_config())
        else:
            output = NodeOutput(node_id, state_over(self.data, self.rules))
        output._writes, output._namespace, output._is_sub_graph = writes, self.namespace, bool(self.lineage)
        return output

    async def emit(self, output: NodeOutput) -> None:
        """Hands over an output, and lets the run go on only when the consumer asks for the next."""
        if self.outbox is not None:
            self.outbox.put(output)
            if self.is_paced:
                await self.driver.wait_for_consumer(self.outbox)

    def start_child(self, child: Run, segment: str, index: int) -> None:
        """Gives a branch or a subgraph its place under this run."""
        child.path, child.namespace = (*self.path, segment), (*self.namespace, segment)
        child.order = (*self.order, index)
        child.may_have_children, child.flags = self.may_have_children, self.flags.copy()
        child.outbox, child.is_paced = self.outbox, self.is_paced
