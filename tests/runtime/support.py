import asyncio
import itertools

import saa_graph as sg
from saa_graph import END, START

PATIENCE = 20
"""Seconds to wait for something that must happen, so that a fault fails a test and does not hang it."""


def thread(thread_id="t"):
    return sg.RunnableConfig.builder().thread_id(thread_id).build()


def saving_to(saver):
    return sg.CompileConfig.builder().saver_config(sg.SaverConfig().register(sg.SaverConstant.DB, saver))


def without_checkpoints():
    return sg.CompileConfig.builder().saver_config(sg.SaverConfig())


def chain(**nodes):
    """A graph of these nodes, one after another, with `log` as an append key and `n` as a replace key."""
    graph = sg.StateGraph({"log": sg.AppendStrategy(), "n": sg.ReplaceStrategy()})
    for node_id, action in nodes.items():
        graph.add_node(node_id, action)
    for source, target in itertools.pairwise([START, *nodes, END]):
        graph.add_edge(source, target)
    return graph


def logs(line):
    return lambda state: {"log": line}


class Driver:
    """Calls a graph with `for` and blocking methods, or with `async for` and their async forms."""

    def __init__(self, is_async):
        self.is_async = is_async

    def invoke(self, graph, *args):
        return (asyncio.run(graph.ainvoke(*args)) if self.is_async else graph.invoke(*args)).get()

    def read(self, stream, count=None):
        """Takes all outputs, or this many, and closes the stream."""

        async def read_async():
            outputs = []
            async with stream:
                async for output in stream:
                    outputs.append(output)
                    if len(outputs) == count:
                        break
            return outputs

        if self.is_async:
            return asyncio.run(read_async())
        with stream:
            return list(itertools.islice(stream, count))


class ListSaver(sg.BaseCheckpointSaver):
    """A saver as a Java user would port it."""

    def __init__(self):
        self.threads = {}

    def list(self, config):
        return self.threads.get(config.thread_id().get(), [])[::-1]

    def get(self, config):
        wanted = config.check_point_id().or_else(None)
        return sg.Optional.of_nullable(
            next((each for each in self.list(config) if wanted in (None, each.get_id())), None)
        )

    def put(self, config, checkpoint):
        self.threads.setdefault(config.thread_id().get(), []).append(checkpoint)
        return config.with_check_point_id(checkpoint.get_id())

    def clear(self, config):
        return self.threads.pop(config.thread_id().get(), None) is not None


class Events(sg.GraphLifecycleListener):
    def __init__(self, seen=None, name=""):
        self.seen, self.name = [] if seen is None else seen, name

    def on_start(self, node_id, state, config):
        self.seen.append(f"{self.name}start")

    def before(self, node_id, state, config, cur_time):
        self.seen.append(f"{self.name}before {node_id}")

    def after(self, node_id, state, config, cur_time):
        self.seen.append(f"{self.name}after {node_id}")

    def on_error(self, node_id, state, error, config):
        self.seen.append(f"{self.name}error {node_id} {type(error).__name__}")

    def on_interrupt(self, node_id, state, config):
        self.seen.append(f"{self.name}interrupt {node_id}")

    def on_complete(self, node_id, state, config):
        self.seen.append(f"{self.name}complete")


def heard_by(*listeners):
    builder = sg.CompileConfig.builder()
    for listener in listeners:
        builder.with_lifecycle_listener(listener)
    return builder
