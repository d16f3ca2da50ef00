"""One follower's activity in the leader: folds its reports into the store, and draws its task card."""

from functools import partial

from bridge.cards.events import Post
from bridge.cards.fold import Activity, Folded
from bridge.cards.layout import draw, says_the_same
from bridge.cards.quota import next_reset
from bridge.cards.states import AT_WORK
from bridge.costs.prices import Prices
from bridge.costs.spent import NOTHING_SPENT
from bridge.leader.feature import Component
from bridge.leader.messages import StoreReport
from bridge.leader.store.activities import ActivityTable, CardSettings
from bridge.leader.store.cards import CardTable
from bridge.leader.store.credentials import CredentialTable
from bridge.leader.store.operations import OperationTable
from bridge.leader.store.spend import SpendTable, day_of, next_midnight
from bridge.protocol.envelope import success
from bridge.protocol.parts import message_for, view_parts
from routing.callers import Author
from routing.calls import ApiCall
from routing.failures import Refusal, unavailable

TASK_CARD = "task"


class Aggregator(Component):
    """A SessionAggregator actor's state."""

    seat_id: int
    credentials: CredentialTable
    operations: OperationTable
    cards: CardTable
    activities: ActivityTable
    spend: SpendTable
    # The activity, and the checkpoint that it was last saved as or read from.
    _kept: tuple[Activity, bytes | None] | None = None

    def fold(self, submission: StoreReport, prices: Prices) -> int:
        """All of a report is stored, or none of it. Returns the number of new model calls."""
        caller, report = submission.caller, submission.report
        posts = {event.text: _parts(event.text) for event in report.events if isinstance(event, Post)}
        with self.commits.transaction():
            self.credentials.check_valid(caller)
            if (seat := self.seats.get(self.seat_id)) is None:
                raise unavailable("the name was removed")
            if submission.name and self.operations.result(submission.name):
                return 0
            activity = self._take()
            seen = self.activities.seen(seat.id, filter(None, (event.key for event in report.events)))
            folded = activity.fold(report.events, prices, self.clock.time(), seen, report.sent_at)
            self._save(activity, report.cursor)
            self.activities.remember(seat.id, folded.keys)
            new_calls = sum(self.spend.add(seat, bill, submission.origin) for bill in folded.bills)
            self._offset_earlier_days(folded)
            for change in folded.runs.values():
                self.spend.add_unlogged(seat, change, submission.origin)
            new_calls += sum(change.dollars > 0 for change in folded.runs.values())
            for parts in filter(None, map(posts.get, folded.posts)):
                self.outbox.post(seat.id, caller.role, parts)
            if submission.name:
                self.operations.set_result(submission.name, success(None))
            return new_calls

    def settle(self, prices: Prices) -> None:
        """Gives their first price to the calls that were seen before there was one."""
        with self.commits.transaction():
            models = self.spend.unpriced_models(self.seat_id)
            if priced := [model for model in models if prices.may_price(model)]:
                activity, folded = self._take(), Folded()
                for row_id, bill in (each for model in priced for each in self.spend.unpriced(self.seat_id, model)):
                    if settled := activity.settle(bill, prices, folded):
                        self.spend.settle(row_id, settled)
                        folded.bills.append(settled)
                activity.settle_witnessed(prices, folded)
                self._offset_earlier_days(folded)
                for change in folded.runs.values():
                    self.spend.update_unlogged(self.seat_id, change)
                self._save(activity)

    def awaits_prices(self) -> bool:
        return bool(self.seats.get(self.seat_id) and self.spend.unpriced_models(self.seat_id))

    def is_at_work(self) -> bool:
        return self._activity().state in AT_WORK

    def awaits_description(self) -> bool:
        """An agent's follower opens a session a moment before it says which form the first card should have."""
        activity = self._activity()
        return bool(activity.session.name) and not (activity.state or activity.timeline.groups or self._has_card())

    def has_brief_card(self) -> bool:
        """False until there is a card, since the first one is not kept waiting."""
        return self._has_card() and _is_brief(self._activity(), self.activities.settings(self.seat_id))

    def redraw(self, prices: Prices) -> None:
        now, seat = self.clock.time(), self.seats.get(self.seat_id)
        activity, settings = self._activity(), self.activities.settings(self.seat_id)
        if seat is None or seat.roams or settings.is_hidden or not activity.updated_at:
            self.activities.set_stale_at(self.seat_id, None)
            return
        is_brief = _is_brief(activity, settings)
        # A card that is brief by default must lose nothing by being shown in full.
        today = self.spend.of_seat(seat.id, day_of(now)) if is_brief or activity.agent.is_brief else NOTHING_SPENT
        chunk = draw(
            activity,
            prices,
            now,
            is_brief=is_brief,
            groups=settings.steps,
            is_attached=not settings.is_offline,
            held_by=settings.held_by,
            today=today,
        )
        changes_at = (next_reset(activity.quota, now), next_midnight(now) if any(today) else None)
        with self.commits.transaction():
            if self.seats.get(seat.id) and self.activities.settings(seat.id) == settings:
                self.activities.set_stale_at(seat.id, min(filter(None, changes_at), default=None))
                card, before = message_for(chunk).params, self.cards.wanted(seat.id, Author.LEADER, TASK_CARD)
                if before is None or not says_the_same(card["text"], before["text"]):
                    self.cards.put(seat.id, Author.LEADER, TASK_CARD, card)
                    self.outbox.wake(seat.id)

    def _has_card(self) -> bool:
        return self.cards.wanted(self.seat_id, Author.LEADER, TASK_CARD) is not None

    def _offset_earlier_days(self, folded: Folded) -> None:
        for bill in folded.bills:
            if bill.run in folded.runs:
                folded.runs[bill.run].dollars += self.spend.take_off_earlier_day(self.seat_id, bill)

    def _activity(self) -> Activity:
        """Read again only if the store has another, as after the chat was paired anew."""
        checkpoint = self.activities.checkpoint(self.seat_id)
        if self._kept is None or self._kept[1] != checkpoint:
            self._kept = Activity.restore(checkpoint), checkpoint
        return self._kept[0]

    def _take(self) -> Activity:
        """To be changed. It is kept again only once the change is committed."""
        activity, self._kept = self._activity(), None
        return activity

    def _save(self, activity: Activity, cursor: str | None = None) -> None:
        self.activities.save(self.seat_id, checkpoint := activity.checkpoint(), cursor)
        self.activities.note_state(self.seat_id, activity.state)
        self.commits.after_commit(partial(setattr, self, "_kept", (activity, checkpoint)))


def _is_brief(activity: Activity, settings: CardSettings) -> bool:
    return activity.agent.is_brief if settings.is_brief is None else bool(settings.is_brief)


def _parts(markdown: str) -> list[ApiCall]:
    try:
        return view_parts(markdown, "markdown")
    except Refusal:  # Nothing in it is visible.
        return []
