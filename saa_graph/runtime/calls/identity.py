"""Digests that recognise a call in a later run of its node, in any process."""

from __future__ import annotations

import inspect
import re
import sys
import time
from collections.abc import Callable, Mapping, Set
from datetime import datetime
from hashlib import blake2b
from types import FrameType, FunctionType, MethodType, ModuleType
from typing import Any

from saa_graph.checkpoint.log.copying import ATOMS
from saa_graph.runnable_config import RunnableConfig
from saa_graph.state.over_all_state import OverAllState

_MAX_NESTED_OBJECTS = 12
"""Data lies less deep. What goes on beyond this is a client or the like, whose insides say nothing about a call."""

_SCHEDULERS = ("asyncio.events", "asyncio.runners", "concurrent.futures.thread", "threading")
_CLOCK_TEXT = re.compile(r"(\d{4}-\d\d-\d\d[T ])?\d\d:\d\d(:\d\d(\.\d+)?)?")
_NUMBER_TEXT = re.compile(r"\d{10,}(\.\d+)?|\d+\.\d{4,}")
_RECENT_SECONDS = 60


def digest(value: object) -> str:
    """Equal for values with equal types and contents, whatever the order of their dicts and sets."""
    return _Walk(repr).digest(value)


class _Walk:
    def __init__(self, describe_atom: Callable[[Any], str]) -> None:
        self._describe_atom = describe_atom
        self._seen: dict[int, tuple[object, str]] = {}
        self._depth = 0

    def digest(self, value: object) -> str:
        try:
            return _hashed(self._text(value))
        except RecursionError:
            return _hashed(type(value).__name__)

    def _text(self, value: Any) -> str:
        kind = type(value)
        if kind in ATOMS or kind is datetime:
            return hex(value) if kind is int and value.bit_length() > 128 else self._describe_atom(value)
        if id(value) not in self._seen:
            # The first entry stands in for the value inside itself. Holding the value keeps its id from being reused.
            self._seen[id(value)] = (value, "...")
            self._seen[id(value)] = (value, _hashed(f"{kind.__name__}({','.join(self._parts(value))})"))
        return self._seen[id(value)][1]

    def _parts(self, value: Any) -> list[str]:
        if isinstance(value, (list, tuple)):
            return [self._text(item) for item in value]
        if isinstance(value, Mapping):
            return sorted(f"{self._text(key)}:{self._text(item)}" for key, item in list(value.items()))
        if isinstance(value, Set):
            return sorted(map(self._text, list(value)))
        if isinstance(value, (type, FunctionType, MethodType, ModuleType)):
            return [getattr(value, "__qualname__", value.__name__)]
        if self._depth >= _MAX_NESTED_OBJECTS:
            return []
        self._depth += 1
        try:
            # What `deepcopy` would rebuild the object from. A lock or a connection has no such form.
            parts = value.__reduce_ex__(4)
            return [self._text([*parts[1:3], *(list(items or ()) for items in parts[3:5])])]
        except (TypeError, ValueError, AttributeError, NotImplementedError, RuntimeError):
            return []
        finally:
            self._depth -= 1


def _hashed(text: str) -> str:
    return blake2b(text.encode(errors="surrogatepass"), digest_size=8).hexdigest()


def source_digest(function: Callable[..., Any]) -> str:
    """Changes when the text of a function does."""
    target = inspect.unwrap(getattr(function, "func", function))
    target = target if inspect.isroutine(target) else type(target).__call__
    try:
        return _hashed(inspect.getsource(target))
    except (OSError, TypeError, SyntaxError):
        code = getattr(target, "__code__", None)
        return digest(code and (code.co_code, code.co_names, [each for each in code.co_consts if type(each) in ATOMS]))


def calling_task() -> str:
    """Names the task or thread of the user's own that is calling, and is empty in the node's own flow.

    Concurrent calls start in any order, so they have no position in their node. They have one in their task, which
    is known by its functions and by the arguments that it was started with.
    """
    frame: FrameType | None = sys._getframe(1)
    while frame is not None and _module_of(frame).startswith("saa_graph."):
        frame = frame.f_back
    frames = []
    while frame is not None and _module_of(frame) not in _SCHEDULERS:
        if _module_of(frame).startswith("saa_graph."):
            return ""
        frames.append(frame)
        frame = frame.f_back
    if not frames:
        return ""
    arguments = next(filter(None, map(_arguments_of, reversed(frames))), [])
    return _Walk(_without_the_time).digest([[each.f_code.co_qualname for each in frames], arguments])


def _module_of(frame: FrameType) -> str:
    return str(frame.f_globals.get("__name__"))


def _arguments_of(frame: FrameType) -> list[object]:
    found = inspect.getargvalues(frame)
    names = [*found.args, *filter(None, (found.varargs, found.keywords))]
    values = [found.locals.get(name) for name in names if name != "self"]
    captured = [found.locals.get(name) for name in frame.f_code.co_freevars]
    values = [each for each in values if not callable(each) and not inspect.isawaitable(each)]
    values = [each for each in values if not isinstance(each, (OverAllState, RunnableConfig))]
    return values + [each for each in captured if type(each) in (str, int)]


def _without_the_time(atom: Any) -> str:
    """The atom's text, with a reading of the clock left out."""
    if isinstance(atom, datetime):
        return "now" if abs(datetime.now(atom.tzinfo) - atom).total_seconds() < _RECENT_SECONDS else repr(atom)
    return _NUMBER_TEXT.sub(
        lambda found: "now" if _is_now(float(found[0])) else found[0], _CLOCK_TEXT.sub("now", repr(atom))
    )


def _is_now(number: float) -> bool:
    clocks = (time.time(), time.monotonic(), time.perf_counter())
    return any(abs(number / unit - now) < _RECENT_SECONDS for now in clocks for unit in (1, 1e3, 1e6, 1e9))
