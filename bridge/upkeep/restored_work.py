"""Readies a profile's database from a backup, so that nothing in it runs again unasked and nothing newer vanishes."""

from collections.abc import Collection, Iterator
from contextlib import closing
from pathlib import Path

from bridge.cards.fold import Activity
from bridge.cards.witness import RunChange
from bridge.leader.access.liveness import Liveness
from bridge.leader.diagnostics import Diagnostics
from bridge.leader.features.unrouted import Unrouted, quoted
from bridge.leader.follower_buttons import FollowerButtons
from bridge.leader.inbound.inbox import Inbox
from bridge.leader.outbound.job import Errand
from bridge.leader.outbound.outbox import Dispatcher
from bridge.leader.outbound.target_queue import Crew
from bridge.leader.store import Store
from bridge.leader.store.offers import OfferKind
from bridge.leader.store.questions import QuestionState
from bridge.leader.store.restoring import Present
from bridge.leader.store.spend import Origin
from bridge.leader.store.turns import TurnState
from routing.calls import Json
from routing.targets import Seat, Target

_LATER_SPEND_LOST = "a restored backup lacks what was spent after it"


class _NoActors:
    """No leader runs during a restore. The next one finds the work in the store."""

    def wake(self, seat_id: int) -> None:
        pass

    def favour(self, target: Target) -> None:
        pass

    def run_unpaced(self, errand: Errand) -> None:
        pass


def prepare_restored(restored: Path, replaced: Path | None) -> None:
    """`replaced` is a sound copy of the database whose place it takes, if there is one."""
    with closing(Store(restored)) as store, Present.attached(store, replaced) as present, store.transaction():
        dispatcher = Dispatcher(store, _NoActors(), Diagnostics(restored.stem), set())
        store.bot.mark_restored()
        Crew(dispatcher).operations.recover()
        for question in store.questions.open():
            store.questions.close(question.id, QuestionState.WITHDRAWN, None)
        # An asker that is still waiting has its question put again, since the backup's verdict may be used up.
        store.questions.mark_all_collected()
        still_waiting = present.waiting_messages() if present else set()
        for seat in store.seats.all():
            if not seat.roams:
                _ask_before_rerunning(dispatcher, seat, still_waiting)
        if present:
            present.carry_over()
            _ask_where_to_route(dispatcher, present.held_messages())
        for seat in store.seats.all():
            if present:
                store.inherit_spend(seat.id, seat.name)
            else:
                _mark_totals_as_too_low(store, seat)


def _ask_where_to_route(dispatcher: Dispatcher, held: list[Json]) -> None:
    """Anew, since the buttons in the chat name records of the database that is replaced."""
    store = dispatcher.store
    for offer in store.offers.since(OfferKind.ROUTE):
        store.offers.delete(offer.id)
    presence = Liveness(store.credentials)
    unrouted = Unrouted(dispatcher, Inbox(dispatcher, presence), FollowerButtons(dispatcher, presence))
    for payload in held:
        unrouted.offer(payload)


def _mark_totals_as_too_low(store: Store, seat: Seat) -> None:
    if checkpoint := store.activities.checkpoint(seat.id):
        activity = Activity.restore(checkpoint)
        for session in (activity.session, *activity.earlier):
            session.missed = session.missed or _LATER_SPEND_LOST
        store.activities.save(seat.id, activity.checkpoint())
        lost = RunChange(f"restore of {seat.name}", problem=_LATER_SPEND_LOST, is_at_work=True)
        store.spend.add_unlogged(seat, lost, Origin("backup", None, None, None))


def _ask_before_rerunning(dispatcher: Dispatcher, seat: Seat, still_waiting: Collection[tuple[int, int]]) -> None:
    for prompt in _take_prompts(dispatcher.store, seat.id):
        if messages := [each for each in prompt if (each["chat"]["id"], each["message_id"]) not in still_waiting]:
            offer = dispatcher.store.offers.add(OfferKind.RERUN, {"messages": messages})
            text = f"⚠️ A backup was restored. It was made before {seat.name} had dealt with {quoted(messages)}. "
            text += "That may have happened since, so nothing is sent again unless you ask."
            dispatcher.notify(seat.id, text, [[("Send again", f"rerun:{offer}"), ("Discard", f"discard:{offer}")]])


def _take_prompts(store: Store, seat_id: int) -> Iterator[list[Json]]:
    """Each unfinished turn's messages, and then those that were unread. An unread tap is dropped, as too old."""
    for state in (TurnState.RUNNING, TurnState.QUEUED):
        for turn in store.turns.all_in(seat_id, state):
            store.turns.delete(turn.id)
            yield turn.messages
    unread = store.inbox.oldest(seat_id, store.inbox.depth(seat_id))
    yield [store.inbox.as_last_edited(seat_id, update["message"]) for update in unread if "message" in update]
    store.inbox.confirm_below(seat_id, store.inbox.next_id(seat_id))
