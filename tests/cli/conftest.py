import io
import json
import sys
from typing import NamedTuple

import pytest

from saa_graph.cli import main


class Result(NamedTuple):
    code: int
    out: str
    err: str

    def documents(self):
        return [json.loads(line) for line in self.out.splitlines()]

    def final_state(self):
        last = self.documents()[-1]
        assert (self.code, last["node"]) == (0, "__END__")
        return last["state"]

    def refusal(self, code=2):
        """The one line that the command ended with."""
        assert self.code == code, self
        (line,) = self.err.splitlines()
        assert line.startswith("saa-graph: ")
        return line


@pytest.fixture
def cli(capsys, monkeypatch, tmp_path):
    """Runs the command in this process, in an empty folder and with no terminal."""
    import tests.cli.app  # noqa: F401

    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", sys.path.copy())

    def run(*arguments, stdin=b""):
        monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(stdin), encoding="utf-8"))
        return Result(main([str(argument) for argument in arguments]), *capsys.readouterr())

    return run


@pytest.fixture
def run(cli):
    """Runs one of the app's graphs on a saved thread."""

    def run(name, *arguments, saver="runs.db", thread="t", **options):
        return cli("run", f"tests.cli.app:{name}", "--saver", saver, "--thread", thread, *arguments, **options)

    return run
