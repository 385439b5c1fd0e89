"""Lets background work finish before the process exits."""

import atexit
import threading
from collections.abc import Callable
from contextlib import suppress
from functools import cache


@cache
def before_exit(wait: Callable[[], None]) -> None:
    """Calls `wait` when the main thread ends, and again when the other threads have. Registering twice adds nothing."""
    # By the time of `atexit`, executors refuse work and Python 3.12 starts no threads, which would fail the nodes.
    # threading's hooks run earlier, newest first, so this one is registered after the executors' own.
    import concurrent.futures.thread  # noqa: F401

    atexit.register(wait)
    with suppress(RuntimeError):  # The main thread has ended already.
        threading._register_atexit(wait)  # type: ignore[attr-defined]  # noqa: SLF001
