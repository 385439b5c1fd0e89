"""Actions at the top level of a module, where another process can find them."""

import asyncio
import os
import time
from pathlib import Path
from threading import Lock

from saa_graph import (
    END,
    START,
    AppendStrategy,
    Command,
    NodeAction,
    StateGraph,
    StreamingChatGenerator,
    StreamingOutput,
    interrupt,
)


def note_call(state, name):
    """Counts calls in a file, which every process sees."""
    path = Path(state["folder"], name)
    with path.open("a") as file:
        file.write("x")
    return len(path.read_text())


def square(state):
    n = state["n"]
    calls = note_call(state, str(n))
    if n == 2:
        return {"log": f"{interrupt({'n': n})} and {interrupt('sure?')}"}
    if n == 4 and calls == 1:
        raise ConnectionError("once")
    return {"log": n * n}


def fail_twice(state):
    state.update_state({"log": "attempt"})
    if note_call(state, "calls") < 3:
        raise ConnectionError
    return {"log": "done"}


def wait_for_release(state):
    note_call(state, "entered")
    while not Path(state["folder"], "release").exists():
        time.sleep(0.01)
    return {"log": "late"}


def process_id(state):
    return {"log": os.getpid()}


def nothing(state):
    return None


def own_list(state):
    return {"log": state["log"]}


def own_list_and_more(state):
    return {"log": [*state["log"], "more"]}


def own_state(state):
    return state


def own_data(state):
    return {**state.data(), "x": 1}


def through_the_state(state):
    state.update_state({"log": "written"})
    return {"x": state["log"][-1]}


def own_strategy(state):
    state.register_key_and_strategy("extra", AppendStrategy())
    state.input({"extra": 1})
    return {"extra": 2}


def reduced(state):
    return {"total": 2}


def removal(state):
    return {"input": None}


def with_config(state, config):
    return {"x": (config.thread_id().get(), config.metadata("user").get(), len(config.namespace()))}


async def awaited(state):
    await asyncio.sleep(0)
    return {"log": "async"}


def chunks(state):
    return {"text": iter("abc"), "log": "streamed"}


def returning_generator(state):
    def generate():
        yield "a"
        yield StreamingOutput("b", "label", state)
        return {"log": "returned"}

    return {"text": generate()}


async def async_chunks(state):
    async def generate():
        yield "a"
        yield "b"

    return {"text": generate()}


def chat(state):
    builder = StreamingChatGenerator.builder().starting_node("model").starting_state(state)
    return {"text": builder.map_result(lambda reply: {"x": reply.upper()}).build(iter(["a", "b"]))}


def writes_after_its_chunks(state):
    def generate():
        yield "a"
        state.update_state({"log": "from the generator"})

    return {"text": generate()}


def goto(state):
    return Command("join", {"log": "jumped", "text": iter("ab")})


def to_parent(state):
    return Command("last", {"log": "left"}, graph=Command.PARENT)


def inner_graph(state):
    graph = StateGraph(lambda: {"log": AppendStrategy()}).add_node("c", lambda state: {"log": "child"})
    return graph.add_edge(START, "c").add_edge("c", END).compile().invoke(state)


def inner_graph_with_config(state, config):
    graph = StateGraph(lambda: {"log": AppendStrategy()}).add_node("c", lambda state: {"log": "child"})
    return graph.add_edge(START, "c").add_edge("c", END).compile().invoke(state, config)


def inner_question(state):
    graph = StateGraph(dict).add_node("c", lambda state: {"answer": interrupt("inner?")})
    return {"x": graph.add_edge(START, "c").add_edge("c", END).compile().invoke({}).get().get("answer")}


class Counter(NodeAction):
    def apply(self, state):
        return {"log": len(state["log"])}


async def asks_async(state):
    return {"log": interrupt("?")}


async def asks_in_a_task_group(state):
    async def ask():
        return interrupt("?")

    async with asyncio.TaskGroup() as group:
        task = group.create_task(ask())
    return {"log": task.result()}


def asks_in_a_stream(state):
    def generate():
        yield "a"
        return {"log": interrupt("?")}

    return {"text": generate()}


def asks_and_swallows(state):
    try:
        return {"log": interrupt("?")}
    except BaseException:
        return {"log": "swallowed"}


def changes_in_place(state):
    state["plan"]["done"] = True


def wrong_result(state):
    return 7


def unpicklable_result(state):
    return {"x": Lock()}


class TwoPartError(Exception):
    """Like many clients' errors, it pickles but cannot be unpickled."""

    def __init__(self, status, *, body):
        super().__init__(f"status {status}")


def unpicklable_error(state):
    raise TwoPartError(500, body="")


def fails_in_a_stream(state):
    def generate():
        yield "a"
        raise ConnectionError

    return {"text": generate()}


def dies(state):
    os._exit(1)
