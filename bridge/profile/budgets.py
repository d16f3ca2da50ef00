"""Holds followers to their spend caps, by the leader's own record of their calls."""

import time

from bridge.cards.formats import dollars
from bridge.config import BudgetConfig
from bridge.costs.prices import Prices
from bridge.outbound.dispatcher import Buttons, Dispatcher
from bridge.profile.mailroom import Mailroom
from bridge.store.spend import day_of
from bridge.store.turns import TurnState
from routing.budgets import PERIODS, SHARED, Cap, pausing
from routing.calls import Json
from routing.failures import invalid
from routing.targets import LEADER_SEAT, Room

EXEMPT = "exempt"
_UNTIL = {"daily": "tomorrow", "monthly": "next month"}


def period_of(period: str) -> str:
    """The present day or month, in local time."""
    return day_of(time.time())[: 10 if period == "daily" else 7]


class Budgets:
    def __init__(self, dispatcher: Dispatcher, mailroom: Mailroom, config: BudgetConfig) -> None:
        self._dispatcher = dispatcher
        self._store = dispatcher.store
        self._mailroom = mailroom
        self._config = config
        # Unknown after a restart, when telling a follower that it may go on is harmless.
        self._paused: set[int] | None = None

    def caps(self) -> tuple[list[Cap], set[int]]:
        """Every cap in force, and the seats that none applies to."""
        settings = self._settings()
        exempt = {seat_id for (seat_id, setting), value in settings.items() if setting == EXEMPT and value}
        caps = []
        for (seat_id, period), limit in sorted(settings.items()):
            if period in PERIODS and limit is not None and seat_id not in exempt:
                by_seat = self._store.spend.by_seat(period_of(period)).items()
                spent = sum(each.dollars for seat, each in by_seat if seat_id in (SHARED, seat) and seat not in exempt)
                caps.append(
                    Cap(seat_id, period, limit, self._store.spend.marks(seat_id, period_of(period)).added, spent)
                )
        return caps, exempt

    def pausing(self, seat_id: int) -> list[Cap]:
        caps, exempt = self.caps()
        return pausing(caps, seat_id, is_exempt=seat_id in exempt)

    def change(self, seat_id: int, setting: str, value: float | None) -> None:
        """A command outranks the config until that line of the config is next changed."""
        self._store.spend.override(seat_id, setting, value, self._configured().get((seat_id, setting)))
        if setting in PERIODS:
            marks = self._store.spend.marks(seat_id, period_of(setting))
            self._store.spend.set_marks(seat_id, period_of(setting), marks._replace(added=0))
        self.review()

    def add(self, seat_id: int, period: str, room: float, *, only_if_reached: bool = False) -> bool:
        cap = next((cap for cap in self.caps()[0] if (cap.seat_id, cap.period) == (seat_id, period)), None)
        if cap is None or (only_if_reached and not cap.is_reached):
            return False
        marks = self._store.spend.marks(seat_id, period_of(period))
        self._store.spend.set_marks(seat_id, period_of(period), marks._replace(added=cap.added_for(room)))
        self.review()
        return True

    def add_to_tightest(self, seat_id: int, room: float) -> None:
        """To each cap that holds the seat back, or else to the one that soonest will."""
        caps = [cap for cap in self.caps()[0] if cap.covers(seat_id)]
        if not caps:
            raise invalid("there is no cap to add to; set a daily or monthly one first")
        for cap in [cap for cap in caps if cap.is_reached] or [min(caps, key=lambda cap: cap.limit - cap.spent)]:
            self.add(cap.seat_id, cap.period, room)

    def after_calls(self, seat_id: int, prices: Prices, *, are_new: bool) -> bool:
        """Stops the turn that made them if its seat is now paused, and says whether it is."""
        caps, exempt = self.review()
        reached = pausing(caps, seat_id, is_exempt=seat_id in exempt)
        if reached and are_new and (turn := self._store.turns.oldest(seat_id, TurnState.RUNNING)):
            self._mailroom.signal(
                seat_id, "stop_turn", {"turn_id": turn.id, "reason": f"{self.title(reached[0])} is reached"}
            )
            self.explain_wait(seat_id, reached[0])
        elif reached and are_new:
            self._alert_if_unstoppable(seat_id, reached[0])
        if seat_id not in exempt and any(cap.covers(seat_id) for cap in caps) and prices.status != "loading":
            self._alert_if_unpriced(seat_id)
        return bool(reached)

    def explain_wait(self, seat_id: int, cap: Cap) -> None:
        """A shared cap may have been announced in another thread, and a prompt should not wait in silence."""
        if self._store.spend.is_first(self._pause_notice(seat_id, cap)):
            self._dispatcher.notify(seat_id, f"⏸ Paused, since {self.title(cap)} is reached.", _buttons(cap))

    def review(self) -> tuple[list[Cap], set[int]]:
        """Announces what has changed. A new day changes things too, so this also runs on a timer."""
        caps, exempt = self.caps()
        for cap in caps:
            self._announce(cap)
        seats = self._store.seats.all() if self._paused != set() or any(cap.is_reached for cap in caps) else []
        paused = {seat.id for seat in seats if pausing(caps, seat.id, is_exempt=seat.id in exempt)}
        for seat in seats:
            was_paused = self._paused is None or seat.id in self._paused
            if (
                was_paused
                and seat.id not in paused
                and (seat.roams or self._store.turns.oldest(seat.id, TurnState.QUEUED))
            ):
                self._mailroom.signal(seat.id, "turn_ready", {})
            elif not was_paused and seat.id in paused and seat.roams:
                self._mailroom.signal(seat.id, "stop_turn", {"reason": "a spend cap is reached"})
        self._paused = paused
        return caps, exempt

    def title(self, cap: Cap) -> str:
        seat = self._store.seats.get(cap.seat_id)
        return f"the {cap.period} cap of {seat.name}" if seat else f"the shared {cap.period} cap"

    def summary(self) -> Json:
        caps, exempt = self.caps()
        names = {seat.id: seat.name for seat in self._store.seats.all()}
        reporters = self._store.activities.reporters()
        return {
            "caps": [
                {
                    "follower": names.get(cap.seat_id),
                    "period": cap.period,
                    "limit_usd": cap.limit,
                    "spent_usd": cap.spent,
                    "reached": cap.is_reached,
                    "uncounted": self._uncounted(cap, exempt),
                    "reports_costs": cap.seat_id == SHARED or cap.seat_id in reporters,
                }
                for cap in caps
            ],
            "exempt": sorted(names[seat_id] for seat_id in exempt),
            "unmatched": [name for name in self._config.followers if not self._store.seats.named(name)],
        }

    def _announce(self, cap: Cap) -> None:
        period = period_of(cap.period)
        marks = before = self._store.spend.marks(cap.seat_id, period)
        # The owner is not to be told of the bill in front of a group's members, nor in a chat that is another's.
        seat = self._store.seats.get(cap.seat_id)
        told_in = seat.id if seat and seat.room == Room.PRIVATE and self._dispatcher.target(seat.id) else LEADER_SEAT
        standing = f"{dollars(cap.spent)} of {dollars(cap.limit)}, at list prices"
        if cap.is_reached and marks.reached != cap.limit:
            marks = marks._replace(reached=cap.limit, warned_of=cap.dollars)
            self._store.spend.is_first(self._pause_notice(told_in, cap))
            text = f"⏸ {_capital(self.title(cap))} is reached: {standing}. New turns wait until {_UNTIL[cap.period]}."
            self._dispatcher.notify(told_in, text, _buttons(cap), ring=True)
        elif cap.is_near and marks.warned_of != cap.dollars:
            marks = marks._replace(warned_of=cap.dollars)
            self._dispatcher.notify(
                told_in, f"💸 {_capital(self.title(cap))} is nearly reached: {standing}.", ring=True
            )
        if marks != before:
            self._store.spend.set_marks(cap.seat_id, period, marks)

    def _alert_if_unpriced(self, seat_id: int) -> None:
        midnight = time.mktime((*time.localtime()[:3], 0, 0, 0, 0, 0, -1))
        seat = self._store.seats.get(seat_id)
        for model in self._store.spend.unpriced_models(seat_id, midnight):
            if seat and self._store.spend.is_first(f"unpriced {seat_id} {period_of('daily')} {model}"):
                what = f"on {model}" if model else "that name no model"
                self._dispatcher.notify(
                    LEADER_SEAT if seat.roams else seat_id,
                    f"⚠️ {seat.name} makes calls {what}, which cannot be priced, so no cap counts them. "
                    "`threadline usage` shows how to give a model a price.",
                    ring=True,
                )

    def _alert_if_unstoppable(self, seat_id: int, cap: Cap) -> None:
        seat = self._store.seats.get(seat_id)
        takes_no_turns = seat and not (seat.roams or self._store.turns.has_any(seat_id))
        if seat and takes_no_turns and self._store.spend.is_first(f"not {self._pause_notice(seat_id, cap)}"):
            text = f"⚠️ {_capital(self.title(cap))} is reached. Threadline cannot pause {seat.name}, so stop it."
            self._dispatcher.notify(seat_id, text, ring=True)

    def _uncounted(self, cap: Cap, exempt: set[int]) -> int:
        by_seat = self._store.spend.by_seat(period_of(cap.period)).items()
        return sum(spent.inexact for seat_id, spent in by_seat if cap.covers(seat_id) and seat_id not in exempt)

    def _pause_notice(self, seat_id: int, cap: Cap) -> str:
        return f"paused {seat_id} {cap.seat_id} {period_of(cap.period)} {cap.limit}"

    def _settings(self) -> dict[tuple[int, str], float | None]:
        settings = self._configured()
        for key, (value, configured) in self._store.spend.overrides().items():
            if settings.get(key) == configured and (key[0] == SHARED or self._store.seats.get(key[0])):
                settings[key] = value
        return settings

    def _configured(self) -> dict[tuple[int, str], float | None]:
        settings: dict[tuple[int, str], float | None] = {}
        seats = ((self._store.seats.named(name), own) for name, own in self._config.followers.items())
        for seat_id, table in ((SHARED, self._config), *((seat.id, own) for seat, own in seats if seat)):
            for setting in (*PERIODS, EXEMPT):
                if (value := getattr(table, setting, None)) is not None:
                    settings[seat_id, setting] = float(value)
        return settings


def _buttons(cap: Cap) -> Buttons:
    cents = sorted({max(1, round(cap.dollars * share)) for share in (25, 100)} if cap.dollars else {100})
    data = f"budget:{cap.seat_id}:{PERIODS.index(cap.period)}"
    return [[*((f"Add {dollars(each / 100)}", f"{data}:{each}") for each in cents), ("Stay paused", f"{data}:0")]]


def _capital(words: str) -> str:
    return words[0].upper() + words[1:]
