"""Chooses the hooks of a user's class: a cattrs converter holds our exact hooks, and the user's are laid over them.

The user's own converter is never changed. Its default conversions follow declared types and lose actual ones, so they
only run where a user's hook calls them.
"""

from __future__ import annotations

from collections.abc import Callable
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
        if self._converter is None:
            return None, None
        return _answer(self._converter.get_unstructure_hook, cls), _answer(self._converter.get_structure_hook, cls)

    def choose(self, cls: type, exact: Hooks) -> Hooks:
        """The user's hook in each direction that has one, or else the exact hook. Raises what a hook factory raises."""
        layered, presets = _layered(exact, self._converter), _presets(type(self._converter).__module__)
        to_data, from_data = self.answers(cls)
        unstructure = _chosen(exact[0], to_data, *(c.get_unstructure_hook(cls, False) for c in (layered, presets)))
        structure = _chosen(exact[1], from_data, *(c.get_structure_hook(cls, False) for c in (layered, presets)))
        is_generated = structure is not exact.structure and not _is_handwritten(structure)
        # Only a factory gives a new hook each time that it is asked.
        return Hooks(unstructure, structure, is_generated and self.get().get_structure_hook(cls, False) != structure)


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


def _answer(get_hook: Callable[[type], Any], cls: type) -> Any:
    try:
        return get_hook(cls)
    except Exception:  # cattrs has no default for the class. An error of a user's factory is raised by `choose`.
        return None


def _chosen(exact: Any, answer: Any, layered: Any, preset: Any) -> Any:
    """The exact hook, or the user's converter's own answer, since a factory may convert fields with that converter."""
    is_preset = getattr(layered, "__code__", layered) == getattr(preset, "__code__", preset)
    is_preset |= str(getattr(layered, "__module__", None)).startswith(("cattrs.preconf.", "cattrs.fns"))
    # A fallback factory is not a registration, so its hook shows only in the answer.
    return exact if (layered is exact or is_preset) and not _is_handwritten(answer) else answer


def _is_handwritten(hook: Any) -> bool:
    """False for cattrs' own functions, and for generated ones, which have no module."""
    return (getattr(hook, "__module__", None) or "cattrs").partition(".")[0] != "cattrs"
