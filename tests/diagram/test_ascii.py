import random
import re
import textwrap

import pytest

from saa_graph import END, START, StateGraph
from saa_graph.diagram import GraphRepresentation
from saa_graph.diagram.text import width_of
from tests.diagram.graphs import AWKWARD_NAMES, awkward, idle, line


def art(graph, conditions=True):
    return graph.get_graph(GraphRepresentation.Type.ASCII, None, conditions).content()


def followed(text):
    """The arrows, found as a reader finds them: down the middle, along a lane, or by name."""
    rows, arrows, current = text.splitlines(), set(), None
    names = [re.search(r"[|(] (n\d+|start|stop) [|)]$", row) for row in rows]
    for number, row in enumerate(rows):
        if names[number]:
            current = names[number][1]
        elif row.endswith(" v"):
            arrows.add((current, next(name[1] for name in names[number:] if name)))
        elif reference := re.search(r"\+--> (\w+)$", row):
            arrows.add((current, reference[1]))
        elif row.endswith("-+") and row.rindex("+") == rows[0].index("(") + 2:
            lane = row.index("+")
            ends = set()
            for step in (-1, 1):
                at = number + step
                while 0 <= at < len(rows) and rows[at][lane : lane + 1] in ("|", "+"):
                    if rows[at][lane] == "+" and names[at]:
                        ends.add(names[at][1])
                    at += step
            (end,) = ends
            arrows.add((current, end))
    return arrows


def test_a_loop_a_subgraph_and_wide_characters():
    graph = StateGraph("Title").add_node("sub", line("审核")).add_edge(START, "sub")
    graph.add_conditional_edges("sub", lambda state: "ok", {"ok": END, "again": "sub"})
    assert art(graph) == textwrap.dedent("""\
        Title

             ( start )
               |
               v
           #= sub =====#
        +--#>( start ) #
        |  #   |       #
        |  #   v       #
        |  # +------+  #
        |  # | 审核 |  #
        |  # +------+  #
        |  #   |       #
        |  #   v       #
        |  # ( stop )  #
        |  #===========#
        |      :
        |      v
        |    < check state >
        +------+ again
               : ok
               v
             ( stop )
        """)


@pytest.mark.parametrize("seed", range(60))
def test_every_arrow_can_be_followed_to_its_target(seed):
    chance = random.Random(seed)
    nodes = [f"n{number}" for number in range(chance.choice([2, 6, 40]))]
    graph, expected = StateGraph(), set()
    for node in nodes:
        graph.add_node(node, idle)
    for node in [START, *nodes]:
        targets = chance.sample([*nodes, END], chance.randint(1, 3))
        graph.add_conditional_edges(node, idle, targets)
        expected |= {(node.replace(START, "start"), target.replace(END, "stop")) for target in targets}
    assert followed(art(graph, conditions=False)) == expected


@pytest.mark.parametrize("name", AWKWARD_NAMES, ids=ascii)
def test_frames_stay_straight_and_printable(name):
    rows = art(line("outer", outer=awkward(name))).splitlines()
    assert len({width_of(row) for row in rows if row.endswith("#")}) == 1
    assert not re.search(r"[\x00-\x1f\x7f-\x9f\u202e\ud800]", "".join(rows))


def test_large_graphs_stay_narrow():
    names = [f"n{number}" for number in range(3000)]
    wide = StateGraph().add_edge(START, names).add_edge(names, END)
    for name in names:
        wide.add_node(name, idle)
    for graph in (line(*names), wide):
        text = art(graph)
        assert re.findall(r"\| (n\d+) \|", text) == names
        assert max(map(len, text.splitlines())) < 50
