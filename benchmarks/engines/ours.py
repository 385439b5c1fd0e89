"""saa_graph, through its public API."""

import asyncio
import time
from collections.abc import AsyncIterator, Callable, Iterator, Sequence
from contextlib import contextmanager
from itertools import pairwise
from typing import Any

import saa_graph
from benchmarks.vectors import query_rows, unit_vectors
from benchmarks.work import NODE_SECONDS, SHORT_NODES, STAGES, THREAD, Job, Timed, Turn, serve, text_turn, tokens
from saa_graph import (
    END,
    START,
    AppendStrategy,
    BaseCheckpointSaver,
    CompileConfig,
    CompiledGraph,
    MemorySaver,
    OverAllState,
    ReplaceStrategy,
    RunnableConfig,
    SaverConfig,
    SaverConstant,
    Send,
    StateGraph,
    StreamingOutput,
)

IMPORT = "from saa_graph import StateGraph"

Update = dict[str, Any]


@contextmanager
def saver_for(job: Job) -> Iterator[BaseCheckpointSaver | None]:
    if job.store in ("off", "memory"):
        yield MemorySaver() if job.store == "memory" else None
        return
    with (
        saa_graph.SqliteSaver(job.location) if job.store == "sqlite" else saa_graph.PostgresSaver(job.location) as saver
    ):
        saver.get(_thread())  # Connects and makes the tables, which the other engines do before the clock starts too.
        yield saver


def _settings(job: Job, saver: BaseCheckpointSaver | None) -> CompileConfig.Builder:
    savers = SaverConfig() if saver is None else SaverConfig().register(SaverConstant.DB, saver)
    return CompileConfig.builder().saver_config(savers).recursion_limit(job.size + 25)


@contextmanager
def _compiled(graph: StateGraph, job: Job) -> Iterator[CompiledGraph]:
    with saver_for(job) as saver:
        yield graph.compile(_settings(job, saver).build())


def _thread(name: object = THREAD) -> RunnableConfig:
    return RunnableConfig.builder().thread_id(str(name)).build()


def _graph() -> StateGraph:
    return StateGraph({"n": ReplaceStrategy(), "text": ReplaceStrategy(), "items": AppendStrategy()})


def _chain(names: Sequence[str], node: Callable[..., Any]) -> StateGraph:
    graph = _graph()
    for name in names:
        graph.add_node(name, node)
    for source, target in pairwise([START, *names, END]):
        graph.add_edge(source, target)
    return graph


def _cycle(node: Callable[..., Any], router: Callable[..., Any]) -> StateGraph:
    return _graph().add_node("step", node).add_edge(START, "step").add_conditional_edges("step", router, ["step", END])


def _count(state: OverAllState) -> Update:
    return {"n": state["n"] + 1}


def _counting(size: int) -> StateGraph:
    return _cycle(_count, lambda state: "step" if state["n"] < size else END)


def _chatting(size: int, turn: Turn) -> StateGraph:
    return _cycle(
        lambda state: {"items": [turn(state["items"])]}, lambda state: "step" if len(state["items"]) < size else END
    )


@contextmanager
def loop(job: Job) -> Iterator[Timed]:
    with _compiled(_counting(job.size), job) as graph:
        yield lambda: graph.invoke({"n": 0}, _thread()).get()["n"]


@contextmanager
def async_loop(job: Job) -> Iterator[Timed]:
    async def count(state: OverAllState) -> Update:
        return {"n": state["n"] + 1}

    async def route(state: OverAllState) -> str:
        return "step" if state["n"] < job.size else END

    async def run() -> Any:
        return (await graph.ainvoke({"n": 0}, _thread())).get()["n"]

    with _compiled(_cycle(count, route), job) as graph:
        yield run


@contextmanager
def observed_loop(job: Job, *, recording: bool) -> Iterator[Timed]:
    from opentelemetry.sdk.metrics import MeterProvider
    from opentelemetry.sdk.metrics.export import InMemoryMetricReader
    from opentelemetry.sdk.trace import TracerProvider

    from saa_graph.observation import ObservationRegistry

    reader = InMemoryMetricReader()  # With no reader, the SDK would not aggregate measurements.
    tracers, meters = TracerProvider(shutdown_on_exit=False), MeterProvider([reader], shutdown_on_exit=False)
    registry = ObservationRegistry.create(tracers, meters) if recording else ObservationRegistry.NOOP
    with saver_for(job) as saver:
        graph = _counting(job.size).compile(_settings(job, saver).observation_registry(registry).build())
        yield lambda: graph.invoke({"n": 0}, _thread()).get()["n"]
    assert (reader.get_metrics_data() is not None) == recording


@contextmanager
def chat(job: Job, *, turn: Turn = text_turn) -> Iterator[Timed]:
    with _compiled(_chatting(job.size, turn), job) as graph:
        yield lambda: graph.invoke({"items": []}, _thread()).get()["items"]


