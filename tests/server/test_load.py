"""The load run at a small size, and the check that it relies on."""

import subprocess
import sys

import pytest

from tests.server.processes import ROOT

pytest.importorskip("psutil")

from benchmarks.load import Stream


def test_concurrent_streams_over_two_replicas_get_their_own_events(postgres_url):
    command = [sys.executable, "-m", "benchmarks.load", "--streams", "20", "--chunks", "5", "--interval", "0"]
    command += ["--replicas", "2", "--saver", postgres_url]
    ended = subprocess.run(command, cwd=ROOT, capture_output=True, text=True, check=True)
    assert ended.stdout.startswith("20 streams, 180 events, none lost or crossed")


@pytest.mark.parametrize(
    ("texts", "is_intact"),
    [(["a 0 ;", "a 1 ;"], True), (["a 0 ;"], False), (["a 1 ;", "a 0 ;"], False), (["a 0 ;", "b 1 ;"], False)],
)
def test_the_check_sees_lost_reordered_and_crossed_events(texts, is_intact):
    node = {"type": "node", "state": {"input": "a", "text": "".join(texts)}}
    events = [node, *({"type": "chunk", "chunk": text} for text in texts), node, node, {"type": "done"}]
    assert Stream("a", events=[(0, event) for event in events]).is_intact(2) is is_intact
