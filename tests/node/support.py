from saa_graph import END, START, AppendStrategy, OverAllState, ReplaceStrategy, StateGraph


def graph_of(*nodes, keys=(), kind=StateGraph, **strategies):
    """The nodes in a row. `messages` appends."""
    graph, last = kind({"messages": AppendStrategy(), **dict.fromkeys(keys, ReplaceStrategy()), **strategies}), START
    for number, node in enumerate(nodes):
        graph.add_node(f"n{number}", node).add_edge(last, last := f"n{number}")
    return graph.add_edge(last, END)


def apply(node, /, **values):
    return node.apply(OverAllState(values))
