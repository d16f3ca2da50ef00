"""Spend caps: which apply to whom, and how near each is."""

import re
from collections.abc import Iterable
from dataclasses import dataclass

from routing.failures import invalid

SHARED = 0
PERIODS = ("daily", "monthly")
WARNING_SHARE = 0.8
MAX_DOLLARS = 1e6
# Sums of floats can fall a hair short of a cap that they have reached.
_ROUNDING = 1e-9


@dataclass(frozen=True, slots=True)
class Cap:
    """One cap in its present day or month. `seat_id` is SHARED for the one that all followers draw on."""

    seat_id: int
    period: str
    dollars: float
    added: float
    spent: float

    @property
    def limit(self) -> float:
        return self.dollars + self.added

    @property
    def is_reached(self) -> bool:
        return self.spent >= self.limit - _ROUNDING

    @property
    def is_near(self) -> bool:
        return self.spent >= WARNING_SHARE * self.limit - _ROUNDING

    def covers(self, seat_id: int) -> bool:
        return self.seat_id in (SHARED, seat_id)

    def added_for(self, room: float) -> float:
        """What must be added in all to leave this much to spend, however far the last call overshot."""
        return max(self.spent, self.limit) + room - self.dollars


def pausing(caps: Iterable[Cap], seat_id: int, *, is_exempt: bool) -> list[Cap]:
    return [] if is_exempt else [cap for cap in caps if cap.covers(seat_id) and cap.is_reached]


def read_dollars(written: str) -> float | None:
    """None for `off`. A comma could mean decimals or thousands, and a guess here would be costly."""
    amount = written.strip().lower().removeprefix("$").removesuffix("$")
    if amount in ("off", "none"):
        return None
    if not re.fullmatch(r"[0-9]+\.?[0-9]*|\.[0-9]+", amount) or float(amount) > MAX_DOLLARS:
        raise invalid(f"{written[:20]!r} is not an amount; write dollars as in 5 or 12.50, or off")
    return float(amount)
