"""What the tests run in other processes."""

import signal
from itertools import pairwise
from threading import Lock

from saa_graph import END, START, AppendStrategy, CheckpointStoreException, ConcurrentRunException, StateGraph
from saa_graph.testing.support import config_for, line, new_graph, saving_to

BRANCHES = [[f"{branch}{step}" for step in range(10)] for branch in "abc"]


def counter(saver, steps, on_step=lambda number: None, padding=0):
    """Appends 0, 1, 2 and so on to `log`, each step reading what came before."""

    def step(state):
        number = len(state.get("log", ()))
        on_step(number)
        return {"log": entry(number, padding)}

    graph = StateGraph(lambda: {"log": AppendStrategy()}).add_node("step", step).add_edge(START, "step")
    graph.add_conditional_edges("step", lambda state: str(len(state["log"]) < steps), {"True": "step", "False": END})
    return graph.compile(saving_to(saver).recursion_limit(steps + 2).build())


def entry(number, padding):
    return f"{number:0{padding}}"


def count_until_killed(place, thread_id, steps, padding, pipe):
    """Reports each step as it starts, and waits for the signal if it gets to the end."""
    counter(place.saver(), steps, pipe.send, padding).invoke({}, config_for(thread_id))
    signal.pause()


def branching(saver, on_step):
    """Runs `BRANCHES` side by side, the first in a subgraph. Each node logs its name."""

    def reported(name):
        return lambda state: on_step(name) or {"log": name}

    graph, branches = new_graph(), [{name: reported(name) for name in names} for names in BRANCHES]
    branches[0] = {"child": line(**branches[0]).compile()}
    for branch in branches:
        for name, action in branch.items():
            graph.add_node(name, action)
        for source, target in pairwise([START, *branch, END]):
            graph.add_edge(source, target)
    return graph.compile(saving_to(saver).build())


def branch_until_killed(place, thread_id, pipe):
    lock = Lock()

    def report(name):
        with lock:
            pipe.send(name)

    branching(place.saver(), report).invoke({}, config_for(thread_id))
    signal.pause()


def prune_until_killed(place, thread_id, pipe):
    saver = place.saver()
    graph = line(reply=None).compile(saving_to(saver).build())
    while True:
        turns = len(graph.invoke({}, config_for(thread_id)).get()["log"])
        pipe.send(turns)
        saver.prune(thread_id, 1)


def race(place, name, rounds, start, results):
    """Takes one turn on each thread, at the same moment as the other racer."""
    landed = []
    with place.saver() as saver:
        graph = line(reply=lambda state: {"log": name}).compile(saving_to(saver).build())
        for number in range(rounds):
            start.wait(60)
            try:
                graph.invoke({}, config_for(f"race {number % (rounds // 2)}"))
                landed.append(number)
            except ConcurrentRunException:
                pass
    results.put((name, landed))


def count_on_a_disk_that_fills(place, steps, padding, room):
    """Runs out of room, and then gets it back. Returns the error, the last step started, and both logs."""
    import resource

    started, config = [], config_for("t")
    graph = counter(place.saver(), steps, started.append, padding)
    unlimited = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (room, unlimited[1]))
    try:
        graph.invoke({}, config)
    except CheckpointStoreException as error:
        report = str(error), started[-1], graph.get_state(config).state()["log"]
        resource.setrlimit(resource.RLIMIT_FSIZE, unlimited)
        return *report, graph.invoke(None, config).get()["log"]
    raise AssertionError("The run never ran out of room.")
