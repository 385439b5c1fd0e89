from itertools import pairwise

from saa_graph import END, START, AppendStrategy, ReplaceStrategy, RunnableConfig, StateGraph


def strategies():
    return {"log": AppendStrategy(), "value": ReplaceStrategy()}


def logs(entry):
    return lambda state: {"log": entry}


def chain(*node_ids, graph=None, **actions):
    """START, then nodes that log their ids, then the given actions, then END."""
    graph = graph or StateGraph(strategies)
    actions = {node_id: logs(node_id) for node_id in node_ids} | actions
    for node_id, action in actions.items():
        graph.addNode(node_id, action)
    for source, target in pairwise([START, *actions, END]):
        graph.addEdge(source, target)
    return graph


def choice(router):
    """After `ask`, the labels `l` and `r` lead to `left` and `right`."""
    graph = StateGraph(strategies).addNode("ask", logs("ask")).addEdge(START, "ask")
    for node_id in ("left", "right"):
        graph.addNode(node_id, logs(node_id)).addEdge(node_id, END)
    return graph.addConditionalEdges("ask", router, {"l": "left", "r": "right"})


def fork(**branches):
    graph = StateGraph(strategies)
    for node_id, action in branches.items():
        graph.addNode(node_id, action).addEdge(START, node_id).addEdge(node_id, END)
    return graph


def thread(thread_id="t"):
    return RunnableConfig.builder().threadId(thread_id).build()


def nodes_of(outputs):
    return [output.node() for output in outputs]
