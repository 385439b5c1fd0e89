"""Lets every model call that an agent makes, such as a summary's, pass through its hooks that hide personal data."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from contextvars import ContextVar
from typing import TypeAlias

from saa_graph.concurrency.drivers import Driver
from saa_graph.model.invocation import DriverAction
from saa_graph.runnable_config import RunnableConfig
from saa_graph.state.messages import Message
from saa_graph.state.over_all_state import OverAllState

Redactor: TypeAlias = Callable[[list[Message]], list[Message]]

_redactors: ContextVar[Sequence[Redactor]] = ContextVar("saa_graph.agent.redactors", default=())


def redacted(messages: list[Message]) -> list[Message]:
    """The messages as the running agent may send them. It raises what a blocking hook raises."""
    for redact in _redactors.get():
        messages = redact(messages)
    return messages


class Redacting(DriverAction):
    """A node in which `redacted` applies these redactors."""

    def __init__(self, node: DriverAction, redactors: Sequence[Redactor]) -> None:
        self._node, self._redactors = node, redactors

    async def run(self, state: OverAllState, config: RunnableConfig, driver: Driver) -> object:
        outer = _redactors.get()
        _redactors.set(self._redactors)
        try:
            return await self._node.run(state, config, driver)
        finally:
            _redactors.set(outer)
