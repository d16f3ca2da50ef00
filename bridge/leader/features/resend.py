"""The Resend button, under the notice of a post that may not have arrived."""

import msgspec
from msgspec.structs import replace

from bridge.leader.feature import Component, OnButton, Tap
from bridge.leader.store.offers import OfferKind, OfferTable
from bridge.leader.store.operations import Operation, OperationKind
from routing.calls import ApiCall
from routing.reconcile import Progress
from routing.targets import Target


class Resend(Component):
    offers: OfferTable

    @OnButton("resend")
    def resend(self, tap: Tap, offer_id: int) -> str | None:
        if (offer := self.offers.take(OfferKind.RESEND, offer_id)) is None:
            return None
        author, parts = offer.payload["author"], msgspec.convert(offer.payload["parts"], list[ApiCall])
        if name := offer.payload.get("name"):
            # A program's stored send. Under the same name, its stand-in id comes to mean the new message.
            target = msgspec.convert(offer.payload["target"], Target | None)
            stored = Operation(tap.seat_id, OperationKind.STORED, author, Progress(1), name=name, target=target)
            self.outbox.enqueue(replace(stored, method=parts[0].method), parts)
        else:
            self.outbox.post(tap.seat_id, author, parts)
        return "Sent again, at your request."
