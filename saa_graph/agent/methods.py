"""Calls the methods of hooks and interceptors. Users' are plain or async; the built-in ones are jobs."""

from __future__ import annotations

from collections.abc import Callable, Coroutine
from typing import Any, Concatenate, ParamSpec, TypeVar

from saa_graph.ai.functions import call_function
from saa_graph.concurrency.drivers import Driver
from saa_graph.concurrency.jobs import run_blocking

_Self = TypeVar("_Self")
_Params = ParamSpec("_Params")
_Result = TypeVar("_Result")


def job_method(
    job: Callable[Concatenate[_Self, Driver, _Params], Coroutine[Any, Any, _Result]],
) -> Callable[Concatenate[_Self, _Params], _Result]:
    """Makes a job into a plain method, which users can call and override. An agent runs the job itself."""

    def method(self: _Self, /, *args: _Params.args, **kwargs: _Params.kwargs) -> _Result:
        return run_blocking(lambda driver: job(self, driver, *args, **kwargs))

    method.__name__, method.__qualname__, method.__doc__ = job.__name__, job.__qualname__, job.__doc__
    vars(method)["job"] = job
    return method


def is_job(method: Callable[..., Any]) -> bool:
    return hasattr(method, "job")


def call_method(driver: Driver, method: Any, *args: Any) -> Coroutine[Any, Any, Any]:
    """Calls a bound `job_method`, or any plain or async function."""
    if is_job(method):
        return method.job(method.__self__, driver, *args)  # type: ignore[no-any-return]
    return call_function(driver, method, *args)
