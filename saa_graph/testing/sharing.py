"""The tests for several savers that use one storage, in one process or in several."""

from __future__ import annotations

import multiprocessing
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from typing import Any

import pytest

from saa_graph import BaseCheckpointSaver as Saver
from saa_graph import Command, ConcurrentRunException, GraphRunnerException, OverAllState
from saa_graph import RunnableConfig as Config
from saa_graph.testing.support import (
    Call,
    ContractFixtures,
    answered_log,
    config_for,
    line,
    nested_question,
    saving_to,
)


class SharedStorageContract(ContractFixtures):
    """Tests that a saver detects conflicts between processes, as every durable built-in saver does.

    Subclass it and add two fixtures: `saver`, and `open_saver`, such as `partial(MySaver, url)`.
    """

    @pytest.fixture
    def open_saver(self) -> Callable[[], Saver]:
        """A function that can be pickled, and that opens another saver on the storage of `saver`."""
        pytest.fail(f"{type(self).__name__} needs a fixture named `open_saver`, such as partial(MySaver, url).")

    @pytest.fixture
    def second_saver(self, open_saver: Callable[[], Saver]) -> Iterator[Saver]:
        """A second saver on the same storage, opened by `open_saver`."""
        with open_saver() as saver:
            yield saver

    def test_turns_alternate_between_savers(
        self, saver: Saver, second_saver: Saver, config: Config, call: Call
    ) -> None:
        graphs = [line(reply=None).compile(saving_to(each).build()) for each in (saver, second_saver)]
        for turn in range(4):
            state = call(graphs[turn % 2], "invoke", {"log": turn}, config).get()
        assert state["log"] == [0, "reply", 1, "reply", 2, "reply", 3, "reply"]

    def test_a_write_through_another_saver_is_a_conflict(
        self, saver: Saver, second_saver: Saver, config: Config, call: Call
    ) -> None:
        rival = line(work=None).compile(saving_to(second_saver).build())

        def overtaken(state: OverAllState) -> dict[str, Any]:
            rival.update_state(config, {"log": "won"})
            return {"log": "lost"}

        with pytest.raises(ConcurrentRunException):
            call(line(work=overtaken).compile(saving_to(saver).build()), "invoke", {}, config)
        assert rival.get_state(config).state()["log"] == ["won"]

    def test_one_of_two_simultaneous_answers_is_taken(
        self, saver: Saver, second_saver: Saver, config: Config, call: Call
    ) -> None:
        ran: list[str] = []
        graphs = {"a": nested_question(saver, ran), "b": nested_question(second_saver, ran)}
        call(graphs["a"], "invoke", {}, config)
        with ThreadPoolExecutor(2) as pool:
            runs = {name: pool.submit(call, graphs[name], "invoke", Command(resume=name), config) for name in graphs}
        (winner,) = (name for name, run in runs.items() if not isinstance(run.exception(), GraphRunnerException))
        assert graphs["a"].get_state(config).state()["log"] == answered_log(winner)
        assert ran.count("join") == 1

    def test_a_pause_from_another_process_resumes(
        self, saver: Saver, open_saver: Callable[[], Saver], config: Config, thread_id: str
    ) -> None:
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
            process.submit(_pause, open_saver, thread_id).result()
        ran: list[str] = []
        assert nested_question(saver, ran).invoke(Command(resume="this"), config).get()["log"] == answered_log("this")
        assert ran == ["join"]


def _pause(open_saver: Callable[[], Saver], thread_id: str) -> None:
    with open_saver() as saver:
        nested_question(saver, []).invoke({}, config_for(thread_id))
