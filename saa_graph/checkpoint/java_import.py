"""Imports a thread that the Java engine saved."""

from __future__ import annotations

import os
from contextlib import suppress
from io import BytesIO
from typing import TYPE_CHECKING, Any

from saa_graph.checkpoint.checkpoint import Checkpoint
from saa_graph.errors import GraphRunnerException, GraphStateException
from saa_graph.input_files import read_file
from saa_graph.runnable_config import RunnableConfig
from saa_graph.serializer.decoder import decode
from saa_graph.serializer.errors import MAX_SIZE, TOO_DEEP, TOO_LARGE, EncodingError
from saa_graph.serializer.json_text import parse_foreign

if TYPE_CHECKING:
    from saa_graph.checkpoint.saver import BaseCheckpointSaver

_STREAM_HEADER = b"\xac\xed\x00\x05"
_LENGTH_BYTES_BY_BLOCK = {0x77: 1, 0x7A: 4}
_OBJECT_RECORDS = range(0x70, 0x7F)
_LONGEST_PATH = 4096
_COPY_AGAIN = "Copy it from the Java side again, byte for byte."


def import_java_thread(
    source: str | bytes | os.PathLike[str], saver: BaseCheckpointSaver, thread_id: str
) -> RunnableConfig:
    """Copy the checkpoints of a thread that Java saved, so that it can be resumed here.

        config = import_java_thread("thread-42.saver", saver, "42")
        graph.invoke(None, config)

    If a step fails, nothing is imported.

    Args:
        source: The path of a `.saver` file, the JSON text that Java's Redis and Mongo savers store, the path of a
            file with that text, or the bytes of either kind of file.
        saver: The saver to copy the checkpoints into.
        thread_id: The thread's id in `saver`. That thread must have no checkpoints yet.

    Returns:
        The config that selects the imported thread.

    Raises:
        SerializationException: The source cannot be read, is too large, or does not hold Java checkpoints.
        GraphRunnerException: The thread already has checkpoints.
        GraphStateException: `saver` is not a saver, or `thread_id` is empty.
        CheckpointStoreException: The saver cannot write.
    """
    if not isinstance(thread_id, str) or not thread_id:
        raise GraphStateException("The thread to import into needs an id. Pass a str that is not empty.")
    if not all(callable(getattr(saver, name, None)) for name in ("get", "put", "clear")):
        raise GraphStateException(f"saver is of type {type(saver).__name__}. Pass a saver, such as SqliteSaver(path).")
    checkpoints = _read(source)
    config = RunnableConfig.builder().thread_id(thread_id).build()
    if saver.get(config).is_present():
        raise GraphRunnerException(
            f"Thread {thread_id!r} already has checkpoints. Import under another id, or delete that thread first."
        )
    try:
        for checkpoint in reversed(checkpoints):
            saver.put(config, checkpoint)
    except BaseException as error:
        try:
            saver.clear(config)
        except Exception:
            error.add_note(f"Thread {thread_id!r} may be partly imported. Delete it before you import again.")
        raise
    return config


def _read(source: object) -> list[Checkpoint]:
    """The source's checkpoints, newest first."""
    path = _path_in(source)
    name = "the Java thread" if path is None else f"the Java thread in {path!r}"
    try:
        if path is not None and os.path.isfile(path) and os.path.getsize(path) > MAX_SIZE:
            raise EncodingError(TOO_LARGE)
        content = source if path is None else read_file(path, _unreadable)
        if isinstance(content, (bytes, bytearray, memoryview)) and content[:2] == _STREAM_HEADER[:2]:
            return _checkpoints_of(_entries_in_stream(bytes(content)))
        return _checkpoints_of(parse_foreign(content))
    except EncodingError as error:
        raise error.exception("import", name) from None
    except RecursionError:
        raise EncodingError(TOO_DEEP).exception("import", name) from None


def _path_in(source: object) -> str | None:
    if isinstance(source, os.PathLike):
        return os.fsdecode(source)
    if not isinstance(source, str) or len(source) > _LONGEST_PATH:
        return None
    # Errors quote a path and must not quote state, so text that could be JSON is a path only if that file exists.
    could_be_json = not source.strip() or any(mark in source for mark in '[{"\n')
    return source if not could_be_json or os.path.isfile(source) else None


def _unreadable(cause: str) -> EncodingError:
    return EncodingError(f"the file cannot be read ({cause}). Pass a .saver file's path, or the JSON text.")


