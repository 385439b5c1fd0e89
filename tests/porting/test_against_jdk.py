"""Our programs print the same under `java` and after translation."""

import os
import runpy
import shutil

import pytest

from tests.counts import long_only
from tests.porting import generated, jdk
from tests.porting.conftest import Ported

IN_CI = os.environ.get("SAA_REQUIRE_SERVERS") == "1"
needs_jdk = pytest.mark.skipif(shutil.which("javac") is None and not IN_CI, reason="no JDK")


@pytest.fixture(scope="module")
def ported(tmp_path_factory):
    return Ported(tmp_path_factory.mktemp("programs"), jdk.sources())


def recorded(name):
    return (jdk.PROGRAMS / f"{name}.out").read_text("utf-8")


def printed_by(ported, name, capsys):
    [file] = [each for each in ported.report.files if each.path.stem == name]
    runpy.run_path(str(ported.folder / file.output), run_name="__main__")
    return capsys.readouterr().out


def test_nothing_is_left_to_a_person(ported):
    assert ported.findings == []


@pytest.mark.parametrize("name", jdk.NAMES)
def test_a_translated_program_prints_what_java_printed(ported, name, capsys):
    assert printed_by(ported, name, capsys).splitlines() == recorded(name).splitlines()


@needs_jdk
def test_the_recorded_output_is_the_jdks():
    assert jdk.outputs(jdk.sources()) == {name: recorded(name) for name in jdk.NAMES}


@needs_jdk
@long_only
def test_more_generated_expressions(tmp_path, capsys):
    programs = {"Generated": generated.program(seed=2, count=1500)}
    expected = jdk.outputs(programs)["Generated"]
    assert printed_by(Ported(tmp_path, programs), "Generated", capsys).splitlines() == expected.splitlines()
