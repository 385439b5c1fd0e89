"""Export over OTLP to a receiver on loopback."""

from http.server import BaseHTTPRequestHandler, HTTPServer
from threading import Thread

import pytest

from saa_graph import CompileConfig
from saa_graph.observation import ObservationRegistry
from tests.observation.support import PREFIX, routed

pytest.importorskip("opentelemetry.exporter.otlp.proto.http")

from opentelemetry.exporter.otlp.proto.http.metric_exporter import OTLPMetricExporter
from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
from opentelemetry.proto.collector.metrics.v1.metrics_service_pb2 import ExportMetricsServiceRequest
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest
from opentelemetry.sdk.metrics import MeterProvider
from opentelemetry.sdk.metrics.export import PeriodicExportingMetricReader
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import BatchSpanProcessor, SimpleSpanProcessor


class Receiver(BaseHTTPRequestHandler):
    def do_POST(self):
        body = self.rfile.read(int(self.headers["content-length"]))
        self.server.bodies.setdefault(self.path, []).append(body)
        self.send_response(self.server.status)
        self.send_header("content-length", "0")
        self.end_headers()

    def log_message(self, *args):
        pass


@pytest.fixture
def receiver(monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with HTTPServer(("127.0.0.1", 0), Receiver) as server:
        server.bodies, server.status, server.url = {}, 200, f"http://127.0.0.1:{server.server_port}"
        Thread(target=server.serve_forever, args=(0.01,)).start()
        yield server
        server.shutdown()


def run_and_export(receiver, processor):
    traces = TracerProvider()
    traces.add_span_processor(processor(OTLPSpanExporter(f"{receiver.url}/v1/traces")))
    meters = MeterProvider([PeriodicExportingMetricReader(OTLPMetricExporter(f"{receiver.url}/v1/metrics"))])
    registry = ObservationRegistry.create(traces, meters, record_state=True)
    graph = routed().compile(CompileConfig.builder().observation_registry(registry).build())
    try:
        return graph.invoke({"input": "half a pair: \ud83d"}).get()
    finally:
        traces.shutdown()
        meters.shutdown()


def test_spans_and_metrics_arrive(receiver):
    run_and_export(receiver, BatchSpanProcessor)

    # Protocol buffers that are joined parse as one.
    traces = ExportTraceServiceRequest.FromString(b"".join(receiver.bodies["/v1/traces"]))
    spans = {span.span_id: span for each in traces.resource_spans for scope in each.scope_spans for span in scope.spans}
    assert {span.name: spans[span.parent_span_id].name for span in spans.values() if span.parent_span_id} == {
        f"{PREFIX}.node.a": f"{PREFIX}.g",
        f"{PREFIX}.edge.a": f"{PREFIX}.node.a",
        f"{PREFIX}.node.b": f"{PREFIX}.g",
    }
    (root,) = [span for span in spans.values() if not span.parent_span_id]
    assert {each.key: each.value.string_value for each in root.attributes}["gen_ai.completion"] == (
        '{"input": "half a pair: \ufffd", "log": ["a", "b"]}'
    )

    (resource,) = ExportMetricsServiceRequest.FromString(receiver.bodies["/v1/metrics"][-1]).resource_metrics
    metrics = {metric.name: metric for metric in resource.scope_metrics[0].metrics}
    assert [point.as_int for point in metrics[f"{PREFIX}.node"].sum.data_points] == [1, 1]
    assert metrics[f"{PREFIX}.duration"].unit == "s"


def test_a_receiver_that_refuses_does_not_break_the_run(receiver):
    receiver.status = 400
    assert run_and_export(receiver, SimpleSpanProcessor)["log"] == ["a", "b"]
    assert len(receiver.bodies["/v1/traces"]) == 4
