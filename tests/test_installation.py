"""The package works once installed, away from this checkout and with its required dependencies only."""

import shutil
import subprocess
import sys
import venv
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent


def run(*command, cwd):
    done = subprocess.run(command, cwd=cwd, stdin=subprocess.DEVNULL, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.mark.timeout(600)
@pytest.mark.parametrize("source", ["wheel", "git"])
def test_an_installed_copy_runs_a_graph(source, tmp_path):
    if source == "git" and not ((ROOT / ".git").exists() and shutil.which("git")):
        pytest.skip("This is not a git checkout.")
    venv.create(tmp_path / "venv", with_pip=True)
    python = tmp_path / "venv" / ("Scripts" if sys.platform == "win32" else "bin") / "python"
    if source == "wheel":
        run(python, "-m", "pip", "wheel", "--no-deps", ROOT, cwd=tmp_path)
    target = next(tmp_path.glob("*.whl")) if source == "wheel" else f"git+{ROOT.as_uri()}"
    run(python, "-m", "pip", "install", target, cwd=tmp_path)
    shutil.copytree(ROOT / "examples", tmp_path / "examples")

    installed = Path(run(python, "-c", "import saa_graph; print(saa_graph.__file__)", cwd=tmp_path).strip())
    assert installed.is_relative_to(tmp_path.resolve())
    assert installed.with_name("py.typed").exists()
    assert "trace the parcel" in run(python, "-m", "examples.customer_service", "My parcel is late", cwd=tmp_path)
    assert "[translate]" in run(python, "-m", "examples.human_feedback", cwd=tmp_path)
    assert "draw" in run(python.with_name("saa-graph"), "--help", cwd=tmp_path)
