"""Copies and compares records that keep all their state in slots, as messages do.

Each turn of a chat copies and compares its whole history. So, as attrs does for `__init__`, the two functions are
written out once for each class: a loop over the slots takes twice as long, and `deepcopy` twenty times.
"""

from collections.abc import Callable
from keyword import iskeyword
from types import MemberDescriptorType
from typing import Any, NamedTuple

from saa_graph.reflection.fields import declared_fields
from saa_graph.reflection.kinds import is_record

ATOMS = frozenset({str, int, float, bool, bytes, complex, type(None)})

_CUSTOMS = ("__deepcopy__", "__reduce__", "__reduce_ex__", "__new__", "__getattr__", "__getattribute__")
_PLAIN_STATE_MODULES = (None, "attr._make", "dataclasses", "saa_graph.state.messages.base")
"""Their `__getstate__` and `__setstate__` only read and write the fields. None stands for `object`."""

_CLONE = """
def clone_record(value, seen):
    copy = seen[id(value)] = new(record_type)
    {}
    return copy
"""
_CLONE_SLOT = """
    item = value.{name}
    if (kind := type(item)) not in ATOMS:
        item = {{}} if kind is dict and not item else [] if kind is list and not item else clone(item, seen)
    set_{name}(copy, item)
"""
_SAME = """
def same_record(copy, value, seen):
    {}
    return True
"""
_SAME_SLOT = """
    if (old := copy.{name}) is not (item := value.{name}):
        kind = type(item)
        both_empty = (kind is dict or kind is list) and type(old) is kind and not old and not item
        if not both_empty and not same(old, item, seen):
            return False
"""


class SlotFunctions(NamedTuple):
    """Both raise AttributeError if a slot is unset."""

    clone: Callable[[Any, Any], Any]
    same: Callable[[Any, Any, Any], bool]


def slot_functions(kind: Any, clone: Callable[..., Any], same: Callable[..., bool]) -> SlotFunctions | None:
    """The functions for a class, which use `clone` and `same` for what a slot holds. None for any other class."""
    if not (slots := _plain_slots(kind)):
        return None
    names = {"ATOMS": ATOMS, "new": object.__new__, "record_type": kind, "clone": clone, "same": same}
    names |= {f"set_{name}": slot.__set__ for name, slot in slots.items()}
    for function, part in ((_CLONE, _CLONE_SLOT), (_SAME, _SAME_SLOT)):
        exec(function.format("".join(part.format(name=name) for name in slots)), names)
    return SlotFunctions(names["clone_record"], names["same_record"])


def _plain_slots(kind: Any) -> dict[str, Any]:
    """The slots of a record that has nothing but its fields, and no say in how it is copied."""
    if not is_record(kind) or kind.__dictoffset__:
        return {}
    if any(getattr(kind, name, None) is not getattr(object, name, None) for name in _CUSTOMS):
        return {}
    state_methods = (kind.__getstate__, getattr(kind, "__setstate__", object.__getstate__))
    if any(getattr(each, "__module__", None) not in _PLAIN_STATE_MODULES for each in state_methods):
        return {}
    members = (each for base in kind.__mro__ for each in vars(base).values())
    held = {each.__name__ for each in members if type(each) is MemberDescriptorType}
    slots = {field.name: getattr(kind, field.name, None) for field in declared_fields(kind)}
    is_plain = all(type(slot) is MemberDescriptorType and not iskeyword(name) for name, slot in slots.items())
    return slots if is_plain and held == slots.keys() else {}
