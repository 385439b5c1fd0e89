"""Runs the benchmarks and prints a Markdown report. A wrong result fails the run; a missed target does not."""

import argparse
import json
import os
import signal
import sys
import time
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from benchmarks import page, report
from benchmarks.measuring import measure
from benchmarks.model import ENGINES, Workload
from benchmarks.places import Places
from benchmarks.workloads import SECTIONS, WORKLOADS

_ENGINES = [each.engine for each in ENGINES]
_GROUPS = {**SECTIONS, **{name: (workload,) for name, workload in WORKLOADS.items()}}


def _parse(arguments: Sequence[str] | None) -> argparse.Namespace:
    listing = " ".join(f"{name}: {', '.join(each.name for each in rows)}." for name, rows in SECTIONS.items())
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__, epilog=listing)
    parser.add_argument("workload", nargs="*", help="a workload or a section, as listed below (default: all)")
    parser.add_argument(
        "--rounds", type=int, metavar="N", help="samples of each figure (default: 5, or fewer on slow rows)"
    )
    parser.add_argument("--only", action="append", choices=_ENGINES, help="run this engine alone; may be repeated")
    parser.add_argument("--json", type=Path, metavar="FILE", help="also write every sample to this file")
    parser.add_argument("--scale", type=float, default=1.0, help="multiply every size; targets are set for 1")
    parser.add_argument("--postgres", metavar="URL", help="use temporary schemas here, instead of starting a server")
    parser.add_argument("--page", action="store_true", help="run the rows of docs/performance.md, and rewrite them")
    options = parser.parse_args(arguments)
    if options.page and (options.workload or options.only or options.scale != 1):
        parser.error("--page chooses its own workloads, engines and sizes")
    if unknown := [name for name in options.workload if name not in _GROUPS]:
        parser.error(f"there is no workload {unknown[0]!r}; --help lists them")
    if (options.rounds is not None and options.rounds < 1) or not options.scale > 0:
        parser.error("--rounds and --scale must be positive")
    if options.json and not options.json.parent.is_dir():
        parser.error(f"there is no folder {options.json.parent} for --json")
    return options


def _chosen(options: argparse.Namespace) -> list[Workload]:
    if options.page:
        return list(page.ROWS)
    named = {each.name: each for name in options.workload or SECTIONS for each in _GROUPS[name]}
    return [replace(each, size=max(1, round(each.size * options.scale))) for each in named.values()]


def main(arguments: Sequence[str] | None = None) -> None:
    """The command line."""
    options, results = _parse(arguments), []
    try:
        with Places(options.postgres) as places:
            for workload in _chosen(options):
                start = time.perf_counter()
                results.append(measure(workload, options.only or _ENGINES, options.rounds or workload.rounds, places))
                print(f"{workload.name}: {time.perf_counter() - start:.1f} s", file=sys.stderr)
    finally:  # A run that fails or is interrupted still reports the rows that it finished.
        print(report.markdown(results))
        if options.json:
            options.json.write_text(json.dumps(report.as_json(results), indent=2) + "\n", encoding="utf-8")
    if options.page:
        try:
            page.write(results)
        except page.Incomplete as reason:
            sys.exit(f"The page is unchanged, because {reason}.")


if __name__ == "__main__":
    # A shell set up for LangSmith would slow LangGraph down, and upload every run.
    os.environ["LANGSMITH_TRACING_V2"] = "false"
    os.environ["NO_PROXY"] = os.environ["no_proxy"] = "127.0.0.1"  # The model's server is reached directly.
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # So that files and the server are cleaned up.
    main()
