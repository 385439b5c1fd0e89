"""Work inside a node that is done once, however often the node itself runs."""

from __future__ import annotations

from typing import TypeVar

from saa_graph.concurrency.drivers import Driver, Job
from saa_graph.runtime.step import CallScope, current_scope, current_step

T = TypeVar("T")


async def durable_call(driver: Driver, key: str, job: Job[T], *, saves_result: bool = True) -> T:
    """Runs a job and saves its result, which every later run of the node in this step gets instead.

    The job's own questions and child runs are matched among themselves, so jobs can run side by side in any order.
    Outside a run, or without a saver, the job simply runs.

    Args:
        driver: The driver that the caller waits through.
        key: Tells the job from the node's other jobs, such as a tool call's id.
        job: The work. The graph's serializer must be able to store what it returns.
        saves_result: False spares the write, for a job after which the node at once returns that result.
    """
    execution = current_step.get()
    if execution is None or not execution.is_open:
        return await job(driver)
    run = execution.run
    calls, key = run.session.calls, f"{execution.scope_key()}/{key}"
    is_saved = run.thread.journal is not None
    if is_saved and not calls.is_empty() and key in execution.matcher().calls.results:
        return calls.result(execution.key(), key, run.place)  # type: ignore[no-any-return]
    step_key = execution.key() if saves_result else ""
    token = current_scope.set(CallScope(execution, key))
    try:
        result = await job(driver)
    finally:
        current_scope.reset(token)
    if is_saved and saves_result:
        execution.note_calls()
        await run.thread.call_to_the_end(driver, run.session.save_result, step_key, key, result, run.place)
    return result
