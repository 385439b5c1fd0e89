"""The URLs of real servers, each started when a test first needs it."""

import pytest

from tests import servers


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
def mongo_url():
    with servers.mongo() as url:
        yield url
