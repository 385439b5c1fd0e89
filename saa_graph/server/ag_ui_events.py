"""Turns a run's outputs into AG-UI's events."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, cast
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
    """Translates one run for a client that holds `messages`."""

    def __init__(self, definition: StateDefinition, state: Mapping[str, Any], messages: Sequence[Any]) -> None:
        self._definition = definition
        self.state = state
        """The root's latest state."""
        self._known_ids = {each.id for each in messages} | {each["id"] for each in messages_in(state)}
        self._open: dict[NodePlace, tuple[str, list[str]]] = {}
        """The id and the chunks of the message that each node is streaming."""
        self._streamed_ids: dict[str, str] = {}
        """The ids of the messages that have been streamed and not yet saved, by their text."""
        self._reply_ids = defaultdict[tuple[str, ...], list[str]](list)
        """The client's ids of replies, by text and call ids. A reply is streamed before it has an id of its own."""
        for each in messages:
            if each.role == "assistant":
                self._reply_ids[each.content or "", *(call.id for call in each.tool_calls or ())].append(each.id)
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
        """Ends with the saved conversation, under the client's ids: it would move unknown ones to the end."""
        for place in list(self._open):
            yield from self._end_text(place)
        yield from self._new_in(state)
        if messages := messages_in(state):
            yield core.MessagesSnapshotEvent(messages=[self._as_ag_ui(each) for each in messages])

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
            return
        if message["role"] == "assistant" and text in self._streamed_ids:
            id = self._streamed_ids.pop(text)
        elif text:
            yield core.TextMessageStartEvent(message_id=id, role=cast(Any, message["role"]))
            yield core.TextMessageContentEvent(message_id=id, delta=text)
            yield core.TextMessageEndEvent(message_id=id)
        if message["role"] == "assistant":
            self._reply_ids[_content_of(message)].append(id)
        for call in message["tool_calls"]:
            yield core.ToolCallStartEvent(tool_call_id=call["id"], tool_call_name=call["name"], parent_message_id=id)
            yield core.ToolCallArgsEvent(tool_call_id=call["id"], delta=call["arguments"] or "{}")
            yield core.ToolCallEndEvent(tool_call_id=call["id"])

    def _as_ag_ui(self, message: ChatMessage) -> Any:
        data: dict[str, Any] = {"id": message["id"], "role": message["role"], "content": message["text"]}
        if message["role"] == "assistant" and (ids := self._reply_ids[_content_of(message)]):
            data["id"] = ids.pop(ids.index(message["id"]) if message["id"] in ids else 0)
        if message["role"] == "tool":
            data["tool_call_id"] = message["tool_call_id"] or ""
        if calls := message["tool_calls"]:
            data["tool_calls"] = [
                core.ToolCall(id=each["id"], function=core.FunctionCall(name=each["name"], arguments=each["arguments"]))
                for each in calls
            ]
        return data


def _content_of(reply: ChatMessage) -> tuple[str, ...]:
    return reply["text"], *(call["id"] for call in reply["tool_calls"])


def _shared_length(old: Any, new: Any) -> int:
    """How many of a history's first messages are the very objects that were seen before."""
    if not isinstance(old, list) or not isinstance(new, list):
        return 0
    pairs = enumerate(zip(old, new, strict=False))
    return next((place for place, (one, other) in pairs if one is not other), min(len(old), len(new)))
