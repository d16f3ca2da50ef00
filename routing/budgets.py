"""Spend caps: which apply to whom, and how near each is."""

import re
from collections.abc import Collection, Mapping

from msgspec import Struct

from routing.failures import invalid

SHARED = 0
PERIODS = ("daily", "monthly")
WARNING_SHARE = 0.8
MAX_DOLLARS = 1e6
# Sums of floats can fall a hair short of a cap that they have reached.
_ROUNDING = 1e-9


class Cap(Struct, frozen=True):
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
    def room(self) -> float:
        return max(0.0, self.limit - self.spent)

    @property
    def is_reached(self) -> bool:
        return self.spent >= self.limit - _ROUNDING

    @property
    def is_near(self) -> bool:
        return self.spent >= WARNING_SHARE * self.limit - _ROUNDING

    def added_for(self, room: float) -> float:
        """What must be added in all to leave this much to spend, however far the last call overshot."""
        return max(self.spent, self.limit) + room - self.dollars


class MissingPrice(Struct, frozen=True):
    """Calls on a model that has no price. No cap can count them, so their follower waits for the owner's word."""

    id: int
    seat_id: int
    # Empty for calls that name no model.
    model: str


Pause = Cap | MissingPrice


class Standing(Struct, frozen=True):
    """The caps in force at one moment, by seat and period."""

    caps: Mapping[tuple[int, str], Cap]
    exempt: Collection[int]
    missing_prices: Mapping[int, MissingPrice]

    def caps_on(self, seat_id: int) -> list[Cap]:
        keys = ((whose, period) for whose in sorted({SHARED, seat_id}) for period in PERIODS)
        return [] if seat_id in self.exempt else [self.caps[key] for key in keys if key in self.caps]

    def pause_of(self, seat_id: int) -> Pause | None:
        caps = self.caps_on(seat_id)
        reached = next((cap for cap in caps if cap.is_reached), None)
        return reached or (self.missing_prices.get(seat_id) if caps else None)

    def left(self, seat_id: int, sharers: int = 1) -> float | None:
        """What the seat may still spend, if what is shared is split among so many. None if no cap is on it."""
        rooms = (cap.room / (sharers if cap.seat_id == SHARED else 1) for cap in self.caps_on(seat_id))
        return 0.0 if self.pause_of(seat_id) else min(rooms, default=None)


def read_dollars(written: str) -> float | None:
    """None for `off`. A comma could mean decimals or thousands, and a guess here would be costly."""
    amount = written.strip().lower().removeprefix("$").removesuffix("$")
    if amount in ("off", "none"):
        return None
    if not re.fullmatch(r"[0-9]+\.?[0-9]*|\.[0-9]+", amount) or float(amount) > MAX_DOLLARS:
        raise invalid(f"{written[:20]!r} is not an amount; write dollars as in 5 or 12.50, or off")
    return float(amount)
