"""The real OpenTelemetry SDK, in memory, and small graphs to watch."""

import asyncio

import pytest

from saa_graph import END, START, AppendStrategy, CompileConfig, RunnableConfig, StateGraph
from saa_graph.observation import ObservationRegistry

pytest.importorskip("opentelemetry.sdk")

from opentelemetry.sdk.metrics import MeterProvider
from opentelemetry.sdk.metrics.export import InMemoryMetricReader
from opentelemetry.sdk.trace import SpanProcessor, TracerProvider

PREFIX = "spring.ai.alibaba.graph"


class Telemetry(SpanProcessor):
    def __init__(self):
        self.started, self.spans = [], []
        self.tracer_provider = TracerProvider(shutdown_on_exit=False)
        self.tracer_provider.add_span_processor(self)
        self.tracer = self.tracer_provider.get_tracer("application")
        self._reader = InMemoryMetricReader()
        self.meter_provider = MeterProvider([self._reader], shutdown_on_exit=False)

    def on_start(self, span, parent_context=None):
        self.started.append(span)

    def on_end(self, span):
        self.spans.append(span)

    def registry(self, **options):
        return ObservationRegistry.create(self.tracer_provider, self.meter_provider, **options)

    def config(self, **options):
        return CompileConfig.builder().observation_registry(self.registry(**options))

    def call_model(self):
        with self.tracer.start_as_current_span("model"):
            return {}

    def paths(self, spans=None):
        """Each span as its ancestors' short names and its own, sorted. All spans must have ended."""
        assert len(self.started) == len(self.spans)
        by_id = {span.context.span_id: span for span in self.spans}

        def path(span):
            return (path(by_id[span.parent.span_id]) + " > " if span.parent else "") + short(span)

        return sorted(path(span) for span in (self.spans if spans is None else spans))

    def outcomes(self):
        assert len(self.started) == len(self.spans)
        return {short(span): span.attributes[f"{PREFIX}.outcome"] for span in self.spans}

    def span(self, name):
        (found,) = [span for span in self.spans if short(span) == name]
        return found

    def points(self):
        """The data points of each metric."""
        resources = self._reader.get_metrics_data().resource_metrics
        metrics = [metric for resource in resources for scope in resource.scope_metrics for metric in scope.metrics]
        return {metric.name: metric.data.data_points for metric in metrics}


def short(span):
    return span.name.removeprefix(f"{PREFIX}.")


def chain(name="g", /, **actions):
    graph = StateGraph(name, lambda: {"log": AppendStrategy()})
    for node_id, action in actions.items():
        graph.add_node(node_id, action)
    for source, target in zip([START, *actions], [*actions, END], strict=True):
        graph.add_edge(source, target)
    return graph


def routed(router=lambda state: "on"):
    return (
        StateGraph("g", lambda: {"log": AppendStrategy()})
        .add_node("a", lambda state: {"log": "a"})
        .add_node("b", lambda state: {"log": "b"})
        .add_edge(START, "a")
        .add_conditional_edges("a", router, {"on": "b"})
        .add_edge("b", END)
    )


def forked(**actions):
    graph = StateGraph("g", lambda: {"log": AppendStrategy()})
    for node_id, action in actions.items():
        graph.add_node(node_id, action).add_edge(START, node_id).add_edge(node_id, END)
    return graph


def thread(thread_id="t"):
    return RunnableConfig.builder().thread_id(thread_id).build()


def nothing(state):
    return {}


def fail(state):
    raise ValueError("out of order")


async def _read(stream):
    return [output async for output in stream]


WAYS_TO_RUN = {
    "invoke": lambda graph, *args: graph.invoke(*args),
    "ainvoke": lambda graph, *args: asyncio.run(graph.ainvoke(*args)),
    "for": lambda graph, *args: list(graph.stream(*args)),
    "async for": lambda graph, *args: asyncio.run(_read(graph.stream(*args))),
}
every_way = pytest.mark.parametrize("run", WAYS_TO_RUN.values(), ids=WAYS_TO_RUN)
