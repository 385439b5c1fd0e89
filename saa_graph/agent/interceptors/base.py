"""What model and tool interceptors share: a name, and the chain that calls them."""

from __future__ import annotations

from collections.abc import Callable, Coroutine, Iterable, Sequence
from functools import partial
from typing import Any, Generic, TypeAlias, TypeVar

from saa_graph.agent.methods import call_method, is_job
from saa_graph.ai.functions import call_function, is_async
from saa_graph.concurrency.cancel_scope import CancelScope
from saa_graph.concurrency.drivers import AsyncDriver, Driver, SyncDriver, complete
from saa_graph.errors import GraphRunnerException
from saa_graph.naming import JavaNamed
from saa_graph.reactor.source import running_loop

Request = TypeVar("Request")
Response = TypeVar("Response")
_Interceptor = TypeVar("_Interceptor", bound="Interceptor")

Step: TypeAlias = Callable[[Driver, Request], Coroutine[Any, Any, Response]]


class Interceptor(JavaNamed):
    """The base of `ModelInterceptor` and `ToolInterceptor`. One instance serves all runs at once."""

    def get_name(self) -> str:
        """A hook's interceptor is skipped if the agent has one of its name. The default is the name of the class."""
        return type(self).__name__

    getName = get_name


class Handler(Generic[Request, Response]):
    """The rest of the chain: the inner interceptors, and then the model or the tool."""

    def call(self, request: Request, /) -> Any:
        """Passes a request on, and returns its response. It may be skipped or repeated. In async code, await it."""
        raise NotImplementedError

    async def acall(self, request: Request, /) -> Response:
        """`call`, for async code."""
        return await AsyncDriver(CancelScope()).resolve(self.call(request))  # type: ignore[no-any-return]


class _NextStep(Handler[Request, Response]):
    def __init__(self, step: Step[Request, Response], driver: Driver, scope: CancelScope, is_awaited: bool) -> None:
        self.step, self._driver, self._scope, self._is_awaited = step, driver, scope, is_awaited

    def call(self, request: Request, /) -> Any:
        if self._is_awaited:
            return self.acall(request)
        driver = self._driver
        if not isinstance(driver, AsyncDriver) or running_loop() is driver.loop:
            return complete(self.step(SyncDriver(self._scope), request))
        import asyncio

        # A plain interceptor is on a thread. Async tools and clients still belong on the run's own loop.
        future = asyncio.run_coroutine_threadsafe(self.step(driver, request), driver.loop)
        return complete(SyncDriver(self._scope).resolve(future))

    async def acall(self, request: Request, /) -> Response:
        return await self.step(AsyncDriver(self._scope), request)


def proceed(driver: Driver, handler: Handler[Request, Response], request: Request) -> Coroutine[Any, Any, Response]:
    """`handler.call` as a job, for the built-in interceptors."""
    if isinstance(handler, _NextStep):
        return handler.step(driver, request)
    return call_function(driver, handler if callable(handler) else handler.call, request)


def chain(
    methods: Sequence[Callable[..., Any]], last: Step[Request, Response], kind: type[Response]
) -> Step[Request, Response]:
    """The step that goes through interceptors' methods, the first outermost, and then takes `last`."""
    for method in reversed(methods):
        last = partial(_intercept, method, not is_job(method) and is_async(method), last, kind)
    return last


async def _intercept(
    method: Any,
    is_awaited: bool,
    inner: Step[Request, Response],
    kind: type[Response],
    driver: Driver,
    request: Request,
) -> Response:
    scope = CancelScope(driver.scope)
    try:
        response = await call_method(driver, method, request, _NextStep(inner, driver, scope, is_awaited))
    except BaseException:
        scope.cancel()
        raise
    # The handler stays usable, since a stream that the interceptor returns may call it later.
    driver.scope.forget(scope.cancel)
    if not isinstance(response, kind):
        raise GraphRunnerException(
            f"{method.__qualname__} returned {type(response).__name__}. Return a {kind.__name__}, "
            "such as the one from handler.call(request)."
        )
    return response


def with_hooks_own(given: Iterable[_Interceptor], of_hooks: Iterable[_Interceptor]) -> list[_Interceptor]:
    """An agent's interceptors, and then those of its hooks whose names are free."""
    merged = list(given)
    for interceptor in of_hooks:
        if all(interceptor.get_name() != each.get_name() for each in merged):
            merged.append(interceptor)
    return merged
