"""Processes that are killed, or that race. SAA_KILLS sets how many kills each saver gets."""

import os
import random
import sys
import time
from contextlib import suppress

import pytest

from saa_graph.testing.support import config_for, line, saving_to
from tests.checkpoint.savers import workers
from tests.checkpoint.savers.backends import processes

KILLS = int(os.environ.get("SAA_KILLS", "4"))
STEPS = 40

needs_sigkill = pytest.mark.skipif(sys.platform == "win32", reason="needs SIGKILL")


def reports_until_killed(rng, count, target, *args):
    """Kills a process a random moment after its `count`th report, and returns all that it reported."""
    context = processes()
    reader, writer = context.Pipe(duplex=False)
    process = context.Process(target=target, args=(*args, writer))
    process.start()
    writer.close()
    with reader:
        try:
            reports = [reader.recv() for _ in range(count)]
            time.sleep(rng.uniform(0, 0.003))
        finally:
            process.kill()
            process.join()
        with suppress(EOFError):
            while True:
                reports.append(reader.recv())
    return reports


@needs_sigkill
@pytest.mark.parametrize("seed", range(KILLS))
def test_a_killed_run_resumes_and_repeats_at_most_one_step(place, saver, seed):
    rng = random.Random(seed)
    padding = rng.choice([1, 1000, 100_000])
    arguments = workers.count_until_killed, place, "t", STEPS, padding
    before = reports_until_killed(rng, rng.randint(1, STEPS - 10), *arguments)
    time.sleep(0.05)  # A server may still be carrying out the last write that it was sent.
    after = []
    state = workers.counter(saver, STEPS, after.append, padding).invoke(None, config_for("t")).get()
    assert state["log"] == [workers.entry(number, padding) for number in range(STEPS)]
    assert before + after in (list(range(STEPS)), [*before, *range(before[-1], STEPS)])


@needs_sigkill
@pytest.mark.parametrize("seed", range(KILLS // 2))
def test_killed_branches_each_repeat_at_most_one_step(place, saver, seed):
    rng = random.Random(seed)
    ran = reports_until_killed(rng, rng.randint(1, 25), workers.branch_until_killed, place, "t")
    time.sleep(0.05)
    state = workers.branching(saver, ran.append).invoke(None, config_for("t")).get()
    assert state["log"] == [name for branch in workers.BRANCHES for name in branch]
    assert all(len([name for name in ran if name in branch]) <= len(branch) + 1 for branch in workers.BRANCHES)


@needs_sigkill
@pytest.mark.parametrize("seed", range(KILLS // 2))
def test_a_kill_while_pruning_loses_no_turn(place, saver, seed):
    rng = random.Random(seed)
    turns = reports_until_killed(rng, rng.randint(1, 5), workers.prune_until_killed, place, "t")[-1]
    time.sleep(0.05)
    log = line(reply=None).compile(saving_to(saver).build()).invoke({}, config_for("t")).get()["log"]
    assert len(log) in (turns + 1, turns + 2)


def test_two_processes_racing_100_times_lose_no_write_silently(place, saver):
    context, rounds = processes(), 100
    start, results = context.Barrier(2), context.Queue()
    racers = [context.Process(target=workers.race, args=(place, name, rounds, start, results)) for name in "ab"]
    for racer in racers:
        racer.start()
    try:
        landed = dict(results.get(timeout=90) for _ in racers)
    finally:
        for racer in racers:
            racer.kill()
            racer.join()
    assert {*landed["a"], *landed["b"]} == set(range(rounds))
    assert len(landed["a"]) + len(landed["b"]) < 2 * rounds, "they never met"
    for thread in range(rounds // 2):  # Each is raced for twice: when new, and with a history.
        winners = [name for name in landed for number in landed[name] if number % (rounds // 2) == thread]
        assert sorted(saver.get(config_for(f"race {thread}")).get().get_state()["log"]) == sorted(winners)
