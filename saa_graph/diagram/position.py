"""Marks where a thread stands."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator

from saa_graph.constants import INTERRUPTED
from saa_graph.diagram.picture import Kind, Tone
from saa_graph.diagram.reading import Places
from saa_graph.errors import GraphStateException
from saa_graph.outputs.node_output import StateSnapshot


def mark_position(places: Places, snapshot: StateSnapshot) -> None:
    if places.shape_at(snapshot.namespace(), _next_of(snapshot)) is None:
        raise GraphStateException(
            f"The thread stands at {_next_of(snapshot)!r}, which is not in this graph. Draw the graph that ran it."
        )
    paused = Counter(places.shape_at(pause.namespace(), pause.node()) for pause in snapshot.interruptions())
    upcoming = Counter(places.shape_at(run.namespace(), _next_of(run)) for run in innermost(snapshot))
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


def innermost(snapshot: StateSnapshot) -> Iterator[StateSnapshot]:
    children = snapshot.subgraphs()
    if not children:
        yield snapshot
    for child in children:
        yield from innermost(child)
