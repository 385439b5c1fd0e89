"""`saa-graph port`."""

from __future__ import annotations

from argparse import Namespace

from saa_graph import porting
from saa_graph.cli.console import Console
from saa_graph.cli.exits import Exit, Failure


def port(options: Namespace, console: Console) -> Exit:
    if options.output is None and not options.check:
        raise Failure("Name the output folder with -o, or pass --check to see the report alone.")
    report = porting.translate(options.sources, encoding=options.encoding, java_version=options.java_version)
    if not options.check:
        porting.write(report, options.output, force=options.force)
    if options.json:
        console.json(report.as_json())
    else:
        for line in report.lines():
            console.line(line)
    return Exit.BAD_INPUT if report.has_bad_files else Exit.DONE
