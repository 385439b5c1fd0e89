"""One job serves blocking and async callers."""

import asyncio
import threading
from contextlib import aclosing

import pytest

from saa_graph.concurrency.jobs import JobIterator, gather, iterate, run_async, run_blocking


@pytest.fixture(params=["blocking", "async"])
def run_job(request):
    return run_blocking if request.param == "blocking" else lambda job: asyncio.run(run_async(job))


def test_gathered_jobs_overlap_and_keep_their_order(run_job):
    barrier, failure = threading.Barrier(2, timeout=30), ValueError()

    async def first(driver):
        await driver.blocking(barrier.wait)
        return 1

    async def second(driver):
        await driver.blocking(barrier.wait)
        raise failure

    async def third(driver):
        await driver.sleep(0.001)
        return 3

    assert run_job(lambda driver: gather(driver, [first, second, third], limit=2)) == [1, failure, 3]


@pytest.mark.parametrize("reads_async", [False, True])
@pytest.mark.parametrize("is_async", [False, True])
def test_any_source_is_read_in_either_way_and_closed(is_async, reads_async):
    closed = []

    def plain():
        try:
            yield from range(5)
        finally:
            closed.append(True)

    async def awaited():
        try:
            for each in range(5):
                await asyncio.sleep(0)
                yield each
        finally:
            closed.append(True)

    source = awaited() if is_async else plain()

    async def doubled(driver):
        async with aclosing(iterate(driver, source)) as items:
            async for item in items:
                yield 2 * item

    async def read():
        taken = [await anext(stream), await anext(stream)]
        await stream.aclose()
        return taken

    stream = JobIterator(doubled)
    taken = asyncio.run(read()) if reads_async else [next(stream), next(stream)]
    stream.close()
    assert (taken, closed, list(stream)) == ([0, 2], [True], [])