@contextmanager
def load_chat(job: Job) -> Iterator[Timed]:
    graph, opened = _chatting(job.size, text_turn), []

    def load() -> Any:
        opened.append(saver := saa_graph.SqliteSaver(job.location))
        return graph.compile(_settings(job, saver).build()).get_state(_thread()).state()["items"]

    yield load
    opened.pop().close()


@contextmanager
def requests(job: Job, *, clients: int = 1) -> Iterator[Timed]:
    with _compiled(_chain(STAGES, _count), job) as graph:
        yield lambda: serve(lambda n: graph.invoke({"n": n}, _thread(n)).get()["n"], job.size, clients)


@contextmanager
def sends(job: Job) -> Iterator[Timed]:
    async def scatter(state: OverAllState) -> list[Send]:
        return [Send("double", {"n": n}) for n in range(state["n"])]

    async def double(state: OverAllState) -> Update:
        return {"items": [state["n"] * 2]}

    async def run() -> Any:
        return (await graph.ainvoke({"n": job.size}, _thread())).get()["items"]

    fan = _graph().add_node("double", double).add_conditional_edges(START, scatter, ["double"]).add_edge("double", END)
    with _compiled(fan, job) as graph:
        yield run


@contextmanager
def concurrent_runs(job: Job) -> Iterator[Timed]:
    async def wait(state: OverAllState) -> Update:
        await asyncio.sleep(NODE_SECONDS)
        return {"n": state["n"] + 1}

    async def run() -> Any:
        results = await asyncio.gather(*(graph.ainvoke({"n": n}) for n in range(job.size)))
        return [result.get()["n"] for result in results]

    with _compiled(_chain(STAGES, wait), job) as graph:
        yield run


@contextmanager
def chunks(job: Job) -> Iterator[Timed]:
    source = tokens(job.size)
    with _compiled(_chain(["speak"], lambda state: {"text": (token for token in source)}), job) as graph:
        yield lambda: [output.chunk() for output in graph.stream() if isinstance(output, StreamingOutput)]


@contextmanager
def async_chunks(job: Job) -> Iterator[Timed]:
    source = tokens(job.size)

    async def model() -> AsyncIterator[str]:
        for token in source:
            yield token

    async def speak(state: OverAllState) -> Update:
        return {"text": model()}

    async def run() -> Any:
        return [output.chunk() async for output in graph.stream() if isinstance(output, StreamingOutput)]

    with _compiled(_chain(["speak"], speak), job) as graph:
        yield run


@contextmanager
def build(job: Job) -> Iterator[Timed]:
    names = [f"node{index}" for index in range(job.size)]

    def run() -> Timed:
        graph = _chain(names, _count).compile(_settings(job, None).build())
        return lambda: graph.invoke({"n": 0}).get()["n"]

    yield run


def _uneven(size: int, sleeper: Callable[[str, float], Callable[..., Any]]) -> StateGraph:
    graph = _graph().add_node("long", sleeper("long", size / 1000)).add_node("join", sleeper("join", 0))
    for name in SHORT_NODES:
        graph.add_node(name, sleeper(name, size / 1000 / len(SHORT_NODES)))
    for source, target in [*pairwise([START, "long", "join", END]), *pairwise([START, *SHORT_NODES, "join"])]:
        graph.add_edge(source, target)
    return graph


@contextmanager
def uneven(job: Job) -> Iterator[Timed]:
    def sleeper(name: str, seconds: float) -> Callable[..., Any]:
        def node(state: OverAllState) -> Update:
            time.sleep(seconds)
            return {"items": [name]}

        return node

    with _compiled(_uneven(job.size, sleeper), job) as graph:
        yield lambda: sorted(graph.invoke().get()["items"])


@contextmanager
def async_uneven(job: Job) -> Iterator[Timed]:
    def sleeper(name: str, seconds: float) -> Callable[..., Any]:
        async def node(state: OverAllState) -> Update:
            await asyncio.sleep(seconds)
            return {"items": [name]}

        return node

    async def run() -> Any:
        return sorted((await graph.ainvoke()).get()["items"])

    with _compiled(_uneven(job.size, sleeper), job) as graph:
        yield run


@contextmanager
def vector_search(job: Job) -> Iterator[Timed]:
    from saa_graph.ai import Document, EmbeddingModel, SimpleVectorStore

    class Rows(EmbeddingModel):
        def embed_all(self, texts: list[str]) -> Any:
            return vectors[list(map(int, texts))]

    vectors, store = unit_vectors(job.size), SimpleVectorStore(Rows())
    store.add(Document(str(row)) for row in range(job.size))
    yield lambda: [int(store.similarity_search(str(row))[0].text) for row in query_rows(job.size)]
