import pytest

from tests.engine.support import Driver


@pytest.fixture(params=[False, True], ids=["sync", "async"])
def use_async(request):
    return request.param


@pytest.fixture
def driver(use_async):
    return Driver(use_async)
