"""What only a real process shows: terminals, pipes, signals and encodings."""

import json
import os
import signal
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import pytest

pty = pytest.importorskip("pty", reason="these tests need POSIX terminals and signals")

APP = Path(__file__).with_name("app.py")
PIPES = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}


@contextmanager
def started(*arguments, **options):
    # A test run in the background has inherited an ignored SIGINT, unless it has a handler of its own.
    handler = signal.signal(signal.SIGINT, signal.default_int_handler)
    with subprocess.Popen([sys.executable, "-m", "saa_graph", *arguments], **PIPES | options) as process:
        signal.signal(signal.SIGINT, handler)
        try:
            yield process
        finally:
            process.kill()


@contextmanager
def at_the_prompt(*arguments):
    keyboard, terminal = pty.openpty()
    with open(keyboard, "wb", 0) as keys, open(terminal, "rb") as stdin, started(*arguments, stdin=stdin) as process:
        assert process.stderr.readline() == b"Paused at ask, which asks: Send it?\n"
        yield process, keys


def test_prompts_on_a_terminal():
    with at_the_prompt("run", f"{APP}:review") as (process, keys):
        keys.write("好的\n".encode())
        out, _ = process.communicate()
    assert process.returncode == 0
    assert 'verdict = "好的"' in out.decode()


def test_ctrl_c_at_the_prompt_leaves_the_question_pending(run):
    with at_the_prompt("run", f"{APP}:review", "--saver", "runs.db", "--thread", "t") as (process, _):
        process.send_signal(signal.SIGINT)
        _, err = process.communicate()
    assert process.returncode == 130
    assert b"Traceback" not in err
    assert run("review", "--answer", "ok").code == 0


def test_ctrl_c_in_a_node_leaves_the_thread_resumable(run):
    with started("run", f"{APP}:slow", "-i", '{"seconds": 600}', "--saver", "runs.db", "--thread", "t") as process:
        assert process.stderr.readline() == b"waiting\n"
        process.send_signal(signal.SIGINT)
        _, err = process.communicate()
    assert (process.returncode, err) == (130, b"saa-graph: interrupted\n")
    assert run("slow", "--resume", "-i", '{"seconds": 0}').out.startswith("[wait] waited = true\n")


@pytest.mark.parametrize("arguments", [["run", f"{APP}:endless"], ["run", f"{APP}:noisy"], ["draw", f"{APP}:echo"]])
def test_a_closed_pipe_ends_the_command_quietly(arguments):
    reading, writing = os.pipe()
    os.close(reading)
    with open(writing, "wb") as stdout, started(*arguments, stdout=stdout) as process:
        assert process.communicate()[1] == b""
    assert process.returncode == 141


def test_redirected_output_is_utf8_whatever_the_locale():
    environment = {**os.environ, "PYTHONIOENCODING": "ascii"}
    with started("run", f"{APP}:echo", "-i", json.dumps({"input": "你"}), env=environment) as process:
        assert 'said = "你"' in process.communicate()[0].decode()
