"""What every engine is asked to do, so that only the engine differs."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any, Literal, NamedTuple, TypeAlias

Store: TypeAlias = Literal["off", "memory", "sqlite", "postgres"]
Timed: TypeAlias = Callable[[], Any]
Turn: TypeAlias = Callable[[Sequence[Any]], Any]

THREAD = "thread"
STAGES = ("parse", "decide", "reply")
NODE_SECONDS = 0.010
MESSAGE_BYTES = 1_000
CLIENTS = 8
SHORT_NODES = tuple(f"short{index}" for index in range(5))
"""One of the uneven branches. Together these take as long as the other branch's single node."""


class Job(NamedTuple):
    """How much to do, and where checkpoints go."""

    size: int
    store: Store
    location: str
    """SQLite's path or PostgreSQL's connection string."""


def text_turn(history: Sequence[Any]) -> str:
    """The next message of a chat, which depends on the history."""
    return f"{len(history)} ".ljust(MESSAGE_BYTES, "x")


def dict_turn(history: Sequence[Any]) -> dict[str, str]:
    """`text_turn` as a mutable message, which a saver cannot simply share."""
    return {"role": "user" if len(history) % 2 == 0 else "assistant", "content": text_turn(history)}


def chat_of(turn: Turn, size: int) -> list[Any]:
    """The messages after `size` turns."""
    history: list[Any] = []
    for _ in range(size):
        history.append(turn(history))
    return history


def tokens(size: int) -> list[str]:
    """The chunks that a model streams."""
    return [f"{index} " for index in range(size)]


def serve(request: Callable[[int], Any], size: int, clients: int) -> list[Any]:
    """The answers to `size` requests, made one after another or from several threads."""
    if clients == 1:
        return [request(index) for index in range(size)]
    with ThreadPoolExecutor(clients) as pool:
        return list(pool.map(request, range(size)))
