"""The serializers that users extend."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from typing import Any, Generic, TypeVar, cast

from saa_graph.errors import GraphStateException, SerializationException
from saa_graph.naming import JavaNamed
from saa_graph.state.over_all_state import OverAllState

T = TypeVar("T")


class Serializer(JavaNamed, ABC, Generic[T]):
    """Turns an object into bytes and back. A subclass implements `write` and `read`."""

    @abstractmethod
    def write(self, value: T, /) -> bytes | str:
        """Turn an object into its stored form.

        Args:
            value: The object to store. It is never None.

        Returns:
            Bytes, or text that is then encoded as UTF-8.
        """

    @abstractmethod
    def read(self, data: Any, /) -> T:
        """Rebuild an object from its stored form.

        Args:
            data: What `write` returned, as bytes.

        Returns:
            An object equal to the one written.
        """

    def content_type(self) -> str:
        """The media type of the stored form."""
        return "application/octet-stream"

    def object_to_bytes(self, value: T, /) -> bytes:
        """Write an object as bytes.

        Args:
            value: The object to store.

        Returns:
            What `write` returns, with text encoded as UTF-8.

        Raises:
            SerializationException: `value` is None, or `write` returned neither text nor bytes.
        """
        if value is None:
            raise SerializationException("There is nothing to write: the object is None. Pass a state.")
        written: object = self.write(value)
        if isinstance(written, str):
            return written.encode("utf-8", "surrogatepass")
        if not isinstance(written, bytes):
            raise SerializationException(
                f"{type(self).__name__}.write returned {type(written).__name__}. Make it return str or bytes."
            )
        return written

    def bytes_to_object(self, data: bytes, /) -> T:
        """Read an object from bytes.

        Args:
            data: What `object_to_bytes` returned.

        Returns:
            What `read` returns.

        Raises:
            SerializationException: `data` is empty or is not bytes.
        """
        return self.read(_not_empty(data))

    def write_object(self, value: T, /) -> bytes:
        """The same as `object_to_bytes`. Deprecated in Java."""
        return self.object_to_bytes(value)

    def read_object(self, data: bytes, /) -> T:
        """The same as `bytes_to_object`. Deprecated in Java."""
        return self.bytes_to_object(data)

    def clone_object(self, value: T, /) -> T:
        """Copy an object by writing and reading it.

        Args:
            value: The object to copy.

        Returns:
            A deep copy.

        Raises:
            SerializationException: `value` is None or cannot be stored.
        """
        return self.bytes_to_object(self.object_to_bytes(value))

    contentType = content_type
    objectToBytes = object_to_bytes
    bytesToObject = bytes_to_object
    writeObject = write_object
    readObject = read_object
    cloneObject = clone_object


def _not_empty(data: bytes) -> bytes:
    if not isinstance(data, (bytes, bytearray)) or not data:
        raise SerializationException("There are no bytes to read. Pass what object_to_bytes() returned.")
    return data


class StateSerializer(Serializer[T]):
    """A serializer of states. A subclass implements `write` and `read`.

    Args:
        state_factory: Makes a state from a dict. Defaults to `OverAllState`.

    Raises:
        GraphStateException: `state_factory` is not callable and has no `apply` method.
    """

    # A default on the class serves subclasses that never call this constructor.
    _state_factory: Callable[[dict[str, Any]], Any] = OverAllState

    def __init__(self, state_factory: Callable[[dict[str, Any]], T] | None = None) -> None:
        if state_factory is None:
            return
        factory = state_factory if callable(state_factory) else getattr(state_factory, "apply", None)
        if not callable(factory):
            raise GraphStateException(
                f"The state factory is of type {type(state_factory).__name__}. Pass a function that makes a state "
                "from a dict, or leave it out. Classes to register go in types=[...]."
            )
        self._state_factory = factory

    def state_factory(self) -> Callable[[dict[str, Any]], T]:
        """The function that makes a state from a dict."""
        return self._state_factory

    def state_of(self, data: Mapping[str, Any], /) -> T:
        """Make a state with the state factory.

        Args:
            data: The state's values. The factory gets a shallow copy.

        Returns:
            The new state.
        """
        return self.state_factory()(dict(data))

    def clone_object(self, value: T | Mapping[str, Any], /) -> T:
        """Copy a state by writing and reading it.

        Args:
            value: A state, or a dict of its values.

        Returns:
            A state that holds deep copies of the values.

        Raises:
            SerializationException: `value` is None or cannot be stored.
        """
        return super().clone_object(self.state_of(value) if isinstance(value, dict) else cast(T, value))

    stateFactory = state_factory
    stateOf = state_of
    cloneObject = clone_object


class PlainTextStateSerializer(StateSerializer[OverAllState]):
    """A serializer whose stored form is text. Extend it with `write` and `read` to store states in your own format.

    Args:
        state_factory: Makes a state from a dict. Defaults to `OverAllState`.
    """

    @abstractmethod
    def write(self, state: OverAllState, /) -> str:
        """Turn a state into text.

        Args:
            state: A whole state or part of one, such as one key or only the new items of a list.

        Returns:
            The text that `read` takes.
        """

    @abstractmethod
    def read(self, text: str, /) -> OverAllState:
        """Rebuild a state from text.

        Args:
            text: What `write` returned.

        Returns:
            The state. Make it with `self.state_of(values)`.
        """

    def content_type(self) -> str:
        """`plain/text`, as Java spells it."""
        return "plain/text"

    def get_state_type(self) -> type[OverAllState]:
        """The class of the states that `read` returns: the state factory if that is a class, or `OverAllState`."""
        factory = self.state_factory()
        return factory if isinstance(factory, type) else OverAllState

    def bytes_to_object(self, data: bytes, /) -> OverAllState:
        """Read a state from UTF-8 text.

        Args:
            data: What `object_to_bytes` returned.

        Returns:
            What `read` returns.

        Raises:
            SerializationException: `data` is empty, is not bytes or is not UTF-8.
        """
        try:
            text = _not_empty(data).decode("utf-8", "surrogatepass")
        except UnicodeDecodeError as error:
            raise SerializationException(
                f"The data is not UTF-8 text at byte {error.start}. Pass what object_to_bytes() returned."
            ) from None
        return self.read(text)

    contentType = content_type
    getStateType = get_state_type
    bytesToObject = bytes_to_object
