import pytest


@pytest.fixture
def otel(caplog):
    from tests.observation.support import Telemetry

    yield Telemetry()
    # The SDK only logs a span ended twice, a context detached in the wrong place, or a bad attribute.
    assert not [record for record in caplog.get_records("call") if record.name.startswith("opentelemetry")]
