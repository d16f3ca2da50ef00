"""Holds followers to their spend caps, by the leader's own record of their calls."""

from functools import partial

from bridge.config import BudgetConfig
from bridge.costs.prices import Prices
from bridge.outbound.dispatcher import Dispatcher
from bridge.profile.budget_notices import BudgetNotices
from bridge.profile.mailroom import Mailroom
from bridge.store.spend import period_of
from bridge.store.turns import TurnState
from routing.budgets import PERIODS, SHARED, Cap, pausing
from routing.calls import Json
from routing.failures import invalid
from routing.targets import LEADER_SEAT, Seat

EXEMPT = "exempt"


class Budgets:
    def __init__(self, dispatcher: Dispatcher, mailroom: Mailroom, config: BudgetConfig) -> None:
        self._dispatcher = dispatcher
        self._store = dispatcher.store
        self._mailroom = mailroom
        self._config = config
        self.notices = BudgetNotices(dispatcher)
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

    def cap(self, seat_id: int, period: str) -> Cap | None:
        return next((cap for cap in self.caps()[0] if (cap.seat_id, cap.period) == (seat_id, period)), None)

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
        cap = self.cap(seat_id, period)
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
        reached, seat = pausing(caps, seat_id, is_exempt=seat_id in exempt), self._store.seats.get(seat_id)
        if reached and are_new and (turn := self._store.turns.oldest(seat_id, TurnState.RUNNING)):
            reason = f"{self.notices.title(reached[0])} is reached"
            self._mailroom.signal(seat_id, "stop_turn", {"turn_id": turn.id, "reason": reason})
            self.notices.explain_wait(seat_id, reached[0])
        elif reached and are_new and seat:
            self.notices.alert_if_unstoppable(seat, reached[0])
        if seat and seat_id not in exempt and any(cap.covers(seat_id) for cap in caps) and prices.status != "loading":
            self.notices.alert_if_unpriced(seat)
        return bool(reached)

    def tick(self) -> None:
        """A new day changes things too, and so does a follower that stays silent."""
        for seat in self._silent(*self.review()):
            self.notices.alert_if_silent(seat)

    def forget(self, seat_id: int) -> None:
        """An exemption goes with its name, and what it spent under it must not then fall on the shared cap."""
        if seat_id in self.caps()[1]:
            self._store.spend.drop_days(seat_id)

    def drop_outdated_commands(self) -> None:
        """Or one would come back to life when the config next had its old value."""
        configured = self._configured()
        for key, (_, value_then) in self._store.spend.overrides().items():
            if configured.get(key) != value_then:
                self._store.spend.drop_override(*key)

    def review(self) -> tuple[list[Cap], set[int]]:
        """Announces what has changed."""
        caps, exempt = self.caps()
        for cap in caps:
            self.notices.announce(cap)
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
        self._store.after_rollback(partial(setattr, self, "_paused", self._paused))
        self._paused = paused
        return caps, exempt

    def summary(self) -> Json:
        caps, exempt = self.caps()
        names = {seat.id: seat.name for seat in self._store.seats.all()}
        silent = {seat.id for seat in self._silent(caps, exempt)}
        return {
            "caps": [
                {
                    "follower": names.get(cap.seat_id),
                    "period": cap.period,
                    "limit_usd": cap.limit,
                    "spent_usd": None if cap.seat_id in silent else cap.spent,
                    "reached": cap.is_reached,
                    "uncounted": self._uncounted(cap, exempt),
                }
                for cap in caps
            ],
            "exempt": sorted(names[seat_id] for seat_id in exempt),
            "silent": sorted(names[seat_id] for seat_id in silent),
            "unmatched": [name for name in self._config.followers if not self._store.seats.named(name)],
        }

    def _silent(self, caps: list[Cap], exempt: set[int]) -> list[Seat]:
        """Those under a cap that have never reported a call."""
        passed_over = {LEADER_SEAT, *exempt, *self._store.spend.spenders()} if caps else set()
        seats = self._store.seats.all() if caps else []
        return [seat for seat in seats if seat.id not in passed_over and any(cap.covers(seat.id) for cap in caps)]

    def _uncounted(self, cap: Cap, exempt: set[int]) -> int:
        by_seat = self._store.spend.by_seat(period_of(cap.period)).items()
        return sum(spent.inexact for seat_id, spent in by_seat if cap.covers(seat_id) and seat_id not in exempt)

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
