"""Reads the JSON that a person gives."""

from __future__ import annotations

import os
import sys
from pathlib import Path
from typing import Any

from saa_graph.cli.exits import Failure
from saa_graph.serializer.errors import EncodingError as Refusal
from saa_graph.serializer.json_text import parse_foreign

STANDARD_INPUT = "-"


def standard_input() -> bytes:
    return b"" if sys.stdin is None else sys.stdin.buffer.read()


def json_object(option: str, given: str) -> dict[str, Any]:
    """The object in an option's own text, in the file that it names, or on standard input."""
    source: str | bytes
    if given == STANDARD_INPUT:
        name, source = "standard input", standard_input()
    elif _starts_like_json(given.lstrip("'")) and not os.path.isfile(given):
        name, source = option, given
    else:
        name, source = given, _content_of(option, given)
    value = _parsed(name, source)
    if not isinstance(value, dict):
        raise Failure(f'Cannot read {name}: it is not a JSON object. Write it as {{"key": value}}.')
    return value


def answer_in(text: str) -> Any:
    """A JSON value, or else the text itself. A mistyped object or list is refused, not taken for text."""
    try:
        return _parsed("the answer", text)
    except Failure:
        if text.lstrip().startswith(("{", "[")):
            raise
        return text


def _starts_like_json(text: str) -> bool:
    return text.lstrip().startswith(("{", "[", '"'))


def _content_of(option: str, path: str) -> bytes:
    try:
        return Path(path).read_bytes()
    except OSError as error:
        raise Failure(
            f"Cannot read the file {path!r} ({error.strerror}). {option} takes a JSON object, its file, or -."
        ) from None


def _parsed(name: str, source: str | bytes) -> Any:
    try:
        return parse_foreign(source)
    except Refusal as refusal:
        raise Failure(f"Cannot read {name}: {refusal}") from None
