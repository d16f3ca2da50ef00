"""Holds followers to their spend caps, by the leader's own record of their calls."""

from collections.abc import Callable, Collection
from dataclasses import replace
from datetime import date
from functools import partial

from bridge.config import BudgetConfig
from bridge.costs.prices import Prices
from bridge.leader.features.budgets.notices import BudgetNotices
from bridge.leader.features.budgets.settings import EXEMPT, CapSettings
from bridge.leader.inbound.inbox import Inbox
from bridge.leader.outbound.outbox import Dispatcher
from bridge.leader.store.spend import Spent, period_of
from bridge.leader.store.turns import TurnState
from bridge.usage.recorded import midnight
from routing.budgets import PERIODS, SHARED, Cap, Pause, Standing
from routing.calls import Json
from routing.failures import invalid
from routing.targets import LEADER_SEAT, Seat


class Budgets:
    def __init__(
        self, dispatcher: Dispatcher, mailroom: Inbox, config: BudgetConfig, prices: Callable[[], Prices]
    ) -> None:
        self._store = dispatcher.store
        self._mailroom = mailroom
        self._prices = prices
        self.notices = BudgetNotices(dispatcher)
        self.settings = CapSettings(dispatcher.store, config, self.notices, prices)
        # Unknown after a restart, when telling a follower again how it stands is harmless.
        self._paused: set[int] | None = None

    def standing(self, only: int | None = None) -> Standing:
        """With `only`, the other seats' own caps are left out, so that the cost does not grow with their number."""
        settings = self.settings.in_force()
        exempt = {seat_id for seat_id, setting in settings if setting == EXEMPT}
        caps = {}
        for period in PERIODS:
            start = period_of(period)
            capped = [seat_id for seat_id, setting in settings if setting == period and seat_id not in exempt]
            for seat_id in capped if only is None else {SHARED, only}.intersection(capped):
                spent, added = self._spent(seat_id, start, exempt).dollars, self._store.caps.marks(seat_id, start).added
                caps[seat_id, period] = Cap(seat_id, period, settings[seat_id, period], added, spent)
        return Standing(dict(sorted(caps.items())), exempt, self._store.caps.missing_prices())

    def pause_of(self, seat_id: int) -> Pause | None:
        return self.standing(seat_id).pause_of(seat_id)

    def allowance(self, seat_id: int, standing: Standing | None = None) -> Json:
        """What a follower needs to know in order to stop by itself."""
        standing = standing or self.standing(seat_id)
        pause, sharers = standing.pause_of(seat_id), {seat_id, *self._store.turns.seats_at_work()}
        return {
            "paused": pause is not None,
            "reason": pause and self.notices.reason(pause),
            "left_usd": standing.left(seat_id),
            "share_usd": standing.left(seat_id, len(sharers.difference(standing.exempt)) or 1),
        }

    def change(self, seat_id: int, setting: str, value: float | None) -> None:
        self.settings.change((seat_id, setting), value)
        if setting in PERIODS:
            self._set_added(seat_id, setting, 0)
        self.review()

    def add(self, cap: Cap, room: float) -> None:
        self._set_added(cap.seat_id, cap.period, cap.added_for(room))
        self.review()

    def add_to_tightest(self, seat_id: int, room: float) -> list[Cap]:
        """To each cap that holds the seat back, or else to the one that soonest will. Returns those caps."""
        if not (caps := self.standing(seat_id).caps_on(seat_id)):
            raise invalid("there is no cap to add to; set a daily or monthly one first")
        tightest = [cap for cap in caps if cap.is_reached] or [min(caps, key=lambda cap: cap.room)]
        for cap in tightest:
            self.add(cap, room)
        return tightest

    def waive_price(self, missing_id: int) -> bool:
        is_waived = self._store.caps.waive_price(missing_id)
        self.review()
        return is_waived

    def after_calls(self, seat_id: int, *, are_new: bool) -> Json:
        """Pauses whoever the seat's calls have brought to a cap, and returns the seat's allowance."""
        standing, seat = self.standing(seat_id), self._store.seats.get(seat_id)
        if seat and standing.caps_on(seat_id) and self._prices().status != "loading":
            self._note_missing_prices(seat)
            standing = replace(standing, missing_prices=self._store.caps.missing_prices())
        for cap in standing.caps.values():
            self.notices.announce(cap)
        pause, was_paused = standing.pause_of(seat_id), seat_id in (self._paused or ())
        if bool(pause) != was_paused:
            self.review()
        elif seat and pause and are_new:
            self._stop(seat, pause)
        if seat and isinstance(pause, Cap) and are_new:
            self.notices.alert_if_unstoppable(seat, pause)
        return self.allowance(seat_id, standing)

    def tick(self) -> None:
        """A new day changes things too, and so do the config and a follower that stays silent."""
        self._store.spend.redate_days_ahead()
        self.settings.announce_loosening()
        for seat in self._silent(self.review()):
            self.notices.alert_if_silent(seat)

    def review(self) -> Standing:
        """Tells the owner and the followers what has changed."""
        standing = self.standing()
        for cap in standing.caps.values():
            self.notices.announce(cap)
        self.notices.retire_ended(standing)
        paused = set()
        for seat in self._store.seats.all() if standing.caps or self._paused != set() else ():
            if pause := standing.pause_of(seat.id):
                paused.add(seat.id)
                if seat.id not in (self._paused or ()):
                    self._stop(seat, pause)
            elif self._paused is None or seat.id in self._paused:
                self._release(seat)
        self._store.after_rollback(partial(setattr, self, "_paused", self._paused))
        self._paused = paused
        return standing

    def summary(self) -> Json:
        standing, names = self.standing(), self._store.seats.names()
        silent = {seat.id for seat in self._silent(standing)}

        def described(cap: Cap) -> Json:
            spent = self._spent(cap.seat_id, period_of(cap.period), standing.exempt)
            return {
                "follower": names.get(cap.seat_id),
                "period": cap.period,
                "limit_usd": cap.limit,
                "spent_usd": None if cap.seat_id in silent else cap.spent,
                "reached": cap.is_reached,
                "uncounted": spent.inexact,
                "is_lower_bound": spent.is_lower_bound,
            }

        waiting = (each for seat_id, each in standing.missing_prices.items() if standing.caps_on(seat_id))
        return {
            "caps": [described(cap) for cap in standing.caps.values()],
            "exempt": sorted(names[seat_id] for seat_id in standing.exempt if seat_id in names),
            "silent": sorted(names[seat_id] for seat_id in silent),
            "unmatched": self.settings.unmatched(),
            "missing_prices": [{"follower": names[each.seat_id], "model": each.model or None} for each in waiting],
        }

    def _spent(self, seat_id: int, start: str, exempt: Collection[int]) -> Spent:
        spend = self._store.spend
        return spend.of_all(start, leave_out=exempt) if seat_id == SHARED else spend.of_seat(seat_id, start)

    def _set_added(self, seat_id: int, period: str, added: float) -> None:
        marks = self._store.caps.marks(seat_id, period_of(period))
        self._store.caps.set_marks(seat_id, period_of(period), marks._replace(added=added))

    def _note_missing_prices(self, seat: Seat) -> None:
        self._store.caps.drop_found_prices(seat.id)
        today = period_of("daily")
        unpriced = self._store.spend.models_used_without_a_price(seat.id, today) if self._can_pause(seat) else []
        for model in unpriced:
            self._store.caps.note_missing_price(seat.id, model or "")
        for model in self._store.spend.inexact_models(seat.id, midnight(date.today())):
            if model not in unpriced:
                self.notices.alert_of_unpriced(seat, model)

    def _can_pause(self, seat: Seat) -> bool:
        return seat.roams or self._store.turns.has_any(seat.id)

    def _stop(self, seat: Seat, pause: Pause) -> None:
        reason, turn = self.notices.reason(pause), self._store.turns.oldest(seat.id, TurnState.RUNNING)
        if turn:
            self._mailroom.signal(seat.id, "stop_turn", {"turn_id": turn.id, "reason": reason})
        elif self._can_pause(seat):
            # It may have work going on in the background.
            self._mailroom.signal_if_attended(seat.id, "stop_turn" if seat.roams else "paused", {"reason": reason})
        if turn or not isinstance(pause, Cap):
            self.notices.explain_wait(seat, pause)

    def _release(self, seat: Seat) -> None:
        if seat.roams or self._store.turns.oldest(seat.id, TurnState.QUEUED):
            self._mailroom.signal(seat.id, "turn_ready", {})

    def _silent(self, standing: Standing) -> list[Seat]:
        """Those under a cap that have never reported a call."""
        if not standing.caps:
            return []
        passed_over = {LEADER_SEAT, *self._store.spend.spenders()}
        return [seat for seat in self._store.seats.all() if seat.id not in passed_over and standing.caps_on(seat.id)]
