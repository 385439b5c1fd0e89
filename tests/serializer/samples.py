"""Classes of every supported kind, and a comparison that is stricter than ==."""

import enum
from collections import OrderedDict, defaultdict, deque
from dataclasses import dataclass
from datetime import datetime, time, timezone
from decimal import Decimal
from typing import Any, Generic, NamedTuple, TypeVar

import attrs
import pydantic

from saa_graph.optional import Optional

T = TypeVar("T")


class Color(enum.Enum):
    RED = (255, 0, 0)
    GREEN = "green"


class Level(enum.IntEnum):
    LOW = 1


class Tone(enum.StrEnum):
    KIND = "kind"


class Access(enum.IntFlag):
    READ = 1
    WRITE = 2


class Point(NamedTuple):
    x: Any
    y: Any = 0


@dataclass
class Step:
    title: str
    detail: Any = None


@dataclass
class UrgentStep(Step):
    hours: int = 1


@dataclass(frozen=True, slots=True)
class Key:
    part: Any


@dataclass
class Box(Generic[T]):
    item: T


@attrs.define
class Plan:
    _steps: list[Step]
    color: Color = Color.GREEN
    revision: int = attrs.field(init=False, default=0)
    notes: dict[str, Any] = attrs.field(factory=dict)


class Order(pydantic.BaseModel):
    model_config = pydantic.ConfigDict(extra="allow")

    order_id: int = pydantic.Field(alias="orderId")
    payload: Any = None
    hidden: str = pydantic.Field(default="", exclude=True)
    _visits: int = pydantic.PrivateAttr(default=0)


class Ids(pydantic.RootModel[list[int]]):
    pass


class Customer:
    def __init__(self, name):
        self.name = name


BUILTINS = (str, int, float, bytes, tuple, frozenset, list, set, deque, dict, OrderedDict)
SUBCLASSES = {base: type(f"My{base.__name__}", (base,), {}) for base in BUILTINS}
TYPES = [Level, Tone, Access, Point, UrgentStep, Key, Box, Plan, Order, Ids, Customer, *SUBCLASSES.values()]


def anatomy(value):
    """A value's types and contents at every depth, with its order, signs, zones and hidden state."""
    kind = type(value)
    if isinstance(value, enum.Enum):
        return kind, repr(value)
    if isinstance(value, pydantic.BaseModel):
        private = getattr(value, "__pydantic_private__", None)
        return kind, anatomy([vars(value), value.model_extra, private, value.model_fields_set])
    if kind is Optional:
        return kind, anatomy(value.or_else(None))
    if attrs.has(kind) or kind is Key:
        names = [each.name for each in attrs.fields(kind)] if attrs.has(kind) else ["part"]
        return kind, [anatomy(getattr(value, name)) for name in names]
    own = anatomy({k: v for k, v in vars(value).items() if k != "__orig_class__"}) if kind.__dictoffset__ else None
    if isinstance(value, dict):
        factory = value.default_factory if isinstance(value, defaultdict) else None
        return kind, own, factory, [(anatomy(key), anatomy(item)) for key, item in value.items()]
    if isinstance(value, (set, frozenset)):
        return kind, own, sorted(repr(anatomy(item)) for item in value)
    if isinstance(value, (list, tuple, deque)):
        return kind, own, getattr(value, "maxlen", None), [anatomy(item) for item in value]
    if isinstance(value, int):
        return kind, own, hex(value)
    if isinstance(value, (datetime, time, timezone, Decimal, float, complex, range)):
        return kind, own, repr(value)
    return (
        (kind, own) if kind.__module__.startswith("tests") and not isinstance(value, BUILTINS) else (kind, own, value)
    )


def assert_round_trips(serializer, value):
    expected = anatomy(value)
    text = serializer.write_value("k", value)
    assert "\n" not in text
    assert text.encode().decode() == text
    loaded = serializer.read_value("k", text)
    assert anatomy(loaded) == expected
    assert serializer.write_value("k", loaded) == text
    assert anatomy(serializer.read(serializer.write({"k": value}))["k"]) == expected


def nested(levels, wrap=lambda inner: [inner]):
    value = 0
    for _ in range(levels):
        value = wrap(value)
    return value
