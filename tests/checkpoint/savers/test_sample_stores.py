"""Stores that earlier releases wrote still open and resume."""

import shutil

import pytest

from saa_graph import Command
from saa_graph.checkpoint.log.store import FORMAT_VERSION
from saa_graph.testing.support import answered_log, config_for, nested_question, review
from tests.checkpoint.savers.sample_stores import FOLDER, STORES, VALUES, open_store, write

VERSIONS = [f"v{version}" for version in range(1, FORMAT_VERSION + 1)]


@pytest.fixture(params=[f"{version}/{name}" for version in (*VERSIONS, "fresh") for name in STORES])
def saver(request, tmp_path, closing):
    path = tmp_path / "stores" / request.param
    shutil.copytree(FOLDER, tmp_path / "stores")
    if request.param.startswith("fresh"):
        write(path)
    return closing(open_store(path))


def test_the_threads_are_listed(saver):
    assert saver.list_threads() == ["pruned", "typed", "嵌套/nested"]


def test_typed_values_resume(saver):
    state = review(saver).invoke(None, config_for("typed")).get()
    assert [(type(value), value) for value in state["note"]] == [(type(value), value) for value in VALUES]
    assert state["log"] == ["draft", "publish"]


def test_a_question_in_a_subgraph_in_a_branch_resumes(saver):
    ran, config = [], config_for("嵌套/nested")
    graph = nested_question(saver, ran)
    assert [each.value() for each in graph.get_state(config).interruptions()] == ["Which one?"]
    assert graph.invoke(Command(resume="this"), config).get()["log"] == answered_log("this")
    assert ran == ["join"]


def test_a_pruned_thread_resumes(saver):
    assert len(saver.list(config_for("pruned"))) == 2
    log = review(saver).invoke(None, config_for("pruned")).get()["log"]
    assert log == [0, "draft", 1, "draft", 2, "draft", "publish"]
