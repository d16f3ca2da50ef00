"""Forwards what the owner routed to a follower into its thread, and then hands it over under the copy's id.

To the follower the copy is the prompt, so reactions, progress and the answer all attach to it.
"""

from msgspec.structs import asdict

from bridge.leader.feature import Component, Every, OnHook
from bridge.leader.hooks import BackupRestored, FollowerChosen, MessageEdited, RoutingEnded
from bridge.leader.inbound.inbox import Inbox, as_typed_in
from bridge.leader.messages import Favour
from bridge.leader.outbound.notices import quoted
from bridge.leader.registry import Registry
from bridge.leader.store.offers import Offer, OfferKind, OfferTable
from bridge.leader.store.operations import OperationKind, OperationTable
from bridge.leader.store.ownership import OwnershipTable
from routing.calls import ApiCall, Json, messages_in
from routing.targets import LEADER_SEAT, Target

# Work does not wait longer than this for a copy that is held up.
PATIENCE_SECONDS = 5.0
MAX_FORWARDED = 100


class Forwarding(Component):
    operations: OperationTable
    offers: OfferTable
    ownership: OwnershipTable
    inbox: Inbox
    registry: Registry
    # Saves a query on each tick. It may be true with nothing waiting, but never false with something.
    _may_be_waiting: bool = True

    @OnHook(FollowerChosen)
    def forward(self, event: FollowerChosen) -> None:
        place = event.typed_in
        if not self.bot.chats().threaded or self.outbox.target(event.seat_id) == place:
            self._deliver(event.seat_id, event.messages, place)
            return
        call = _forwarding_call(place.chat_id, event.messages)
        if not event.waits_for_copy:
            self._deliver(event.seat_id, event.messages, place)
            self.outbox.post_own(event.seat_id, OperationKind.CHORE, [call], None)
            return
        offer_id = self.offers.add(
            OfferKind.FORWARD, asdict(place) | {"seat_id": event.seat_id, "messages": event.messages}
        )
        self.outbox.post_own(event.seat_id, OperationKind.CHORE, [call], _operation_name(offer_id))
        self._may_be_waiting = True

    @OnHook(MessageEdited)
    def amend(self, event: MessageEdited) -> None:
        edit = event.arrival
        for offer in () if event.seat_id else self.offers.since(OfferKind.FORWARD):
            if offer.payload["chat_id"] == edit.chat_id:
                amended = edit.applied_to(offer.payload["messages"])
                self.offers.update(offer.id, offer.payload | {"messages": amended})

    @OnHook(BackupRestored)
    def drop_restored(self, _: BackupRestored) -> None:
        """They were handed over within seconds of the backup."""
        for offer in self.offers.since(OfferKind.FORWARD):
            self.offers.delete(offer.id)

    @Every(0)
    def hand_over_due(self) -> None:
        """In the order of the taps."""
        if not self._may_be_waiting:
            return
        for offer in self.offers.since(OfferKind.FORWARD):
            result = self.operations.result(_operation_name(offer.id))
            if result is None and 0 <= self.clock.time() - offer.created_at < PATIENCE_SECONDS:
                return
            self.offers.delete(offer.id)
            self._hand_over(offer, result)
        self.commits.after_commit(lambda: setattr(self, "_may_be_waiting", False))

    def _hand_over(self, offer: Offer, result: Json | None) -> None:
        seat_id, messages = offer.payload["seat_id"], offer.payload["messages"]
        typed_in = Target(offer.payload["chat_id"], offer.payload["thread_id"])
        if self.seats.get(seat_id) is None:
            text = f"⚠️ The follower was removed before it got {quoted(messages)}."
            self.notices.say(LEADER_SEAT, text, thread_id=typed_in.thread_id, ring=True)
            self.registry.emit(RoutingEnded(typed_in, are_originals_needed=True))
            return
        copies = messages_in(result.get("result")) if result else []
        # Telegram skips what it cannot forward, without saying which.
        shown_at = self.outbox.target(seat_id) if len(copies) == len(messages) else None
        if shown_at is None:
            if result and not copies:
                self.notices.say(seat_id, f"↪️ You sent {quoted(messages)} here from another thread.")
            self._deliver(seat_id, messages, typed_in)
        else:
            for message, copy in zip(messages, copies, strict=True):
                self.ownership.add_copy(seat_id, typed_in, message["message_id"], copy["message_id"])
                as_copy = as_typed_in(message, shown_at.thread_id) | {"message_id": copy["message_id"]}
                self.inbox.deliver_message(seat_id, "message", as_copy, shown_at)
            self.actors.tell(Favour(shown_at))
        self.registry.emit(RoutingEnded(typed_in, are_originals_needed=shown_at is None))

    def _deliver(self, seat_id: int, messages: list[Json], typed_in: Target) -> None:
        for message in messages:
            self.inbox.deliver_message(seat_id, "message", message, typed_in)


def _forwarding_call(chat_id: int, messages: list[Json]) -> ApiCall:
    """Only `forwardMessage` says where its copy landed, and only `forwardMessages` keeps an album together."""
    ids = [message["message_id"] for message in messages[:MAX_FORWARDED]]
    params = {"from_chat_id": chat_id, "disable_notification": True}
    if len(ids) == 1:
        return ApiCall("forwardMessage", params | {"message_id": ids[0]})
    return ApiCall("forwardMessages", params | {"message_ids": ids})


def _operation_name(offer_id: int) -> str:
    return f"forward {offer_id}"
