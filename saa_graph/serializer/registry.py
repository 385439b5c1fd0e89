"""Which classes may be stored, and under which names."""

from __future__ import annotations

import re
import threading
from collections.abc import Iterable
from enum import Enum
from functools import cache
from typing import Any

from saa_graph.errors import GraphStateException
from saa_graph.optional import Optional
from saa_graph.reflection.kinds import is_record
from saa_graph.reflection.reachable import reachable_classes
from saa_graph.serializer.hooks import NO_HOOKS, HookFinder, Hooks
from saa_graph.serializer.layouts import Layout, Parts, layout_of
from saa_graph.serializer.refusal import Refusal, quoted
from saa_graph.serializer.standard_types import STANDARD_BY_CLASS
from saa_graph.state.messages import MESSAGE_TYPES
from saa_graph.state.over_all_state import HumanFeedback
from saa_graph.state.strategies import RemoveByHash, ReplaceAllWith

_RESERVED_PREFIXES = ("py:", "saa:")
_ENCLOSING_FUNCTIONS = re.compile(r"[\w.<>]*<locals>\.")
_REGISTERING = threading.Lock()


def _default_name(cls: type) -> str:
    """Leaves the module out, so that a class can move."""
    return _ENCLOSING_FUNCTIONS.sub("", cls.__qualname__)


def _full_name(cls: type) -> str:
    return f"{cls.__module__}.{_default_name(cls)}"


def _describes_itself(cls: type) -> bool:
    return issubclass(cls, Enum) or is_record(cls)


def _hook_lines(cls: type) -> str:
    name = _default_name(cls)
    return (
        f"serializer.converter.register_unstructure_hook({name}, ...) and "
        f"serializer.converter.register_structure_hook({name}, ...)"
    )


class StoredClass:
    """A class with the name that it is written under."""

    def __init__(self, cls: type, name: str, hooks: HookFinder | None, *, hooks_only: bool = False) -> None:
        self.cls, self.name = cls, name
        self._finder = hooks
        self._hooks_only = hooks_only
        self._layout: Layout | None = None if hooks_only else layout_of(cls)
        self._tried = NO_HOOKS

    def parts_of(self, value: Any) -> Parts:
        hooks = self._hooks()
        if hooks.unstructure is not None:
            if hooks is not self._tried:
                # Hooks that cannot load what they save must fail now, and not at the resume.
                if hooks.structure is None:
                    raise Refusal(f"{self.name} has only one of its two hooks. Call {_hook_lines(self.cls)}.")
                self._structured(hooks.structure, self._unstructured(hooks.unstructure, value))
                self._tried = hooks
            return {"value": self._unstructured(hooks.unstructure, value)}
        if self._layout is None:
            raise _unregistered(self.cls) if self._hooks_only else self._needs_hooks()
        try:
            return self._layout.parts_of(value)
        except (Refusal, RecursionError):
            raise
        except Exception as error:
            cause = f"reading the fields of {self.name} raised {type(error).__name__}"
            raise Refusal(f"{cause}. Fix that, or call {_hook_lines(self.cls)}.") from error

    def build(self, parts: Parts) -> Any:
        structure = self._hooks().structure
        if structure is not None:
            data = parts["value"] if "value" in parts else parts.get("attributes", {}) | parts.get("fields", {})
            return self._structured(structure, data)
        if self._layout is None:
            raise _unknown(self.name) if self._hooks_only else self._needs_hooks()
        return self._layout.build(parts)

    def _hooks(self) -> Hooks:
        return NO_HOOKS if self._finder is None else self._finder.hooks_of(self.cls)

    def _needs_hooks(self) -> Refusal:
        return Refusal(f"{_full_name(self.cls)} keeps its content out of reach. Call {_hook_lines(self.cls)}.")

    def _unstructured(self, hook: Any, value: Any) -> Any:
        try:
            return hook(value)
        except Exception as error:
            raise Refusal(f"the unstructure hook of {self.name} raised {type(error).__name__}. Fix it.") from error

    def _structured(self, hook: Any, data: Any) -> Any:
        try:
            value = hook(data, self.cls)
        except Exception as error:
            raise Refusal(f"the structure hook of {self.name} raised {type(error).__name__}. Fix it.") from error
        if type(value) is not self.cls:
            raise Refusal(
                f"the structure hook of {self.name} returned {type(value).__name__}. "
                "Make it return an instance of the class that it gets as its second argument."
            )
        return value


def _unregistered(cls: type) -> Refusal:
    name = _default_name(cls)
    if layout_of(cls) is None:
        return Refusal(
            f"{_full_name(cls)} cannot be stored as it is. Name its key in transient_keys(...), or call "
            f"serializer.register({name}), {_hook_lines(cls)}."
        )
    # A plain class is as likely to be a client or a logger as to be data.
    otherwise = "" if _describes_itself(cls) else " If it should not be saved, name its key in transient_keys(...)."
    return Refusal(
        f"{_full_name(cls)} is not registered. "
        f"Use JacksonStateSerializer(types=[{name}]), or call serializer.register({name}).{otherwise}"
    )


def _unknown(name: str) -> Refusal:
    if name.startswith(_RESERVED_PREFIXES):
        return Refusal(f"this release has no tag {quoted(name)}. Upgrade saa-graph, if a newer one wrote it.")
    return Refusal(f"no class is registered as {quoted(name)}. Call serializer.register(TheClass, {quoted(name)}).")


