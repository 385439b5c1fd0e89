"""The observation that is open in this context. Reading it does not import OpenTelemetry."""

from __future__ import annotations

from contextvars import ContextVar
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from saa_graph.observation.recorder import Observation

innermost: ContextVar[Observation | None] = ContextVar("saa_graph_observation", default=None)
