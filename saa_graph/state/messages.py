"""Chat messages, and the strategy that keeps a history of them."""

from __future__ import annotations

import os
from collections.abc import Mapping, Sequence
from copy import copy
from operator import attrgetter
from typing import Any, ClassVar, Final

import attrs

from saa_graph.errors import GraphRunnerException, listed
from saa_graph.naming import JavaNamed
from saa_graph.reflection.fields import declared_fields
from saa_graph.state.strategies import KeyStrategy, ReplaceAllWith


def _text(value: str) -> str:
    if not isinstance(value, str):
        raise GraphRunnerException(
            f"A message's text, name and ids are strings, but one is of type {type(value).__name__}. "
            "Pass a string, or use Message.from_dict() for content in parts."
        )
    # A subclass, such as a ChatResponse, could not be saved.
    return str.__str__(value)


def _optional_text(value: str | None) -> str | None:
    return None if value is None else _text(value)


def _json_text(arguments: str | Mapping[str, Any]) -> str:
    if not isinstance(arguments, Mapping):
        return _text(arguments)
    import json

    return json.dumps(dict(arguments), ensure_ascii=False)


def _entries(data: Any, what: str) -> dict[str, Any]:
    """A new dict of a mapping's entries, or of the fields that are set on a model client's object."""
    if isinstance(data, Mapping):
        return dict(data)
    if hasattr(data, "model_dump"):
        return dict(data.model_dump(exclude_unset=True))
    raise GraphRunnerException(f"A value of type {type(data).__name__} is not {what}. Pass an OpenAI-style dict.")


@attrs.define
class ToolCall(JavaNamed):
    """A model's request to run a tool.

    Args:
        id: The call's id, which the `ToolResponseMessage` repeats.
        name: The tool's name.
        arguments: JSON text, or a dict that is turned into JSON text.
        type: The kind of call, as OpenAI names it.
        extra: The provider's other entries, which `to_dict` gives back.

    Raises:
        GraphRunnerException: `id`, `name` or `type` is not a string, or `arguments` is neither a string nor a dict.
    """

    id: str = attrs.field(converter=_text)
    name: str = attrs.field(converter=_text)
    arguments: str = attrs.field(default="{}", converter=_json_text)
    type: str = attrs.field(default="function", kw_only=True, converter=_text)
    extra: dict[str, Any] = attrs.field(factory=dict, kw_only=True, repr=False)

    @staticmethod
    def from_dict(data: Mapping[str, Any]) -> ToolCall:
        """Make a call from an entry of an OpenAI-style `tool_calls`.

        Args:
            data: A dict, or an OpenAI client's tool call object.

        Returns:
            The call, with unknown entries in `extra`.

        Raises:
            GraphRunnerException: `data` is of another type, or lacks the entry with the tool's name and arguments.
        """
        extra = _entries(data, "a tool call")
        kind = _text(extra.pop("type", None) or "function")
        if kind not in extra:
            raise GraphRunnerException(f"A tool call has no {kind!r} entry. Put the tool's name and arguments there.")
        body = _entries(extra.pop(kind), "a tool's name and arguments")
        name, arguments = body.pop("name", None), body.pop(_arguments_key(kind), None)
        if body:
            extra[kind] = body
        return ToolCall(extra.pop("id", None) or "", name or "", arguments or "", type=kind, extra=extra)

    def to_dict(self) -> dict[str, Any]:
        """The call as an entry of an OpenAI-style `tool_calls`."""
        body = {"name": self.name, _arguments_key(self.type): self.arguments, **self.extra.get(self.type, {})}
        return {"id": self.id, "type": self.type, **self.extra, self.type: body}

    fromDict = from_dict
    toDict = to_dict


def _arguments_key(kind: str) -> str:
    return "input" if kind == "custom" else "arguments"


def _tool_calls(calls: Sequence[ToolCall | Mapping[str, Any]]) -> list[ToolCall]:
    if not isinstance(calls, (list, tuple)):
        raise GraphRunnerException(f"A message's tool_calls is of type {type(calls).__name__}. Pass a list.")
    return [call if isinstance(call, ToolCall) else ToolCall.from_dict(call) for call in calls]


