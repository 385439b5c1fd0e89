"""The named runs recorded from Java give the same results on every saver."""

import pytest

from saa_graph import VersionedMemorySaver
from tests.checkpoint.savers.backends import SAVERS, SERVERS, Place, new_prefix
from tests.checkpoint.savers.java_style import JavaStyleSaver
from tests.conformance.player import CASES, check

IN_MEMORY = {"java-style": JavaStyleSaver, "versioned": VersionedMemorySaver}
NAMED = [case for case in CASES if not case["name"].startswith("generated-")]


@pytest.fixture(scope="module", params=[*SAVERS, *IN_MEMORY])
def shared_saver(request, tmp_path_factory):
    kind = request.param
    location = request.getfixturevalue(f"{kind}_url") if kind in SERVERS else tmp_path_factory.mktemp(kind) / "store"
    with Place(kind, str(location), new_prefix()).saver() if kind in SAVERS else IN_MEMORY[kind]() as saver:
        yield saver


@pytest.mark.parametrize("use_async", [False, True], ids=["sync", "async"])
@pytest.mark.parametrize("case", NAMED, ids=lambda case: case["name"])
def test_a_named_run(shared_saver, case, use_async):
    check(case, use_async, shared_saver)
