"""Reads single values from LingTai's JSON. One of the wrong type, or out of range, counts as absent."""

import re
from datetime import UTC, datetime
from typing import Any

from bridge.cards.events import MAX_CALL_TOKENS, MAX_SECONDS, MAX_TIME, MAX_TOTAL

_MODEL = re.compile(r"(?!\.\.)(?!.*//)[^\s?#;=\ud800-\udfff]{1,128}")


def table(value: Any, *path: str) -> dict[str, Any]:
    for key in path:
        value = value.get(key) if type(value) is dict else None
    return value if type(value) is dict else {}


def text(value: Any) -> str:
    return value if type(value) is str else ""


def identifier(value: Any) -> str | None:
    return value if type(value) is str and 0 < len(value) <= 200 and value.isprintable() else None


def model(value: Any) -> str | None:
    return value if type(value) is str and _MODEL.fullmatch(value) else None


def count(value: Any, limit: int = MAX_CALL_TOKENS) -> int | None:
    return value if type(value) is int and 0 <= value <= limit else None


def total(value: Any) -> int | None:
    return count(value, MAX_TOTAL)


def seconds(value: Any, limit: float = MAX_SECONDS) -> float | None:
    return float(value) if type(value) in (int, float) and 0 <= value <= limit else None


def moment(value: Any) -> float | None:
    """Epoch seconds, from those or from an ISO date, which is in UTC unless it says otherwise."""
    if type(value) is str:
        try:
            date = datetime.fromisoformat(value)
            value = date.replace(tzinfo=date.tzinfo or UTC).timestamp()
        except (ValueError, OverflowError):
            return None
    return seconds(value, MAX_TIME)
