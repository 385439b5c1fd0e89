"""The `saa-graph` command."""

from saa_graph.cli.program import main

__all__ = ["main"]
