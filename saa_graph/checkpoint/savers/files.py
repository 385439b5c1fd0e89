"""Checkpoints in a folder, one file for each thread."""

from __future__ import annotations

import os
import re
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from io import FileIO
from itertools import islice, takewhile
from typing import TYPE_CHECKING

from saa_graph.checkpoint.record_saver import RecordSaver
from saa_graph.checkpoint.saver import thread_id_of
from saa_graph.checkpoint.savers.checks import (
    DEFAULT_PREFIX,
    DEFAULT_TIMEOUT,
    checked_path,
    checked_prefix,
    checked_timeout,
    damaged,
)
from saa_graph.checkpoint.savers.encoding import DIGEST_SIZE, digest
from saa_graph.checkpoint.savers.file_lock import locked
from saa_graph.checkpoint.savers.thread_file import ThreadFile
from saa_graph.checkpoint.store import CheckpointStore, Head, Record
from saa_graph.errors import CheckpointStoreException

if TYPE_CHECKING:
    from saa_graph.runnable_config import RunnableConfig
    from saa_graph.serializer.base import PlainTextStateSerializer

_UNSAFE_IN_NAMES = re.compile(r"[^a-z0-9]+")


class FileSystemSaver(RecordSaver):
    """Keeps each thread's checkpoints in a file in `folder`, which threads and processes can share."""

    def __init__(
        self,
        folder: str | os.PathLike[str],
        serializer: PlainTextStateSerializer | None = None,
        *,
        prefix: str = DEFAULT_PREFIX,
        timeout: float = DEFAULT_TIMEOUT,
    ) -> None:
        self._files = FileStore(folder, prefix, timeout)
        super().__init__(self._files, serializer)

    def delete_file(self, config: RunnableConfig) -> bool:
        """Deletes the thread's file, even a damaged one, and says whether there was one."""
        return self._files.delete(thread_id_of(config))

    deleteFile = delete_file


class FileStore(CheckpointStore):
    def __init__(self, folder: str | os.PathLike[str], prefix: str, timeout: float) -> None:
        self._folder = str(checked_path("FileSystemSaver", folder))
        self._prefix = checked_prefix(prefix)
        self._timeout = checked_timeout(timeout)
        try:
            os.makedirs(self._folder, exist_ok=True)
        except OSError as error:
            raise CheckpointStoreException(
                f"FileSystemSaver cannot make the folder {self} ({error.strerror}). Choose another path."
            ) from error

    def head(self, thread_id: str) -> Head | None:
        with self._opened(thread_id) as thread:
            return thread.head() if thread else None

    def append(self, thread_id: str, expected: Head | None, record: Record) -> bool:
        if expected is None:
            return self.replace(thread_id, None, [record])
        with self._opened(thread_id, writing=True) as thread:
            if thread is None or thread.head() != expected:
                return False
            thread.append(record)
        return True

    def replace(self, thread_id: str, expected: Head | None, records: Sequence[Record]) -> bool:
        name = self._name(thread_id)
        contents = ThreadFile.build(thread_id, records) if records else None
        with self._locked(name, writing=True) as path:
            with self._thread_file(path, name) as thread:  # Windows cannot replace a file that is open.
                if (thread.head() if thread else None) != expected:
                    return False
            if contents is None:
                self._remove(path)
            else:
                self._write_whole(path, contents)
        return True

    def delete(self, thread_id: str) -> bool:
        with self._locked(self._name(thread_id), writing=True) as path:
            return self._remove(path)

    def fetch(self, thread_id: str, namespace: str, first: int, last: int, limit: int | None = None) -> list[Record]:
        with self._opened(thread_id) as thread:
            if thread is None:
                return []
            recent = takewhile(lambda frame: frame.seq >= first, thread.frames(namespace))
            wanted = islice((frame for frame in recent if frame.seq <= last), limit and min(limit, sys.maxsize))
            return [thread.record(frame, namespace) for frame in wanted]

    def find(self, thread_id: str, namespace: str, record_id: str) -> Record | None:
        with self._opened(thread_id) as thread:
            if thread is None:
                return None
            matches = (frame for frame in thread.frames(namespace) if frame.id == record_id)
            return next((thread.record(frame, namespace) for frame in matches), None)

    def namespaces(self, thread_id: str, after: int) -> list[str]:
        with self._opened(thread_id) as thread:
            return list(thread.namespaces(after)) if thread else []

    def thread_ids(self) -> list[str]:
        ours = re.compile(rf"{self._prefix}[0-9a-f]{{{2 * DIGEST_SIZE}}}-[a-z0-9-]*\.thread")
        try:
            names = os.listdir(self._folder)
        except OSError as error:
            raise _unusable(self._folder, error) from error
        thread_ids = []
        for name in filter(ours.fullmatch, names):
            with self._locked(name, writing=False) as path, self._thread_file(path, name) as thread:
                if thread:
                    thread_ids.append(thread.thread_id)
        return thread_ids

    def __repr__(self) -> str:
        return self._folder

    def _name(self, thread_id: str) -> str:
        """The digest tells threads apart. The rest is for people who look into the folder."""
        hint = _UNSAFE_IN_NAMES.sub("-", thread_id[:32].encode("ascii", "replace").decode().lower())
        return f"{self._prefix}{digest(thread_id).hex()}-{hint}.thread"

    @contextmanager
    def _opened(self, thread_id: str, *, writing: bool = False) -> Iterator[ThreadFile | None]:
        name = self._name(thread_id)
        with self._locked(name, writing=writing) as path, self._thread_file(path, name, writing=writing) as thread:
            yield thread

    @contextmanager
    def _locked(self, name: str, *, writing: bool) -> Iterator[str]:
        """Threads share 256 lock files that are never deleted, since deleting one would race with taking it."""
        path = os.path.join(self._folder, name)
        lock = os.path.join(self._folder, ".locks", name.removeprefix(self._prefix)[:2])
        try:
            with locked(lock, self._timeout, shared=not writing):
                yield path
        except OSError as error:
            raise _unusable(path, error) from error

    @contextmanager
    def _thread_file(self, path: str, name: str, *, writing: bool = False) -> Iterator[ThreadFile | None]:
        file = None
        with suppress(FileNotFoundError):
            file = FileIO(path, "r+" if writing else "r")
        if file is None:
            yield None
            return
        with file:
            thread = ThreadFile.open(file, path)
            if self._name(thread.thread_id) != name:
                raise damaged(path, "it holds another thread than its name says")
            yield thread

    def _write_whole(self, path: str, contents: bytes) -> None:
        draft = f"{path}.new"
        try:
            with open(draft, "wb") as file:
                file.write(contents)
                file.flush()
                os.fsync(file.fileno())
            os.replace(draft, path)
        except BaseException:
            with suppress(OSError):
                os.remove(draft)
            raise
        self._sync_folder()

    def _remove(self, path: str) -> bool:
        with suppress(FileNotFoundError):
            os.remove(f"{path}.new")  # A crash may have left one.
        try:
            os.remove(path)
        except FileNotFoundError:
            return False
        self._sync_folder()
        return True

    def _sync_folder(self) -> None:
        if sys.platform != "win32":  # Windows cannot open a folder.
            descriptor = os.open(self._folder, os.O_RDONLY)
            try:
                os.fsync(descriptor)
            finally:
                os.close(descriptor)


def _unusable(path: str, error: OSError) -> CheckpointStoreException:
    return CheckpointStoreException(
        f"{path} cannot be used ({error.strerror or error}). Check the folder's permissions and disk space; "
        "the thread can then be resumed."
    )
