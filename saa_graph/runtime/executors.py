"""Runs a branch node's action on a user's executor, in this process or in another."""

from __future__ import annotations

import os
from collections.abc import AsyncIterator, Awaitable, Callable, Generator, Iterator, Mapping
from contextvars import Context, copy_context
from typing import TYPE_CHECKING, Any, NamedTuple

import attrs

from saa_graph.checkpoint.journal import PAUSES
from saa_graph.model.commands import Command
from saa_graph.model.invocation import Action
from saa_graph.runnable_config import RunnableConfig
from saa_graph.runtime.outputs import StreamingOutput
from saa_graph.runtime.pauses import CALL, Paused
from saa_graph.runtime.results import update_and_choice
from saa_graph.runtime.visit import Visit, current_visit
from saa_graph.state.action_state import ActionState, RunFlags, Streams, Writes
from saa_graph.state.rules import StateRules
from saa_graph.state.strategies import FunctionStrategy, KeyStrategy

if TYPE_CHECKING:
    from concurrent.futures import Executor


async def call_on_executor(visit: Visit, action: Action, executor: Executor) -> Any:
    visit.is_on_executor = True
    result = await visit.driver.settled(executor.submit(_open, _Parcel(visit, action)))
    if not isinstance(result, _Reply):
        return await visit.driver.settled(result)
    for value in result.questions:
        visit.ask(CALL, value)
    for key, value in result.writes:
        visit.state._write({key: value})
    streams: dict[str, list[Any]] = {}
    for key, items, returned in result.streams:
        streams.setdefault(key, []).append(_replay(items, returned))
    if result.command is None:
        return streams
    return result.command if result.command._graph else Command(result.command._goto_node, streams)


def _open(parcel: Callable[[], Any]) -> Any:
    return parcel()


class _Parcel:
    """Calls the action as it is. Pickled, it becomes a `_RemoteCall`, so executors need no telling apart."""

    def __init__(self, visit: Visit, action: Action) -> None:
        self._visit, self._action, self._context = visit, action, copy_context()
        self._config = visit.run.config if action.wants_config else None
        # Dask would take equal calls for one.
        self._nonce = os.urandom(16)

    def __call__(self) -> Any:
        state = self._visit.state
        return self._context.run(self._action.function, *((state,) if self._config is None else (state, self._config)))

    def __reduce__(self) -> tuple[Any, ...]:
        visit, state = self._visit, self._visit.state
        strategies = {key: _portable(state._rules.reducer(key)) for key in (*state._rules.keys(), *state._data)}
        config = self._config and attrs.evolve(self._config, executors={}, marks={})
        call = (self._action.function, visit.step.id, state._data, strategies, config, state._flags, _answers(visit))
        return _RemoteCall, (*call, self._nonce)


def _portable(strategy: KeyStrategy | None) -> KeyStrategy:
    """Users' strategies stay here, where the writes are applied; a lambda could not travel anyway."""
    if strategy is None:
        return KeyStrategy.REPLACE
    if type(strategy) is FunctionStrategy or not type(strategy).__module__.startswith("saa_graph."):
        return KeyStrategy.APPEND if strategy.appends else FunctionStrategy(_newest)
    return strategy


def _newest(old: Any, new: Any) -> Any:
    return new


def _answers(visit: Visit) -> list[Any]:
    session, answers = visit.run.session, list[Any]()
    while (key := visit.run.key_for(visit.step.id, f"{CALL}{len(answers) + 1}")) in session.pauses.answers:
        answers.append(session.track(PAUSES, visit.run.lineage).unpack("the answer", session.pauses.answers[key]))
    return answers


class _Reply(NamedTuple):
    questions: list[Any]
    writes: Writes
    streams: list[tuple[str, list[Any], Any]]
    command: Command[Any] | None


@attrs.define
class _RemoteCall:
    """The node in another process. It stands in for the visit there, and drains the node's streams before replying."""

    function: Callable[..., Any]
    node_id: str
    data: dict[str, Any]
    strategies: Mapping[str, KeyStrategy]
    config: RunnableConfig | None
    flags: RunFlags
    answers: list[Any]
    nonce: bytes
    questions: list[Any] = attrs.field(factory=list)
    is_open: bool = True

    def ask(self, kind: str, value: Any) -> Any:
        if len(self.questions) <= len(self.answers):
            self.questions.append(value)
        if len(self.questions) > len(self.answers):
            raise Paused
        return self.answers[len(self.questions) - 1]

    def __call__(self) -> _Reply:
        # A forked worker has inherited the context of whoever made it start.
        return Context().run(self._reply)

    def _reply(self) -> _Reply:
        import asyncio

        current_visit.set(self)
        state = ActionState(self.data, StateRules(self.strategies), self.flags, self.node_id)
        try:
            with asyncio.Runner() as runner:
                result = self.function(state) if self.config is None else self.function(state, self.config)
                result = runner.run(_awaited(result)) if isinstance(result, Awaitable) else result
                update, command = update_and_choice(result, self.node_id, is_router=False)
                streams: Streams = []
                state._defers = True
                state._write(update or {}, streams)
                drained = [
                    (key, *(_drained(each) if isinstance(each, Iterator) else runner.run(_adrained(each))))
                    for key, each in streams
                ]
        except Paused:
            return _Reply(self.questions, [], [], None)
        if command is not None and command._graph is None:
            command = Command(command._goto_node)
        return _Reply(self.questions, state._writes, drained, command)


async def _awaited(awaitable: Awaitable[Any]) -> Any:
    return await awaitable


def _drained(source: Any) -> tuple[list[Any], Any]:
    items = list[Any]()
    try:
        while True:
            items.append(_without_state(next(source)))
    except StopIteration as end:
        return items, end.value


async def _adrained(source: AsyncIterator[Any]) -> tuple[list[Any], Any]:
    items = list[Any]()
    try:
        while True:
            items.append(_without_state(await anext(source)))
    except StopAsyncIteration as end:
        return items, end.args[0] if end.args else None


def _without_state(item: Any) -> Any:
    is_chunk = isinstance(item, StreamingOutput)
    return StreamingOutput(item.chunk(), item.node(), None, item.chat_response()) if is_chunk else item


def _replay(items: list[Any], returned: Any) -> Generator[Any, None, Any]:
    yield from items
    return returned
