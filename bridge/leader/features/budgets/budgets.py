"""Holds followers to their spend caps, by the leader's own record of their calls."""

from collections.abc import Collection
from functools import partial

from msgspec.structs import replace

from bridge.costs.spent import Spent
from bridge.leader.feature import Component, Every, OnHook, SpendCaps
from bridge.leader.features.budgets.notices import BudgetNotices
from bridge.leader.features.budgets.settings import EXEMPT, CapSettings
from bridge.leader.hooks import BackupRestored, NameTaken
from bridge.leader.inbound.inbox import Inbox
from bridge.leader.store.caps import CapTable
from bridge.leader.store.spend import SpendTable, period_of
from bridge.leader.store.turns import TurnState, TurnTable
from bridge.protocol.results import AwaitedPrice, BudgetSummary, CapFigures, CapStatus
from bridge.usage.recorded import midnight
from routing.budgets import PERIODS, SHARED, Cap, Pause, Standing
from routing.failures import invalid
from routing.targets import LEADER_SEAT, Seat


class Budgets(Component, SpendCaps):
    settings: CapSettings
    budget_notices: BudgetNotices
    turns: TurnTable
    spend: SpendTable
    caps: CapTable
    inbox: Inbox
    # Unknown after a restart, when telling a follower again how it stands is harmless.
    _paused: set[int] | None = None

    def standing(self, only: int | None = None) -> Standing:
        """With `only`, the other seats' own caps are left out, so that the cost does not grow with their number."""
        settings = self.settings.in_force()
        exempt = {seat_id for seat_id, setting in settings if setting == EXEMPT}
        caps = {}
        for period in PERIODS:
            start = period_of(period, self.clock.time())
            capped = [seat_id for seat_id, setting in settings if setting == period and seat_id not in exempt]
            for seat_id in capped if only is None else {SHARED, only}.intersection(capped):
                spent, added = self._spent(seat_id, start, exempt).dollars, self.caps.marks(seat_id, start).added
                caps[seat_id, period] = Cap(seat_id, period, settings[seat_id, period], added, spent)
        return Standing(dict(sorted(caps.items())), exempt, self.caps.missing_prices())

    def may_start_turn(self, seat: Seat) -> bool:
        if pause := self.standing(seat.id).pause_of(seat.id):
            self.budget_notices.explain_wait(seat, pause)
        return pause is None

    def status_of(self, seat_id: int, standing: Standing | None = None) -> CapStatus:
        standing = standing or self.standing(seat_id)
        pause, sharers = standing.pause_of(seat_id), {seat_id, *self.turns.seats_with(TurnState.RUNNING)}
        return CapStatus(
            paused=pause is not None,
            reason=self.budget_notices.reason(pause) if pause else None,
            left_usd=standing.left(seat_id),
            share_usd=standing.left(seat_id, len(sharers.difference(standing.exempt)) or 1),
        )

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

    def after_calls(self, seat_id: int, *, are_new: bool) -> CapStatus:
        standing, seat = self.standing(seat_id), self.seats.get(seat_id)
        if seat and standing.caps_on(seat_id) and self.setup.prices().status != "loading":
            self._note_missing_prices(seat)
            standing = replace(standing, missing_prices=self.caps.missing_prices())
        for cap in standing.caps.values():
            self.budget_notices.announce(cap)
        pause, was_paused = standing.pause_of(seat_id), seat_id in (self._paused or ())
        if bool(pause) != was_paused:
            self.review()
        elif seat and pause and are_new:
            self._stop(seat, pause)
        if seat and isinstance(pause, Cap) and are_new and not self._can_pause(seat):
            self.budget_notices.alert_of_unstoppable(seat, pause)
        return self.status_of(seat_id, standing)

    @OnHook(NameTaken)
    def inherit(self, event: NameTaken) -> None:
        """A name that was removed and is used again goes on under its caps from where it was."""
        if event.old_name:
            self.settings.check_rename(event.old_name, event.name)
            self.spend.rename(event.seat_id, event.name)
        for removed_id in self.seats.take_removed(event.name):
            self.spend.inherit(event.seat_id, removed_id)
            self.caps.inherit(event.seat_id, removed_id)

    @OnHook(BackupRestored)
    def inherit_after_restore(self, _: BackupRestored) -> None:
        for seat_id, name in self.seats.names().items():
            self.inherit(NameTaken(seat_id, name))

    @Every(3, first_after=3)
    def tick(self) -> None:
        """A new day changes things too, and so do the config and a follower that stays silent."""
        self.spend.redate_days_ahead()
        self.settings.announce_loosening()
        for seat in self._silent(self.review()):
            self.budget_notices.alert_if_silent(seat)

    def review(self) -> Standing:
        """Tells the owner and the followers what has changed."""
        standing = self.standing()
        for cap in standing.caps.values():
            self.budget_notices.announce(cap)
        self.budget_notices.retire_ended(standing)
        paused = set()
        for seat in self.seats.all() if standing.caps or self._paused != set() else ():
            if pause := standing.pause_of(seat.id):
                paused.add(seat.id)
                if seat.id not in (self._paused or ()):
                    self._stop(seat, pause)
            elif self._paused is None or seat.id in self._paused:
                self._release(seat)
        self.commits.after_rollback(partial(setattr, self, "_paused", self._paused))
        self._paused = paused
        return standing

    def summary(self) -> BudgetSummary:
        standing, names = self.standing(), self.seats.names()
        silent = {seat.id for seat in self._silent(standing)}

        def described(cap: Cap) -> CapFigures:
            spent = self._spent(cap.seat_id, period_of(cap.period, self.clock.time()), standing.exempt)
            return CapFigures(
                follower=names.get(cap.seat_id),
                period=cap.period,
                limit_usd=cap.limit,
                spent_usd=None if cap.seat_id in silent else cap.spent,
                reached=cap.is_reached,
                uncounted=spent.inexact,
                is_lower_bound=spent.is_lower_bound,
            )

        waiting = (each for seat_id, each in standing.missing_prices.items() if standing.caps_on(seat_id))
        return BudgetSummary(
            caps=[described(cap) for cap in standing.caps.values()],
            exempt=sorted(names[seat_id] for seat_id in standing.exempt if seat_id in names),
            silent=sorted(names[seat_id] for seat_id in silent),
            unmatched=self.settings.unmatched(),
            missing_prices=[AwaitedPrice(names[each.seat_id], each.model or None) for each in waiting],
        )

    def _spent(self, seat_id: int, start: str, exempt: Collection[int]) -> Spent:
        return self.spend.of_all(start, exempt) if seat_id == SHARED else self.spend.of_seat(seat_id, start)

    def _set_added(self, seat_id: int, period: str, added: float) -> None:
        marks = self.caps.marks(seat_id, period_of(period, self.clock.time()))
        self.caps.set_marks(seat_id, period_of(period, self.clock.time()), marks._replace(added=added))

    def _note_missing_prices(self, seat: Seat) -> None:
        self.caps.drop_found_prices(seat.id)
        today = period_of("daily", self.clock.time())
        unpriced = self.spend.models_used_without_a_price(seat.id, today) if self._can_pause(seat) else []
        for model in unpriced:
            self.caps.note_missing_price(seat.id, model or "")
        for model in self.spend.inexact_models(seat.id, midnight(self.clock.today())):
            if model not in unpriced:
                self.budget_notices.alert_of_unpriced(seat, model)

    def _can_pause(self, seat: Seat) -> bool:
        return seat.roams or self.turns.has_any(seat.id)

    def _stop(self, seat: Seat, pause: Pause) -> None:
        reason, turn = self.budget_notices.reason(pause), self.turns.oldest(seat.id, TurnState.RUNNING)
        if turn:
            self.inbox.signal(seat.id, "stop_turn", {"turn_id": turn.id, "reason": reason})
        elif self._can_pause(seat):
            # It may have work going on in the background.
            self.inbox.signal_if_attended(seat.id, "stop_turn" if seat.roams else "paused", {"reason": reason})
        if turn or not isinstance(pause, Cap):
            self.budget_notices.explain_wait(seat, pause)

    def _release(self, seat: Seat) -> None:
        if seat.roams or self.turns.oldest(seat.id, TurnState.QUEUED):
            self.inbox.signal(seat.id, "turn_ready", {})

    def _silent(self, standing: Standing) -> list[Seat]:
        """Those under a cap that have never reported a call."""
        if not standing.caps:
            return []
        passed_over = {LEADER_SEAT, *self.spend.spenders()}
        return [seat for seat in self.seats.all() if seat.id not in passed_over and standing.caps_on(seat.id)]
