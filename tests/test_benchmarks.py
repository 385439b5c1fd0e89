"""The benchmarks give right results at tiny sizes, and judge their targets rightly. Nothing here depends on speed."""

import gc
import json
import shutil
from dataclasses import replace

import pytest

from benchmarks import report
from benchmarks.__main__ import main
from benchmarks.measuring import Result, measure
from benchmarks.model import BURR, FLOOR, LANGGRAPH, OURS, faster, within
from benchmarks.places import Places
from benchmarks.trial import WrongResult
from benchmarks.workloads import CHAT_SPACE, LOOP, SYNCS, UNEVEN, WORKLOADS
from tests import servers

WITHOUT_PEERS = ("ours", "floor")


@pytest.fixture(scope="module")
def places():
    gc.freeze()  # Every sample collects garbage first, which would otherwise walk the whole test session's objects.
    with Places() as made:
        yield made
    gc.unfreeze()


@pytest.mark.parametrize("name", [name for name in WORKLOADS if name != SYNCS.name])
def test_a_workload_gives_its_expected_result(name, places):
    workload = replace(WORKLOADS[name], size=4)
    result = measure(workload, WITHOUT_PEERS, 1, places)
    if workload.store == "postgres" and result.skipped:
        servers.unavailable("PostgreSQL")
    assert set(result.samples) == {each for each in workload.contenders if each.engine in WITHOUT_PEERS}


def test_syncs_are_counted_or_said_not_to_be(places):
    result = measure(replace(SYNCS, size=4), WITHOUT_PEERS, 1, places)
    if result.skipped:
        assert "syncs: not measured: strace" in report.markdown([result])
    else:
        assert result.samples == {OURS: [4], FLOOR: [4]}


def test_without_strace_syncs_are_not_measured(places, monkeypatch):
    monkeypatch.setattr(shutil, "which", lambda name: None)
    result = measure(SYNCS, WITHOUT_PEERS, 1, places)
    assert result.meets(SYNCS.targets[0]) is None
    assert "syncs: not measured: strace" in report.markdown([result])


@pytest.mark.parametrize("name", ["loop", "loop-async", "build", "loop-x10-peak"])
def test_a_wrong_result_stops_the_run(name, places):
    workload = replace(WORKLOADS[name], size=4, expected=lambda size: size + 1)
    with pytest.raises(WrongResult, match=f"saa_graph gave a wrong result in {name}"):
        measure(workload, WITHOUT_PEERS, 1, places)


def test_kept_memory_includes_the_text(places):
    result = measure(replace(CHAT_SPACE, size=20), WITHOUT_PEERS, 1, places)
    assert result.figure(OURS) >= 20 * 1_000


def test_targets_are_judged_on_the_median_of_each_rounds_ratio():
    result = Result(LOOP, {OURS: [1, 2, 4], LANGGRAPH: [30, 60, 4], BURR: [2, 4, 100]})
    assert result.reached(faster(25, LANGGRAPH)) == 30
    assert [result.meets(target) for target in LOOP.targets] == [True, False]
    assert result.meets(within(0.5, BURR)) is True
    assert result.meets(within(0.4, BURR)) is False
    assert result.meets(within(3, FLOOR)) is None
    assert (
        "| 2.00 ms | 30.0 ms (30.0) | 4.00 ms (2.00) |  | "
        "25 times as fast as LangGraph: 30.0, met; 3 times as fast as Burr: 2.00, **missed** |"
    ) in report.markdown([result])


@pytest.mark.parametrize(("seconds", "met"), [(0.52, True), (0.53, False)])
def test_uneven_branches_are_judged_against_the_critical_path(seconds, met):
    assert Result(UNEVEN, {OURS: [seconds]}).meets(UNEVEN.targets[0]) is met


def test_the_command_line_writes_markdown_and_json(tmp_path, capsys):
    path = tmp_path / "results.json"
    main(["loop", "--only", "ours", "--only", "floor", "--rounds", "2", "--scale", "0.005", "--json", str(path)])
    assert "| 5-step loop, checkpoints off; per step |" in capsys.readouterr().out
    loop = json.loads(path.read_text())["workloads"]["loop"]
    assert {label: len(samples) for label, samples in loop["samples"].items()} == {"saa_graph": 2, "floor": 2}
    assert [target["met"] for target in loop["targets"]] == [None, None]


@pytest.mark.parametrize("arguments", [["lop"], ["--rounds", "0"], ["--scale", "0"], ["--json", "no/such/file"]])
def test_bad_arguments_are_refused_before_anything_runs(arguments):
    with pytest.raises(SystemExit, match="2"):
        main(arguments)
