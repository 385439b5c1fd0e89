"""Small graphs for the tests of state."""

from itertools import pairwise

from saa_graph import END, START, CompileConfig, RunnableConfig

THREAD = RunnableConfig.builder().thread_id("thread").build()


def writing(**update):
    return lambda state: update


def chain(graph, *actions, pause_before=None):
    """Compiles the actions as the nodes n0, n1 and so on, in a row."""
    names = [f"n{number}" for number in range(len(actions))]
    for name, action in zip(names, actions, strict=True):
        graph.add_node(name, action)
    for source, target in pairwise([START, *names, END]):
        graph.add_edge(source, target)
    if pause_before is None:
        return graph.compile()
    return graph.compile(CompileConfig.builder().interrupt_before(pause_before).build())
