"""Calls a node's action or a router, and takes in what it returns."""

from __future__ import annotations

from collections.abc import Awaitable, Coroutine, Mapping
from contextlib import closing
from functools import partial
from typing import Any

from saa_graph.concurrency.drivers import Driver, Job, Overdue
from saa_graph.errors import GraphRunnerException, NodeTimeoutException
from saa_graph.model.commands import Command
from saa_graph.model.plan import Work
from saa_graph.optional import Optional
from saa_graph.outputs.node_output import InterruptionMetadata
from saa_graph.runtime.children.executors import call_on_executor
from saa_graph.runtime.interrupts import HOOK, Paused, as_feedback
from saa_graph.runtime.results import update_and_choice
from saa_graph.runtime.step import ParentJump, StepExecution, current_step
from saa_graph.runtime.streaming.node_streams import drain
from saa_graph.state.action_state import Streams, may_stream

_TIMEOUT_GRACE_SECONDS = 0.05


def perform(visit: StepExecution, work: Work, is_router: bool = False) -> Awaitable[Any]:
    """Does the work, writes its update to the visit's state, and returns its choice of what comes next, if any."""
    if work.has_policy:
        return _with_retries(visit, work, is_router)
    call = _call(visit, work, is_router)
    return _in_slot(visit, work, call) if visit.run.has_limits else call


async def _call(visit: StepExecution, work: Work, is_router: bool) -> Any:
    run, action, driver = visit.run, work.action, visit.driver
    choice = None
    result: Any
    update: Any
    try:
        if work.hook is not None:
            await _ask_hook(visit, work)
        if work.graph is not None:
            result = await work.graph._run_as_node(visit)
        elif run.executor is not None and not is_router and work.can_travel:
            result = await call_on_executor(visit, work, run.executor, perform)
        elif action.wants_config:
            result = await driver.call(action.function, action.is_async, visit.state, run.config)
        else:
            result = await driver.call(action.function, action.is_async, visit.state)
        if type(result) is (str if is_router else dict):
            update, choice = (None, result) if is_router else (result, None)
        else:
            update, choice = update_and_choice(result, visit.step.id, is_router)
        if update is not None and visit.jump is None:
            streams: Streams = []
            if run.is_branch and choice is None:
                visit.state._defers = _is_last_look(visit, update)
            visit.state._write(update, streams)
            if streams:
                await drain(visit, streams)
    except (Paused, ParentJump, BaseExceptionGroup) as raised:
        _absorb(visit, raised)
    return choice if visit.children is None and not visit.is_paused else await _conclude(visit, choice)


async def _in_slot(visit: StepExecution, work: Work, call: Coroutine[Any, Any, Any]) -> Any:
    """Waits for room under `max_concurrency`, or else for one of a fork's threads. A subgraph's nodes do so for it."""
    run = visit.run
    slots = run.slots or (None if work.action.is_async or run.executor is not None else run.thread_slots)
    if slots is None or work.graph is not None:
        return await call
    with closing(call):
        await slots.acquire(visit.driver)
        try:
            return await call
        finally:
            slots.release()


async def _ask_hook(visit: StepExecution, work: Work) -> None:
    assert work.hook is not None
    pause = await visit.driver.call(work.hook, False, visit.step.id, visit.state, visit.run.config)
    pause = pause.or_else(None) if isinstance(pause, Optional) else pause
    if isinstance(pause, InterruptionMetadata):
        visit.state.with_human_feedback(as_feedback(visit.ask(HOOK, pause.value())))
    elif pause is not None:
        raise GraphRunnerException(
            f"The interrupt method of node {visit.step.id!r} returned {type(pause).__name__}. "
            "Return an Optional of an InterruptionMetadata."
        )


def _is_last_look(visit: StepExecution, update: Mapping[str, Any]) -> bool:
    """Whether a branch ends with this update, unseen. Its strategies then run only once, when the branches merge."""
    run = visit.run
    if visit.step.target not in run.stops or run.shows_steps or run.watchers is not None:
        return False
    return not any(map(may_stream, update.values()))


def _absorb(visit: StepExecution, raised: BaseException) -> None:
    """A pause or a jump is noted on the visit when it is raised, so only real failures need to go on."""
    if isinstance(raised, BaseExceptionGroup):
        signals, failures = raised.split((Paused, ParentJump))
        if failures is not None:
            raise raised if signals is None else failures
    elif not visit.is_paused and visit.jump is None:
        raise raised


async def _conclude(visit: StepExecution, choice: Any) -> Any:
    """Waits for graphs that the node left running. A pause or a jump holds even if the node caught its signal."""
    if visit.children is not None:
        await visit.children.join()
        visit.children = None
    if visit.is_paused:
        raise Paused
    jump, visit.jump = visit.jump, None
    if jump is None:
        return choice
    visit.state._defers = False
    visit.state._write(jump._update)
    return Command(jump._goto_node)


async def _with_retries(visit: StepExecution, work: Work, is_router: bool) -> Any:
    failures = 0
    while True:
        attempt = visit.attempt()
        job = partial(_attempt, attempt, work, is_router)
        call = job(visit.driver) if work.timeout is None else _timed(attempt, job, work.timeout)
        try:
            choice = await _in_slot(attempt, work, call)
        except BaseException as raised:
            attempt.close(raised)
            visit.has_had_children = visit.has_had_children or attempt.has_had_children
            failures += 1
            policy = work.retry
            if not isinstance(raised, Exception) or policy is None or failures >= policy.max_attempts:
                raise
            if not policy.retry_on(raised):
                raise
            await visit.driver.wait(visit.driver.signal(), policy.delay(failures))
        else:
            attempt.is_open = False
            visit.adopt(attempt)
            return choice


async def _attempt(attempt: StepExecution, work: Work, is_router: bool, driver: Driver) -> Any:
    attempt.driver = driver
    token = current_step.set(attempt)
    try:
        return await _call(attempt, work, is_router)
    finally:
        current_step.reset(token)


async def _timed(attempt: StepExecution, job: Job[Any], timeout: float) -> Any:
    driver = attempt.driver
    try:
        return await driver.run_in_worker(job, on_loop=driver.is_async, timeout=timeout, grace=_TIMEOUT_GRACE_SECONDS)
    except Overdue:
        attempt.is_abandoned = True
        raise NodeTimeoutException(
            f"Node {attempt.step.id!r} did not finish within its timeout of {timeout:g} seconds. "
            "Raise the timeout or give the node a RetryPolicy; the thread can be resumed."
        ) from None
