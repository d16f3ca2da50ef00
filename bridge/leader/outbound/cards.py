"""Brings a seat's cards up to date, one call at a time."""

import json

from msgspec import Struct

from bridge.leader.diagnostics import Diagnostics
from bridge.leader.jobs import retry_until_stored
from bridge.leader.outbound.outbox import Outbox
from bridge.leader.outbound.threads import Threads
from bridge.leader.store import Store
from bridge.leader.store.cards import Card, CardKind
from bridge.telegram.api import Transport
from routing.calls import Accepted, ApiCall, NotSent, Outcome, Rejected, Throttled, Unknown, describe, messages_in
from routing.targets import Target


class CardSender(Struct):
    store: Store
    outbox: Outbox
    threads: Threads
    diagnostics: Diagnostics

    def advance(self, seat_id: int, transport: Transport) -> Outcome | None:
        with self.store.transaction():
            target = self.outbox.target(seat_id)
            card = target and self.store.cards.stalest(seat_id, target)
            if not target or not card:
                return None
            self._mark_attempt(card, target)
        return self._show(seat_id, card, target, transport)

    def advance_progress(self, seat_id: int, transport: Transport) -> Outcome | None:
        with self.store.transaction():
            target = self.outbox.target(seat_id)
            card = target and self.store.cards.stale_progress(seat_id, target)
            if not target or not card:
                return None
            if card == self.store.cards.buried_progress(seat_id, target):
                self._discard_message(seat_id, target, card.message_id)
                card = card._replace(message_id=None)
            self._mark_attempt(card, target)
        return self._show(seat_id, card, target, transport)

    def end(self, seat_id: int, transport: Transport) -> Outcome | None:
        """Progress that was never shown needs no last line."""
        with self.store.transaction():
            target = self.outbox.target(seat_id)
            card = target and self.store.cards.ending(seat_id, target)
            if not target or not card:
                return None
            if card.is_retired or not card.message_id:
                self.store.cards.delete(card.id)
                self._discard_message(seat_id, target, card.message_id)
                return None
        return self._show(seat_id, card, target, transport)

    def repost(self, seat_id: int, transport: Transport) -> Outcome | None:
        """Moves a card to the end of its thread."""
        with self.store.transaction():
            target = self.outbox.target(seat_id)
            card = target and self.store.cards.to_repost(seat_id, target)
            if not target or not card:
                return None
            self._discard_message(seat_id, target, card.message_id)
            card = card._replace(message_id=None)
            self.store.cards.mark_repost(card.id, is_wanted=False)
            self._mark_attempt(card, target)
        outcome = self._show(seat_id, card, target, transport)
        if isinstance(outcome, NotSent | Throttled):
            retry_until_stored(lambda: self.store.cards.mark_repost(card.id, is_wanted=True))
        return outcome

    def pin(self, seat_id: int, transport: Transport) -> Outcome | None:
        target = self.outbox.target(seat_id)
        card = target and self.store.cards.unpinned(seat_id, target)
        if not target or not card:
            return None
        params = {"chat_id": target.chat_id, "message_id": card.message_id, "disable_notification": True}
        match outcome := transport.call(ApiCall("pinChatMessage", params)):
            case NotSent() | Unknown() | Throttled() | Rejected(bars_the_chat=True):
                return outcome
            case Rejected(message_is_gone=False, changed_nothing=False):
                self.diagnostics.record("delivery", "pinChatMessage", describe(outcome))
        retry_until_stored(lambda: self.store.cards.mark_pinned(card))
        return outcome

    def _mark_attempt(self, card: Card, target: Target) -> None:
        """What is stored now is what a crash would leave: an edit is made again, and a send is not."""
        self.store.cards.mark(card.id, target, None if card.message_id else card.wanted, card.message_id)

    def _show(self, seat_id: int, card: Card, target: Target, transport: Transport) -> Outcome:
        if card.message_id:
            call = ApiCall("editMessageText", json.loads(card.wanted)).with_params(message_id=card.message_id)
        else:
            call = ApiCall("sendMessage", json.loads(card.wanted)).with_params(
                message_thread_id=target.thread_id, disable_notification=True
            )
        outcome = transport.call(call.with_params(chat_id=target.chat_id))
        retry_until_stored(lambda: self._settle(seat_id, card, target, outcome))
        return outcome

    def _discard_message(self, seat_id: int, target: Target, message_id: int | None) -> None:
        """At once, since until then the thread says two things."""
        if message_id:
            self.outbox.chore(seat_id, "deleteMessage", chat_id=target.chat_id, message_id=message_id)

    def _settle(self, seat_id: int, card: Card, target: Target, outcome: Outcome) -> None:
        shown: str | None = card.wanted
        message_id = card.message_id
        with self.store.transaction():
            match outcome:
                case Accepted(result) if not message_id and (messages := messages_in(result)):
                    if self.threads.confirm_landing(seat_id, target, messages):
                        message_id = messages[0]["message_id"]
                        self.store.ownership.add_message(seat_id, card.author, target, messages[0])
                        if not self.store.cards.exists(card.id):  # It was taken down during the call.
                            self._discard_message(seat_id, target, message_id)
                case Accepted() | Rejected(changed_nothing=True):
                    pass
                case Rejected(message_is_gone=True):
                    shown = message_id = None
                case Rejected(bars_the_chat=False):
                    self.diagnostics.record("delivery", "card", describe(outcome))
                case Unknown() if not message_id:
                    self.diagnostics.record("delivery", "card", "commit-unknown")
                case _:
                    shown = None
            self.store.cards.mark(card.id, target, shown, message_id)
            if card.kind == CardKind.LAST_LINE:
                self.store.cards.delete_if_ended(card.id)