@cache
def _library_classes() -> dict[type, StoredClass]:
    own = (Optional, RemoveByHash, ReplaceAllWith, HumanFeedback, *MESSAGE_TYPES)
    return {cls: StoredClass(cls, f"saa:{cls.__name__}", None) for cls in own}


class Registrations:
    """What a serializer was told, shared with the serializers that `including` derives from it."""

    def __init__(self, hooks: HookFinder) -> None:
        self.hooks = hooks
        self.names: dict[str, type] = {}
        """In the order of registration. It is replaced and never changed, so readers need no lock."""
        self.reached: tuple[type, ...] = ()

    def add(self, cls: type, name: str | None) -> None:
        if not isinstance(cls, type):
            raise GraphStateException(f"Only a class can be registered, not a {type(cls).__name__}. Pass the class.")
        if name is None:
            if cls in STANDARD_BY_CLASS or cls in _library_classes():
                return
            name = _default_name(cls)
        if type(name) is not str or not name or not name.isprintable() or name.startswith(_RESERVED_PREFIXES):
            raise GraphStateException(
                f"{_full_name(cls)} cannot be registered as {quoted(name)}. "
                "Pass printable text that starts with neither 'py:' nor 'saa:'."
            )
        reached = reachable_classes([cls])
        with _REGISTERING:
            holder = self.names.get(name, cls)
            if holder is not cls:
                raise GraphStateException(_name_clash(name, holder, cls))
            self.reached += tuple(reached)
            self.names = {**self.names, name: cls}


def _name_clash(name: str, one: type, other: type) -> str:
    return (
        f"{_full_name(one)} and {_full_name(other)} are two classes under the one name {name!r}. "
        f"Give the newer one its own: serializer.register({_default_name(other)}, 'AnotherName')."
    )


class Registry:
    """The registered classes, and those that they or the given annotations lead to."""

    def __init__(self, registrations: Registrations, annotations: tuple[Any, ...] = ()) -> None:
        self.registrations = registrations
        self._annotations = annotations
        self._tables: _Tables | None = None

    def including(self, annotations: Iterable[Any]) -> Registry:
        given = tuple(annotations)
        return Registry(self.registrations, (*self._annotations, *given, *reachable_classes(given)))

    def by_class(self, cls: type) -> StoredClass:
        tables = self._current()
        stored = tables.by_class.get(cls)
        if stored is None:
            clash = tables.clashes.get(cls)
            raise Refusal(clash) if clash else _unregistered(cls)
        return stored

    def by_name(self, name: str) -> StoredClass:
        tables = self._current()
        stored = tables.by_name.get(name)
        if stored is None:
            clash = tables.clashes.get(name)
            raise Refusal(clash) if clash else _unknown(name)
        return stored

    def _current(self) -> _Tables:
        tables = self._tables
        if tables is None or tables.names is not self.registrations.names:
            tables = self._tables = _Tables(self.registrations, self._annotations)
        return tables


class _Tables:
    def __init__(self, registrations: Registrations, annotations: tuple[Any, ...]) -> None:
        self.names, self._hooks = registrations.names, registrations.hooks
        self.by_class = dict(_library_classes())
        self.by_name = {stored.name: stored for stored in self.by_class.values()}
        self.clashes: dict[type | str, str] = {}
        """Raised only when such a class is saved or loaded, since a graph may never do either."""
        for name, cls in self.names.items():
            if cls not in self.by_class:
                self.by_class[cls] = StoredClass(cls, name, self._hooks)
            self.by_name[name] = self.by_class[cls]
        # The first walk saw the names local to a running function. This one sees the classes defined since then.
        reached = reachable_classes((*annotations, *registrations.reached))
        unnamed = [cls for cls in reached if cls not in self.by_class and cls not in STANDARD_BY_CLASS]
        self._add([cls for cls in unnamed if _describes_itself(cls)], hooks_only=False)
        self._add([cls for cls in unnamed if not _describes_itself(cls)], hooks_only=True)
        self._add_own_names()

    def _add(self, classes: list[type], *, hooks_only: bool) -> None:
        for name, claimants in _by_default_name(classes).items():
            holder = self.by_name.get(name)
            rivals = claimants if holder is None else [holder.cls, *claimants]
            if len(rivals) > 1:
                self.clashes |= dict.fromkeys([name, *claimants], _name_clash(name, rivals[0], rivals[1]))
            elif name not in self.clashes:
                cls = claimants[0]
                self.by_class[cls] = self.by_name[name] = StoredClass(cls, name, self._hooks, hooks_only=hooks_only)

    def _add_own_names(self) -> None:
        """A class that was given another name still loads what it wrote under its own, unless that is taken."""
        for name, claimants in _by_default_name(set(self.names.values())).items():
            if len(claimants) == 1 and name not in self.clashes:
                self.by_name.setdefault(name, self.by_class[claimants[0]])


def _by_default_name(classes: Iterable[type]) -> dict[str, list[type]]:
    grouped: dict[str, list[type]] = {}
    for cls in classes:
        grouped.setdefault(_default_name(cls), []).append(cls)
    return grouped
