"""Java's `Optional`, for ported code that chains on it."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Any, Generic, NoReturn, TypeVar, final

from saa_graph.errors import GraphException
from saa_graph.naming import JavaNamed

T_co = TypeVar("T_co", covariant=True)
U = TypeVar("U")


class NoSuchElementException(GraphException, LookupError):
    """The value of an empty `Optional` was asked for."""


@final
class Optional(JavaNamed, Generic[T_co]):
    """A value that may be absent. It has no truth value, since a present `False` would count as true."""

    __slots__ = ("_value", "_key")

    _key: str

    def __init__(self, value: T_co | None = None) -> None:
        self._value = value

    @staticmethod
    def of(value: U) -> Optional[U]:
        """An Optional of a value that must not be None."""
        if value is None:
            raise TypeError("Optional.of() got None. Use Optional.of_nullable() for a value that may be absent.")
        return Optional(value)

    @staticmethod
    def of_nullable(value: U | None) -> Optional[U]:
        """An Optional that is empty for None."""
        return Optional(value)

    @staticmethod
    def empty() -> Optional[Any]:
        """The Optional without a value."""
        return _EMPTY

    def get(self) -> T_co:
        """The value. Raises `NoSuchElementException` if there is none."""
        if self._value is None:
            cause = f": the state has no value for {self._key!r}" if hasattr(self, "_key") else ""
            raise NoSuchElementException(f"The Optional is empty{cause}. Check is_present() first, or use or_else().")
        return self._value

    def or_else(self, other: U) -> T_co | U:
        """The value, or `other`."""
        return other if self._value is None else self._value

    def or_else_get(self, supplier: Callable[[], U]) -> T_co | U:
        """The value, or what `supplier` returns."""
        return supplier() if self._value is None else self._value

    def or_else_throw(self, supplier: Callable[[], BaseException] | None = None) -> T_co:
        """The value. If there is none, raises what `supplier` returns."""
        if self._value is None and supplier is not None:
            raise supplier()
        return self.get()

    def is_present(self) -> bool:
        """Whether there is a value."""
        return self._value is not None

    def is_empty(self) -> bool:
        """Whether there is no value."""
        return self._value is None

    def if_present(self, consumer: Callable[[T_co], object]) -> None:
        """Calls `consumer` with the value, if there is one."""
        if self._value is not None:
            consumer(self._value)

    def if_present_or_else(self, consumer: Callable[[T_co], object], otherwise: Callable[[], object]) -> None:
        """Calls `consumer` with the value, or else `otherwise`."""
        if self._value is None:
            otherwise()
        else:
            consumer(self._value)

    def map(self, mapper: Callable[[T_co], U | None]) -> Optional[U]:
        """An Optional of what `mapper` makes of the value."""
        return _EMPTY if self._value is None else Optional(mapper(self._value))

    def flat_map(self, mapper: Callable[[T_co], Optional[U]]) -> Optional[U]:
        """The Optional that `mapper` makes of the value."""
        if self._value is None:
            return _EMPTY
        result = mapper(self._value)
        if not isinstance(result, Optional):
            raise TypeError(f"flat_map's function returned {type(result).__name__}, not an Optional. Use map().")
        return result

    def filter(self, predicate: Callable[[T_co], object]) -> Optional[T_co]:
        """This Optional if its value passes `predicate`, else the empty one."""
        return self if self._value is not None and predicate(self._value) else _EMPTY

    def __bool__(self) -> NoReturn:
        raise TypeError("An Optional has no truth value. Use is_present(), or or_else(False) to test its value.")

    if not TYPE_CHECKING:  # Checkers go on reporting these slips themselves.

        def __getitem__(self, key):
            raise TypeError("An Optional has no items. Call get() first, as in graph.invoke(...).get()[key].")

        def __getattr__(self, name):
            raise AttributeError(f"An Optional has no {name!r}. If its value has, call get() first.")

        __iter__ = None

    def __eq__(self, other: object) -> bool:
        return bool(self._value == other._value) if isinstance(other, Optional) else NotImplemented

    def __hash__(self) -> int:
        return hash(self._value)

    def __repr__(self) -> str:
        return "Optional.empty" if self._value is None else f"Optional[{self._value!r}]"

    ofNullable = of_nullable
    orElse = or_else
    orElseGet = or_else_get
    orElseThrow = or_else_throw
    isPresent = is_present
    isEmpty = is_empty
    ifPresent = if_present
    ifPresentOrElse = if_present_or_else
    flatMap = flat_map


_EMPTY: Optional[Any] = Optional()


def absent(key: str) -> Optional[Any]:
    """An empty Optional that can say which key of a state was missing."""
    optional: Optional[Any] = Optional()
    optional._key = key
    return optional
