"""Runs a branch node's action on a user's executor, in this process or in another."""

from __future__ import annotations

import os
from collections.abc import Callable
from contextvars import copy_context
from typing import TYPE_CHECKING, Any

from saa_graph.errors import GraphRunnerException
from saa_graph.model.commands import Command
from saa_graph.model.plan import Work
from saa_graph.runtime.children.remote import Perform, RemoteCall, Reply
from saa_graph.runtime.interrupts import Paused
from saa_graph.runtime.step import StepExecution
from saa_graph.state.over_all_state import state_over

if TYPE_CHECKING:
    from concurrent.futures import Executor


async def call_on_executor(visit: StepExecution, work: Work, executor: Executor, perform: Perform) -> Any:
    """The action's result. `perform` takes that in if the action runs in another process."""
    from concurrent.futures import BrokenExecutor, CancelledError

    visit.is_on_executor = True
    parcel = _Parcel(visit, work, perform)
    try:
        result = await visit.driver.resolve(executor.submit(_open, parcel))
    except Exception as error:
        # What the action raises in another process comes back inside its reply.
        if not parcel.has_left or isinstance(error, (BrokenExecutor, CancelledError)):
            raise
        raise GraphRunnerException(
            f"Node {visit.step.id!r} could not travel to its executor and back ({type(error).__name__}). Its action, "
            "the state and its result must be picklable: use a module-level function, and open clients inside it."
        ) from error
    return await (_take_reply(visit, result) if isinstance(result, Reply) else visit.driver.resolve(result))


def _open(parcel: Callable[[], Any]) -> Any:
    return parcel()


class _Parcel:
    """Calls the action as it is. Pickled, it becomes a `RemoteCall`, so executors need no telling apart."""

    def __init__(self, visit: StepExecution, work: Work, perform: Perform) -> None:
        self._visit, self._work, self._perform, self._context = visit, work, perform, copy_context()
        # Dask would take equal calls for one.
        self._nonce = os.urandom(16)
        self.has_left = False

    def __call__(self) -> Any:
        action, state, config = self._work.action, self._visit.state, self._visit.run.config
        return self._context.run(action.function, *((state, config) if action.wants_config else (state,)))

    def __reduce__(self) -> tuple[Any, ...]:
        self.has_left = True
        return _unpacked, (RemoteCall(self._visit, self._work, self._perform), self._nonce)


def _unpacked(call: RemoteCall, nonce: bytes) -> RemoteCall:
    return call


async def _take_reply(visit: StepExecution, reply: Reply) -> Command[Any] | None:
    run, state = visit.run, visit.state
    shown = state_over(state._data, state._rules)
    for output in reply.chunks:
        output._state = shown
        await run.emit(output)
    if reply.error is not None:
        raise reply.error
    for question in reply.questions:
        run.session.pauses.ask(
            run, question.key, question.kind, question.node, question.value, shown, question.namespace
        )
        visit.is_paused = True
    if visit.is_paused:
        raise Paused
    run.flags.feedback, run.flags.interrupt_message = reply.flags.feedback, reply.flags.interrupt_message
    if reply.registered:
        state.register_key_and_strategy(reply.registered)
    for key, value in reply.writes:
        state._write({key: value})
    return reply.command
