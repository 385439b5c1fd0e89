"""Apache Burr. An application holds one run's state, so each run makes its own from a graph that is built once.

Burr has no async conditions, so its async scenarios route with plain ones. Its in-memory persister keeps states by
reference, without copying their values.
"""

# Burr's constructors have no annotations, and its parallel actions declare only their sync form.
# mypy: disable-error-code="no-untyped-call, override, type-arg, var-annotated"

import asyncio
import sqlite3
from collections.abc import AsyncIterator, Callable, Iterator, Sequence
from contextlib import closing, contextmanager
from itertools import pairwise
from typing import Any

from burr.core import ApplicationBuilder, Condition, GraphBuilder, State, action
from burr.core.action import streaming_action
from burr.core.parallelism import MapStates
from burr.core.persistence import AsyncInMemoryPersister, InMemoryPersister, SQLitePersister

from benchmarks.work import NODE_SECONDS, STAGES, THREAD, Job, Timed, serve, text_turn, tokens

IMPORT = "from burr.core import ApplicationBuilder"

_PARTITION = "benchmark"


def _open(path: str) -> Any:
    connection = sqlite3.connect(path)
    connection.execute("PRAGMA journal_mode = WAL")
    connection.execute("PRAGMA synchronous = FULL")
    return SQLitePersister(path, connection=connection)


@contextmanager
def _persister(job: Job) -> Iterator[Any]:
    if job.store == "sqlite":
        persister = _open(job.location)
        with closing(persister.connection):
            persister.initialize()
            yield persister
    else:
        yield InMemoryPersister() if job.store == "memory" else None


def _application(graph: Any, state: dict[str, Any], persister: Any = None, thread: object = THREAD) -> Any:
    """A builder for one run. With a persister it first looks for the thread, as the other engines do."""
    entry = graph.actions[0].name
    builder = ApplicationBuilder().with_graph(graph)
    if persister is None:
        return builder.with_entrypoint(entry).with_state(**state)
    builder = builder.with_identifiers(app_id=str(thread), partition_key=_PARTITION).with_state_persister(persister)
    return builder.initialize_from(persister, resume_at_next_action=True, default_state=state, default_entrypoint=entry)


def _chain(names: Sequence[str], node: Any) -> Any:
    return GraphBuilder().with_actions(**dict.fromkeys(names, node)).with_transitions(*pairwise(names)).build()


def _cycle(node: Any, key: str, goes_on: Callable[[State], bool]) -> Any:
    again = ("step", "step", Condition.lmda(goes_on, [key]))
    return GraphBuilder().with_actions(step=node, end=_end).with_transitions(again, ("step", "end")).build()


@action(reads=[], writes=[])
def _end(state: State) -> State:
    return state


@action(reads=["n"], writes=["n"])
def _count(state: State) -> State:
    return state.update(n=state["n"] + 1)


@contextmanager
def loop(job: Job) -> Iterator[Timed]:
    graph = _cycle(_count, "n", lambda state: state["n"] < job.size)
    with _persister(job) as persister:
        yield lambda: _application(graph, {"n": 0}, persister).build().run(halt_before=["end"])[2]["n"]


@contextmanager
def async_loop(job: Job) -> Iterator[Timed]:
    @action(reads=["n"], writes=["n"])
    async def count(state: State) -> State:
        return state.update(n=state["n"] + 1)

    async def run() -> Any:
        application = await _application(graph, {"n": 0}, AsyncInMemoryPersister()).abuild()
        return (await application.arun(halt_before=["end"]))[2]["n"]

    graph = _cycle(count, "n", lambda state: state["n"] < job.size)
    yield run


@contextmanager
def chat(job: Job) -> Iterator[Timed]:
    @action(reads=["items"], writes=["items"])
    def reply(state: State) -> State:
        return state.append(items=text_turn(state["items"]))

    graph = _cycle(reply, "items", lambda state: len(state["items"]) < job.size)
    with _persister(job) as persister:
        yield lambda: _application(graph, {"items": []}, persister).build().run(halt_before=["end"])[2]["items"]


@contextmanager
def load_chat(job: Job) -> Iterator[Timed]:
    opened = []

    def load() -> Any:
        opened.append(persister := _open(job.location))
        return persister.load(_PARTITION, THREAD)["state"]["items"]

    yield load
    opened.pop().cleanup()


@contextmanager
def requests(job: Job) -> Iterator[Timed]:
    def request(n: int) -> Any:
        return _application(graph, {"n": n}, persister, n).build().run(halt_after=[STAGES[-1]])[2]["n"]

    graph = _chain(STAGES, _count)
    with _persister(job) as persister:
        yield lambda: serve(request, job.size, clients=1)


@action(reads=["n"], writes=["n"])
async def _double(state: State) -> State:
    return state.update(n=state["n"] * 2)


class _Scatter(MapStates):
    reads = property(lambda self: ["n"])
    writes = property(lambda self: ["items"])

    def is_async(self) -> bool:
        return True

    def action(self, state: State, inputs: Any) -> Any:
        return _double

    async def states(self, state: State, context: Any, inputs: Any) -> AsyncIterator[State]:
        for n in range(state["n"]):
            yield state.update(n=n)

    async def reduce(self, state: State, results: Any) -> State:
        return state.update(items=[result["n"] async for result in results])


@contextmanager
def sends(job: Job) -> Iterator[Timed]:
    async def run() -> Any:
        application = await _application(graph, {"n": job.size}).abuild()
        return (await application.arun(halt_after=["scatter"]))[2]["items"]

    graph = _chain(["scatter"], _Scatter())
    yield run


@contextmanager
def concurrent_runs(job: Job) -> Iterator[Timed]:
    @action(reads=["n"], writes=["n"])
    async def wait(state: State) -> State:
        await asyncio.sleep(NODE_SECONDS)
        return state.update(n=state["n"] + 1)

    async def one(n: int) -> Any:
        application = await _application(graph, {"n": n}).abuild()
        return (await application.arun(halt_after=[STAGES[-1]]))[2]["n"]

    async def run() -> Any:
        return await asyncio.gather(*map(one, range(job.size)))

    graph = _chain(STAGES, wait)
    yield run


@contextmanager
def chunks(job: Job) -> Iterator[Timed]:
    @streaming_action(reads=[], writes=["text"])
    def speak(state: State) -> Iterator[Any]:
        for token in source:
            yield {"token": token}, None
        yield {}, state.update(text="".join(source))

    def run() -> Any:
        _, stream = _application(graph, {}).build().stream_result(halt_after=["speak"])
        return [chunk["token"] for chunk in stream]

    source, graph = tokens(job.size), _chain(["speak"], speak)
    yield run


@contextmanager
def async_chunks(job: Job) -> Iterator[Timed]:
    @streaming_action(reads=[], writes=["text"])
    async def speak(state: State) -> AsyncIterator[Any]:
        for token in source:
            yield {"token": token}, None
        yield {}, state.update(text="".join(source))

    async def run() -> Any:
        application = await _application(graph, {}).abuild()
        _, stream = await application.astream_result(halt_after=["speak"])
        return [chunk["token"] async for chunk in stream]

    source, graph = tokens(job.size), _chain(["speak"], speak)
    yield run


@contextmanager
def build(job: Job) -> Iterator[Timed]:
    names = [f"node{index}" for index in range(job.size)]

    def run() -> Timed:
        builder = ApplicationBuilder().with_actions(**dict.fromkeys(names, _count)).with_transitions(*pairwise(names))
        application = builder.with_entrypoint(names[0]).with_state(n=0).build()
        return lambda: application.run(halt_after=[names[-1]])[2]["n"]

    yield run
