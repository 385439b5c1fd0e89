"""Reads the JSON that a person gives."""

from __future__ import annotations

import os
import sys
from typing import Any

from saa_graph.cli.exits import Failure
from saa_graph.input_files import read_file
from saa_graph.serializer.errors import EncodingError
from saa_graph.serializer.json_text import parse_foreign

STANDARD_INPUT = "-"


def content_of(path: str, advice: str) -> bytes:
    """The bytes of a file, or of standard input if the path is `-`. `advice` ends the error message."""
    if path == STANDARD_INPUT:
        return b"" if sys.stdin is None else sys.stdin.buffer.read()
    return read_file(path, lambda cause: Failure(f"Cannot read the file {path!r} ({cause}). {advice}"))


def json_object(option: str, given: str) -> dict[str, Any]:
    """The object in an option's own text, in the file that it names, or on standard input."""
    source: str | bytes
    if _starts_like_json(given.lstrip("'")) and not os.path.isfile(given):
        name, source = option, given
    else:
        name = "standard input" if given == STANDARD_INPUT else given
        source = content_of(given, f"{option} takes a JSON object, its file, or -.")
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


def _parsed(name: str, source: str | bytes) -> Any:
    try:
        return parse_foreign(source)
    except EncodingError as error:
        raise Failure(f"Cannot read {name}: {error}") from None
