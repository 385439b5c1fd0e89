"""LangGraph. With a saver it runs with `durability="sync"`, so that a step is saved before the next starts."""

import asyncio
import operator
import sqlite3
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager
from itertools import pairwise
from typing import Annotated, Any, TypedDict

from langgraph.channels.delta import DeltaChannel
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.checkpoint.sqlite import SqliteSaver
from langgraph.graph import END, START, StateGraph
from langgraph.types import Send, StreamWriter

from benchmarks.work import CLIENTS, NODE_SECONDS, SHORT_NODES, STAGES, THREAD, Job, Timed, serve, text_turn, tokens

IMPORT = "from langgraph.graph import StateGraph"

Update = dict[str, Any]


def extend(items: list[Any], writes: Sequence[list[Any]]) -> list[Any]:
    return items + [item for write in writes for item in write]


# Each scenario declares only the keys that it uses, because every channel costs time at every step.
class Counter(TypedDict):
    n: int


class Text(TypedDict):
    text: str


class Items(TypedDict):
    items: Annotated[list[Any], operator.add]


class DeltaItems(TypedDict):
    items: Annotated[list[Any], DeltaChannel(extend)]


class Fan(Counter, Items):
    pass


def _connect(path: str) -> sqlite3.Connection:
    connection = sqlite3.connect(path, check_same_thread=False)
    connection.execute("PRAGMA synchronous = FULL")  # The saver turns WAL on.
    return connection


@contextmanager
def saver_for(job: Job) -> Iterator[Any]:
    if job.store == "sqlite":
        with closing(_connect(job.location)) as connection:
            on_disk = SqliteSaver(connection)
            on_disk.setup()
            yield on_disk
    elif job.store == "postgres":
        from langgraph.checkpoint.postgres import PostgresSaver
        from psycopg.rows import dict_row
        from psycopg_pool import ConnectionPool

        options = {"autocommit": True, "prepare_threshold": 0, "row_factory": dict_row}
        pool: Any = ConnectionPool(job.location, kwargs=options, max_size=CLIENTS, open=False)
        with pool:
            on_server = PostgresSaver(pool)
            on_server.setup()
            yield on_server
    else:
        yield InMemorySaver() if job.store == "memory" else None


@contextmanager
def _compiled(graph: Any, job: Job) -> Iterator[Any]:
    with saver_for(job) as saver:
        yield graph.compile(saver)


def _options(job: Job, thread: object = THREAD) -> dict[str, Any]:
    config = {"recursion_limit": job.size + 25}
    if job.store == "off":
        return {"config": config}
    return {"config": {**config, "configurable": {"thread_id": str(thread)}}, "durability": "sync"}


def _chain(schema: Any, names: Sequence[str], node: Callable[..., Any]) -> Any:
    graph = StateGraph(schema)
    for name in names:
        graph.add_node(name, node)
    for source, target in pairwise([START, *names, END]):
        graph.add_edge(source, target)
    return graph


def _cycle(schema: Any, node: Callable[..., Any], router: Callable[..., Any]) -> Any:
    graph = StateGraph(schema).add_node("step", node).add_edge(START, "step")
    return graph.add_conditional_edges("step", router, ["step", END])


def _count(state: Counter) -> Update:
    return {"n": state["n"] + 1}


def _chatting(size: int, delta: bool) -> Any:
    return _cycle(
        DeltaItems if delta else Items,
        lambda state: {"items": [text_turn(state["items"])]},
        lambda state: "step" if len(state["items"]) < size else END,
    )


@contextmanager
def loop(job: Job) -> Iterator[Timed]:
    with _compiled(_cycle(Counter, _count, lambda state: "step" if state["n"] < job.size else END), job) as graph:
        yield lambda: graph.invoke({"n": 0}, **_options(job))["n"]


@contextmanager
def async_loop(job: Job) -> Iterator[Timed]:
    async def count(state: Counter) -> Update:
        return {"n": state["n"] + 1}

    async def route(state: Counter) -> str:
        return "step" if state["n"] < job.size else END

    async def run() -> Any:
        return (await graph.ainvoke({"n": 0}, **_options(job)))["n"]

    with _compiled(_cycle(Counter, count, route), job) as graph:
        yield run


@contextmanager
def chat(job: Job, *, delta: bool = False) -> Iterator[Timed]:
    with _compiled(_chatting(job.size, delta), job) as graph:
        yield lambda: graph.invoke({"items": []}, **_options(job))["items"]


