"""What every durable saver checks: its settings, its driver and the version of its data."""

import math
import os
import re
from importlib import import_module
from pathlib import Path

from saa_graph.checkpoint.log.store import FORMAT_VERSION
from saa_graph.errors import CheckpointStoreException, GraphStateException

DEFAULT_PREFIX = "saa_graph_"
DEFAULT_TIMEOUT = 10.0


class MissingDriverException(GraphStateException, ImportError):
    """A saver's database driver is not installed."""


def require_driver(saver: str, *modules: str, package: str, extra: str) -> None:
    try:
        for module in modules:
            import_module(module)
    except ImportError as error:
        raise MissingDriverException(
            f'{saver} needs a driver that is not installed. Run: pip install "{package}" '
            f'(or, in a clone of this project: pip install ".[{extra}]").'
        ) from error


def checked_prefix(prefix: str, punctuation: str = "_") -> str:
    """Returns the prefix if it is valid. Capitals are refused, since only some databases and disks ignore case."""
    if not isinstance(prefix, str) or not re.fullmatch(f"[a-z][a-z0-9{re.escape(punctuation)}]{{0,39}}", prefix):
        raise GraphStateException(
            f"The prefix {prefix!r} cannot start a name. Use up to 40 lowercase letters, digits and "
            f"{' '.join(punctuation)}, beginning with a letter."
        )
    return prefix


def checked_timeout(timeout: float) -> float:
    if isinstance(timeout, bool) or not isinstance(timeout, int | float) or not 0 < timeout < math.inf:
        raise GraphStateException(f"timeout must be a number of seconds greater than 0, not {timeout!r}.")
    return min(timeout, 86_400)  # Drivers overflow on very long waits.


def checked_path(saver: str, path: str | os.PathLike[str]) -> Path:
    """The path made absolute, so that a change of working folder does not move the store."""
    text = os.fspath(path) if isinstance(path, str | os.PathLike) else None
    if not isinstance(text, str):
        raise GraphStateException(f"{saver} takes a path, not a {type(path).__name__}. Pass a str or a Path.")
    if not text or "\0" in text or "://" in text:
        raise GraphStateException(
            f"{saver} got an empty path, a path with a NUL in it, or a URL. Pass a path, or use saver_from_url()."
        )
    return Path(os.path.expanduser(text)).absolute()


def check_version(where: object, version: object) -> None:
    if version == FORMAT_VERSION:
        return
    if isinstance(version, int) and version > FORMAT_VERSION:
        raise CheckpointStoreException(
            f"{where} is in stored format version {version}, which is newer than this release reads "
            f"(version {FORMAT_VERSION}). Upgrade saa_graph."
        )
    raise damaged(where, "its format version is unreadable")


def damaged(where: object, what: str) -> CheckpointStoreException:
    return CheckpointStoreException(f"{where} is damaged: {what}. Restore it from a backup.")


def missing_tables(where: object, prefix: str) -> CheckpointStoreException:
    return CheckpointStoreException(
        f"{where} has no checkpoint tables with the prefix {prefix!r}. Check the location and the prefix, or use a "
        "saver with create_tables=True once."
    )


def closed(where: object) -> CheckpointStoreException:
    return CheckpointStoreException(f"The saver for {where} is closed. Make a new one.")
