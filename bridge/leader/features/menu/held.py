"""Keeps messages until the owner says whose they are, and keeps the question about them true."""

from dataclasses import field
from functools import partial

import msgspec
from msgspec.structs import replace

from bridge.leader.feature import Component
from bridge.leader.features.menu.question import Menus
from bridge.leader.features.menu.records import Held
from bridge.leader.store.offers import OfferKind, OfferTable
from bridge.leader.store.operations import OperationState, OperationTable
from routing.calls import Json
from routing.targets import LEADER_SEAT


class HeldMessages(Component):
    operations: OperationTable
    offers: OfferTable
    menus: Menus
    # Offers that changed while their question was on its way.
    _outdated: set[int] = field(default_factory=set)

    def get(self, offer_id: int) -> Held | None:
        offer = self.offers.get(OfferKind.ROUTE, offer_id)
        return msgspec.convert(offer.payload, Held) if offer else None

    def all(self) -> dict[int, Held]:
        return {offer.id: msgspec.convert(offer.payload, Held) for offer in self.offers.since(OfferKind.ROUTE)}

    def add(self, held: Held) -> None:
        self._ask(self.offers.add(OfferKind.ROUTE, msgspec.to_builtins(held)), held)

    def revise(self, offer_id: int, held: Held, messages: list[Json]) -> None:
        held = replace(held, messages=messages, revision=held.revision + 1)
        self.offers.update(offer_id, msgspec.to_builtins(held))
        self._reword(offer_id, held)

    def remove(self, offer_id: int) -> None:
        self.offers.delete(offer_id)

    def close(self, offer_id: int, outcome: str) -> bool:
        """For messages that were dealt with, but not by a tap on their question. False if that was never shown."""
        self.remove(offer_id)
        unsent = self.operations.named(_operation_name(offer_id))
        if unsent and unsent.state != OperationState.SENDING:
            self.outbox.discard(unsent)
        if message := self.operations.last_message(_operation_name(offer_id)):
            self.notices.edit(LEADER_SEAT, message, outcome)
        return message is not None

    def reword_outdated(self) -> None:
        for offer_id in list(self._outdated):
            self.commits.after_commit(partial(self._outdated.discard, offer_id))
            if held := self.get(offer_id):
                self._reword(offer_id, held)

    def _reword(self, offer_id: int, held: Held) -> None:
        unsent = self.operations.named(_operation_name(offer_id))
        if unsent and unsent.state == OperationState.SENDING:
            self.commits.after_commit(partial(self._outdated.add, offer_id))
        elif unsent:
            self.outbox.discard(unsent)
            self._ask(offer_id, held)
        elif message := self.operations.last_message(_operation_name(offer_id)):
            question = self.menus.about(offer_id, held).opening()
            self.notices.edit(LEADER_SEAT, message, question.text, question.buttons)
        else:
            self._ask(offer_id, held)

    def _ask(self, offer_id: int, held: Held) -> None:
        # A reply from the leader's thread to a message in All would cross threads.
        is_in_place = held.thread_id is not None or not self.bot.chats().threaded
        question = self.menus.about(offer_id, held).opening()
        self.notices.say(
            LEADER_SEAT,
            question.text,
            question.buttons,
            reply_to=held.messages[0]["message_id"] if is_in_place else None,
            thread_id=held.thread_id,
            ring=True,
            name=_operation_name(offer_id),
        )


def _operation_name(offer_id: int) -> str:
    return f"route {offer_id}"
