"""Reads the files that users name."""

from collections.abc import Callable
from pathlib import Path


def read_file(path: str, make_error: Callable[[str], Exception]) -> bytes:
    """The file's bytes. On failure, raises `make_error(cause)`, where the cause is a phrase like "Is a directory"."""
    try:
        return Path(path).read_bytes()
    except (OSError, ValueError) as error:
        raise make_error(getattr(error, "strerror", None) or "not a path") from None
