import asyncio

import pytest


class SyncDriver:
    def __call__(self, graph, *arguments):
        return graph.invoke(*arguments).get()

    def outputs(self, graph, *arguments):
        return list(graph.stream(*arguments))

    def state(self, graph, config):
        return graph.get_state(config).state()

    def edit(self, graph, config, values):
        return graph.update_state(config, values)


class AsyncDriver:
    def __call__(self, graph, *arguments):
        return asyncio.run(graph.ainvoke(*arguments)).get()

    def outputs(self, graph, *arguments):
        async def collect():
            return [output async for output in graph.stream(*arguments)]

        return asyncio.run(collect())

    def state(self, graph, config):
        return asyncio.run(graph.aget_state(config)).state()

    def edit(self, graph, config, values):
        return asyncio.run(graph.aupdate_state(config, values))


@pytest.fixture(params=[SyncDriver, AsyncDriver], ids=["sync", "async"])
def run(request):
    """Runs a graph and returns its final state, on each driver in turn."""
    return request.param()
