"""Reads single values from other programs' JSON. One of the wrong type, or out of range, counts as absent."""

import re
from datetime import UTC, datetime
from typing import Any

from bridge.cards.events import MAX_CALL_TOKENS, MAX_DOLLARS, MAX_SECONDS, MAX_TIME, MAX_TOTAL
from routing.utf16 import well_formed

_MODEL = re.compile(r"(?!\.\.)(?!.*//)[^\s?#;=\ud800-\udfff]{1,128}")


def dig(node: Any, *path: str) -> Any:
    for key in path:
        node = node.get(key) if isinstance(node, dict) else None
    return node


def table(node: Any, *path: str) -> dict[str, Any]:
    return value if isinstance(value := dig(node, *path), dict) else {}


def items_at(node: Any, key: str) -> list[Any]:
    return value if isinstance(value := dig(node, key), list) else []


def text_at(node: Any, key: str) -> str:
    return well_formed(text(dig(node, key)))


def count_at(node: Any, key: str) -> int | None:
    return count(dig(node, key))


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


def dollars(value: Any) -> float | None:
    return float(value) if type(value) in (int, float) and 0 <= value <= MAX_DOLLARS else None


def moment(value: Any) -> float | None:
    """Epoch seconds, from those or from an ISO date, which is in UTC unless it says otherwise."""
    if type(value) is str:
        try:
            date = datetime.fromisoformat(value)
            value = date.replace(tzinfo=date.tzinfo or UTC).timestamp()
        except (ValueError, OverflowError):
            return None
    return seconds(value, MAX_TIME)
