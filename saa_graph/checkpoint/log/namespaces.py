"""How visits, children and their tracks are named.

A *visit* is one execution of a step, and is named after the checkpoint that it starts from. Each child of a visit adds
the segment `node:visit#place` to its parent's namespace, so running the step again finds the same children.
"""

from __future__ import annotations

import os
import re
from typing import NamedTuple

from saa_graph.runnable_config import Namespace

_SEGMENT = re.compile(r"(.*):([^:]*)#(b?)\d+", re.DOTALL)


class Segment(NamedTuple):
    node_id: str
    visit: str | None
    """None for the bare node id of a `PER_THREAD` subgraph."""
    is_branch: bool

    @staticmethod
    def parse(segment: str) -> Segment:
        found = _SEGMENT.fullmatch(segment)
        return Segment(segment, None, False) if found is None else Segment(found[1], found[2], bool(found[3]))


def call_segment(node_id: str, visit: str, place: int) -> str:
    return f"{node_id}:{visit}#{place}"


def branch_segment(node_id: str, visit: str, place: int) -> str:
    return f"{node_id}:{visit}#b{place}"


def forked_visit(checkpoint_id: str) -> str:
    """A second visit from one checkpoint, which shares no child or question with the first."""
    return f"{checkpoint_id}+{os.urandom(4).hex()}"


def checkpoint_behind(visit: str) -> str:
    return visit.partition("+")[0]


def track_name(namespace: Namespace) -> str:
    return "".join(["/" + segment.replace("%", "%25").replace("/", "%2F") for segment in namespace])


def namespace_of(track: str) -> Namespace:
    return tuple(segment.replace("%2F", "/").replace("%25", "%") for segment in track.split("/")[1:])
