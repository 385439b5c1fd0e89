"""Watches runs: OpenTelemetry spans and metrics, log lines, and progress in a terminal."""

from saa_graph.observation.conventions import (
    DefaultGraphEdgeObservationConvention,
    DefaultGraphNodeObservationConvention,
    DefaultGraphObservationConvention,
    GraphEdgeObservationContext,
    GraphEdgeObservationConvention,
    GraphNodeObservationContext,
    GraphNodeObservationConvention,
    GraphObservationContext,
    GraphObservationConvention,
)
from saa_graph.observation.lifecycle_listener import GraphObservationLifecycleListener
from saa_graph.observation.registry import ObservationRegistry
from saa_graph.observation.reporting import LoggingListener, ProgressListener

__all__ = [
    "DefaultGraphEdgeObservationConvention",
    "DefaultGraphNodeObservationConvention",
    "DefaultGraphObservationConvention",
    "GraphEdgeObservationContext",
    "GraphEdgeObservationConvention",
    "GraphNodeObservationContext",
    "GraphNodeObservationConvention",
    "GraphObservationContext",
    "GraphObservationConvention",
    "GraphObservationLifecycleListener",
    "LoggingListener",
    "ObservationRegistry",
    "ProgressListener",
]
