"""Users' cattrs hooks, told apart from the conversions that cattrs would make up for a class."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Any, NamedTuple

if TYPE_CHECKING:
    from cattrs import BaseConverter


class Hooks(NamedTuple):
    unstructure: Callable[[Any], Any] | None = None
    structure: Callable[[Any, Any], Any] | None = None


NO_HOOKS = Hooks()


class HookFinder:
    """Holds the converter. cattrs' own conversions are not used: they follow declared types, and lose actual ones."""

    def __init__(self, converter: BaseConverter | None) -> None:
        self._converter = converter
        self._found: dict[type, tuple[object, object, Hooks]] = {}

    def converter(self) -> BaseConverter:
        if self._converter is None:
            from cattrs import Converter

            self._converter = Converter()
        return self._converter

    def hooks_of(self, cls: type) -> Hooks:
        converter = self._converter
        if converter is None:
            return NO_HOOKS
        # cattrs answers from a cache that every registration clears, so the same answers mean that nothing changed.
        to_data, from_data = _hook(converter.get_unstructure_hook, cls), _hook(converter.get_structure_hook, cls)
        known = self._found.get(cls)
        if known is None or known[0] is not to_data or known[1] is not from_data:
            hooks = Hooks(
                to_data if _is_users(to_data, converter.get_unstructure_hook, cls) else None,
                from_data if _is_users(from_data, converter.get_structure_hook, cls) else None,
            )
            known = self._found[cls] = to_data, from_data, hooks
        return known[2]


def _hook(find: Callable[..., Any], cls: type, *, cached: bool = True) -> Any:
    try:
        return find(cls, cache_result=cached)
    except Exception:  # cattrs tried to make one up, and could not.
        return None


def _is_users(hook: Any, find: Callable[..., Any], cls: type) -> bool:
    if hook is None:
        return False
    source = getattr(getattr(hook, "__code__", None), "co_filename", None)
    if source is not None and source.startswith("<cattrs"):
        # Code generated for a class is the user's if it was registered; otherwise cattrs generates it anew when asked.
        return _hook(find, cls, cached=False) is hook
    # What cattrs generates for a collection has an empty file name.
    return source != "" and (getattr(hook, "__module__", None) or "").partition(".")[0] != "cattrs"
