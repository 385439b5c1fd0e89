"""Turns a run's outputs into AG-UI's events."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import Any
from uuid import uuid4

from ag_ui import core

from saa_graph.outputs.json_form import readable
from saa_graph.outputs.node_output import InterruptionMetadata, NodeOutput
from saa_graph.server.chat import MESSAGES, messages_in
from saa_graph.server.runs import NodePlace, chunk_text
from saa_graph.server.shapes import ChatMessage
from saa_graph.state.definition import StateDefinition

Events = Iterator[core.BaseEvent]


class Translator:
    """Translates one run. `known_ids` are those of the messages that the client has."""

    def __init__(self, definition: StateDefinition, state: Mapping[str, Any], known_ids: set[str]) -> None:
        self._definition = definition
        self.state = state
        """The root's latest state."""
        self._known_ids = known_ids | {each["id"] for each in messages_in(state)}
        self._open: dict[NodePlace, tuple[str, list[str]]] = {}
        """The id and the chunks of the message that each node is streaming."""
        self._streamed_ids: dict[str, str] = {}
        """The ids of the messages that have been streamed, by their text."""
        self._sent_values: dict[str, Any] | None = None

    def events_for(self, output: NodeOutput) -> Events:
        place, text = NodePlace(output.namespace(), output.node()), chunk_text(output)
        if text:
            if place not in self._open:
                self._open[place] = (uuid4().hex, [])
                yield core.TextMessageStartEvent(message_id=self._open[place][0], role="assistant")
            id, chunks = self._open[place]
            chunks.append(text)
            yield core.TextMessageContentEvent(message_id=id, delta=text)
        elif text is None and not isinstance(output, InterruptionMetadata):
            yield from self._end_text(place)
            if not output.namespace():
                yield from self._new_in(output.state())

    def last_events(self, state: Mapping[str, Any]) -> Events:
        """Ends with the saved conversation, so that the client holds the ids which the next run will know."""
        for place in list(self._open):
            yield from self._end_text(place)
        yield from self._new_in(state)
        if messages := messages_in(state):
            yield core.MessagesSnapshotEvent(messages=[_as_ag_ui(each) for each in messages])

    def outcome(self, pauses: list[InterruptionMetadata]) -> Any:
        if not pauses:
            return core.RunFinishedSuccessOutcome()
        return core.RunFinishedInterruptOutcome(interrupts=[_interrupt(each) for each in pauses])

    def _end_text(self, place: NodePlace) -> Events:
        if place in self._open:
            id, chunks = self._open.pop(place)
            self._streamed_ids["".join(chunks)] = id
            yield core.TextMessageEndEvent(message_id=id)

    def _new_in(self, state: Mapping[str, Any]) -> Events:
        start, self.state = _shared_length(self.state.get(MESSAGES), state.get(MESSAGES)), state
        for message in messages_in(state, start):
            if message["id"] not in self._known_ids:
                self._known_ids.add(message["id"])
                yield from self._message(message)
        values = readable({key: each for key, each in self._definition.visible(dict(state)).items() if key != MESSAGES})
        if values != self._sent_values:
            self._sent_values = values
            yield core.StateSnapshotEvent(snapshot=values)

    def _message(self, message: ChatMessage) -> Events:
        id, text = message["id"], message["text"]
        if message["role"] == "tool":
            yield core.ToolCallResultEvent(message_id=id, tool_call_id=message["tool_call_id"] or "", content=text)
        if message["role"] != "assistant":
            return
        if text in self._streamed_ids:
            id = self._streamed_ids.pop(text)
        elif text:
            yield core.TextMessageStartEvent(message_id=id, role="assistant")
            yield core.TextMessageContentEvent(message_id=id, delta=text)
            yield core.TextMessageEndEvent(message_id=id)
        for call in message["tool_calls"]:
            yield core.ToolCallStartEvent(tool_call_id=call["id"], tool_call_name=call["name"], parent_message_id=id)
            yield core.ToolCallArgsEvent(tool_call_id=call["id"], delta=call["arguments"] or "{}")
            yield core.ToolCallEndEvent(tool_call_id=call["id"])


def _shared_length(old: Any, new: Any) -> int:
    """How many of a history's first messages are the very objects that were seen before."""
    if not isinstance(old, list) or not isinstance(new, list):
        return 0
    pairs = enumerate(zip(old, new, strict=False))
    return next((place for place, (one, other) in pairs if one is not other), min(len(old), len(new)))


def _as_ag_ui(message: ChatMessage) -> Any:
    data: dict[str, Any] = {"id": message["id"], "role": message["role"], "content": message["text"]}
    if message["role"] == "tool":
        data["tool_call_id"] = message["tool_call_id"] or ""
    if calls := message["tool_calls"]:
        data["tool_calls"] = [
            {"id": each["id"], "type": "function", "function": {"name": each["name"], "arguments": each["arguments"]}}
            for each in calls
        ]
    return data


def _interrupt(pause: InterruptionMetadata) -> core.Interrupt:
    value = readable(pause.value())
    return core.Interrupt(
        id=pause.id(),
        reason="confirmation" if pause.is_static() else "input_required",
        message=value if isinstance(value, str) else None,
        metadata={"node": readable(pause.node()), "value": value},
    )
