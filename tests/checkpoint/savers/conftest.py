from contextlib import ExitStack

import pytest

from tests.checkpoint.savers.backends import SAVERS, SERVERS, Place, new_prefix


@pytest.fixture(params=SAVERS)
def kind(request):
    return request.param


@pytest.fixture
def place(kind, request, tmp_path):
    """An unused place in each backend."""
    location = request.getfixturevalue(f"{kind}_url") if kind in SERVERS else str(tmp_path / "store")
    return Place(kind, location, new_prefix())


@pytest.fixture
def closing():
    """Closes what it is called with when the test ends."""
    with ExitStack() as stack:
        yield stack.enter_context


@pytest.fixture
def saver(place, closing):
    return closing(place.saver())


@pytest.fixture
def store(saver):
    return saver._store
