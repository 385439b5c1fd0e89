"""Digests that recognise a value in a later run of its node, in any process."""

from __future__ import annotations

import re
import time
from collections.abc import Callable, Mapping, Set
from datetime import UTC, datetime, timedelta
from hashlib import blake2b
from types import FunctionType, MethodType, ModuleType
from typing import Any

from saa_graph.checkpoint.log.copying import ATOMS

_MAX_NESTED_OBJECTS = 12
"""Data lies less deep. What goes on beyond this is a client or the like, whose insides say nothing about a call."""
_MAX_TIMELESS_PARTS = 300

_CLOCK_TEXT = re.compile(
    r"(\d{4}-\d\d-\d\d)(?:[T ](\d\d:\d\d)[\d:.]*)?|(\d\d:\d\d)[\d:.]*|(\d{10,}(?:\.\d+)?|\d+\.\d{4,})"
)
_UUID_TEXT = re.compile(r"[0-9a-f]{8}(-?[0-9a-f]{4}){3}-?[0-9a-f]{12}")
_RECENT = timedelta(minutes=1)


def digest(value: object) -> str:
    """Equal for values with equal types and contents, whatever the order of their dicts and sets."""
    return _Walk(repr, -1).digest(value) or hashed(type(value).__name__)


def timeless_digest(value: object, ignores_ids: bool = False) -> str:
    """`digest`, with readings of the clock left out. It is empty for a value that is too large to be worth it."""
    return _Walk(_without_time_and_ids if ignores_ids else _without_the_time, _MAX_TIMELESS_PARTS).digest(value)


def hashed(text: str) -> str:
    return blake2b(text.encode(errors="surrogatepass"), digest_size=8).hexdigest()


class _TooLarge(BaseException):
    pass


class _Walk:
    def __init__(self, describe_atom: Callable[[Any], str], max_parts: int) -> None:
        self._describe_atom, self._parts_left = describe_atom, max_parts
        self._seen: dict[int, tuple[object, str]] = {}
        self._depth = 0

    def digest(self, value: object) -> str:
        try:
            return hashed(self._text(value))
        except (RecursionError, _TooLarge):
            return ""

    def _text(self, value: Any) -> str:
        self._parts_left -= 1
        if not self._parts_left:
            raise _TooLarge
        kind = type(value)
        if kind in ATOMS or kind is datetime:
            return hex(value) if kind is int and value.bit_length() > 128 else self._describe_atom(value)
        if id(value) not in self._seen:
            # The first entry stands in for the value inside itself. Holding the value keeps its id from being reused.
            self._seen[id(value)] = (value, "...")
            self._seen[id(value)] = (value, hashed(f"{kind.__name__}({','.join(self._parts(value))})"))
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
        try:
            # What `deepcopy` would rebuild the object from. A lock or a connection has no such form.
            parts = value.__reduce_ex__(4)
            contents = [*parts[1:3], *(list(items or ()) for items in parts[3:5])]
        except Exception:
            return []
        self._depth += 1
        texts = [self._text(contents)]
        self._depth -= 1
        return texts


def _without_the_time(atom: Any) -> str:
    if isinstance(atom, datetime):
        return "now" if abs(datetime.now(atom.tzinfo) - atom) < _RECENT else repr(atom)
    return _CLOCK_TEXT.sub(lambda found: "now" if _is_now(found) else found[0], repr(atom))


def _without_time_and_ids(atom: Any) -> str:
    return "id" if type(atom) is int and atom.bit_length() > 100 else _UUID_TEXT.sub("id", _without_the_time(atom))


def _is_now(found: re.Match[str]) -> bool:
    if found[4]:
        clocks, units = (time.time(), time.monotonic(), time.perf_counter()), (1, 1e3, 1e6, 1e9)
        return any(abs(float(found[4]) / unit - now) < _RECENT.seconds for now in clocks for unit in units)
    moments = [now - back for now in (datetime.now(), datetime.now(UTC)) for back in (timedelta(), _RECENT)]
    date, minute = found[1], found[2] or found[3]
    return any(date in (None, f"{each:%Y-%m-%d}") and minute in (None, f"{each:%H:%M}") for each in moments)
