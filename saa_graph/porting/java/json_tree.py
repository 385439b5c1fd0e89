"""Jackson's tree of JSON, for reading."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from saa_graph.porting.java.errors import NumberFormatException
from saa_graph.porting.java.formatting import text
from saa_graph.porting.java.json_text import from_json, to_json
from saa_graph.porting.java.numbers import parse_double, parse_int, to_int
from saa_graph.porting.java.objects import hash_code, objects_equal
from saa_graph.porting.java.strings import trim
from saa_graph.serializer.registration import storable


@storable(name="com.fasterxml.jackson.databind.JsonNode")
class JsonNode:
    """Jackson's `JsonNode`. `value` is the plain JSON value."""

    def __init__(self, value: Any = None, is_missing: bool = False) -> None:
        self.value, self.is_missing = value, is_missing

    @staticmethod
    def read(source: str) -> JsonNode:
        """`ObjectMapper.readTree`."""
        return JsonNode(from_json(source)) if source.strip(" \t\r\n") else JsonNode(is_missing=True)

    def get(self, key: str | int) -> JsonNode | None:
        is_field = isinstance(self.value, dict) and key in self.value
        is_item = isinstance(self.value, list) and key in range(len(self.value))
        return JsonNode(self.value[key]) if is_field or is_item else None

    def path(self, key: str | int) -> JsonNode:
        return self.get(key) or JsonNode(is_missing=True)

    def has(self, key: str | int) -> bool:
        return self.get(key) is not None

    def size(self) -> int:
        return sum(1 for _ in self)

    def as_text(self, *default: str | None) -> str | None:
        if self.value is None and default:
            return default[0]
        return "" if self.is_missing or isinstance(self.value, (dict, list)) else text(self.value)

    def as_double(self, default: float = 0.0) -> float:
        with suppress(NumberFormatException):
            if isinstance(self.value, str):
                return parse_double(self.value)
        return float(self.value) if isinstance(self.value, (int, float)) else default

    def as_int(self, default: int = 0, bits: int = 32) -> int:
        if not isinstance(self.value, str):
            return to_int(self.value, bits) if isinstance(self.value, (int, float)) else default
        with suppress(NumberFormatException):
            digits = trim(self.value)
            return parse_int(digits, bits=bits) if digits.lstrip("+-").isdigit() else to_int(parse_double(digits), bits)
        return default

    def as_boolean(self, default: bool = False) -> bool:
        if isinstance(self.value, str):
            return {"true": True, "false": False}.get(trim(self.value), default)
        return bool(self.value) if isinstance(self.value, int) else default

    def tolist(self) -> Any:
        """What a tool's JSON result shows."""
        return self.value

    def __eq__(self, other: object) -> bool:
        return isinstance(other, JsonNode) and objects_equal(vars(self), vars(other))

    def __hash__(self) -> int:
        return hash_code(self.value)

    def __iter__(self) -> Iterator[JsonNode]:
        items = list(self.value.values()) if isinstance(self.value, dict) else self.value
        return map(JsonNode, items if isinstance(items, list) else ())

    def __str__(self) -> str:
        return "" if self.is_missing else to_json(self.value)
