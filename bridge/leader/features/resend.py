"""The Resend button, under the notice of a post that may not have arrived."""

import msgspec

from bridge.leader.feature import Component, OnButton, Tap
from bridge.leader.store.offers import OfferKind, OfferTable
from routing.calls import ApiCall


class Resend(Component):
    offers: OfferTable

    @OnButton("resend")
    def resend(self, tap: Tap, offer_id: int) -> str | None:
        if (offer := self.offers.take(OfferKind.RESEND, offer_id)) is None:
            return None
        self.outbox.post(tap.seat_id, offer.payload["author"], msgspec.convert(offer.payload["parts"], list[ApiCall]))
        return "Sent again, at your request."
