import pytest

from tests.conformance.player import CASES, check


def test_all_recordings_are_there():
    assert len(CASES) == 209


@pytest.mark.parametrize("use_async", [False, True], ids=["sync", "async"])
@pytest.mark.parametrize("case", CASES, ids=lambda case: case["name"])
def test_run_matches_its_recording(case, use_async):
    check(case, use_async)
