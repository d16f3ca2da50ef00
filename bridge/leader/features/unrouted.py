"""Holds a message that was typed in no follower's thread, until the owner says whose it is.

Each press of Send gets a question of its own. A tap counts only for the messages as the question last quoted them.
"""

from dataclasses import field
from functools import partial

from bridge.leader.feature import Component, Every, OnButton, OnHook, Tap
from bridge.leader.followers import Followers
from bridge.leader.hooks import BackupRestored, FollowerChosen, MessageEdited, NobodyAddressed, RoutingEnded
from bridge.leader.outbound.notices import Notice, quoted
from bridge.leader.registry import Registry
from bridge.leader.store.offers import Offer, OfferKind, OfferTable
from bridge.leader.store.operations import OperationState, OperationTable
from bridge.protocol.parts import Buttons
from routing.calls import Json
from routing.gestures import continues
from routing.targets import LEADER_SEAT, Target

# The last part of an album of large files can come this long after the first.
GESTURE_SECONDS = 60.0
# In a button's data, where a seat's id would be.
DISCARD = 0


class Unrouted(Component):
    operations: OperationTable
    offers: OfferTable
    registry: Registry
    followers: Followers
    # Offers that changed while their question was on its way.
    _outdated: set[int] = field(default_factory=set)
    # The last message that had nobody to go to, so that an album gets one answer.
    _turned_away: Json | None = None

    @OnHook(NobodyAddressed)
    def hold(self, event: NobodyAddressed) -> None:
        arrival = event.arrival
        if notice := self.followers.group_only_notice():
            if not (self._turned_away and continues(self._turned_away, arrival.body)):
                self.notices.say(LEADER_SEAT, notice, thread_id=arrival.thread_id)
            self.commits.after_commit(partial(setattr, self, "_turned_away", arrival.body))
            self.registry.emit(RoutingEnded(Target(arrival.chat_id, arrival.thread_id), are_originals_needed=True))
            return
        for offer in self.offers.since(OfferKind.ROUTE, self.clock.time() - GESTURE_SECONDS)[-1:]:
            held = offer.payload["messages"]
            if offer.payload["thread_id"] == arrival.thread_id and continues(held[-1], arrival.body):
                self._revise(offer, [*held, arrival.body])
                return
        self._offer({"thread_id": arrival.thread_id, "messages": [arrival.body]})

    @OnHook(BackupRestored)
    def ask_again(self, event: BackupRestored) -> None:
        """The buttons in the chat name records of the database that was replaced."""
        if event.held is not None:
            for offer in self.offers.since(OfferKind.ROUTE):
                self.offers.delete(offer.id)
            for payload in event.held:
                self._offer(payload)

    def _offer(self, payload: Json) -> None:
        self._ask(Offer(self.offers.add(OfferKind.ROUTE, payload), payload, self.clock.time()))

    @OnHook(MessageEdited)
    def amend(self, event: MessageEdited) -> None:
        edit = event.arrival
        if event.seat_id or edit.chat_id != self.bot.chats().owner_id:
            return  # Each chat numbers its own messages, and none is held from a group.
        for offer in self.offers.since(OfferKind.ROUTE):
            held = offer.payload["messages"]
            if (amended := edit.applied_to(held)) != held:
                self._revise(offer, amended)

    @Every(0)
    def review(self) -> None:
        for offer_id in list(self._outdated):
            self.commits.after_commit(partial(self._outdated.discard, offer_id))
            if offer := self.offers.get(OfferKind.ROUTE, offer_id):
                self._reword(offer)

    @OnButton("route")
    def route(self, tap: Tap, offer_id: int, seat_id: int | None = None, revision: int = 0) -> Notice | str | None:
        """Refresh names no seat."""
        offer = self.offers.get(OfferKind.ROUTE, offer_id)
        if offer is None:
            return None
        seat = self.seats.get(seat_id) if seat_id else None
        if revision != _revision(offer) or not (seat or seat_id == DISCARD):
            return Notice(*self._question(offer))
        self.offers.delete(offer_id)
        typed_in = Target(tap.message.chat_id, offer.payload["thread_id"])
        if seat is None:
            self.registry.emit(RoutingEnded(typed_in, are_originals_needed=False))
            return "Discarded."
        if not self.bot.chats().threaded:
            self.followers.give_chat_to(seat)  # Or its answer would have nowhere to go.
        self.registry.emit(FollowerChosen(seat.id, offer.payload["messages"], typed_in))
        return f"Sent to {seat.name}."

    def _revise(self, offer: Offer, messages: list[Json]) -> None:
        offer = offer._replace(payload=offer.payload | {"messages": messages, "revision": _revision(offer) + 1})
        self.offers.update(offer.id, offer.payload)
        self._reword(offer)

    def _reword(self, offer: Offer) -> None:
        unsent = self.operations.named(_operation_name(offer))
        if unsent and unsent.state == OperationState.SENDING:
            self.commits.after_commit(partial(self._outdated.add, offer.id))
        elif unsent:
            self.outbox.discard(unsent)
            self._ask(offer)
        elif message := self.operations.last_message(_operation_name(offer)):
            self.notices.edit(LEADER_SEAT, message, *self._question(offer))
        else:
            self._ask(offer)

    def _ask(self, offer: Offer) -> None:
        thread_id = offer.payload["thread_id"]
        # A reply from the leader's thread to a message in All would cross threads.
        is_in_place = thread_id is not None or not self.bot.chats().threaded
        reply_to = offer.payload["messages"][0]["message_id"] if is_in_place else None
        text, buttons = self._question(offer)
        self.notices.say(
            LEADER_SEAT, text, buttons, reply_to=reply_to, thread_id=thread_id, ring=True, name=_operation_name(offer)
        )

    def _question(self, offer: Offer) -> tuple[str, Buttons]:
        def data(seat_id: int) -> str:
            return f"route:{offer.id}:{seat_id}:{_revision(offer)}"

        choices, what = self.followers.buttons(lambda seat: data(seat.id)), quoted(offer.payload["messages"])
        question = f"Who should get {what}?" if choices else f"No follower has been started yet to get {what}."
        return question, [*choices, [("Refresh", f"route:{offer.id}"), ("Discard", data(DISCARD))]]


def _revision(offer: Offer) -> int:
    return int(offer.payload.get("revision", 0))


def _operation_name(offer: Offer) -> str:
    return f"route {offer.id}"