def _is_text_part(part: object) -> bool:
    return isinstance(part, Mapping) and part.get("type") == "text" and isinstance(part.get("text"), str)


def text_of(content: Any) -> str:
    """The text in an OpenAI-style `content`, which is a string, a list of parts or None."""
    if isinstance(content, (list, tuple)):
        return "".join(part["text"] for part in content if _is_text_part(part))
    return "" if content is None else _text(content)


# With attrs' own __getstate__, a copy would lose the attributes that a plain subclass adds.
@attrs.define(getstate_setstate=False)
class Message(JavaNamed):
    """The base of `UserMessage`, `SystemMessage`, `AssistantMessage` and `ToolResponseMessage`.

    Args:
        text: The content. For content in parts, such as images, use `Message.from_dict`.
        id: Identifies the message in a history. `add_messages` gives an id to a message that has none.
        name: The speaker's name.
        metadata: The application's own data. It is saved, and is not sent to a model.
        extra: The other entries of an OpenAI-style dict, such as images. They are sent to a model.

    Raises:
        GraphRunnerException: `text`, `id` or `name` is not a string.
    """

    role: ClassVar[str] = "user"

    text: str = attrs.field(default="", converter=_text)
    id: str | None = attrs.field(default=None, kw_only=True, converter=_optional_text)
    name: str | None = attrs.field(default=None, kw_only=True, converter=_optional_text, repr=False)
    metadata: dict[str, Any] = attrs.field(factory=dict, kw_only=True, repr=False)
    extra: dict[str, Any] = attrs.field(factory=dict, kw_only=True, repr=False)

    @staticmethod
    def from_dict(data: Mapping[str, Any]) -> Message:
        """Make a message from an OpenAI-style dict.

        Args:
            data: A dict such as `{"role": "user", "content": "Hi"}`, or an OpenAI client's message object.

        Returns:
            A message of the class for that role, with unknown entries in `extra`.

        Raises:
            GraphRunnerException: `data` is of another type, or has no known role.
        """
        extra = _entries(data, "a message")
        role = extra.pop("role", None)
        kind = _KINDS.get(role) if isinstance(role, str) else None
        if kind is None:
            raise GraphRunnerException(f"A message has no known 'role'. Give it one of: {listed(_KINDS)}.")
        own = {field.name for field in declared_fields(kind)} - {"text", "extra"}
        fields = {name: extra.pop(name) for name in own if extra.get(name)}
        message = kind(text_of(extra.get("content")), **fields)
        if "content" in extra and extra["content"] == message.to_openai()["content"]:
            del extra["content"]
        message.extra = {"role": role, **extra} if role in ("developer", "function") else extra
        return message

    def to_dict(self) -> dict[str, Any]:
        """The OpenAI-style dict with `id` and `metadata`, from which `from_dict` makes an equal message."""
        return self.to_openai() | _present(id=self.id, metadata=dict(self.metadata))

    def to_openai(self) -> dict[str, Any]:
        """The dict to send to a model. It leaves out `id` and `metadata`, which some servers reject."""
        return {"role": self.role, **self.extra, "content": self._content(), **_present(name=self.name)}

    def _content(self) -> Any:
        original = self.extra.get("content", self.text)
        if text_of(original) == self.text:
            return original
        if isinstance(original, (list, tuple)):
            return [{"type": "text", "text": self.text}, *(part for part in original if not _is_text_part(part))]
        return self.text

    def get_text(self) -> str:
        """The same as `text`."""
        return self.text

    def get_id(self) -> str | None:
        """The same as `id`."""
        return self.id

    def get_metadata(self) -> dict[str, Any]:
        """The same as `metadata`."""
        return self.metadata

    @classmethod
    def __get_pydantic_core_schema__(cls, source: Any, handler: Any) -> Any:
        """Lets a pydantic model have fields of messages without `arbitrary_types_allowed`."""
        from pydantic_core import core_schema

        def from_any(value: Any) -> Any:
            try:
                return Message.from_dict(value) if isinstance(value, Mapping) else value
            except GraphRunnerException as error:
                raise ValueError(str(error)) from None

        as_dict = core_schema.plain_serializer_function_ser_schema(lambda message: message.to_dict())
        instance = core_schema.is_instance_schema(cls)
        return core_schema.no_info_before_validator_function(from_any, instance, serialization=as_dict)

    fromDict = from_dict
    toDict = to_dict
    toOpenai = to_openai
    getText = get_text
    getId = get_id
    getMetadata = get_metadata


