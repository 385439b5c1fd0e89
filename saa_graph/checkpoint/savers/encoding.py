"""Ids as bytes, which every backend keeps and compares exactly, whatever its collation or encoding."""

from collections.abc import Iterable
from hashlib import sha256
from typing import Any

from saa_graph.checkpoint.log.store import Record

DIGEST_SIZE = 16


def to_bytes(text: str) -> bytes:
    return text.encode("utf-8", "surrogatepass")


def to_text(data: bytes) -> str:
    return str(data, "utf-8", "surrogatepass")


def digest(*texts: str) -> bytes:
    """A key of fixed size for ids of any length. The ids are joined by a byte that UTF-8 never uses."""
    return sha256(b"\xff".join(map(to_bytes, texts))).digest()[:DIGEST_SIZE]


def to_records(namespace: str, rows: Iterable[tuple[Any, ...]]) -> list[Record]:
    """Turns rows of `seq`, id and body into records. A Python call for each row would cost as much as the query."""
    new = tuple.__new__
    return [new(Record, (seq, str(name, "utf-8", "surrogatepass"), namespace, body)) for seq, name, body in rows]
