"""All that the runs of one compiled graph have in common."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from enum import Enum
from functools import cache, cached_property
from itertools import count
from typing import TYPE_CHECKING, Any, Final, NamedTuple
from weakref import WeakValueDictionary
from zlib import crc32

from saa_graph.model.plan import Plan
from saa_graph.runtime.watchers import Watchers
from saa_graph.state.definition import StateDefinition

if TYPE_CHECKING:
    from saa_graph.serializer.base import PlainTextStateSerializer

_CHILDREN_REMEMBERED = 256


class SubgraphMemory(Enum):
    """What a compiled graph remembers when it runs inside another."""

    PER_CALL = "PER_CALL"
    """It starts empty each time, and a resume goes on where it stopped."""
    PER_THREAD = "PER_THREAD"
    """It keeps its state from one call to the next, under its node's bare id."""
    NONE = "NONE"
    """It saves nothing, and a resume starts it again."""


class ProgramSettings(NamedTuple):
    """What the engine needs of a `CompileConfig`."""

    max_iterations: int = 25
    releases_thread: bool = False
    memory: SubgraphMemory = SubgraphMemory.PER_CALL
    transient_keys: frozenset[str] = frozenset()
    watchers: Watchers | None = None


class Program:
    def __init__(
        self,
        name: str | None,
        plan: Plan,
        definition: StateDefinition,
        settings: ProgramSettings,
        own_serializer: Callable[[], PlainTextStateSerializer | None],
    ) -> None:
        self.name: Final = name
        self.plan: Final = plan
        self.definition: Final = definition
        self.settings: Final = settings
        self.max_iterations = settings.max_iterations
        self._own_serializer = own_serializer
        self._widened: tuple[PlainTextStateSerializer, PlainTextStateSerializer] | None = None
        self._children: dict[str, Program] = {}
        _alive[next(_numbers)] = self

    @staticmethod
    def without_nodes(
        strategies: Mapping[str, Any] | None = None, serializer: PlainTextStateSerializer | None = None
    ) -> Program:
        """Stands in for a graph that this process does not have."""
        definition = StateDefinition(lambda: strategies or {}, None, None, None, ())
        return Program(None, Plan({}, {}), definition, ProgramSettings(), lambda: serializer)

    def set_max_iterations(self, limit: int) -> None:
        self.max_iterations = limit

    def serializer(self, parents: PlainTextStateSerializer | None = None) -> PlainTextStateSerializer:
        """The graph's own serializer or else its parent's, knowing the types in the graph's schemas."""
        base, widened = self._own_serializer() or parents or _default_serializer(), self._widened
        if widened is None or widened[0] is not base:
            including = getattr(base, "including", None)
            widened = self._widened = (base, including(self.definition.types) if including else base)
        return widened[1]

    def serializer_along(self, lineage: Iterable[Program]) -> PlainTextStateSerializer:
        """The serializer of the last of these nested subgraphs."""
        serializer = self.serializer()
        for program in lineage:
            serializer = program.serializer(serializer)
        return serializer

    @cached_property
    def fingerprint(self) -> str:
        """Names the graph in a child's checkpoints, so that a reader finds it wherever its wrapper keeps it."""
        return f"{crc32(ascii((self.name, sorted(self.plan.steps), self.definition.rules.keys())).encode()):08x}"

    def remember_child(self, child: Program) -> None:
        if len(self._children) < _CHILDREN_REMEMBERED:
            self._children[child.fingerprint] = child

    def has_run(self, fingerprint: str) -> bool:
        return fingerprint in self._children

    def find(self, fingerprints: Iterable[str]) -> tuple[Program, ...]:
        """The graphs behind stored fingerprints, as far as this process has them."""
        return tuple(filter(None, map(self._find_child, fingerprints)))

    def _find_child(self, fingerprint: str) -> Program | None:
        """A graph that ran under this one, one of its subgraph nodes, or else any in the process that fits."""
        if fingerprint not in self._children:
            everywhere = [reference() for reference in reversed(_alive.valuerefs())]
            for program in (*_subgraphs_of(self), *everywhere):
                if program is not None and program.fingerprint == fingerprint:
                    return program
        return self._children.get(fingerprint)


def _subgraphs_of(program: Program) -> list[Program]:
    works = [step.work for step in program.plan.steps.values() if step.work is not None]
    direct = [work.graph.program for work in works if work.graph is not None]
    return direct + [inner for each in direct for inner in _subgraphs_of(each)]


_alive: WeakValueDictionary[int, Program] = WeakValueDictionary()
_numbers = count()


@cache
def _default_serializer() -> PlainTextStateSerializer:
    from saa_graph.serializer.jackson import JacksonStateSerializer

    return JacksonStateSerializer()