def _present(**entries: Any) -> dict[str, Any]:
    return {name: value for name, value in entries.items() if value}


@attrs.define(getstate_setstate=False)
class UserMessage(Message):
    """What the user said.

    The keyword arguments `id`, `name`, `metadata` and `extra` are those of `Message`.

    Args:
        text: The content.
    """


@attrs.define(getstate_setstate=False)
class SystemMessage(Message):
    """Instructions for the model.

    The keyword arguments `id`, `name`, `metadata` and `extra` are those of `Message`.

    Args:
        text: The instructions.
    """

    role: ClassVar[str] = "system"


@attrs.define(getstate_setstate=False)
class AssistantMessage(Message):
    """What the model said, and the tools that it wants to run.

    The keyword arguments `id`, `name`, `metadata` and `extra` are those of `Message`.

    Args:
        text: The content. It may be empty if there are tool calls.
        tool_calls: A list of `ToolCall`s or OpenAI-style dicts.

    Raises:
        GraphRunnerException: `tool_calls` is not a list of these.
    """

    role: ClassVar[str] = "assistant"

    tool_calls: list[ToolCall] = attrs.field(factory=list, kw_only=True, converter=_tool_calls)

    def to_openai(self) -> dict[str, Any]:
        """The dict to send to a model."""
        data = super().to_openai() | _present(tool_calls=[call.to_dict() for call in self.tool_calls])
        if self.tool_calls and not self.text and "content" not in self.extra:
            data["content"] = None
        return data

    def get_tool_calls(self) -> list[ToolCall]:
        """The same as `tool_calls`."""
        return self.tool_calls

    def has_tool_calls(self) -> bool:
        """Whether the model wants a tool to run."""
        return bool(self.tool_calls)

    getToolCalls = get_tool_calls
    hasToolCalls = has_tool_calls


@attrs.define(getstate_setstate=False)
class ToolResponseMessage(Message):
    """A tool's result.

    The keyword arguments `id`, `name`, `metadata` and `extra` are those of `Message`.

    Args:
        text: The result, as the model will read it.
        tool_call_id: The `id` of the `ToolCall` that this message answers.
    """

    role: ClassVar[str] = "tool"

    tool_call_id: str | None = attrs.field(default=None, converter=_optional_text)

    def to_openai(self) -> dict[str, Any]:
        """The dict to send to a model."""
        return super().to_openai() | _present(tool_call_id=self.tool_call_id)


@attrs.frozen
class RemoveMessage:
    """Write this to an `add_messages` key to remove a message from the history.

    Args:
        id: The message's id. If no message has it, nothing is removed.
    """

    id: str = attrs.field(converter=_text)


MESSAGE_TYPES: Final = (
    Message,
    UserMessage,
    AssistantMessage,
    SystemMessage,
    ToolResponseMessage,
    ToolCall,
    RemoveMessage,
)

_KINDS: Final[dict[str, type[Message]]] = {
    "user": UserMessage,
    "assistant": AssistantMessage,
    "system": SystemMessage,
    "developer": SystemMessage,
    "tool": ToolResponseMessage,
    "function": ToolResponseMessage,
    "human": UserMessage,
    "ai": AssistantMessage,
}

_id_of = attrgetter("id")


