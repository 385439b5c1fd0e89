"""Chooses the hooks of a user's class: a cattrs converter holds our exact hooks, and the user's are laid over them.

The user's own converter is never changed. Its default conversions follow declared types and lose actual ones, so they
only run where a user's hook calls them.
"""

from __future__ import annotations

from functools import cache
from importlib import import_module
from typing import TYPE_CHECKING, Any, NamedTuple

if TYPE_CHECKING:
    from cattrs import BaseConverter


class Hooks(NamedTuple):
    unstructure: Any
    structure: Any
    needs_cattrs_form: bool = False
    """True if a factory had cattrs generate `structure`, which then cannot read what the exact hook wrote."""


class UserConverter:
    """The converter that the user passed in, or else one that is made when the user asks for it."""

    def __init__(self, converter: BaseConverter | None) -> None:
        self._converter = converter

    def get(self) -> BaseConverter:
        if self._converter is None:
            from cattrs import Converter

            self._converter = Converter()
        return self._converter

    def answers(self, cls: type) -> tuple[Any, Any]:
        """This converter's two hooks for a class. cattrs caches them, so equal answers mean that nothing changed."""
        return (None, None) if self._converter is None else _hooks_of(self._converter, cls)

    def choose(self, cls: type, exact: Hooks) -> Hooks:
        """The user's hook in each direction that has one, or else the exact hook."""
        layered = _hooks_of(_layered(exact, self._converter), cls)
        presets = _hooks_of(_presets(type(self._converter).__module__), cls, cached=False)
        unstructure, structure = map(_chosen, exact, self.answers(cls), layered, presets)
        # Only a factory gives each converter a hook of its own.
        return Hooks(unstructure, structure, structure is not layered[1] and not _is_handwritten(structure))


def _layered(exact: Hooks, user: BaseConverter | None) -> BaseConverter:
    """A converter with the exact hooks above cattrs' defaults, and all that was registered on `user` above those."""
    from cattrs import Converter

    converter = Converter()
    converter.register_unstructure_hook_func(lambda _: True, exact.unstructure)
    converter.register_structure_hook_func(lambda _: True, exact.structure)
    if user is not None:
        # This is the second half of Converter.copy(). cattrs has no public call that copies into another converter.
        user._unstructure_func.copy_to(converter._unstructure_func, user._unstruct_copy_skip)
        user._structure_func.copy_to(converter._structure_func, user._struct_copy_skip)
    return converter


@cache
def _presets(module: str) -> BaseConverter:
    """The hooks that a new converter from this module comes with, such as those of `cattrs.preconf.json`."""
    stock = import_module(module).make_converter() if module.startswith("cattrs.preconf.") else None
    return _layered(Hooks(NotImplemented, NotImplemented), stock)


def _hooks_of(converter: BaseConverter, cls: type, *, cached: bool = True) -> tuple[Any, Any]:
    """A converter's two hooks. If making one fails, the general method stands in, which fails only when called."""
    try:
        unstructure = converter.get_unstructure_hook(cls, cached)
    except Exception:
        unstructure = converter.unstructure
    try:
        return unstructure, converter.get_structure_hook(cls, cached)
    except Exception:
        return unstructure, converter.structure


def _chosen(exact: Any, answer: Any, layered: Any, preset: Any) -> Any:
    """The exact hook, or the user's converter's own answer, since a factory may convert fields with that converter."""
    is_preset = getattr(layered, "__code__", layered) == getattr(preset, "__code__", preset)
    is_preset |= str(getattr(layered, "__module__", None)).startswith(("cattrs.preconf.", "cattrs.fns"))
    # A fallback factory is not a registration, so its hook shows only in the answer.
    return exact if (layered is exact or is_preset) and not _is_handwritten(answer) else answer


def _is_handwritten(hook: Any) -> bool:
    """False for cattrs' own functions, and for generated ones, which have no module."""
    return (getattr(hook, "__module__", None) or "cattrs").partition(".")[0] != "cattrs"
