"""Threads that were paused in stored format 1 go on by the order of their calls."""

import shutil
from pathlib import Path

import pytest

from saa_graph import Command, SqliteSaver
from tests.runtime.calls import paused_graphs

SAMPLE = Path(__file__).parents[2] / "data" / "stores" / "v1-paused" / "threads.db"


@pytest.mark.parametrize(
    ("name", "question", "log"),
    [
        ("questions", "second", ["old answer", "new answer"]),
        ("children", "inner", ["x", "y", "new answer"]),
        ("fork", "inner", ["pay", "new answer"]),
        ("sends", "q", ["old answer", "new answer"]),
    ],
)
@pytest.mark.parametrize("asks_again_first", [False, True])
def test_a_paused_thread_goes_on(name, question, log, asks_again_first, tmp_path):
    paused_graphs.RAN.clear()
    with SqliteSaver(shutil.copy(SAMPLE, tmp_path)) as saver:
        graph, config = paused_graphs.graphs(saver)[name], paused_graphs.config(name)
        [pause] = graph.get_state(config).interruptions()
        assert pause.value() == question
        if asks_again_first:
            graph.invoke(None, config)
        assert graph.invoke(Command(answers={pause.id(): "new answer"}), config).get()["log"] == log
    assert paused_graphs.RAN == []