def _checkpoints_of(entries: Any) -> list[Checkpoint]:
    if type(entries) is not list:
        raise EncodingError("it is not a JSON array of checkpoints. Pass the whole value that Java's saver stored.")
    if not entries:
        raise EncodingError(
            "it has no checkpoints. Check that it is the right thread, and that Java did not release it."
        )
    checkpoints, ids = [], set()
    for number, entry in enumerate(entries, 1):
        _check(entry, number)
        builder = Checkpoint.builder().node_id(entry.get("nodeId")).next_node_id(entry.get("nextNodeId"))
        # Java's updateState repeats an id, and a lookup there finds the newest. The older ones get ids of their own.
        if entry["id"] not in ids:
            ids.add(entry["id"])
            builder.id(entry["id"])
        checkpoints.append(builder.state(entry["state"]).build())
    return checkpoints


def _check(entry: Any, number: int) -> None:
    if type(entry) is not dict:
        raise EncodingError(f"checkpoint {number} is not a JSON object. {_COPY_AGAIN}")
    if type(entry.get("id")) is not str or not entry["id"] or not entry["id"].isprintable():
        raise EncodingError(f"checkpoint {number} has no 'id' of printable text. {_COPY_AGAIN}")
    for name in ("nodeId", "nextNodeId"):
        # A missing key is not taken for null, or a thread with a misspelt nextNodeId would look finished.
        if name not in entry or not isinstance(entry[name], str | None):
            raise EncodingError(f"checkpoint {number} has no {name!r} that is text or null. {_COPY_AGAIN}")
    if type(entry.get("state")) is not dict:
        raise EncodingError(f"checkpoint {number} has no state that is a JSON object. {_COPY_AGAIN}")
    try:
        for value in entry["state"].values():
            decode(value, None)
    except EncodingError as error:
        raise EncodingError(f"checkpoint {number} has a value that cannot be read: {error}") from None


def _entries_in_stream(stream: bytes) -> list[dict[str, Any]]:
    """The checkpoints of a `.saver` file, in the shape of Java's JSON."""
    if not stream.startswith(_STREAM_HEADER):
        raise EncodingError(f"it does not start as a .saver file does. {_COPY_AGAIN}")
    data = _Reader(_joined_blocks(_Reader(stream[len(_STREAM_HEADER) :])))
    entries = []
    for index in range(data.number(4)):
        entry: dict[str, Any] = {"id": data.text(), "nodeId": data.optional_text(), "nextNodeId": data.optional_text()}
        state_text = data.take(data.number(4))
        try:
            state = parse_foreign(state_text)
        except EncodingError as error:
            raise EncodingError(f"the state of checkpoint {index + 1} cannot be read: {error}") from None
        entries.append(entry | {"state": state.get("data") if type(state) is dict else None})
    if not data.at_end():
        raise EncodingError(f"it goes on after its last checkpoint. {_COPY_AGAIN}")
    return entries


def _joined_blocks(stream: _Reader) -> bytes:
    blocks = []
    while not stream.at_end():
        kind = stream.number(1)
        if kind in _LENGTH_BYTES_BY_BLOCK:
            blocks.append(stream.take(stream.number(_LENGTH_BYTES_BY_BLOCK[kind])))
        elif kind in _OBJECT_RECORDS:
            raise EncodingError(
                "it holds serialized Java objects, which are never read. Have Java save it with a Jackson serializer."
            )
        else:
            raise EncodingError(f"it has a record of the unknown kind {kind:#04x}. {_COPY_AGAIN}")
    return b"".join(blocks)


class _Reader:
    """Reads what Java's DataOutput writes."""

    def __init__(self, data: bytes) -> None:
        self._data, self._size = BytesIO(data), len(data)

    def at_end(self) -> bool:
        return self._data.tell() == self._size

    def take(self, count: int) -> bytes:
        if count > self._size - self._data.tell():
            raise EncodingError(f"it ends too early. {_COPY_AGAIN}")
        return self._data.read(count)

    def number(self, size: int) -> int:
        return int.from_bytes(self.take(size), "big")

    def text(self) -> str:
        """Java's modified UTF-8: NUL takes two bytes, and each half of a surrogate pair takes three."""
        data = self.take(self.number(2)).replace(b"\xc0\x80", b"\0")
        with suppress(UnicodeError):
            return data.decode("utf-8", "surrogatepass").encode("utf-16", "surrogatepass").decode("utf-16")
        raise EncodingError(f"an id in it is not text. {_COPY_AGAIN}")

    def optional_text(self) -> str | None:
        is_present = self.number(1)
        if is_present > 1:
            raise EncodingError(f"a node id in it is neither present nor absent. {_COPY_AGAIN}")
        return self.text() if is_present else None
