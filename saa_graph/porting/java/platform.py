"""Dates, ids and paths, whose Python classes accept more than Java's do."""

from __future__ import annotations

import re
from datetime import date, datetime
from pathlib import Path
from uuid import UUID

from saa_graph.porting.java.errors import DateTimeException, DateTimeParseException, IllegalArgumentException

_DATE = r"\d{4}-\d\d-\d\d"
_TIME = r"[Tt]\d\d:\d\d(:\d\d(\.\d{1,9})?)?"


def parse_date(text: str) -> date:
    """`LocalDate.parse`."""
    return _parsed(text, _DATE).date()


def parse_date_time(text: str) -> datetime:
    """`LocalDateTime.parse`, to the microsecond."""
    return _parsed(text, _DATE + _TIME)


def _parsed(text: str, form: str) -> datetime:
    try:
        return datetime.fromisoformat(text if re.fullmatch(form, text, re.ASCII) else "")
    except ValueError:
        raise DateTimeParseException(f"Text '{text}' could not be parsed") from None


def date_time(
    year: int, month: int, day: int, hour: int = 0, minute: int = 0, second: int = 0, nanos: int = 0
) -> datetime:
    """`LocalDateTime.of`, to the microsecond."""
    try:
        return datetime(year, month, day, hour, minute, second, nanos // 1000)
    except ValueError as error:
        raise DateTimeException(str(error)) from None


def parse_uuid(text: str) -> UUID:
    """`UUID.fromString`, which needs its four hyphens, and lets leading zeros be left out."""
    if not re.fullmatch(r"(?i)[0-9a-f]{1,8}(-[0-9a-f]{1,4}){3}-[0-9a-f]{1,12}", text):
        raise IllegalArgumentException(f"Invalid UUID string: {text}")
    return UUID("".join(map(str.zfill, text.split("-"), (8, 4, 4, 4, 12))))


def path(*parts: object) -> Path:
    """`Path.of` and `new File(parent, child)`, where a later part that starts with a slash stays below the first."""
    return Path("/".join(str(part) for part in parts if part is not None and part != ""))


def parent(of: Path) -> Path | None:
    """`Path.getParent`, which is null for a root or a bare name."""
    return of.parent if len(of.parts) > 1 else None
