"""Brings a seat's stalest card up to date."""

import json
import math
import time

from bridge.outbound.dispatcher import Dispatcher
from bridge.outbound.errand import insist
from bridge.outbound.threads import ThreadKeeper
from bridge.store.cards import Card
from bridge.telegram.api import Transport
from routing.calls import Accepted, Call, Outcome, Rejected, Unknown, describe, messages_in
from routing.targets import Target


class CardPainter:
    def __init__(self, dispatcher: Dispatcher, threads: ThreadKeeper) -> None:
        self._dispatcher = dispatcher
        self._store = dispatcher.store
        self._threads = threads
        self._pinned_at = -math.inf

    def advance(self, seat_id: int, transport: Transport) -> Outcome | None:
        with self._store.transaction():
            target = self._dispatcher.target(seat_id)
            card = target and self._store.cards.stalest(seat_id, target)
            if not target or not card:
                return None
            # What is stored now is what a crash would leave: an edit is made again, and a send is not.
            self._store.cards.mark(card.id, target, None if card.message_id else card.wanted, card.message_id)
        if card.message_id:
            call = Call("editMessageText", json.loads(card.wanted)).with_params(message_id=card.message_id)
        else:
            call = Call("sendMessage", json.loads(card.wanted)).with_params(
                message_thread_id=target.thread_id, disable_notification=True
            )
        outcome = transport.call(call.with_params(chat_id=target.chat_id))
        insist(lambda: self._settle(seat_id, card, target, outcome))
        return outcome

    def pin_one(self, spacing: float) -> None:
        """Spaced out, because a pin draws on the budget too, and twenty at once would keep every card stale."""
        if time.monotonic() - self._pinned_at >= spacing and (card := self._store.cards.take_unpinned()):
            self._pinned_at = time.monotonic()
            seat_id, chat_id, message_id = card
            self._dispatcher.chore(
                seat_id, "pinChatMessage", chat_id=chat_id, message_id=message_id, disable_notification=True
            )

    def _settle(self, seat_id: int, card: Card, target: Target, outcome: Outcome) -> None:
        shown: str | None = card.wanted
        message_id = card.message_id
        with self._store.transaction():
            match outcome:
                case Accepted(result) if not message_id and (messages := messages_in(result)):
                    if self._threads.confirm_landing(seat_id, target, messages):
                        message_id = messages[0]["message_id"]
                        self._store.ownership.add_message(seat_id, card.author, target, messages[0])
                case Accepted() | Rejected(changed_nothing=True):
                    pass
                case Rejected(message_is_gone=True):
                    shown = message_id = None
                case Rejected(bars_the_chat=False):
                    self._dispatcher.diagnostics.record("delivery", "card", describe(outcome))
                case Unknown() if not message_id:
                    self._dispatcher.diagnostics.record("delivery", "card", "commit-unknown")
                case _:
                    shown = None
            self._store.cards.mark(card.id, target, shown, message_id)
