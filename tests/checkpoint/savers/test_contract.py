"""The shipped contracts, on every saver."""

from functools import partial

import pytest

from saa_graph import MemorySaver, VersionedMemorySaver
from saa_graph.testing import HousekeepingContract, SaverContract, SharedStorageContract
from tests.checkpoint.savers.backends import SAVERS
from tests.checkpoint.savers.java_style import JavaStyleSaver


class TestDurableSavers(SaverContract, HousekeepingContract, SharedStorageContract):
    @pytest.fixture
    def open_saver(self, place):
        return partial(SAVERS[place.kind], place.location, prefix=place.prefix)

    @pytest.fixture
    def saver(self, open_saver):
        with open_saver() as saver:
            yield saver


class TestMemorySavers(SaverContract, HousekeepingContract):
    @pytest.fixture(params=[MemorySaver, VersionedMemorySaver])
    def saver(self, request):
        return request.param()


class TestJavaStyleSaver(SaverContract):
    @pytest.fixture
    def saver(self):
        return JavaStyleSaver()
