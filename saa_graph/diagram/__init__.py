"""Draws a graph as PlantUML, Mermaid or ASCII."""

from saa_graph.diagram.drawing import draw as draw
from saa_graph.diagram.representation import GraphRepresentation

__all__ = ["GraphRepresentation"]
