"""Reads the files that users name."""

from collections.abc import Callable


def read_file(path: str, make_error: Callable[[str], Exception], limit: int = -1) -> bytes:
    """The file's bytes, up to `limit`. On failure, raises `make_error(cause)` with a phrase like "Is a directory"."""
    try:
        with open(path, "rb") as file:
            return file.read(limit)
    except (OSError, ValueError) as error:
        raise make_error(getattr(error, "strerror", None) or "not a path") from None
