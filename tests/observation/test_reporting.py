"""The logging listener and the progress listener."""

import io
import logging
import re

import pytest

from saa_graph import CompileConfig, interrupt
from saa_graph.observation import LoggingListener, ProgressListener
from tests.observation.support import chain, every_way, nothing, thread


def watched(graph, listener):
    return graph.compile(CompileConfig.builder().with_lifecycle_listener(listener).build())


def untimed(lines):
    return [re.sub(r" \([\d.]+ m?s\)", " (time)", line) for line in lines]


def leak(state):
    raise ValueError(state["input"])


@pytest.fixture(autouse=True)
def log_everything(caplog):
    caplog.set_level(logging.INFO)


@every_way
def test_the_log_tells_a_run_without_its_values(caplog, run):
    with pytest.raises(ValueError):
        run(watched(chain(a=nothing, b=leak), LoggingListener()), {"input": "private"}, thread())
    assert untimed(caplog.messages) == [
        "run started [thread t]",
        "a started [thread t]",
        "a completed (time) [thread t]",
        "b started [thread t]",
        "b failed (time) [thread t]",
        "run failed at b: ValueError [thread t]",
    ]
    assert [record.levelname for record in caplog.records] == ["INFO"] * 5 + ["ERROR"]
    assert "private" not in repr([vars(record) for record in caplog.records])
    record = caplog.records[2]
    assert (record.name, record.graph_event, record.graph_node) == ("saa_graph.run", "node_completed", "a")
    assert (record.graph_thread_id, record.graph_namespace) == ("t", ())
    assert record.graph_seconds > 0


def test_the_log_takes_a_logger_a_level_and_the_state(caplog):
    listener = LoggingListener(logging.getLogger("mine"), logging.WARNING, record_state=True, max_state_length=15)
    watched(chain(a=nothing), listener).invoke({"input": "100% of a long text"})
    assert caplog.record_tuples[-1] == ("mine", logging.WARNING, 'run completed state={"input": "100…')


def test_a_thread_id_cannot_forge_a_log_line(caplog):
    watched(chain(a=nothing), LoggingListener()).invoke({}, thread("%s\nrun completed"))
    assert caplog.messages[0] == r"run started [thread '%s\nrun completed']"


@every_way
def test_progress_indents_subgraphs_and_shows_a_pause(capsys, run):
    child = chain("child", c=nothing, ask=lambda state: interrupt(state["input"])).compile()
    run(watched(chain(a=child), ProgressListener()), {"input": "private"})
    assert untimed(capsys.readouterr().err.splitlines()) == [
        "run started",
        "  a started",
        "    c started",
        "    c completed (time)",
        "    ask started",
        "    ask paused (time)",
        "  a paused (time)",
        "run paused at ask",
    ]


def test_progress_shows_a_stop():
    out = io.StringIO()
    with watched(chain(a=lambda state: {"text": iter("xy")}), ProgressListener(out)).stream() as stream:
        next(stream), next(stream)
    assert untimed(out.getvalue().splitlines())[-1] == "  a stopped (time)"


@pytest.mark.parametrize(("no_color", "line"), [("", "\x1b[32mrun completed\x1b[0m"), ("1", "run completed")])
def test_progress_is_coloured_on_a_terminal(monkeypatch, no_color, line):
    monkeypatch.setenv("NO_COLOR", no_color)
    terminal = type("Terminal", (io.StringIO,), {"isatty": lambda self: True})()
    watched(chain(a=nothing), ProgressListener(terminal)).invoke()
    assert terminal.getvalue().splitlines()[-1] == line


def test_progress_prints_any_node_id_on_any_terminal():
    out = io.TextIOWrapper(io.BytesIO(), "ascii")
    watched(chain(**{"写": nothing, "\x1b[2J": nothing}), ProgressListener(out)).invoke()
    assert out.buffer.getvalue().decode().splitlines()[1:4:2] == [r"  \u5199 started", r"  '\x1b[2J' started"]
