"""One follower's activity in the leader: folds its reports into the store, and draws its task card."""

import time
from dataclasses import dataclass

from bridge.cards.events import Post, Report
from bridge.cards.fold import Activity, Folded
from bridge.cards.layout import draw, says_the_same
from bridge.costs.prices import Prices
from bridge.leader.outbound.outbox import Dispatcher
from bridge.leader.store.operations import Operation, OperationKind
from bridge.leader.store.spend import Origin
from bridge.protocol.envelope import success
from bridge.protocol.parts import message_for, view_parts
from routing.callers import Author, Caller
from routing.calls import Call
from routing.failures import Refusal, unavailable
from routing.reconcile import Progress

TASK_CARD = "task"


@dataclass(frozen=True, slots=True)
class Submission:
    caller: Caller
    report: Report
    origin: Origin
    # The request's own name, which makes a repeat of it harmless even if its events have no ids.
    name: str | None


class Aggregator:
    def __init__(self, dispatcher: Dispatcher, seat_id: int) -> None:
        self._dispatcher = dispatcher
        self._store = dispatcher.store
        self._seat_id = seat_id

    def fold(self, submission: Submission, prices: Prices) -> int:
        """All of a report is stored, or none of it. Returns the number of new model calls."""
        caller, report, store = submission.caller, submission.report, self._store
        posts = {event.text: _parts(event.text) for event in report.events if isinstance(event, Post)}
        with store.transaction():
            store.credentials.check_valid(caller)
            if (seat := store.seats.get(self._seat_id)) is None:
                raise unavailable("the name was removed")
            if submission.name and store.outbox.result(submission.name):
                return 0
            activity = self._restore()
            seen = store.activities.seen(seat.id, filter(None, (event.key for event in report.events)))
            folded = activity.fold(report.events, prices, time.time(), seen)
            store.activities.save(seat.id, activity.checkpoint(), report.cursor)
            store.activities.remember(seat.id, folded.keys)
            new_calls = sum(store.spend.add(seat, bill, submission.origin) for bill in folded.bills)
            self._offset_earlier_days(folded)
            for change in folded.runs.values():
                store.spend.add_unlogged(seat, change, submission.origin)
            new_calls += sum(change.dollars > 0 for change in folded.runs.values())
            for parts in filter(None, map(posts.get, folded.posts)):
                self._dispatcher.enqueue(
                    Operation(seat.id, OperationKind.POST, caller.role, Progress(len(parts))), parts
                )
            if submission.name:
                store.outbox.set_result(submission.name, success(None))
            return new_calls

    def settle(self, prices: Prices) -> None:
        """Gives their first price to the calls that were seen before there was one."""
        with self._store.transaction():
            models = self._store.spend.unpriced_models(self._seat_id)
            if priced := [model for model in models if prices.may_price(model)]:
                activity, folded = self._restore(), Folded()
                for row_id, bill in (
                    each for model in priced for each in self._store.spend.unpriced(self._seat_id, model)
                ):
                    if settled := activity.settle(bill, prices, folded):
                        self._store.spend.settle(row_id, settled)
                        folded.bills.append(settled)
                activity.settle_witnessed(prices, folded)
                self._offset_earlier_days(folded)
                for change in folded.runs.values():
                    self._store.spend.update_unlogged(self._seat_id, change)
                self._store.activities.save(self._seat_id, activity.checkpoint())

    def awaits_prices(self) -> bool:
        return bool(self._store.seats.get(self._seat_id) and self._store.spend.unpriced_models(self._seat_id))

    def redraw(self, prices: Prices) -> None:
        now, seat = time.time(), self._store.seats.get(self._seat_id)
        activity, settings = self._restore(), self._store.activities.settings(self._seat_id)
        if seat is None or seat.roams or settings.is_hidden or not activity.updated_at:
            return
        chunk = draw(activity, prices, now, groups=settings.steps, is_attached=not settings.is_offline)
        with self._store.transaction():
            if self._store.seats.get(seat.id) and self._store.activities.settings(seat.id) == settings:
                card, before = message_for(chunk).params, self._store.cards.wanted(seat.id, Author.LEADER, TASK_CARD)
                if before is None or not says_the_same(card["text"], before["text"]):
                    self._store.cards.put(seat.id, Author.LEADER, TASK_CARD, card)
                    self._dispatcher.wake(seat.id)

    def _offset_earlier_days(self, folded: Folded) -> None:
        for bill in folded.bills:
            if bill.run in folded.runs:
                folded.runs[bill.run].dollars += self._store.spend.take_off_earlier_day(self._seat_id, bill)

    def _restore(self) -> Activity:
        """From the store each time, so that a failed commit leaves nothing behind in memory."""
        return Activity.restore(self._store.activities.checkpoint(self._seat_id))


def _parts(markdown: str) -> list[Call]:
    try:
        return view_parts(markdown, "markdown")
    except Refusal:  # Nothing in it is visible.
        return []
