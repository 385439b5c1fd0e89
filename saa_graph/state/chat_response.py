"""A model's reply, and how the chunks of a streamed one add up to it."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any, Final, Self

import attrs

from saa_graph.errors import GraphRunnerException
from saa_graph.naming import JavaNamed
from saa_graph.state.messages import AssistantMessage, ToolCall, text_of

# Text that models stream beside the reply.
_SIDE_TEXTS: Final = ("reasoning_content", "reasoning", "refusal")


@attrs.frozen
class Generation(JavaNamed):
    """Holds the message of a `ChatResponse`, for `response.get_result().get_output()` as in Java.

    Args:
        output: The message.
    """

    _output: AssistantMessage = attrs.field(alias="output")

    def get_output(self) -> AssistantMessage:
        """The message."""
        return self._output

    getOutput = get_output


class ChatResponse(JavaNamed, str):
    """A model's reply, or one chunk of it. It is a `str` of the reply's text, and also has Java's accessors.

    Args:
        message: Text, an `AssistantMessage`, or a list of one `Generation`.
        metadata: What the server said about the reply, such as `usage`.

    Raises:
        GraphRunnerException: `message` is none of these.
    """

    message: AssistantMessage
    """The reply with its tool calls."""
    metadata: dict[str, Any]
    """The `id`, `model`, `usage` and `finish_reason`, as far as the chunks had them."""

    def __new__(
        cls, message: AssistantMessage | str | Sequence[Generation] = "", metadata: Mapping[str, Any] | None = None
    ) -> Self:
        if not isinstance(message, (str, AssistantMessage)):
            if not isinstance(message, Sequence) or len(message) != 1 or not isinstance(message[0], Generation):
                raise GraphRunnerException(
                    "A ChatResponse takes text, an AssistantMessage or a list of one Generation."
                )
            message = message[0].get_output()
        message = AssistantMessage(message) if isinstance(message, str) else message
        self = super().__new__(cls, message.text)
        self.message, self.metadata = message, dict(metadata or {})
        return self

    @property
    def text(self) -> str:
        """The text as a plain str."""
        return str(self)

    def get_result(self) -> Generation:
        """The generation, whose `get_output()` is `message`."""
        return Generation(self.message)

    def get_results(self) -> list[Generation]:
        """The one generation, in a list."""
        return [self.get_result()]

    def get_metadata(self) -> dict[str, Any]:
        """The same as `metadata`."""
        return self.metadata

    def has_tool_calls(self) -> bool:
        """Whether the model wants a tool to run."""
        return self.message.has_tool_calls()

    getResult = get_result
    getResults = get_results
    getMetadata = get_metadata
    hasToolCalls = has_tool_calls


def with_plain_text(value: Any, enclosing: frozenset[int] = frozenset()) -> Any:
    """The value with a plain str for each ChatResponse in it. A container without one is not copied."""
    if isinstance(value, ChatResponse):
        return value.text
    if type(value) not in (dict, list, tuple, set, frozenset) or id(value) in enclosing:
        return value
    enclosing |= {id(value)}
    old = list(value.items() if type(value) is dict else value)
    new = [with_plain_text(item, enclosing) for item in old]
    return value if all(a is b for a, b in zip(old, new, strict=True)) else type(value)(new)


def _get(source: Any, name: str) -> Any:
    return source.get(name) if isinstance(source, Mapping) else getattr(source, name, None)


def _found(source: Any, *names: str) -> dict[str, Any]:
    return {name: value for name in names if (value := _get(source, name))}


def _as_data(value: Any) -> Any:
    return value.model_dump(exclude_none=True) if hasattr(value, "model_dump") else value


class ReplyCollector:
    """Adds up chunks: strings, AssistantMessages, ChatResponses, or OpenAI-style objects or dicts."""

    def __init__(self) -> None:
        self._texts: list[str] = []
        self._side_texts: dict[str, list[str]] = {}
        self._calls: list[tuple[Any, ToolCall, list[str]]] = []
        self._rest = AssistantMessage()
        self._metadata: dict[str, Any] = {}

    def add(self, chunk: Any) -> ChatResponse | None:
        """Takes in a chunk, and returns it as a ChatResponse unless it adds nothing to the message."""
        piece, indexes = _read(chunk)
        message = piece.message
        self._metadata.update(piece.metadata)
        if indexes is None:
            return None
        self._texts.append(message.text)
        for index, call in zip(indexes, message.tool_calls, strict=True):
            self._add_call(index, call)
        for name, value in message.extra.items():
            if name in _SIDE_TEXTS and isinstance(value, str):
                self._side_texts.setdefault(name, []).append(value)
            else:
                self._rest.extra[name] = value
        self._rest.metadata.update(message.metadata)
        if message.id or message.name:
            self._rest.id, self._rest.name = message.id or self._rest.id, message.name or self._rest.name
        return piece if message.text or message.tool_calls or message.extra else None

    def _add_call(self, index: Any, part: ToolCall) -> None:
        for known_index, call, arguments in reversed(self._calls):
            if known_index == index and _continues(part, call, index):
                call.id = call.id or part.id
                if part.name != call.name:
                    call.name += part.name
                call.extra.update(part.extra)
                arguments.append(part.arguments)
                return
        self._calls.append((index, attrs.evolve(part, extra=dict(part.extra)), [part.arguments]))

    def reply(self) -> ChatResponse | None:
        """The whole reply, or None if no chunk held any part of one."""
        if not self._texts:
            return None
        calls = sorted(self._calls, key=lambda entry: entry[0] or 0)
        message = attrs.evolve(
            self._rest,
            text="".join(self._texts),
            tool_calls=[attrs.evolve(call, arguments="".join(arguments)) for _, call, arguments in calls],
            extra=self._rest.extra | {name: "".join(texts) for name, texts in self._side_texts.items()},
        )
        return ChatResponse(message, self._metadata)


def _continues(part: ToolCall, call: ToolCall, index: Any) -> bool:
    """True if `part` continues `call`. Some servers give all calls one index, or none; a name then starts a call."""
    if not part.name:
        return index is not None or not part.id or part.id == call.id
    return part.id == call.id if part.id and call.id else index is not None


def _read(chunk: Any) -> tuple[ChatResponse, list[Any] | None]:
    """A chunk and the index of each tool call in it. There is no list if the chunk has no choice."""
    if isinstance(chunk, (str, AssistantMessage)):
        piece = chunk if isinstance(chunk, ChatResponse) else ChatResponse(chunk)
        return piece, [None] * len(piece.message.tool_calls)
    choices = _get(chunk, "choices")
    if _get(chunk, "error"):
        raise GraphRunnerException("The model's stream sent an error in place of a chunk. Check its server's log.")
    if not isinstance(choices, (list, tuple)) and _get(chunk, "usage") is None:
        raise GraphRunnerException(
            f"A chat stream gave a value of type {type(chunk).__name__} with no 'choices'. "
            "Stream strings, AssistantMessages or OpenAI-style chunks."
        )
    metadata = {name: _as_data(value) for name, value in _found(chunk, "id", "model", "usage").items()}
    choice = next((choice for choice in choices or () if not _get(choice, "index")), None)
    if choice is None:
        return ChatResponse("", metadata), None
    delta = _get(choice, "delta") or _get(choice, "message")
    calls = _get(delta, "tool_calls") or ()
    message = AssistantMessage(
        text_of(_get(choice, "text") if delta is None else _get(delta, "content")),
        tool_calls=[_call_part(call) for call in calls],
        extra=_found(delta, *_SIDE_TEXTS),
    )
    return ChatResponse(message, metadata | _found(choice, "finish_reason")), [_get(call, "index") for call in calls]


def _call_part(call: Any) -> ToolCall:
    function = _get(call, "function")
    return ToolCall(
        _get(call, "id") or "",
        _get(function, "name") or "",
        _get(function, "arguments") or "",
        extra=_found(call, "extra_content"),
    )
