"""A subscription's quota in words, as Telegram's HTML, for cards and for /usage."""

from datetime import tzinfo

from bridge.cards.events import Quota, QuotaMeter
from bridge.cards.formats import escape, relative_time
from bridge.cards.metrics import joined


def meter_lines(quota: Quota, now: float, zone: tzinfo | None = None) -> list[str]:
    return [f"{escape(meter.label)}: {_reading(meter, quota.at, now, zone)}" for meter in quota.meters]


def next_reset(quota: Quota, now: float) -> float | None:
    """When the next of these figures goes out of date."""
    return min((meter.resets_at for meter in quota.meters if meter.resets_at and meter.resets_at > now), default=None)


def _reading(meter: QuotaMeter, reported_at: float | None, now: float, zone: tzinfo | None) -> str:
    if meter.resets_at and meter.resets_at <= now:
        return "has reset, and no figure has come since"
    # Rounded down, so that 100% is never said of a limit with something left.
    used = "usage unknown" if meter.used_percent is None else f"{int(meter.used_percent)}% used"
    return joined(
        "<b>used up</b>" if meter.is_exhausted else used,
        meter.resets_at and f"resets {relative_time(meter.resets_at, zone)}",
        # Nothing else says when such a figure is out of date.
        not meter.resets_at and reported_at and f"seen {relative_time(reported_at, zone)}",
        by=", ",
    )
