"""Random nested workflows, each of which can be built as a graph and also worked out directly."""

import itertools
import operator
import random
from dataclasses import dataclass, field

import saa_graph as sg
from saa_graph import END, START

STRATEGIES = {"log": sg.AppendStrategy(), "total": lambda old, new: (old or 0) + new, "last": sg.ReplaceStrategy()}


def writes_of(node_id, state):
    """Depends on all that the node can see, so that a wrong view shows in the result."""
    seen = f"{len(state.get('log', ()))}/{state.get('total', 0)}/{state.get('last')}/{state.get('copy', '')}"
    return {"log": [f"{node_id}@{seen}"], "total": 1, "last": node_id}


def applied(state, writes):
    state = dict(state)
    for update in writes:
        for key, value in update.items():
            state[key] = operator.add(state[key], value) if key in ("log", "total") and key in state else value
    return state


@dataclass
class Block:
    """A part of a workflow with one way in and one way out, between the nodes `<id>` and `<id>.out`."""

    kind: str
    id: str
    parts: list["Block"] = field(default_factory=list)

    def expected_writes(self, state):
        writes = [writes_of(self.id, state)]
        if self.kind == "node":
            return writes

        def run(part, view):
            return part.expected_writes(view)

        at_entry = applied(state, writes)
        match self.kind:
            case "condition":
                writes += run(self.parts[choice(at_entry, len(self.parts))], at_entry)
            case "loop":
                for _ in range(2):
                    writes += run(self.parts[0], applied(state, writes))
                    writes.append(writes_of(f"{self.id}.again", applied(state, writes)))
            case "fork":
                writes += [update for part in self.parts for update in run(part, at_entry)]
            case "pick":
                writes += [update for place in picks(at_entry) for update in run(self.parts[place], at_entry)]
            case "send":
                for copy in range(choice(at_entry, 4)):
                    writes += run(self.parts[0], {**at_entry, "copy": copy})
            case "partial":
                met = run(self.parts[0], at_entry) + run(self.parts[1], at_entry)
                writes += met + run(self.parts[3], applied(at_entry, met)) + run(self.parts[2], at_entry)
            case _:
                for part in self.parts:
                    writes += run(part, applied(state, writes))
        return [*writes, writes_of(f"{self.id}.out", applied(state, writes))]


def choice(state, count):
    return (len(state["log"]) * 7 + state["total"] // 2) % count


def picks(state):
    return [place for place in range(3) if choice(state, 8) >> place & 1]


_PART_COUNTS = {"condition": 2, "loop": 1, "fork": 3, "pick": 3, "send": 1, "partial": 4, "sequence": 2}
_SUBGRAPHS = ("compiled", "invoked", "flattened")


def random_block(seed, depth=3):
    draw, numbers = random.Random(seed), itertools.count()

    def block(depth):
        name = f"n{next(numbers)}"
        if depth == 0 or draw.random() < 0.25:
            return Block("node", name)
        kind = draw.choice([*_PART_COUNTS, *_SUBGRAPHS])
        return Block(kind, name, [block(depth - 1) for _ in range(_PART_COUNTS.get(kind, 1))])

    return Block("sequence", "top", [block(depth)])


class Builder:
    """`make_node(id)` gives each node's action, and `make_wrapper(graph)` that of a node which invokes a graph."""

    def __init__(self, make_node, make_wrapper):
        self.make_node, self.make_wrapper = make_node, make_wrapper

    def graph(self, block):
        graph = sg.StateGraph(STRATEGIES)
        return graph.add_edge(START, block.id).add_edge(self.add(graph, block), END)

    def compiled(self, block, config=None):
        return self.graph(block).compile((config or sg.CompileConfig.builder()).recursion_limit(500).build())

    def add(self, graph, block):
        """Returns the block's last node."""
        entry, out = block.id, f"{block.id}.out"
        graph.add_node(entry, self.make_node(entry))
        if block.kind == "node":
            return entry
        graph.add_node(out, self.make_node(out))
        if block.kind in _SUBGRAPHS:
            inner = self.graph(block.parts[0]) if block.kind == "flattened" else self.compiled(block.parts[0])
            name = f"{entry}.sub"
            graph.add_node(name, self.make_wrapper(inner) if block.kind == "invoked" else inner)
            graph.add_edge(entry, name).add_edge(name, out)
        else:
            self.connect(
                graph, block, [part.id for part in block.parts], [self.add(graph, each) for each in block.parts]
            )
        return out

    def connect(self, graph, block, firsts, lasts):
        entry, out = block.id, f"{block.id}.out"
        match block.kind:
            case "sequence":
                for source, target in zip([entry, *lasts], [*firsts, out], strict=True):
                    graph.add_edge(source, target)
            case "loop":
                again = f"{entry}.again"
                graph.add_node(again, self.make_node(again)).add_edge(entry, firsts[0]).add_edge(lasts[0], again)
                graph.add_conditional_edges(
                    again, lambda state: out if laps(state, entry) == 2 else firsts[0], [out, *firsts]
                )
            case "partial":
                graph.add_edge(entry, firsts[:3]).add_edge(lasts[:2], firsts[3]).add_edge(lasts[2:], out)
            case "fork":
                graph.add_edge(entry, firsts).add_edge(lasts, out)
            case "condition":
                graph.add_conditional_edges(entry, lambda state: firsts[choice(state, 2)], firsts).add_edge(lasts, out)
            case "pick":
                graph.add_parallel_conditional_edges(entry, lambda state: [firsts[at] for at in picks(state)], firsts)
                graph.add_edge(lasts, out)
            case "send":

                def sends(state):
                    return [sg.Send(firsts[0], {"copy": copy}) for copy in range(choice(state, 4))]

                graph.add_conditional_edges(entry, sends, [*firsts, out]).add_edge(lasts, out)


def laps(state, loop_id):
    names = [line.partition("@")[0] for line in reversed(state["log"])]
    return names[: names.index(loop_id)].count(f"{loop_id}.again")
