"""The little of Java's `CompletableFuture` that ported code uses on a generator's results."""

from __future__ import annotations

from collections.abc import Callable, Generator
from typing import TYPE_CHECKING, Any, Generic, TypeVar

from saa_graph.errors import log_problem
from saa_graph.naming import JavaNamed

if TYPE_CHECKING:
    from concurrent.futures import Future

T = TypeVar("T")
U = TypeVar("U")


class CompletableFuture(JavaNamed, Generic[T]):
    """A result to await, or to block on with `get`. A failure that nobody looks at is logged."""

    def __init__(self, future: Future[T] | None = None) -> None:
        from concurrent.futures import Future

        self._future: Future[T] = Future() if future is None else future
        self._is_observed = False

    @staticmethod
    def completed_future(value: U) -> CompletableFuture[U]:
        """A future that has its value already."""
        return outcome_of(lambda: value)

    def get(self, timeout: float | None = None) -> T:
        """Blocks until the value is there. Inside an event loop, await it instead."""
        self._is_observed = True
        return self._future.result(timeout)

    def join(self) -> T:
        """The same as `get`."""
        return self.get()

    def is_done(self) -> bool:
        """Whether it has its value or its failure."""
        return self._future.done()

    def then_accept(self, consumer: Callable[[T], U]) -> CompletableFuture[U]:
        """Calls `consumer` with the value once that is there."""
        return self._then(lambda future: consumer(future.result()))

    def then_run(self, action: Callable[[], U]) -> CompletableFuture[U]:
        """Calls `action` once the value is there."""
        return self.then_accept(lambda value: action())

    def exceptionally(self, handler: Callable[[BaseException], U]) -> CompletableFuture[T | U]:
        """Puts what `handler` returns in place of a failure."""
        return self._then(lambda future: future.result() if (error := future.exception()) is None else handler(error))

    def _then(self, follow: Callable[[Future[T]], Any]) -> CompletableFuture[Any]:
        following: Future[Any] = type(self._future)()
        self._is_observed = True
        self._future.add_done_callback(lambda future: settle(following, lambda: follow(future)))
        return CompletableFuture(following)

    def __await__(self) -> Generator[Any, None, T]:
        import asyncio

        self._is_observed = True
        return asyncio.wrap_future(self._future).__await__()

    def __del__(self) -> None:
        future = self._future
        if not self._is_observed and future.done() and not future.cancelled() and future.exception() is not None:
            log_problem("A stream failed with %r, and nobody asked for its result.", future.exception())

    completedFuture = completed_future
    isDone = is_done
    thenAccept = then_accept
    thenRun = then_run


def settle(future: Future[T], work: Callable[[], T]) -> None:
    """Completes a future with what `work` returns or raises."""
    try:
        result = work()
    except Exception as error:
        future.set_exception(error)
    else:
        future.set_result(result)


def outcome_of(work: Callable[[], T]) -> CompletableFuture[T]:
    from concurrent.futures import Future

    settle(future := Future[T](), work)
    return CompletableFuture(future)
