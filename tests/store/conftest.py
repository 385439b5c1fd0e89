import pytest

from tests.checkpoint.savers.backends import new_prefix
from tests.checkpoint.savers.conftest import closing  # noqa: F401
from tests.store.places import KINDS, SERVERS, Place


@pytest.fixture(params=KINDS)
def kind(request):
    return request.param


@pytest.fixture
def place(kind, request, tmp_path):
    """An unused place for each kind of store."""
    location = request.getfixturevalue(f"{kind}_url") if kind in SERVERS else str(tmp_path / "store")
    return Place(kind, location, f"{new_prefix()}items")


@pytest.fixture
def store(place, closing):  # noqa: F811
    return closing(place.open())
