"""The default serializer: readable JSON, with a tag where JSON has no such type."""

from __future__ import annotations

import copy
from collections.abc import Callable, Iterable, Mapping
from typing import IO, TYPE_CHECKING, Any, Final, Self

from saa_graph.errors import GraphStateException
from saa_graph.serializer.base import PlainTextStateSerializer
from saa_graph.serializer.decoder import decode
from saa_graph.serializer.encoder import Encoder, scalar_text
from saa_graph.serializer.hooks import HookFinder
from saa_graph.serializer.json_text import parse_foreign, parse_own
from saa_graph.serializer.refusal import MAX_SIZE, TOO_DEEP, TOO_LARGE, Refusal, key_step, quoted
from saa_graph.serializer.registry import Registrations, Registry
from saa_graph.serializer.standard_types import TAG
from saa_graph.state.over_all_state import HumanFeedback, OverAllState

if TYPE_CHECKING:
    from cattrs import BaseConverter

FORMAT_VERSION: Final = 1

_QUOTED_TAG = f'"{TAG}"'
# The object that holds a state's keys does not count towards the depth of its values.
_AROUND_VALUES = -1
_MEMBER_TYPES: Final = {
    "data": dict,
    "keyStrategies": dict,
    "resume": bool,
    "humanFeedback": dict,
    "interruptMessage": str,
}


