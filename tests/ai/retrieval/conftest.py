from uuid import uuid4

import pytest

from tests.pgvector_server import pgvector


@pytest.fixture(scope="session")
def pgvector_url():
    with pgvector() as url:
        yield url


@pytest.fixture
def table():
    return f"t{uuid4().hex}"
