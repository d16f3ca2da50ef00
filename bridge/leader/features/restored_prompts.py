"""The prompts that were unfinished in a restored backup. They may have been handled since, so the owner decides."""

from collections.abc import Iterator

from bridge.leader.feature import Component, OnButton, OnHook, Tap
from bridge.leader.hooks import RestoringBackup
from bridge.leader.inbound.inbox import Inbox
from bridge.leader.outbound.notices import quoted
from bridge.leader.store.inbox import InboxTable
from bridge.leader.store.offers import OfferKind, OfferTable
from bridge.leader.store.turns import UNFINISHED, TurnTable
from routing.calls import Json
from routing.desk_turns import is_from_desk
from routing.targets import Seat


class RestoredPrompts(Component):
    updates: InboxTable
    turns: TurnTable
    offers: OfferTable
    inbox: Inbox

    @OnHook(RestoringBackup)
    def ask_before_rerunning(self, event: RestoringBackup) -> None:
        for seat in (seat for seat in self.seats.all() if not seat.roams):
            for prompt in self._take_prompts(seat.id):
                if rest := [
                    each for each in prompt if (each["chat"]["id"], each["message_id"]) not in event.still_waiting
                ]:
                    self._ask(seat, rest)

    @OnButton("rerun")
    def rerun(self, tap: Tap, offer_id: int) -> str | None:
        if (offer := self.offers.take(OfferKind.RERUN, offer_id)) is None:
            return None
        for message in offer.payload["messages"]:
            self.inbox.deliver(tap.seat_id, "message", message)
        return "Sent again, at your request."

    @OnButton("discard")
    def discard(self, _: Tap, offer_id: int) -> str | None:
        return "Discarded." if self.offers.take(OfferKind.RERUN, offer_id) else None

    def _ask(self, seat: Seat, messages: list[Json]) -> None:
        offer = self.offers.add(OfferKind.RERUN, {"messages": messages})
        text = f"⚠️ A backup was restored. It was made before {seat.name} had dealt with {quoted(messages)}. "
        text += "That may have happened since, so nothing is sent again unless you ask."
        self.notices.say(seat.id, text, [[("Send again", f"rerun:{offer}"), ("Discard", f"discard:{offer}")]])

    def _take_prompts(self, seat_id: int) -> Iterator[list[Json]]:
        """Each unfinished turn's messages, and then those that were unread. An unread tap is dropped, as too old."""
        for turn in self.turns.all_in(seat_id, *UNFINISHED):
            self.turns.delete(turn.id)
            if not is_from_desk(turn.messages):
                yield turn.messages
        unread = self.updates.oldest(seat_id, self.updates.depth(seat_id))
        yield [self.updates.as_last_edited(seat_id, update["message"]) for update in unread if "message" in update]
        self.inbox.drop_pending(seat_id)
