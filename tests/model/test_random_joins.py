"""In any graph without loops, however its forks and conditions cross, each node that is reached runs once."""

import random

import pytest

import saa_graph as sg
from saa_graph import END, START
from tests.counts import count
from tests.runtime.support import thread


def random_edges(draw):
    """For each node: the targets that it declares, and those of them that a run takes."""
    nodes = [f"n{number}" for number in range(draw.randint(3, 12))]
    edges = {}
    for place, source in enumerate([START, *nodes]):
        later = [*nodes[place : place + 5], END]
        declared = draw.sample(later, min(len(later), draw.choice([1, 1, 2, 2, 3])))
        is_routed = len(declared) > 1 and draw.random() < 0.4
        edges[source] = (declared, draw.sample(declared, draw.randint(1, len(declared))) if is_routed else None)
    return edges


def forerunners(edges):
    """For each node that a run reaches, all nodes that led to it."""
    found = {START: set()}
    for source, (declared, taken) in edges.items():
        for target in (taken or declared) if source in found else ():
            found.setdefault(target, set()).update(found[source], {source} - {START})
    return {node: earlier for node, earlier in found.items() if node not in (START, END)}


def build(edges, seen, asks_at):
    def action(node):
        def act(state):
            if node == asks_at:
                sg.interrupt("go on?")
            seen.append((node, set(state.get("log", ()))))
            return {"log": node}

        return act

    graph = sg.StateGraph({"log": sg.AppendStrategy()})
    for source, (declared, taken) in edges.items():
        if source != START:
            graph.add_node(source, action(source))
        if taken is None:
            graph.add_edge(source, declared)
        else:
            graph.add_conditional_edges(
                source, lambda state, taken=taken: taken if len(taken) > 1 else taken[0], declared
            )
    return graph.compile()


@pytest.mark.parametrize("seed", range(count(100, long=300)))
def test_each_node_runs_once_after_all_that_lead_to_it(seed, driver):
    draw, seen = random.Random(seed), []
    edges = random_edges(draw)
    expected = forerunners(edges)
    log = driver.invoke(build(edges, seen, None), {}, thread()).get("log", [])
    assert sorted(log) == sorted(node for node, _ in seen) == sorted(expected)
    for node, view in seen:
        assert expected[node] <= view
        assert expected[node] <= set(log[: log.index(node)])

    if expected:
        seen.clear()
        graph = build(edges, seen, draw.choice(sorted(expected)))
        assert len(driver.invoke(graph, {}, thread()).interruptions()) == 1
        assert driver.invoke(graph, sg.Command(resume="yes"), thread())["log"] == log
        assert len(seen) == len(log)
