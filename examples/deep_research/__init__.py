"""Plans a piece of research, asks a person to approve the plan, has eight workers carry it out, and reports."""

from examples.deep_research.graph import build_graph

__all__ = ["build_graph"]
