"""Calls the functions and methods that users implement, which may be plain or async."""

from __future__ import annotations

import inspect
from collections.abc import Callable, Coroutine
from typing import Any

from saa_graph.concurrency.drivers import Driver

_POSITIONAL = (inspect.Parameter.POSITIONAL_ONLY, inspect.Parameter.POSITIONAL_OR_KEYWORD)


def is_async(function: Callable[..., Any]) -> bool:
    return inspect.iscoroutinefunction(function) or inspect.iscoroutinefunction(type(function).__call__)


def positional_count(function: Callable[..., Any], most: int) -> int:
    """How many of `most` arguments a function takes. It stands in for Java's overloads."""
    try:
        kinds = [parameter.kind for parameter in inspect.signature(function).parameters.values()]
    except ValueError:  # Some built-in functions have no signature.
        return 1
    return most if inspect.Parameter.VAR_POSITIONAL in kinds else min(most, sum(kind in _POSITIONAL for kind in kinds))


def call_function(driver: Driver, function: Callable[..., Any], *args: Any) -> Coroutine[Any, Any, Any]:
    """Calls a plain or async function under a driver. A plain one does not block an event loop."""
    return driver.call(function, driver.is_async and is_async(function), *args)
