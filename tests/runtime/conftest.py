from tempfile import TemporaryDirectory

import pytest

from saa_graph import MemorySaver, SqliteSaver
from tests.checkpoint.savers.java_style import JavaStyleSaver
from tests.runtime.lab import Lab


@pytest.fixture(params=["memory", "sqlite", "java"])
def saver(request):
    if request.param == "sqlite":
        with TemporaryDirectory() as folder, SqliteSaver(f"{folder}/threads.db") as sqlite:
            yield sqlite
    else:
        yield MemorySaver() if request.param == "memory" else JavaStyleSaver()


@pytest.fixture(params=["sync", "async"])
def lab(request, saver):
    """Builds and runs graphs, on each driver and each kind of saver in turn."""
    return Lab(request.param == "async", saver)


@pytest.fixture(params=["node", "invoked", "awaited"])
def attach(request):
    """Makes a node's action from a compiled graph, in each way that gives a child run."""

    def attach(child):
        async def awaiting(state):
            return await child.ainvoke(state)

        return {"node": child, "invoked": lambda state: child.invoke(state), "awaited": awaiting}[request.param]

    return attach


@pytest.fixture
def invoke(run):
    return run
