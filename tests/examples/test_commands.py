"""Each example, run as its user runs it."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import examples

FOLDER = Path(examples.__file__).parent


def run(name, *arguments, cwd=FOLDER.parent, stdin=subprocess.DEVNULL):
    command = [sys.executable, "-m", f"examples.{name}", *arguments]
    return subprocess.run(command, cwd=cwd, stdin=stdin, capture_output=True, encoding="utf-8", timeout=60)


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("demo", "support > Your money is on its way back to you."),
        ("customer_service", "@startuml"),
        ("human_feedback", "[translate]"),
        ("parallel_streaming", "[merge]"),
        ("deep_research", "- Notes on a comparison of the findings."),
        ("tool_agent", "12 * 7 = 84"),
    ],
)
def test_it_runs_without_arguments_and_says_that_its_model_is_scripted(name, expected):
    result = run(name)
    assert (result.returncode, result.stderr) == (0, "")
    assert "Model: scripted" in result.stdout
    assert expected in result.stdout


def test_a_copy_of_the_folder_takes_text_from_its_arguments(tmp_path):
    shutil.copytree(FOLDER, tmp_path / "examples")
    assert "your lamp" in run("demo", "I", "want", "order 12 refunded", cwd=tmp_path).stdout


@pytest.mark.skipif(not hasattr(os, "openpty"), reason="needs a pseudo-terminal")
@pytest.mark.parametrize(
    ("name", "typed", "expected"),
    [
        ("demo", "Order 12 leaks\nno\n", ["find_order gives", "A colleague will write"]),
        ("demo", "\n\n", ["I will ask for a refund.", "Refunded 39.00 for order 7."]),
        ("demo", "Order 8\n", ["There is no order 8. Please check"]),
        ("demo", "\n\x04", ["Paused for approval", "Stopped."]),
        ("deep_research", "Tides\nthe moon\nyes\n", ["- Notes on the moon."]),
    ],
)
def test_it_asks_on_a_terminal(name, typed, expected):
    keyboard, terminal = os.openpty()
    try:
        os.write(keyboard, typed.encode())
        result = run(name, stdin=terminal)
    finally:
        os.close(keyboard)
        os.close(terminal)
    assert "Traceback" not in result.stderr
    assert [text for text in expected if text not in result.stdout + result.stderr] == []


def test_half_an_endpoint_is_refused(monkeypatch):
    monkeypatch.setenv("SAA_MODEL_NAME", "some-model")
    result = run("demo")
    assert result.returncode == 1
    assert result.stderr.startswith("Set both SAA_MODEL_URL and SAA_MODEL_NAME")
