"""A pause two subgraphs deep, in one of several `Send` copies, outlives its process."""

import json
import subprocess
import sys
from pathlib import Path

import pytest

from tests.runtime.lab import places

LOG = [
    *["board auk", "weigh auk", "sign auk", "stamp auk"],
    *["board skua", "weigh skua", "signed skua: yes", "stamp skua"],
    *["board tern", "weigh tern", "sign tern", "stamp tern"],
    "report",
]


@pytest.fixture
def process(tmp_path):
    def process(driver, exit_code=0, **request):
        command = [
            sys.executable,
            "-m",
            "tests.runtime.saved.restarting",
            tmp_path / "threads.db",
            driver,
            json.dumps(request),
        ]
        done = subprocess.run(command, cwd=Path(__file__).parents[3], capture_output=True, text=True, timeout=120)
        assert done.returncode == exit_code, done.stderr
        return [json.loads(line) for line in done.stdout.splitlines()]

    return process


@pytest.mark.parametrize(("first", "second"), [("sync", "async"), ("async", "sync")])
def test_another_process_answers_and_repeats_no_finished_node(process, first, second):
    *calls, paused = process(first, inputs={})
    [(id, question, namespace)] = paused["pauses"]
    assert (len(calls), question, places(namespace)) == (11, {"boat": "skua"}, ("inspect", "inspect", "customs"))
    *calls, finished = process(second, answers={id: "yes"})
    assert calls == ["sign skua", "stamp skua"]
    assert finished == {"seen": [[id, question]], "log": LOG, "pauses": []}


@pytest.mark.parametrize("driver", ["sync", "async"])
@pytest.mark.parametrize(("dies_in", "repeated"), [("sign", ["sign skua", "stamp skua"]), ("stamp", ["stamp skua"])])
def test_an_answer_outlives_the_process_that_died_working_on_it(process, driver, dies_in, repeated):
    [(id, _, _)] = process(driver, inputs={})[-1]["pauses"]
    process(driver, 9, answers={id: "yes"}, dies_in=dies_in)
    *calls, finished = process(driver)
    assert (calls, finished) == (repeated, {"seen": [], "log": LOG, "pauses": []})
