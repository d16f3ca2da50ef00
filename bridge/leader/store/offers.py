"""What stands behind the leader's own buttons, kept until the owner taps one."""

import json
from enum import StrEnum
from typing import NamedTuple

from bridge.database.tables import SqlTable, Tables
from routing.calls import Json


class OfferKind(StrEnum):
    ROUTE = "route"  # Messages that were typed in no follower's thread.
    START = "start"  # An agent that was started from the chat, and so a recent choice.
    FORWARD = "forward"  # Routed messages that wait for their copy in the follower's thread.
    RESEND = "resend"  # Parts of a post that may not have arrived.
    RERUN = "rerun"  # Prompts from a restored backup, which may have been handled since.
    PAUSE = "pause"  # A notice of a pause, whose buttons go when the pause ends.
    UNCLAIMED = "unclaimed"  # A tap on a message whose author is not on record yet.


class Offer(NamedTuple):
    id: int
    payload: Json
    created_at: float


class OfferTable(Tables):
    _offers = SqlTable("offers", json_columns=("payload",))

    def add(self, kind: OfferKind, payload: Json) -> int:
        return self._offers.insert(kind=kind, payload=payload, created_at=self._db.clock.time())

    def get(self, kind: OfferKind, offer_id: int) -> Offer | None:
        return self._offers.where(kind=kind, id=offer_id).first(Offer)

    def take(self, kind: OfferKind, offer_id: int) -> Offer | None:
        """Deletes it, so that a second tap finds nothing."""
        if offer := self.get(kind, offer_id):
            self.delete(offer_id)
        return offer

    def since(self, kind: OfferKind, created_at: float = 0) -> list[Offer]:
        return self._offers.where("created_at >= ?", created_at, kind=kind).all(Offer, order_by="id")

    def newest(self, kind: OfferKind, created_at: float) -> Offer | None:
        """This runs for every message."""
        sql = "SELECT id, payload, created_at FROM offers WHERE kind = ? AND created_at >= ? ORDER BY id DESC LIMIT 1"
        row = self._db.row(sql, kind.value, created_at)
        return Offer(row[0], json.loads(row[1]), row[2]) if row else None

    def update(self, offer_id: int, payload: Json) -> None:
        self._offers.where(id=offer_id).update(payload=payload)

    def delete(self, offer_id: int) -> None:
        self._offers.where(id=offer_id).delete()

    def carry_over(self) -> None:
        """Starts go with the records of their agents. What else still matters is offered anew."""
        self._offers.where(kind=OfferKind.START).delete()
        self._db.run(
            "INSERT INTO main.offers (kind, payload, created_at)"
            " SELECT kind, json_set(payload, '$.seat_id', coalesce(here, 0)), created_at FROM replaced.offers"
            " LEFT JOIN same_seat ON there = json_extract(payload, '$.seat_id') WHERE kind = ? ORDER BY id",
            OfferKind.START.value,
        )
