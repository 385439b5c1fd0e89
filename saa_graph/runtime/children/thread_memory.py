"""The memory of a `PER_THREAD` subgraph: finding it, and keeping two copies from writing it at once."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager

from saa_graph.checkpoint.log.journal import Entry
from saa_graph.checkpoint.log.namespaces import Segment, namespace_of, track_name
from saa_graph.errors import GraphRunnerException
from saa_graph.runnable_config import Namespace
from saa_graph.runtime.run import Run


def remembered(run: Run) -> Entry | None:
    """The checkpoint that this call goes on from: its own if it has one, or else the last call's."""
    assert run.track is not None
    session, name = run.session, run.program.name
    entry = run.track.newest(session.rewinds)
    if entry is not None and entry.notes.get("name") != name:
        # The node's bare id belongs to another graph that it invokes.
        run.namespace = (*run.namespace[:-1], f"{run.namespace[-1]}:{name or ''}")
        run.track = session.track(track_name(run.namespace), run.lineage)
        entry = run.track.newest(session.rewinds)
    if entry is None or entry.notes["call"] == run.notes["call"]:
        return entry
    last_call = namespace_of(entry.notes["call"])
    if _are_side_by_side(last_call, run.path):
        raise _clash(run)
    if run.may_have_children and _parting(last_call, run.path) is not None:
        # The node is running again, and had got further than this call.
        return next((each for each in run.track.history() if each.notes["call"] == run.notes["call"]), entry)
    return entry


@contextmanager
def sole_use_of_memory(run: Run) -> Iterator[None]:
    session, memory, steps = run.session, (*run.namespace, run.program.name or ""), run.plan.steps.keys()
    with session.lock:
        last_call, is_running, last_steps = session.memory_users.get(memory, ((), False, steps))
        is_another_graph = last_steps != steps and _parting(last_call, run.path) is not None
        if is_running or is_another_graph or _are_side_by_side(last_call, run.path):
            raise _clash(run)
        session.memory_users[memory] = (run.path, True, steps)
    try:
        yield
    finally:
        session.memory_users[memory] = (run.path, False, steps)


def _clash(run: Run) -> GraphRunnerException:
    return GraphRunnerException(
        f"Node {run.memory_path[-1]!r} runs two copies of a PER_THREAD subgraph at once, and they would overwrite "
        "each other's memory. Use SubgraphMemory.PER_CALL, or give each copy its own node or graph name."
    )


def _parting(one: Namespace, other: Namespace) -> tuple[Segment, Segment] | None:
    """If two calls descend from one visit, the children of it that they lie in."""
    for mine, theirs in zip(one, other, strict=False):
        if mine != theirs:
            children = Segment.parse(mine), Segment.parse(theirs)
            return children if children[0].visit == children[1].visit else None
    return None


def _are_side_by_side(one: Namespace, other: Namespace) -> bool:
    """Whether two calls are in different branches of one fork, however their timing fell."""
    children = _parting(one, other)
    return children is not None and all(child.is_branch for child in children)