class JacksonStateSerializer(PlainTextStateSerializer):
    """Stores a state as JSON. A value comes back equal and of the same type, or saving it fails with its path.

    Your own classes must be in `types`, registered, or reachable from the state schema. `converter` is a cattrs
    converter that holds hooks for them.
    """

    def __init__(
        self,
        state_factory: Callable[[dict[str, Any]], OverAllState] | None = None,
        *,
        types: Iterable[type] = (),
        converter: BaseConverter | None = None,
    ) -> None:
        super().__init__(state_factory)
        if converter is not None and not hasattr(converter, "get_structure_hook"):
            raise GraphStateException(f"converter is of type {type(converter).__name__}. Pass a cattrs.Converter().")
        if isinstance(types, type) or not isinstance(types, Iterable):
            raise GraphStateException("types must be a list of classes. Write types=[TheClass].")
        self._registry = Registry(Registrations(HookFinder(converter)))
        for cls in types:
            self.register(cls)

    @property
    def converter(self) -> BaseConverter:
        """The cattrs converter. Hooks registered on it decide how your own classes are stored."""
        return self._registry.registrations.hooks.converter()

    def register(self, cls: type, name: str | None = None) -> Self:
        """Lets a class, and the declared types of its fields, be saved and loaded.

        `name` is the class's own by default, without its module. The first name that a class is registered under is
        the one written; later ones, such as its name before a rename, are only read.
        """
        self._registry.registrations.add(cls, name)
        return self

    def including(self, annotations: Iterable[Any]) -> Self:
        """A serializer that also knows the classes that these types lead to. Registrations and hooks are shared."""
        wider = copy.copy(self)
        wider._registry = self._registry.including(annotations)
        return wider

    def content_type(self) -> str:
        """`application/json`."""
        return "application/json"

    def write(self, state: Mapping[str, Any], /) -> str:
        """A state, or a dict of its values, as one line of JSON. Strategies belong to the graph and are left out."""
        if not isinstance(state, Mapping):
            raise Refusal(f"it is of type {type(state).__name__}. Pass an OverAllState.").exception("save", "state")
        text = f'{{"format":{FORMAT_VERSION},"data":{self._encoded("state", dict(state))}'
        if isinstance(state, OverAllState):
            if state.is_resume():
                text += ',"resume":true'
            if (feedback := state.human_feedback()) is not None:
                members = {"data": dict(feedback.data() or {}), "nextNodeId": feedback.next_node_id()}
                text += f',"humanFeedback":{self._encoded("humanFeedback", members)}'
            if (message := state.interrupt_message()) is not None:
                text += f',"interruptMessage":{self._encoded("interruptMessage", message)}'
        if len(text) >= MAX_SIZE:
            raise Refusal(TOO_LARGE).exception("save", "state")
        return text + "}"

    def read(self, text: str | bytes | IO[str] | IO[bytes], /) -> OverAllState:
        """The state in JSON that `write` or Java wrote, given as text, bytes or an open file."""
        try:
            members = self._members(parse_foreign(_content_of(text)))
        except Refusal as refusal:
            raise refusal.exception("load", "state") from refusal.__cause__
        except RecursionError:
            raise Refusal(TOO_DEEP).exception("load", "state") from None
        state = self.state_of(members["data"])
        if members.get("resume"):
            state.with_resume()
        if (feedback := members.get("humanFeedback")) is not None:
            state.with_human_feedback(HumanFeedback(feedback.get("data") or {}, feedback.get("nextNodeId")))
        if (message := members.get("interruptMessage")) is not None:
            state.set_interrupt_message(message)
        return state

    def write_value(self, key: str, value: Any, first_index: int = 0) -> str:
        """One value as one line of JSON. `key` and `first_index` only say where it is, in errors.

        A list is always a JSON array whose items are written independently, so that arrays can be joined as text.
        """
        try:
            if type(value) is list:
                return Encoder(self._registry).array(value, 0, first_index)
            text = scalar_text(value) or Encoder(self._registry).compound(value, 0)
            if len(text) > MAX_SIZE:
                raise Refusal(TOO_LARGE)
        except Refusal as refusal:
            raise refusal.exception("save", f"state{key_step(key)}") from refusal.__cause__
        except RecursionError:
            raise Refusal(TOO_DEEP).exception("save", f"state{key_step(key)}") from None
        return text

    def read_value(self, key: str, text: str) -> Any:
        """The value that `write_value` was given."""
        try:
            value = parse_own(text)
            # Looking for one character is many times quicker than looking for the whole tag.
            return decode(value, self._registry) if "$" in text and _QUOTED_TAG in text else value
        except Refusal as refusal:
            raise refusal.exception("load", f"state{key_step(key)}") from refusal.__cause__
        except RecursionError:
            raise Refusal(TOO_DEEP).exception("load", f"state{key_step(key)}") from None

    def _encoded(self, root: str, value: Any) -> str:
        try:
            return scalar_text(value) or Encoder(self._registry).compound(value, _AROUND_VALUES)
        except Refusal as refusal:
            raise refusal.exception("save", root) from refusal.__cause__
        except RecursionError:
            raise Refusal(TOO_DEEP).exception("save", root) from None

    def _members(self, document: Any) -> dict[str, Any]:
        is_ours = type(document) is dict and "format" in document
        if is_ours:
            _check_version(document.pop("format"))
        if type(document) is not dict or document.get("data") is None:
            raise Refusal('it is not a JSON object with the member "data". Put the values in {"data": {...}}.')
        # Java names no format, and writes plain JSON: what looks like a tag there is the user's own data.
        registry = self._registry if is_ours else None
        members = {name: decode(node, registry, _AROUND_VALUES) for name, node in document.items() if node is not None}
        for name, member in members.items():
            if name not in _MEMBER_TYPES:
                raise Refusal(f'it has the unknown member {quoted(name)}. Values belong inside "data".')
            if type(member) is not _MEMBER_TYPES[name]:
                raise Refusal(f"its {name!r} is a {type(member).__name__}. Make it a {_MEMBER_TYPES[name].__name__}.")
        if not isinstance(members.get("humanFeedback", {}).get("data"), dict | None):
            raise Refusal("the data of its 'humanFeedback' is not a JSON object. Make it one.")
        return members

    contentType = content_type
    writeValue = write_value
    readValue = read_value


def _check_version(version: Any) -> None:
    if type(version) is int and version > FORMAT_VERSION:
        raise Refusal(f"its format is {quoted(version)}, and this release reads {FORMAT_VERSION}. Upgrade saa-graph.")
    if version != FORMAT_VERSION:
        raise Refusal(f"its 'format' is not a version number. Set it to {FORMAT_VERSION}.")


def _content_of(source: Any) -> object:
    if not hasattr(source, "read"):
        return source
    try:
        return source.read()
    except UnicodeDecodeError as error:
        raise Refusal(f"the file is not valid {error.encoding.upper()}. Open it in binary mode.") from None