@contextmanager
def load_chat(job: Job, *, delta: bool = False) -> Iterator[Timed]:
    graph, opened = _chatting(job.size, delta), []

    def load() -> Any:
        opened.append(connection := _connect(job.location))
        return graph.compile(SqliteSaver(connection)).get_state(_options(job)["config"]).values["items"]

    yield load
    opened.pop().close()


@contextmanager
def requests(job: Job, *, clients: int = 1) -> Iterator[Timed]:
    with _compiled(_chain(Counter, STAGES, _count), job) as graph:
        yield lambda: serve(lambda n: graph.invoke({"n": n}, **_options(job, n))["n"], job.size, clients)


@contextmanager
def sends(job: Job) -> Iterator[Timed]:
    async def scatter(state: Fan) -> list[Send]:
        return [Send("double", {"n": n}) for n in range(state["n"])]

    async def double(state: Counter) -> Update:
        return {"items": [state["n"] * 2]}

    async def run() -> Any:
        return (await graph.ainvoke({"n": job.size}, **_options(job)))["items"]

    fan = StateGraph(Fan).add_node("double", double).add_conditional_edges(START, scatter, ["double"])
    with _compiled(fan.add_edge("double", END), job) as graph:
        yield run


@contextmanager
def concurrent_runs(job: Job) -> Iterator[Timed]:
    async def wait(state: Counter) -> Update:
        await asyncio.sleep(NODE_SECONDS)
        return {"n": state["n"] + 1}

    async def run() -> Any:
        return [result["n"] for result in await asyncio.gather(*(graph.ainvoke({"n": n}) for n in range(job.size)))]

    with _compiled(_chain(Counter, STAGES, wait), job) as graph:
        yield run


@contextmanager
def chunks(job: Job) -> Iterator[Timed]:
    source = tokens(job.size)

    def speak(state: Text, writer: StreamWriter) -> Update:
        for token in source:
            writer(token)
        return {"text": "".join(source)}

    with _compiled(_chain(Text, ["speak"], speak), job) as graph:
        yield lambda: list(graph.stream({"text": ""}, stream_mode="custom"))


@contextmanager
def async_chunks(job: Job) -> Iterator[Timed]:
    source = tokens(job.size)

    async def speak(state: Text, writer: StreamWriter) -> Update:
        for token in source:
            writer(token)
        return {"text": "".join(source)}

    async def run() -> Any:
        return [chunk async for chunk in graph.astream({"text": ""}, stream_mode="custom")]

    with _compiled(_chain(Text, ["speak"], speak), job) as graph:
        yield run


@contextmanager
def build(job: Job) -> Iterator[Timed]:
    names = [f"node{index}" for index in range(job.size)]

    def run() -> Timed:
        # Not `_count`, whose annotations `add_node` would take time to read.
        graph = _chain(Counter, names, lambda state: {"n": state["n"] + 1}).compile()
        return lambda: graph.invoke({"n": 0}, **_options(job))["n"]

    yield run


def _uneven(size: int, sleeper: Callable[[str, float], Callable[..., Any]]) -> Any:
    graph = StateGraph(Items).add_node("long", sleeper("long", size / 1000)).add_node("join", sleeper("join", 0))
    for name in SHORT_NODES:
        graph.add_node(name, sleeper(name, size / 1000 / len(SHORT_NODES)))
    for source, target in [(START, "long"), *pairwise([START, *SHORT_NODES]), ("join", END)]:
        graph.add_edge(source, target)
    return graph.add_edge(["long", SHORT_NODES[-1]], "join")  # Two separate edges would run the join twice.


@contextmanager
def uneven(job: Job) -> Iterator[Timed]:
    def sleeper(name: str, seconds: float) -> Callable[..., Any]:
        def node(state: Items) -> Update:
            time.sleep(seconds)
            return {"items": [name]}

        return node

    with _compiled(_uneven(job.size, sleeper), job) as graph:
        yield lambda: sorted(graph.invoke({"items": []})["items"])


@contextmanager
def async_uneven(job: Job) -> Iterator[Timed]:
    def sleeper(name: str, seconds: float) -> Callable[..., Any]:
        async def node(state: Items) -> Update:
            await asyncio.sleep(seconds)
            return {"items": [name]}

        return node

    async def run() -> Any:
        return sorted((await graph.ainvoke({"items": []}))["items"])

    with _compiled(_uneven(job.size, sleeper), job) as graph:
        yield run
