"""Where in the user's code a call is made, and in which of the user's tasks."""

from __future__ import annotations

import gc
import inspect
import sys
from collections.abc import Callable, Sequence
from contextvars import Context
from functools import lru_cache
from types import CodeType, FrameType
from typing import Any, NamedTuple

from saa_graph.checkpoint.log.copying import ATOMS
from saa_graph.runnable_config import RunnableConfig
from saa_graph.runtime.calls.identity import digest, hashed, timeless_digest
from saa_graph.state.over_all_state import OverAllState

_SCHEDULERS = ("asyncio.events", "asyncio.runners", "concurrent.futures.thread", "threading")


class Caller(NamedTuple):
    site: str
    """Digests the lines that led to the call, and the text of their functions."""
    is_apart: bool = False
    """Whether the call comes from a task or a thread of the user's, and not from the node's own flow."""
    frames: Sequence[FrameType] = ()

    def task(self, ignores_ids: bool) -> str:
        """Names that task or thread by its function and the arguments that it started with."""
        arguments = next(filter(None, map(_arguments_of, reversed(self.frames))), [])
        function = self.frames[-1].f_code.co_qualname if self.frames else ""
        return hashed(f"{function} {[timeless_digest(each, ignores_ids) for each in arguments]}")


def find_caller() -> Caller:
    frame: FrameType | None = sys._getframe(1)
    is_engines_work = False
    while frame is not None and _module_of(frame).startswith("saa_graph."):
        is_engines_work |= _module_of(frame) == "saa_graph.runtime.streaming.node_streams"
        frame = frame.f_back
    frames = []
    while (
        frame is not None and not (module := _module_of(frame)).startswith("saa_graph.") and module not in _SCHEDULERS
    ):
        frames.append(frame)
        frame = frame.f_back
    site = hashed(
        " ".join(f"{source_digest(each.f_code)}+{each.f_lineno - each.f_code.co_firstlineno}" for each in frames)
    )
    if is_engines_work or (frame is not None and _module_of(frame).startswith("saa_graph.")):
        return Caller("" if is_engines_work else site)
    return Caller(site, True, frames)


def _module_of(frame: FrameType) -> str:
    return str(frame.f_globals.get("__name__"))


def _arguments_of(frame: FrameType) -> list[object]:
    found = inspect.getargvalues(frame)
    values = [found.locals.get(name) for name in (*found.args, found.varargs, found.keywords) if name]
    captured = [found.locals.get(name) for name in frame.f_code.co_freevars]
    # What tasks capture is often what they share, such as a list of results, so only plain values count.
    values += [each for each in captured if type(each) in (str, int, tuple, dict)]
    values = [each for each in values if not callable(each) and not inspect.isawaitable(each)]
    return [each for each in values if not isinstance(each, (OverAllState, RunnableConfig))]


@lru_cache(maxsize=1024)
def source_digest(code: CodeType) -> str:
    """Changes when the text of a function does."""
    try:
        return hashed(inspect.getsource(code))
    except (OSError, TypeError, SyntaxError):
        return digest((code.co_code, code.co_names, [each for each in code.co_consts if type(each) in ATOMS]))


def code_of(function: Callable[..., Any]) -> CodeType | None:
    target = inspect.unwrap(getattr(function, "func", function))
    return getattr(target if inspect.isroutine(target) else type(target).__call__, "__code__", None)


def count_tasks(loop: Any, belongs: Callable[[Context], bool]) -> int:
    """How many unfinished tasks of a loop have a context that passes a test."""
    import asyncio

    # Before Python 3.12, a task's context is only to be found among the objects that it refers to.
    referents = map(gc.get_referents, asyncio.all_tasks(loop))
    return sum(any(belongs(each) for each in found if type(each) is Context) for found in referents)
