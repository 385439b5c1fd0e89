"""A workflow's result does not depend on its driver, its timing, or where it was paused or failed."""

import asyncio
import random
import threading
import time
from collections import Counter

import pytest

import saa_graph as sg
from tests.counts import count
from tests.runtime.random_graphs import Builder, applied, random_block, writes_of
from tests.runtime.support import ListSaver, saving_to, thread

SEEDS = range(count(16, long=40))


class Flaky(Exception):
    pass


class Workflow:
    """Counts finished nodes, and pauses or fails once at the entry of the log that `trap` names."""

    def __init__(self, seed, use_async, saver=None, jitter=0.0):
        self.block, self.use_async, self.jitter = random_block(seed), use_async, jitter
        self.expected = applied({}, self.block.expected_writes({}))
        self.finished, self.lock, self.draw = Counter(), threading.Lock(), random.Random(seed)
        self.trap, self.trap_kind = None, None
        self.graph = Builder(self.node, self.wrapper).compiled(self.block, saving_to(saver or sg.MemorySaver()))

    def work(self, node_id, state):
        writes = writes_of(node_id, state)
        line = writes["log"][0]
        if line == self.trap and self.trap_kind == "pause":
            assert sg.interrupt(line) == f"answer to {line}"
        with self.lock:
            if line == self.trap and self.trap_kind == "failure":
                self.trap = None
                raise Flaky(line)
            self.finished[line] += 1
        return writes

    def node(self, node_id):
        delay = self.draw.random() * self.jitter

        async def waiting(state):
            await asyncio.sleep(delay)
            return self.work(node_id, state)

        def blocking(state):
            time.sleep(delay)
            return self.work(node_id, state)

        return waiting if self.draw.random() < (0.8 if self.use_async else 0.1) else blocking

    def wrapper(self, child):
        async def awaiting(state):
            return await child.ainvoke(state)

        return awaiting if self.draw.random() < 0.5 else lambda state: child.invoke(state)

    def invoke(self, inputs, config):
        result = (
            asyncio.run(self.graph.ainvoke(inputs, config)) if self.use_async else self.graph.invoke(inputs, config)
        )
        return result.get()

    def run_through(self, trap, kind):
        """Returns the final state and how often the run stopped."""
        self.trap, self.trap_kind = trap, kind
        self.finished.clear()
        config, inputs, stops = thread(f"{kind} {trap}"), {}, 0
        while True:
            try:
                state = self.invoke(inputs, config)
            except Flaky:
                inputs = None
            else:
                if not state.interruptions():
                    return dict(state), stops
                pending = self.graph.get_state(config).interruptions()
                assert [each.id() for each in pending] == [each.id() for each in state.interruptions()]
                inputs = sg.Command(answers={pending[0].id(): f"answer to {pending[0].value()}"})
            stops += 1

    def check_stops(self, count):
        lines = sorted(set(self.expected["log"]))
        for trap in self.draw.sample(lines, min(count, len(lines))):
            for kind in ("pause", "failure"):
                state, stops = self.run_through(trap, kind)
                assert stops >= 1
                assert state == self.expected, f"{kind} at {trap}"
                assert self.finished == Counter(self.expected["log"]), f"{kind} at {trap} repeated a finished node"


@pytest.mark.parametrize("jitter", [0, 0.002], ids=["instant", "uneven"])
@pytest.mark.parametrize("seed", SEEDS)
def test_result_is_the_one_worked_out_directly(seed, use_async, jitter):
    workflow = Workflow(seed, use_async, jitter=jitter)
    assert dict(workflow.invoke({}, thread())) == workflow.expected


@pytest.mark.parametrize("seed", SEEDS)
def test_streaming_ends_at_the_same_state_and_shows_every_node(seed, driver):
    workflow = Workflow(seed, driver.is_async)
    outputs = driver.read(workflow.graph.stream({}, thread(), branches=True))
    assert dict(outputs[-1].state()) == workflow.expected
    shown = Counter(
        output.update().get("last") for output in outputs if output.node().endswith(output.update().get("last", "?"))
    )
    assert shown == Counter(line.partition("@")[0] for line in workflow.expected["log"])


@pytest.mark.parametrize("seed", range(12))
def test_a_stop_at_any_node_changes_nothing(seed, use_async):
    Workflow(seed, use_async).check_stops(count=1000 if seed < 6 else 8)


@pytest.mark.parametrize("seed", range(12, 24))
def test_stops_change_nothing_on_other_savers(seed, use_async, tmp_path):
    with sg.SqliteSaver(tmp_path / "runs.db") if seed % 2 else ListSaver() as saver:
        Workflow(seed, use_async, saver).check_stops(count=2)


def test_the_seeds_cover_every_kind_of_block():
    def kinds(block):
        return {block.kind}.union(*map(kinds, block.parts))

    assert len(set().union(*(kinds(random_block(seed)) for seed in range(12)))) == 11
