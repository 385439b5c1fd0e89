from contextlib import ExitStack

import pytest

from tests.server.graphs import Steered


@pytest.fixture
def serve():
    """Serves a graph for the length of a test."""
    from saa_graph.server import create_app
    from tests.server.processes import serving

    with ExitStack() as stack:
        yield lambda graph, **options: stack.enter_context(serving(create_app(graph, **options)))


@pytest.fixture
def steered():
    return Steered()
