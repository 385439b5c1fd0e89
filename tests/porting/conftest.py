import asyncio

import pytest


@pytest.fixture(params=["sync", "async"])
def run(request):
    """Invokes a graph, with `invoke` or with `ainvoke`, and gives its state."""
    if request.param == "sync":
        return lambda graph, *arguments: graph.invoke(*arguments).get()
    return lambda graph, *arguments: asyncio.run(graph.ainvoke(*arguments)).get()
