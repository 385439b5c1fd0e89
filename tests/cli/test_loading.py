import sys
from pathlib import Path

import pytest

from saa_graph.diagram import GraphRepresentation
from tests.cli import app

SOURCE = """
from saa_graph import END, START, StateGraph
print("loading")
graph = StateGraph().add_node(NAME, lambda state: {}).add_edge(START, NAME).add_edge(NAME, END)
"""


@pytest.fixture(autouse=True)
def forget_loaded_modules(tmp_path):
    yield
    for name, module in list(sys.modules.items()):
        members = vars(module) if module else {}
        # A namespace package has only a path.
        if str(tmp_path) in str(members.get("__file__") or members.get("__path__")):
            del sys.modules[name]


def write(path, text):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Path(path).write_text(text, encoding="utf-8")


@pytest.mark.parametrize("form", list(GraphRepresentation.Type))
def test_draws_what_get_graph_does(cli, form):
    result = cli("draw", "tests.cli.app:copies", "--format", form.name, "--title", "T", "--no-conditions")
    assert result == (0, app.copies.get_graph(form, "T", False).content(), "")


def test_draws_as_json(cli):
    (document,) = cli("draw", "tests.cli.app:make_review", "--json").documents()
    assert document == {"format": "mermaid", "content": app.make_review().get_graph().content()}


def test_marks_where_a_thread_stands(cli, run):
    run("review")
    assert "ask<br>(paused here)" in cli("draw", "tests.cli.app:review", "--saver", "runs.db", "--thread", "t").out
    assert "--thread" in cli("draw", "tests.cli.app:review", "--saver", "runs.db").refusal()


@pytest.mark.parametrize(
    ("path", "target"),
    [
        ("flow.py", "flow:graph"),
        ("flow.py", "flow.py:graph"),
        ("my dir/a:b/流-程.py", "my dir/a:b/流-程.py:graph"),
        ("other/json.py", "other/json.py:graph"),
        ("shop/flow.py", "shop.flow:graph"),
    ],
)
def test_finds_a_module_or_a_file(cli, path, target):
    write(path, f"NAME = 'found'{SOURCE}")
    result = cli("draw", target)
    assert (result.code, result.err) == (0, "loading\n")
    assert '("found")' in result.out


@pytest.mark.parametrize("statement", ["from .names import NAME", "from shop.names import NAME"])
def test_a_file_in_a_package_imports_its_neighbours(cli, statement):
    write("src/shop/__init__.py", "")
    write("src/shop/names.py", "NAME = 'neighbour'")
    write("src/shop/flow.py", statement + SOURCE)
    assert '("neighbour")' in cli("draw", "src/shop/flow.py:graph").out


@pytest.mark.parametrize(
    ("target", "cause"),
    [
        ("tests.cli.app", "'review'"),
        ("tests.cli.app:revew", "Did you mean 'review'"),
        ("tests.cli.app:NOT_A_GRAPH", "int"),
        ("tests.cli.app:needs_arguments", "'model'"),
        ("tests.cli.app:_async_node", "async"),
        ("no_such.module:graph", "no module 'no_such.module'"),
        ("missing.py:graph", "no file 'missing.py'"),
        (":graph", "no file"),
        ("", "no file"),
    ],
)
def test_a_bad_target_gets_one_line(cli, target, cause):
    assert cause in cli("draw", target).refusal()


@pytest.mark.parametrize(
    ("source", "cause"),
    [("def (", "SyntaxError"), ("import no_such_library", "no_such_library"), ("raise SystemExit(0)", "SystemExit")],
)
def test_a_module_that_does_not_import_gets_one_line(cli, source, cause):
    write("broken.py", source)
    assert cause in cli("run", "broken:graph").refusal()


@pytest.mark.parametrize(
    "arguments",
    [[], ["paint"], ["draw"], ["draw", "a:b", "-f", "svg"], ["history", "x", "t", "--limit", "0"], ["threads", ""]],
)
def test_bad_usage_gets_one_line(cli, arguments):
    assert "--help" in cli(*arguments).refusal()


@pytest.mark.parametrize("command", ["draw", "run", "threads", "history", "show", "import-java"])
def test_help_has_an_example_and_the_exit_codes(cli, capsys, command):
    with pytest.raises(SystemExit, match="0"):
        cli(command, "--help")
    text = capsys.readouterr().out
    assert f"\n  saa-graph {command} " in text
    assert "exit codes:" in text
