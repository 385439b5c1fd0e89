"""Reads the one value in which a file, Redis or Mongo holds a whole thread, whichever version of Java wrote it."""

from __future__ import annotations

import json
from base64 import b64decode

from saa_graph.checkpoint.java_import.entries import COPY_AGAIN, JavaEntry, checked_entry
from saa_graph.checkpoint.java_import.redisson import KRYO_STRING, redisson_text
from saa_graph.checkpoint.java_import.streams import STREAM_MAGIC, thread_in_stream
from saa_graph.serializer.errors import MAX_SIZE, TOO_LARGE, EncodingError
from saa_graph.serializer.json_text import parse_foreign

_STREAM_IN_BASE64 = "rO0A"
_SNIFFED = 4096


def thread_in(content: str | bytes) -> list[JavaEntry]:
    """The checkpoints, newest first, in a thread stream, its Base64 or a JSON array, bare or as Redisson wraps them."""
    require_size(len(content))
    if isinstance(content, bytes):
        if content.startswith(STREAM_MAGIC):
            return thread_in_stream(content)
        if content.startswith(KRYO_STRING):
            content = redisson_text(content)
    if is_base64_stream(content):
        return thread_in_stream(from_base64(_text_of(content)))
    document = parse_foreign(content)
    if type(document) is str and document.startswith(("[", _STREAM_IN_BASE64)):
        return thread_in(document)
    if type(document) is not list:
        raise EncodingError("it is not a JSON array of checkpoints. Pass the whole value that Java's saver stored.")
    return [checked_entry(number, members)._replace(may_be_typed=False) for number, members in enumerate(document, 1)]


def require_size(size: int) -> None:
    if size > MAX_SIZE:
        raise EncodingError(TOO_LARGE)


def is_base64_stream(content: str | bytes) -> bool:
    return _text_of(content[:_SNIFFED]).lstrip().startswith(_STREAM_IN_BASE64)


def from_base64(text: str) -> bytes:
    try:
        return b64decode("".join(text.split()), validate=True)
    except ValueError:
        raise EncodingError(f"its Base64 is cut short or damaged. {COPY_AGAIN}") from None


def _text_of(content: str | bytes) -> str:
    # A byte that is not text is no Base64 either, and is refused as that.
    text = content if isinstance(content, str) else content.decode(json.detect_encoding(content), "replace")
    return text.lstrip("\ufeff")
