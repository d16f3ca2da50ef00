"""Holds a message that was typed in no follower's thread, until the owner says whose it is.

Each press of Send gets a question of its own. A tap counts only for the messages as the question last quoted them.
"""

import time
from functools import partial

from bridge.leader.follower_buttons import FollowerButtons
from bridge.leader.inbound.inbox import Inbox
from bridge.leader.outbound.outbox import Dispatcher
from bridge.leader.store.offers import Offer, OfferKind
from bridge.leader.store.operations import OperationState
from bridge.protocol.parts import Buttons, keyboard
from bridge.text import one_line, plural
from routing.calls import Json
from routing.gestures import continues
from routing.inbound import Arrival
from routing.targets import LEADER_SEAT, Target
from routing.words import words_of

# The last part of an album of large files can come this long after the first.
GESTURE_SECONDS = 60.0
MAX_EXCERPT = 80
# In a button's data, where a seat's id would be.
DISCARD = 0


class Unrouted:
    def __init__(self, dispatcher: Dispatcher, mailroom: Inbox, choices: FollowerButtons) -> None:
        self._dispatcher = dispatcher
        self._store = dispatcher.store
        self._mailroom = mailroom
        self._choices = choices
        # Offers that changed while their question was on its way.
        self._outdated: set[int] = set()

    def hold(self, arrival: Arrival) -> None:
        for offer in self._store.offers.since(OfferKind.ROUTE, time.time() - GESTURE_SECONDS)[-1:]:
            held = offer.payload["messages"]
            if offer.payload["thread_id"] == arrival.thread_id and continues(held[-1], arrival.body):
                self._revise(offer, [*held, arrival.body])
                return
        self.offer({"thread_id": arrival.thread_id, "messages": [arrival.body]})

    def offer(self, payload: Json) -> None:
        self._ask(Offer(self._store.offers.add(OfferKind.ROUTE, payload), payload, time.time()))

    def amend(self, edit: Arrival) -> None:
        if edit.chat_id != self._store.bot.chats().owner_id:
            return  # Each chat numbers its own messages, and none is held from a group.
        for offer in self._store.offers.since(OfferKind.ROUTE):
            held = offer.payload["messages"]
            amended = [edit.body if each["message_id"] == edit.message_id else each for each in held]
            if amended != held:
                self._revise(offer, amended)

    def review(self) -> None:
        for offer_id in list(self._outdated):
            self._store.after_commit(partial(self._outdated.discard, offer_id))
            if offer := self._store.offers.get(OfferKind.ROUTE, offer_id):
                self._reword(offer)

    def take_tap(
        self, chat_id: int, offer_id: int, seat_id: int | None = None, revision: int = 0
    ) -> tuple[str, Buttons] | None:
        """What the question becomes. Refresh names no seat."""
        offer = self._store.offers.get(OfferKind.ROUTE, offer_id)
        if offer is None:
            return None
        seat = self._store.seats.get(seat_id) if seat_id else None
        if revision != _revision(offer) or not (seat or seat_id == DISCARD):
            return self._question(offer)
        self._store.offers.delete(offer_id)
        if seat is None:
            return "Discarded.", ()
        if not self._store.bot.chats().threaded:
            self._choices.give_chat_to(seat)  # Or its answer would have nowhere to go.
        for message in offer.payload["messages"]:
            self._mailroom.deliver_message(seat.id, "message", message, Target(chat_id, offer.payload["thread_id"]))
        return f"Sent to {seat.name}.", ()

    def _revise(self, offer: Offer, messages: list[Json]) -> None:
        offer = offer._replace(payload=offer.payload | {"messages": messages, "revision": _revision(offer) + 1})
        self._store.offers.update(offer.id, offer.payload)
        self._reword(offer)

    def _reword(self, offer: Offer) -> None:
        unsent = self._store.outbox.named(_operation_name(offer))
        if unsent and unsent.state == OperationState.SENDING:
            self._store.after_commit(partial(self._outdated.add, offer.id))
        elif unsent:
            self._dispatcher.discard(unsent)
            self._ask(offer)
        elif message := self._store.outbox.last_message(_operation_name(offer)):
            text, buttons = self._question(offer)
            where = {"chat_id": message[0], "message_id": message[1]}
            self._dispatcher.chore(LEADER_SEAT, "editMessageText", text=text, reply_markup=keyboard(buttons), **where)
        else:
            self._ask(offer)

    def _ask(self, offer: Offer) -> None:
        thread_id = offer.payload["thread_id"]
        # A reply from the leader's thread to a message in All would cross threads.
        is_in_place = thread_id is not None or not self._store.bot.chats().threaded
        reply_to = offer.payload["messages"][0]["message_id"] if is_in_place else None
        text, buttons = self._question(offer)
        self._dispatcher.notify(
            LEADER_SEAT, text, buttons, reply_to=reply_to, thread_id=thread_id, ring=True, name=_operation_name(offer)
        )

    def _question(self, offer: Offer) -> tuple[str, Buttons]:
        def data(seat_id: int) -> str:
            return f"route:{offer.id}:{seat_id}:{_revision(offer)}"

        choices, what = self._choices.buttons(lambda seat: data(seat.id)), quoted(offer.payload["messages"])
        question = f"Who should get {what}?" if choices else f"No follower has been started yet to get {what}."
        return question, [*choices, [("Refresh", f"route:{offer.id}"), ("Discard", data(DISCARD))]]


def quoted(messages: list[Json]) -> str:
    """Names messages in a sentence: by their first words, and by their number if there are several."""
    excerpt = one_line(" ".join(map(words_of, messages)), MAX_EXCERPT)
    if len(messages) == 1:
        return f"“{excerpt}”" if excerpt else "this message"
    count = f"these {plural(len(messages), 'message')}"
    return f"{count}, “{excerpt}”" if excerpt else count


def _revision(offer: Offer) -> int:
    return int(offer.payload.get("revision", 0))


def _operation_name(offer: Offer) -> str:
    return f"route {offer.id}"
