"""Stopping a run, and everything that it started, from any thread."""

from __future__ import annotations

from collections.abc import Callable


class Stopped(BaseException):
    """Unwinds work whose lifetime is over."""


class Dropped(Stopped):
    """Unwinds a run from a finalizer. That may have interrupted the saver itself, so nothing is written."""


class CancelScope:
    """How long some work is wanted. It ends with its parent at the latest."""

    __slots__ = ("is_over", "_parent", "_callbacks")

    def __init__(self, parent: CancelScope | None = None) -> None:
        self.is_over = False
        self._parent = parent
        self._callbacks: set[Callable[[], object]] = set()
        if parent is not None:
            parent.on_end(self.end)

    def on_end(self, callback: Callable[[], object]) -> None:
        """The callback may be called twice, as no lock is held: a finalizer may end a lifetime at any moment."""
        self._callbacks.add(callback)
        if self.is_over:
            callback()

    def forget(self, callback: Callable[[], object]) -> None:
        self._callbacks.discard(callback)

    def end(self) -> None:
        self.is_over = True
        if self._parent is not None:
            self._parent.forget(self.end)
        for callback in self._callbacks.copy():
            callback()
        self._callbacks.clear()