class AddMessages(KeyStrategy):
    """Keeps a list of messages: a new id appends, an equal id replaces, and `RemoveMessage` removes."""

    appends = True

    def prepare(self, write: Any, /) -> Any:
        """The write as a list of messages that all have ids. A message without one is copied."""
        return None if write is None else [_prepared(item) for item in _items(write)]

    def apply(self, old_value: Any, new_value: Any, /) -> Any:
        """Apply one write to a history.

        Args:
            old_value: The history, or None. It is not changed.
            new_value: A message, a string, an OpenAI-style dict, a `(role, text)` pair, a `RemoveMessage` or a
                `ReplaceAllWith`, or a list of these.

        Returns:
            The new history.

        Raises:
            GraphRunnerException: An item is none of these.
        """
        return AddMessages.apply_all(self, old_value, (new_value,))

    def apply_all(self, old_value: Any, writes: Sequence[Any], /) -> Any:
        """A new list: the history after all writes."""
        changes = [self.prepare(write) for write in writes if write is not None and write is not old_value]
        if not changes:
            return old_value
        history = [] if old_value is None else _items(old_value)
        try:
            ids = set(map(_id_of, history))
        except AttributeError:
            ids = {None}
        if None in ids:
            # The history was set without this strategy. A write that repeats it has new ids, so drop that part.
            history = [_as_message(item) for item in history]
            changes = [write[len(history) :] if _starts_with(write, history) else write for write in changes]
            history = _numbered(history)
            ids = set(map(_id_of, history))
        return _changed(history, ids, [change for write in changes for change in write])

    def __repr__(self) -> str:
        return "add_messages"


def _is_pair(item: object) -> bool:
    return isinstance(item, tuple) and len(item) == 2 and isinstance(item[0], str) and item[0] in _KINDS


def _items(write: Any) -> Sequence[Any]:
    return write if isinstance(write, (list, tuple)) and not _is_pair(write) else [write]


def _as_message(item: Any) -> Message:
    if isinstance(item, Message):
        return item
    if isinstance(item, str):
        return UserMessage(item)
    if _is_pair(item):
        return Message.from_dict({"role": item[0], "content": item[1]})
    if isinstance(item, Mapping) or hasattr(item, "model_dump"):
        return Message.from_dict(item)
    raise GraphRunnerException(
        f"add_messages got a value of type {type(item).__name__}. "
        "Write messages, strings, OpenAI-style dicts or (role, text) pairs."
    )


def _prepared(item: Any) -> Message | RemoveMessage | ReplaceAllWith:
    if isinstance(item, RemoveMessage):
        return item
    if isinstance(item, ReplaceAllWith):
        return ReplaceAllWith([_prepared(inner) for inner in item.new_values()])
    message = _as_message(item)
    return message if message.id else _with_id(message, os.urandom(16).hex())


def _with_id(message: Message, message_id: str | None) -> Message:
    # Not attrs.evolve, which would need a subclass to keep our constructor.
    twin = copy(message)
    twin.id = message_id
    return twin


def _starts_with(write: list[Any], history: Sequence[Message]) -> bool:
    return len(write) >= len(history) and all(
        isinstance(new, Message) and old == (new if old.id else _with_id(new, old.id))
        for old, new in zip(history, write, strict=False)
    )


def _numbered(history: Sequence[Message]) -> list[Message]:
    """Give each message without an id one from its position, so that every reader of a history gets the same ids."""
    taken = set(map(_id_of, history))
    free = (name for number in range(2 * len(history)) if (name := f"message-{number}") not in taken)
    return [message if message.id else _with_id(message, next(free)) for message in history]


def _changed(history: Sequence[Message], ids: set[Any], changes: list[Any]) -> list[Message]:
    added = {change.id for change in changes if isinstance(change, Message)}
    if len(added) == len(changes) and added.isdisjoint(ids):
        return [*history, *changes]
    # A history that was set from outside may hold an id twice; the first is the one to change.
    by_id: dict[object, Message] = {}
    for position, message in enumerate(history):
        by_id[position if message.id in by_id else message.id] = message
    for change in changes:
        if isinstance(change, ReplaceAllWith):
            by_id = {message.id: message for message in _changed((), set(), change.new_values())}
        elif isinstance(change, RemoveMessage):
            by_id.pop(change.id, None)
        else:
            by_id[change.id] = change
    return list(by_id.values())


add_messages: Final = AddMessages()
"""The strategy for a chat history: `Annotated[list[Message], add_messages]`."""
