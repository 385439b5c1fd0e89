"""Ways to run a graph on both drivers, and the URLs of real servers, each started when a test first needs it."""

import asyncio

import pytest

from tests import servers
from tests.runtime.support import Driver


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
