"""Turns the windows of an `off_peak_pricing` table into times of the week."""

import re
from collections.abc import Mapping
from datetime import UTC, datetime, timedelta
from typing import Any
from zoneinfo import ZoneInfo

import msgspec
from msgspec import Struct

from bridge.costs.tariff import WEEK_SECONDS

WINDOW_KEYS = ("hours_utc", "windows", "weekday_timezone")
_DAY_SECONDS = 86400
_DAY_NAMES = ("mon", "tue", "wed", "thu", "fri", "sat", "sun")
# The epoch began on a Thursday.
_FIRST_WEEKDAY = 3
_HOURS = re.compile(r"([01]?\d|2[0-4]):([0-5]\d) *- *([01]?\d|2[0-4]):([0-5]\d)")


class _Window(Struct, forbid_unknown_fields=True):
    hours_utc: str | list[str] = []
    # From 1 for Monday, or by name. None is every day.
    weekdays: list[int | str] | None = None


class _Table(Struct):
    hours_utc: str | list[str] = []
    windows: list[_Window] = []
    weekday_timezone: str = ""


def off_peak_times(table: Mapping[str, Any]) -> tuple[int, ...]:
    """As `Tariff.off_peak_times`. Raises ValueError for windows that it does not understand."""
    read = msgspec.convert(table, _Table)
    offset = _fixed_offset(read.weekday_timezone) if read.weekday_timezone else 0
    rules = [
        (*_span(hours), _weekdays(window))
        for window in (_Window(read.hours_utc), *read.windows)
        for hours in ([window.hours_utc] if isinstance(window.hours_utc, str) else window.hours_utc)
    ]

    def is_off_peak(second: int) -> bool:
        weekday = ((second + offset) // _DAY_SECONDS + _FIRST_WEEKDAY) % 7
        return any((second - start) % _DAY_SECONDS < length and weekday in days for start, length, days in rules)

    edges = {0, -offset, *(edge for start, length, _ in rules for edge in (start, start + length))}
    times: list[int] = []
    for second in sorted({day + edge % _DAY_SECONDS for day in range(0, WEEK_SECONDS, _DAY_SECONDS) for edge in edges}):
        if is_off_peak(second) != bool(len(times) % 2):
            times.append(second)
    return tuple(times)


def _span(hours: str) -> tuple[int, int]:
    """Its start and length in seconds. It may pass midnight, and one that ends as it starts is the whole day."""
    if not (found := _HOURS.fullmatch(hours.strip())):
        raise ValueError(hours)
    start, end = (3600 * int(found[group]) + 60 * int(found[group + 1]) for group in (1, 3))
    return start, (end - start) % _DAY_SECONDS or _DAY_SECONDS


def _weekdays(window: _Window) -> set[int]:
    if window.weekdays is None:
        return set(range(7))
    return {day - 1 if isinstance(day, int) else _DAY_NAMES.index(day[:3].lower()) for day in window.weekdays}


def _fixed_offset(name: str) -> int:
    try:
        zone = ZoneInfo(name)
    except (KeyError, OSError):
        raise ValueError(name) from None
    now = datetime.now(UTC)
    # Summer time would make one week differ from another.
    [offset] = {(now + timedelta(days=days)).astimezone(zone).utcoffset() for days in (0, 120, 240)}
    return int((offset or timedelta()).total_seconds())
