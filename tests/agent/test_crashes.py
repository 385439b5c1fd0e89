"""SIGKILL at random moments, on SQLite."""

import os
import random
import signal
import subprocess
import sys
import time
from pathlib import Path

from saa_graph import SqliteSaver
from tests.agent.agents import fault, results, thread
from tests.agent.app import ROUNDS, agent_on
from tests.counts import count

KILLS = count(12, long=200)


def run_worker(forker, name, parallel, pick):
    """The lines of one worker, which is killed a moment after one of them."""
    print(name, parallel, file=forker.stdin, flush=True)
    word, pid = forker.stdout.readline().split()
    assert word == "started"
    lines, wanted = [], pick.randint(0, 8)
    while len(lines) < wanted and ["finished"] not in lines:
        lines.append(forker.stdout.readline().split())
        assert lines[-1][0] != "ended"
    time.sleep(pick.uniform(0, 0.006))
    os.kill(int(pid), signal.SIGKILL)
    while (line := forker.stdout.readline().split())[0] != "ended":
        lines.append(line)
    assert line == ["ended", "-9"]
    return lines


def test_no_saved_call_runs_again_no_rejected_call_runs_and_every_request_is_valid(tmp_path):
    path, pick, kills, threads = tmp_path / "runs.db", random.Random(13), 0, []
    command = [sys.executable, "-m", "tests.agent.app", path]
    root = Path(__file__).parents[2]
    with subprocess.Popen(command, cwd=root, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as forker:
        assert "ready\n" in forker.stdout
        while kills < KILLS:
            name, parallel, workers = str(len(threads)), len(threads) % 2 == 1, []
            while not workers or ["finished"] not in workers[-1]:
                workers.append(run_worker(forker, name, parallel, pick))
            kills += len(workers) - 1
            threads.append((name, parallel, workers))
    with SqliteSaver(path) as saver:
        for name, parallel, workers in threads:
            messages = agent_on(saver).get_current_state(thread(name)).state()["messages"]
            check(messages, workers, parallel)


def check(messages, workers, parallel):
    told, lines = results(messages), [line for worker in workers for line in worker]
    assert fault(messages) is None and messages[-1].text == "done" and len(told) == 4 * ROUNDS
    assert {line[1] for line in lines if line[0] == "request"} == {"valid"}
    runs = [line[1:] for line in lines if line[0] == "ran"]
    assert not any(call_id.endswith("refused") for call_id, _ in runs)
    # A result is the id of the process that made it. So a saved call that ran again would show a later one.
    assert dict(runs) == {call_id: text for call_id, text in told.items() if not call_id.endswith("refused")}
    # Whatever a worker went on from had been saved, and no later worker may run it.
    saved = set()
    for worker in workers:
        unsaved = set()
        for word, *rest in worker:
            if word == "request" or not parallel:
                saved |= unsaved
            if word == "ran":
                assert rest[0] not in saved | unsaved
                unsaved.add(rest[0])
