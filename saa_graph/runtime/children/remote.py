"""A node in another process. It runs there as in any run, but saves nothing, and replies with all that it did."""

from __future__ import annotations

import sys
from collections.abc import Callable
from contextvars import Context
from copy import copy
from importlib import import_module
from typing import Any, NamedTuple, TypeAlias

import attrs

from saa_graph.checkpoint.log.journal import PAUSES
from saa_graph.checkpoint.savers.memory import MemorySaver
from saa_graph.concurrency.cancel_scope import CancelScope
from saa_graph.concurrency.drivers import SyncDriver, complete
from saa_graph.errors import GraphRunnerException
from saa_graph.model.commands import Command
from saa_graph.model.invocation import Action
from saa_graph.model.plan import Names, Plan, Step, Work
from saa_graph.outputs.node_output import StreamingOutput
from saa_graph.runnable_config import RunnableConfig
from saa_graph.runtime.interrupts import Paused, Question
from saa_graph.runtime.program import Program
from saa_graph.runtime.run import Run
from saa_graph.runtime.session import Session
from saa_graph.runtime.step import StepExecution, current_step
from saa_graph.runtime.streaming.queue import OutputQueue
from saa_graph.state.action_state import RunFlags, Writes
from saa_graph.state.definition import StateDefinition
from saa_graph.state.strategies import FunctionStrategy, KeyStrategy

Perform: TypeAlias = Callable[[StepExecution, Work], Any]


class Reply(NamedTuple):
    chunks: list[StreamingOutput]
    error: Exception | None
    questions: list[Question]
    writes: Writes
    registered: dict[str, KeyStrategy]
    flags: RunFlags
    command: Command[Any] | None


class RemoteCall:
    """All that a visit's action needs, without the run around it."""

    def __init__(self, visit: StepExecution, work: Work, perform: Perform) -> None:
        run, state = visit.run, visit.state
        self._function, self._perform = work.action.function, perform
        self._node_id, self._path, self._namespace, self._visit = visit.step.id, run.path, run.namespace, run.visit
        self._data, self._flags = state._data, run.flags
        self._strategies = {key: _portable(state._rules.reducer(key)) for key in (*state._rules.keys(), *state._data)}
        self._config = (
            attrs.evolve(run.config, executors={}, marks={}) if work.action.wants_config else RunnableConfig()
        )
        self._answers = {
            key: None if packed is None else run.session.track(PAUSES, run.lineage).unpack("the answer", packed)
            for key, packed in run.session.pauses.answers.items()
            if run.encloses(key)
        }

    def __call__(self) -> Reply:
        # A forked worker has inherited the context of whoever made it start.
        reply = Context().run(self._reply)
        try:
            # Dask would never report a result that it cannot pickle.
            (sys.modules.get("cloudpickle") or import_module("pickle")).dumps(reply)
        except Exception as error:
            raise TypeError(f"The reply cannot be pickled: {error}") from None
        return reply

    def _reply(self) -> Reply:
        visit, error, command = self._new_visit(), None, None
        run, rules = visit.run, visit.run.rules
        current_step.set(visit)
        try:
            command = complete(self._perform(visit, Work(Action(self._function, "The action"), None, None, None)))
        except Paused:
            pass
        except Exception as raised:
            error = _portable_error(raised, self._node_id)
        assert run.outbox is not None
        chunks = [output for output in run.outbox.items if isinstance(output, StreamingOutput)]
        for chunk in chunks:
            del chunk._state
        questions = [each.question for each in run.session.pauses.asked_in("")]
        registered = {key: each for key, each in visit.state._rules.table.items() if each is not rules.table.get(key)}
        if command is not None and command._graph is None:
            command = Command(command._goto_node)
        return Reply(chunks, error, questions, visit.state._writes, registered, run.flags, command)

    def _new_visit(self) -> StepExecution:
        program = Program(None, Plan({}, {}), StateDefinition(lambda: self._strategies, None, None, None, ()))
        session = Session(program, MemorySaver(), self._config)
        session.pauses.answers, session.saves_subgraphs = self._answers, False
        run = Run(session, program, SyncDriver(CancelScope()), self._config, data=self._data, flags=self._flags)
        run.path, run.namespace, run.visit = self._path, self._namespace, self._visit
        run.outbox, run.is_paced = (
            OutputQueue(shows_subgraphs=False, shows_branches=False, takes_snapshots=False),
            False,
        )
        return StepExecution(
            run, Step(self._node_id, Names(None), self._node_id), run.new_state(self._node_id), run.driver
        )


def _portable(strategy: KeyStrategy | None) -> KeyStrategy:
    """Writes are applied where the run is. A strategy goes along, if it can, for an action that reads its own."""
    import pickle

    try:
        pickle.dumps(strategy)
    except Exception:
        return FunctionStrategy(_newest)
    return strategy or KeyStrategy.REPLACE


def _newest(old: Any, new: Any) -> Any:
    return new


def _portable_error(error: Exception, node_id: str) -> Exception:
    from traceback import format_tb

    try:
        # One that cannot be rebuilt would break the whole pool on arrival.
        portable = copy(error)
    except Exception:
        portable = GraphRunnerException(
            f"Node {node_id!r} raised {type(error).__name__} in another process, and pickle cannot rebuild it. "
            "Give the class a __reduce__, or raise another."
        )
    portable.add_note("In the executor's process:\n" + "".join(format_tb(error.__traceback__)).rstrip())
    return portable
