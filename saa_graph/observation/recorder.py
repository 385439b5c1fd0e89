"""Turns what the engine reports into OpenTelemetry spans and metrics. No failure here reaches a run."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from contextvars import ContextVar
from time import perf_counter
from typing import Any, NamedTuple, TypeVar

from opentelemetry import context as otel_context
from opentelemetry import metrics, trace

from saa_graph.errors import log_problem
from saa_graph.observation.conventions import (
    CONTEXT_TYPES,
    GRAPH,
    PREFIXES,
    GraphEdgeObservationConvention,
    GraphNodeObservationConvention,
    GraphObservationConvention,
    KeyValues,
    Kind,
    ObservationContext,
    ObservationConvention,
)
from saa_graph.observation.outcomes import outcome_of
from saa_graph.outputs.json_form import shortened_json
from saa_graph.runnable_config import RunnableConfig
from saa_graph.state.read_only import ReadOnlyDict

T = TypeVar("T")

_UNNAMED_GRAPH = "graph-execution"
_DEFAULTS: dict[Kind, ObservationConvention[Any]] = {
    "graph": GraphObservationConvention(),
    "node": GraphNodeObservationConvention(),
    "edge": GraphEdgeObservationConvention(),
}
# The SDK's default buckets suit milliseconds. Nodes take from microseconds to minutes.
_BUCKET_SECONDS = (0.001, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30, 60, 120, 300)

_innermost: ContextVar[Observation | None] = ContextVar("saa_graph_observation", default=None)


class _Description(NamedTuple):
    metric_name: str
    span_name: str
    labels: KeyValues
    details: KeyValues


class Recorder:
    """Implements the engine's `Tracer` on OpenTelemetry."""

    def __init__(
        self,
        tracer_provider: trace.TracerProvider | None,
        meter_provider: metrics.MeterProvider | None,
        conventions: tuple[ObservationConvention[Any], ...],
        state_length: int | None,
    ) -> None:
        self._providers = tracer_provider, meter_provider
        self._conventions = conventions
        self._instruments: dict[str, tuple[metrics.Counter, metrics.Histogram]] = {}
        self._reported: set[tuple[str, type]] = set()
        self._meter = metrics.get_meter("saa_graph", meter_provider=meter_provider)
        self.tracer = trace.get_tracer("saa_graph", tracer_provider=tracer_provider)
        self.state_length = state_length

    def start(
        self, kind: Kind, name: str, graph_name: str | None, state: Mapping[str, Any], config: RunnableConfig
    ) -> Observation:
        graph_name = graph_name or _UNNAMED_GRAPH
        context = CONTEXT_TYPES[kind](name or graph_name, graph_name, ReadOnlyDict(state), config)
        description = self.safely("apply a convention", self._describe, context) if self._conventions else None
        return Observation(self, kind, context, description or _described(_DEFAULTS[kind], context))

    def open_observations(self) -> Iterator[Observation]:
        """The observations that are open in the current context, from any recorder, innermost first."""
        observation = _innermost.get()
        while observation is not None:
            yield observation
            observation = observation.outer

    def shares_providers_with(self, other: Recorder) -> bool:
        return self is other or self._resolved_providers() == other._resolved_providers()

    def _resolved_providers(self) -> tuple[object, object]:
        return self._providers[0] or trace.get_tracer_provider(), self._providers[1] or metrics.get_meter_provider()

    def _describe(self, context: ObservationContext) -> _Description | None:
        convention = next((each for each in self._conventions if each.supports_context(context)), None)
        return None if convention is None else _described(convention, context)

    def measure(self, name: str, seconds: float, labels: KeyValues) -> None:
        if name not in self._instruments:
            self._instruments[name] = (
                self._meter.create_counter(name, description="How often it ran"),
                self._meter.create_histogram(
                    f"{name}.duration", "s", "How long it ran", explicit_bucket_boundaries_advisory=_BUCKET_SECONDS
                ),
            )
        counter, histogram = self._instruments[name]
        counter.add(1, labels)
        histogram.record(seconds, labels)

    def safely(self, what: str, work: Callable[..., T], *args: Any) -> T | None:
        """Calls `work`, and returns None if it raises. Each kind of failure is logged once, not at every step."""
        try:
            return work(*args)
        except Exception as error:
            if (what, type(error)) not in self._reported:
                self._reported.add((what, type(error)))
                log_problem("Observation failed to %s. The run goes on.", what, with_traceback=True)
            return None


def _described(convention: ObservationConvention[Any], context: ObservationContext) -> _Description:
    metric_name = convention.get_name()
    return _Description(
        metric_name,
        convention.get_contextual_name(context) or metric_name,
        dict(convention.get_low_cardinality_key_values(context)),
        dict(convention.get_high_cardinality_key_values(context)),
    )


class Observation:
    """Implements the engine's `Span`. Its OpenTelemetry span is the current one until `end` is called."""

    is_from_callback = False
    """True if a listener's callback opened this observation, and False if the engine did."""
    handled_before: BaseException | None = None
    """The exception that was being handled when a callback opened this observation."""

    def __init__(self, recorder: Recorder, kind: Kind, context: ObservationContext, description: _Description) -> None:
        self.recorder, self.kind, self.context, self._description = recorder, kind, context, description
        self._span = recorder.safely("start a span", self._start_span)
        self._token = None if self._span is None else otel_context.attach(trace.set_span_in_context(self._span))
        self.outer = _innermost.get()
        _innermost.set(self)
        self._started = perf_counter()

    def _start_span(self) -> trace.Span:
        description = self._description
        attributes = {**description.labels, **description.details}
        span = self.recorder.tracer.start_span(description.span_name, attributes=attributes)
        self._record_state(span, "gen_ai.prompt", self.context.get_state())
        return span

    def end(self, state: Mapping[str, Any], raised: BaseException | None) -> None:
        seconds, outcome, recorder = perf_counter() - self._started, outcome_of(raised), self.recorder
        result = {f"{PREFIXES[self.kind]}.success": "false" if outcome == "failed" else "true"}
        result[f"{GRAPH}.outcome"] = outcome
        labels = {**self._description.labels, **result}
        recorder.safely("record metrics", recorder.measure, self._description.metric_name, seconds, labels)
        # The garbage collector closes a run whose event loop has gone, and does so in some other context.
        if _innermost.get() is self:
            _innermost.set(self.outer)
            if self._token is not None:
                otel_context.detach(self._token)
        if self._span is not None:
            recorder.safely("describe a span", self._record_result, self._span, result, state, raised)
            recorder.safely("end a span", self._span.end)

    def _record_result(
        self, span: trace.Span, result: KeyValues, state: Mapping[str, Any], raised: BaseException | None
    ) -> None:
        span.set_attributes(result)
        self._record_state(span, "gen_ai.completion", state)
        if isinstance(raised, Exception) and span.is_recording():
            span.set_status(trace.StatusCode.ERROR, type(raised).__qualname__)
            span.set_attribute("error.type", type(raised).__qualname__)
            span.record_exception(raised)

    def _record_state(self, span: trace.Span, key: str, state: Mapping[str, Any]) -> None:
        if self.recorder.state_length is not None and self.kind != "edge" and span.is_recording():
            span.set_attribute(key, shortened_json(state, self.recorder.state_length))
