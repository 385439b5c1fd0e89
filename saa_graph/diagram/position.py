"""Marks where a thread stands."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator

from saa_graph.checkpoint.log.namespaces import Segment
from saa_graph.constants import INTERRUPTED
from saa_graph.diagram.picture import Kind, Shape, Tone
from saa_graph.diagram.reading import Places
from saa_graph.errors import GraphStateException
from saa_graph.outputs.node_output import StateSnapshot
from saa_graph.runnable_config import Namespace


def mark_position(places: Places, snapshot: StateSnapshot) -> None:
    if _shape_at(places, snapshot.namespace(), _next_of(snapshot)) is None:
        raise GraphStateException(
            f"The thread stands at {_next_of(snapshot)!r}, which is not in this graph. Draw the graph that ran it."
        )
    paused = Counter(_shape_at(places, pause.namespace(), pause.node()) for pause in snapshot.interruptions())
    upcoming = Counter(_shape_at(places, run.namespace(), _next_of(run)) for run in _innermost(snapshot))
    for shape, count in (upcoming - paused).items():
        if shape is not None:
            shape.note(_counted("finished" if shape.kind is Kind.END else "next", count), Tone.NEXT)
    for shape, count in paused.items():
        if shape is not None:
            shape.note(_counted("paused here", count), Tone.PAUSED)


def _counted(note: str, count: int) -> str:
    return note if count == 1 else f"{note}, {count} times"


def _next_of(snapshot: StateSnapshot) -> str:
    following = snapshot.next()
    return snapshot.node() if following is None or following == INTERRUPTED else following


def _innermost(snapshot: StateSnapshot) -> Iterator[StateSnapshot]:
    children = snapshot.subgraphs()
    if not children:
        yield snapshot
    for child in children:
        yield from _innermost(child)


def _shape_at(places: Places, namespace: Namespace, step_id: str) -> Shape | None:
    """A step's shape. For a step of a graph that a node invokes, which is not drawn, that node's shape."""
    for segment in namespace:
        node_id, _, is_branch, _ = Segment.parse(segment)
        if is_branch:
            continue
        if node_id not in places.shapes:
            # The namespace of a node's second PER_THREAD graph also holds that graph's name.
            node_id = node_id.rpartition(":")[0]
        if node_id not in places.subgraphs:
            return places.shapes.get(node_id)
        places = places.subgraphs[node_id]
    return places.shapes.get(step_id)
