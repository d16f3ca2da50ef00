"""Reads what an agent says of its subscription's quota."""

import hashlib
import json
import re
from typing import Any

from bridge.cards.events import MAX_PERCENT
from bridge.follower.agents.events import Meter, QuotaRead, RateLimit
from bridge.json_values import dig, items_at, moment, text_at
from bridge.text import one_line

UPDATE_METHOD = "quota/status_update"
QUOTA_EXCEEDED = -32003
MAX_LABEL = 40
# The pool that every model draws on, which needs no name.
_PLAN = "plan"
_WINDOWS = {"P1D": "Daily limit", "P7D": "Weekly limit", "P1M": "Monthly limit"}
_UNITS = {"H": "hour", "D": "day", "M": "minute"}


def read_quota(status: Any, account: str | None) -> QuotaRead:
    """A balance of credits is no meter: it has no window, and most subscribers have none to spend."""
    meters = []
    for pool in items_at(status, "pools"):
        listed = items_at(pool, "meters")
        for meter in listed:
            if (used := _used_percent(meter)) is not None or text_at(meter, "window"):
                meters.append(_read_meter(pool, meter, used, is_alone=len(listed) == 1))
    return QuotaRead(tuple(meters), account)


def read_rate_limit(code: int, data: Any) -> RateLimit | None:
    if code == QUOTA_EXCEEDED:
        return RateLimit(True, text_at(data, "poolId"), moment(dig(data, "resetsAt")))
    return RateLimit() if dig(data, "errorKind") == "rate_limit" else None


def read_account(auth_status: Any) -> str | None:
    """A digest, since it only has to tell one account from another."""
    active = [each for each in items_at(auth_status, "accounts") if dig(each, "active")]
    return hashlib.sha256(json.dumps(active, sort_keys=True).encode()).hexdigest()[:16] if active else None


def _read_meter(pool: Any, meter: Any, used: float | None, *, is_alone: bool) -> Meter:
    status, is_full = text_at(meter, "status"), used is not None and used >= 100
    if status == "ok" and is_full:
        used = None  # Claude keeps the last window's figure for a while.
    label = text_at(meter, "label") or _window_label(text_at(meter, "window"))
    if (pool_id := text_at(pool, "poolId")) != _PLAN and (pool_label := text_at(pool, "label")):
        label = pool_label if is_alone else f"{pool_label}, {label.lower()}"
    return Meter(
        key=f"{pool_id}/{text_at(meter, 'meterId')}"[-2 * MAX_LABEL :],
        pool_id=pool_id,
        label=one_line(label, MAX_LABEL),
        used_percent=used,
        resets_at=moment(dig(meter, "resetsAt")),
        is_exhausted=status == "exceeded" or (is_full and not status),
    )


def _used_percent(meter: Any) -> float | None:
    percent, used, limit = (dig(meter, key) for key in ("usedPercent", "used", "limit"))
    if percent is None and _is_amount(used) and _is_amount(limit) and limit:
        percent = min(used, limit) / limit * 100
    return float(min(percent, MAX_PERCENT)) if _is_amount(percent) else None


def _is_amount(value: Any) -> bool:
    return type(value) in (int, float) and 0 <= value < 2**53


def _window_label(window: str) -> str:
    """From an ISO 8601 duration."""
    if window not in _WINDOWS and (match := re.fullmatch(r"PT(\d+)([HM])|P(\d+)(D)", window)):
        number, unit = filter(None, match.groups())
        return f"{number}-{_UNITS[unit]} limit"
    return _WINDOWS.get(window, "Usage limit")
