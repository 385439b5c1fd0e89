"""Exit codes, and the errors that end a command."""

from enum import IntEnum

from saa_graph.errors import CheckpointStoreException, ConcurrentRunException, GraphException


class Exit(IntEnum):
    DONE = 0
    FAILED = 1
    BAD_INPUT = 2
    PAUSED = 3
    STORE = 4
    INTERRUPTED = 130
    BROKEN_PIPE = 141


class Failure(Exception):
    """An error that ends the command with a one-line message."""

    def __init__(self, message: str, code: Exit = Exit.BAD_INPUT) -> None:
        super().__init__(message)
        self.code = code


def code_for(error: Exception) -> Exit:
    if isinstance(error, Failure):
        return error.code
    if isinstance(error, (CheckpointStoreException, ConcurrentRunException)):
        return Exit.STORE
    return Exit.BAD_INPUT if isinstance(error, GraphException) else Exit.FAILED


def described(error: BaseException) -> str:
    """An exception with its notes, which name the node that raised it."""
    message = str(error)
    if not isinstance(error, (Failure, GraphException)):
        message = f"{type(error).__name__}: {message}" if message else type(error).__name__
    return " ".join([message, *(f"({note.removesuffix('.')})" for note in getattr(error, "__notes__", ()))])
