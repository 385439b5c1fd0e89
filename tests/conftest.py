"""Ways to run a graph on both drivers, and the URLs of real servers, each started when a test first needs it."""

import asyncio
import gc
from collections import Counter

import pytest

from tests import servers
from tests.runtime.support import Driver


def pytest_collection_finish():
    # Each full garbage collection would otherwise walk the objects of all the collected tests.
    gc.collect()
    gc.freeze()


def pytest_terminal_summary(terminalreporter):
    """Lists the skips by reason. pytest's own list has a line for each test."""
    reasons = Counter(each.longrepr[2].removeprefix("Skipped: ") for each in terminalreporter.stats.get("skipped", []))
    for reason, number in reasons.most_common():
        terminalreporter.line(f"SKIPPED [{number}] {reason}")


@pytest.fixture(params=["sync", "async"])
def run(request):
    """Invokes a graph, with `invoke` or with `ainvoke`, and gives its state."""
    if request.param == "sync":
        return lambda graph, *arguments: graph.invoke(*arguments).get()
    return lambda graph, *arguments: asyncio.run(graph.ainvoke(*arguments)).get()


@pytest.fixture(params=[False, True], ids=["sync", "async"])
def use_async(request):
    return request.param


@pytest.fixture
def driver(use_async):
    return Driver(use_async)


@pytest.fixture(scope="session")
def postgres_url():
    with servers.postgres() as url:
        yield url


@pytest.fixture(scope="session")
def redis_url():
    with servers.redis() as url:
        yield url


@pytest.fixture(scope="session")
def mysql_url():
    with servers.mysql() as url:
        yield url


@pytest.fixture(scope="session")
def mysql8_url():
    with servers.mysql8() as url:
        yield url


@pytest.fixture(scope="session")
def mongo_url():
    with servers.mongo() as url:
        yield url
