"""The exceptions of agents."""

from __future__ import annotations

from typing import TypeVar

from saa_graph.errors import GraphRunnerException, GraphStateException

T = TypeVar("T")


class AgentException(GraphRunnerException):
    """An agent's run has nothing to send to its model, or no reply to return."""


def require_type(setting: str, value: T, kind: type | tuple[type, ...]) -> T:
    """Returns a setting, after checking that it is None or of this type."""
    if value is not None and not isinstance(value, kind):
        names = " or ".join(each.__name__ for each in (kind if isinstance(kind, tuple) else (kind,)))
        given = f"the class {value.__name__}" if isinstance(value, type) else f"of type {type(value).__name__}"
        raise GraphStateException(f"{setting} is {given}. Pass an instance of {names}; call build() on a builder.")
    return value


def require_count(setting: str, value: int) -> int:
    """Returns a setting, after checking that it is a whole number and not negative."""
    if isinstance(value, bool) or not isinstance(value, int) or value < 0:
        raise GraphStateException(f"{setting} must be a whole number that is not negative, not {value!r}.")
    return value
