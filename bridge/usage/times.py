"""Reads timestamps however they are spelled, and places them in local days."""

import time
from contextlib import suppress
from datetime import datetime, timedelta
from typing import Any

from bridge.cards.events import MAX_TIME
from bridge.json_values import moment


def read_time(value: Any) -> float | None:
    """Epoch seconds. A time that names no zone is in UTC, as every agent writes it."""
    try:
        date = datetime.fromisoformat(value)
        if date.tzinfo and 0 <= (seconds := date.timestamp()) <= MAX_TIME:
            return seconds
    except (TypeError, ValueError):
        pass
    if type(value) is str:
        return moment(value) or _from_number(value) or _from_words(value)
    return _from_number(value) if type(value) in (int, float) else None


def _from_number(value: str | float) -> float | None:
    with suppress(ValueError, OverflowError):
        number = float(value)
        return moment(number if number < 1e12 else number / 1000)
    return None


def _from_words(text: str) -> float | None:
    """Read twice with opposite assumptions, so that 01/02/2026 or a date with no year is not guessed at."""
    from dateutil.parser import parse  # type: ignore[import-untyped, unused-ignore]

    with suppress(ValueError, ArithmeticError):
        is_year_first = text.lstrip()[:4].isdigit()
        one = parse(text[:64], default=datetime(2001, 1, 1), tzinfos=_offset)
        other = parse(text[:64], default=datetime(2002, 2, 2), tzinfos=_offset, dayfirst=not is_year_first)
        return moment(one.isoformat()) if one == other else None
    return None


def _offset(zone: str | None, seconds: int | None) -> int | None:
    if zone and seconds is None:
        raise ValueError(f"{zone} could be any of several zones")
    return seconds


def local_day(at: float) -> tuple[str, float, float]:
    """The day as YYYY-MM-DD, and a span of time that lies within it."""
    start = datetime.fromtimestamp(at).replace(hour=0, minute=0, second=0, microsecond=0, fold=0)
    begins, ends = start.timestamp(), (start + timedelta(days=1)).timestamp()
    return f"{start:%Y-%m-%d}", begins, ends


def zone_signature() -> list[int]:
    """Differs between zones that put any recent moment in different days."""
    return [time.localtime(at).tm_gmtoff for at in range(1_672_531_200, 2_000_000_000, 7 * 86400)]
