"""What the owner is told about spend caps. Each thing is said once, even across a restart."""

import time
from datetime import date

from bridge.cards.formats import dollars
from bridge.outbound.dispatcher import Dispatcher
from bridge.outbound.parts import Buttons
from bridge.store.spend import period_of
from bridge.usage.recorded import midnight
from routing.budgets import PERIODS, Cap
from routing.targets import LEADER_SEAT, Room, Seat

# An agent's log can lag behind the end of its turn.
REPORT_LAG_SECONDS = 60.0
_UNTIL = {"daily": "tomorrow", "monthly": "next month"}


class BudgetNotices:
    def __init__(self, dispatcher: Dispatcher) -> None:
        self._dispatcher = dispatcher
        self._store = dispatcher.store

    def title(self, cap: Cap) -> str:
        seat = self._store.seats.get(cap.seat_id)
        return f"the {cap.period} cap of {seat.name}" if seat else f"the shared {cap.period} cap"

    def announce(self, cap: Cap) -> None:
        period, seat = period_of(cap.period), self._store.seats.get(cap.seat_id)
        marks = before = self._store.spend.marks(cap.seat_id, period)
        told_in = self._place_for(seat)
        standing = f"{dollars(cap.spent)} of {dollars(cap.limit)}, at list prices"
        if cap.is_reached and marks.reached != cap.limit:
            marks = marks._replace(reached=cap.limit, warned_of=cap.dollars)
            self._store.spend.is_first(_pause_notice(told_in, cap))
            text = f"⏸ {_capital(self.title(cap))} is reached: {standing}. New turns wait until {_UNTIL[cap.period]}."
            self._dispatcher.notify(told_in, text, pause_buttons(cap), ring=True)
        elif cap.is_near and marks.warned_of != cap.dollars:
            marks = marks._replace(warned_of=cap.dollars)
            text = f"💸 {_capital(self.title(cap))} is nearly reached: {standing}."
            self._dispatcher.notify(told_in, text, ring=True)
        if marks != before:
            self._store.spend.set_marks(cap.seat_id, period, marks)

    def explain_wait(self, seat_id: int, cap: Cap) -> None:
        """A shared cap may have been announced in another thread, and a prompt should not wait in silence."""
        if self._store.spend.is_first(_pause_notice(seat_id, cap)):
            self._dispatcher.notify(seat_id, f"⏸ Paused, since {self.title(cap)} is reached.", pause_buttons(cap))

    def alert_if_unpriced(self, seat: Seat) -> None:
        for model in self._store.spend.inexact_models(seat.id, midnight(date.today())):
            what = f"on {model}" if model else "that name no model"
            self._alert_once(
                f"unpriced {seat.id} {period_of('daily')} {model}",
                seat,
                f"⚠️ {seat.name} makes calls {what}, which cannot be priced in full, so caps count less than they "
                "cost. `threadline usage` says what is missing.",
            )

    def alert_if_silent(self, seat: Seat) -> None:
        if self._store.turns.any_done_before(seat.id, time.time() - REPORT_LAG_SECONDS):
            text = f"⚠️ {seat.name} has worked and reported no costs, so no cap can hold it."
            self._alert_once(f"silent {seat.id}", seat, text)

    def alert_if_unstoppable(self, seat: Seat, cap: Cap) -> None:
        if not (seat.roams or self._store.turns.has_any(seat.id)):
            text = f"⚠️ {_capital(self.title(cap))} is reached. Threadline cannot pause {seat.name}, so stop it."
            self._alert_once(f"not {_pause_notice(seat.id, cap)}", seat, text)

    def _alert_once(self, name: str, seat: Seat, text: str) -> None:
        if self._store.spend.is_first(name):
            self._dispatcher.notify(self._place_for(seat), text, ring=True)

    def _place_for(self, seat: Seat | None) -> int:
        """The owner is not to be told of the bill in front of a group's members, nor in a chat that is another's."""
        chats = self._store.bot.chats()
        is_heard_there = seat and seat.room == Room.PRIVATE and (chats.threaded or chats.is_classic(seat))
        return seat.id if seat and is_heard_there else LEADER_SEAT


def pause_buttons(cap: Cap, *, may_decline: bool = True) -> Buttons:
    cents = sorted({max(1, round(cap.dollars * share)) for share in (25, 100)} if cap.dollars else {100})
    data = f"budget:{cap.seat_id}:{PERIODS.index(cap.period)}"
    row = [(f"Add {dollars(each / 100)}", f"{data}:{each}") for each in cents]
    return [row + [("Stay paused", f"{data}:0")] * may_decline]


def _pause_notice(seat_id: int, cap: Cap) -> str:
    return f"paused {seat_id} {cap.seat_id} {period_of(cap.period)} {cap.limit}"


def _capital(words: str) -> str:
    return words[0].upper() + words[1:]
