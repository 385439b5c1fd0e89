"""The ways to take a sample. Each prepares a trial once, and yields a function that gives one figure per call."""

import json
import os
import re
import shutil
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from benchmarks.model import Method
from benchmarks.places import Places, Unavailable
from benchmarks.trial import Trial, WrongResult

Sample = Callable[[], float]

_WARM_UP_SIZE = 10


@contextmanager
def _in_this_process(figure: Callable[[Trial, str], float], trial: Trial, places: Places) -> Iterator[Sample]:
    """Each sample has a new graph and an empty store. A small run first pays for lazy imports."""

    def sample(size: int) -> float:
        with places.fresh(trial.workload.store) as location:
            return figure(replace(trial, size=size), location)

    sample(min(trial.size, _WARM_UP_SIZE))
    yield partial(sample, trial.size)


@contextmanager
def _stored_chat(trial: Trial, places: Places) -> Iterator[str]:
    with places.fresh(trial.workload.store) as location:
        replace(trial, workload=replace(trial.workload, scenario="chat")).seconds(location)
        yield location


@contextmanager
def _loading(trial: Trial, places: Places) -> Iterator[Sample]:
    """Opens the saver, attaches it to the graph and reads the state, in a process that has done none of these before.

    A first process finds the modules that this imports lazily, so that the others can import them off the clock.
    """
    with _stored_chat(trial, places) as location:
        modules = _output(trial.command(location, []), places)["late_imports"]
        yield lambda: _output(trial.command(location, modules), places)["seconds"]


@contextmanager
def _importing(trial: Trial, places: Places) -> Iterator[Sample]:
    """Times the import statement alone, in a new process. A first process writes the bytecode."""
    statement = trial.engine().IMPORT
    program = (
        f"import time; start = time.perf_counter(); {statement}; seconds = time.perf_counter() - start\n"
        f"import json; print(json.dumps([seconds, isinstance({statement.split()[-1]}, type)]))"
    )

    def sample() -> float:
        seconds, result = _output([sys.executable, "-c", program], places)
        if result != trial.workload.expected(trial.size):
            raise WrongResult(f"`{statement}` did not give a class")
        return float(seconds)

    sample()
    yield sample


@contextmanager
def _counting_syncs(trial: Trial, places: Places) -> Iterator[Sample]:
    """Counts with strace. A run of one step is subtracted, which removes the cost of making the database."""
    trial.engine()
    log = places.folder / "syncs.log"
    strace = ["strace", "-f", "--seccomp-bpf", "-e", "trace=fsync,fdatasync", "-o", str(log)]
    if not shutil.which("strace") or subprocess.run([*strace, "true"], capture_output=True).returncode != 0:
        raise Unavailable("strace is not installed, or may not trace here")

    def syncs(size: int) -> int:
        with places.fresh(trial.workload.store) as location:
            _output([*strace, *replace(trial, size=size).command(location, [])], places)
        return len(re.findall(r"\bf(?:data)?sync\(", log.read_text()))

    yield lambda: syncs(trial.size + 1) - syncs(1)


def _output(command: list[str], places: Places) -> Any:
    """The JSON that a new process prints. It caches bytecode, whatever this process was told."""
    environment = {**os.environ, "PYTHONPYCACHEPREFIX": str(places.folder / "bytecode")}
    environment.pop("PYTHONDONTWRITEBYTECODE", None)
    root = Path(__file__).parent.parent
    return json.loads(subprocess.run(command, cwd=root, env=environment, stdout=subprocess.PIPE, check=True).stdout)


METHODS: dict[Method, Callable[[Trial, Places], AbstractContextManager[Sample]]] = {
    "time": partial(_in_this_process, Trial.seconds),
    "cpu": partial(_in_this_process, partial(Trial.seconds, clock=time.process_time)),
    "peak": partial(_in_this_process, lambda trial, location: trial.memory(location)[0]),
    "kept": partial(_in_this_process, lambda trial, location: trial.memory(location)[1]),
    "load": _loading,
    "import": _importing,
    "syncs": _counting_syncs,
}
