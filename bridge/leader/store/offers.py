"""What stands behind the leader's own buttons, kept until the owner taps one."""

import json
from enum import StrEnum
from typing import NamedTuple

from bridge.database.connection import Tables
from routing.calls import Json


class OfferKind(StrEnum):
    ROUTE = "route"  # Messages that were typed in no follower's thread.
    RESEND = "resend"  # Parts of a post that may not have arrived.
    RERUN = "rerun"  # Prompts from a restored backup, which may have been handled since.
    PAUSE = "pause"  # A notice of a pause, whose buttons go when the pause ends.
    UNCLAIMED = "unclaimed"  # A tap on a message whose author is not on record yet.


class Offer(NamedTuple):
    id: int
    payload: Json
    created_at: float


class OfferTable(Tables):
    def add(self, kind: OfferKind, payload: Json) -> int:
        return int(
            self._db.value(
                "INSERT INTO offers (kind, payload, created_at) VALUES (?, ?, ?) RETURNING id",
                *(kind.value, json.dumps(payload), self._db.clock.time()),
            )
        )

    def get(self, kind: OfferKind, offer_id: int) -> Offer | None:
        return next(iter(self._select("kind = ? AND id = ?", kind.value, offer_id)), None)

    def take(self, kind: OfferKind, offer_id: int) -> Offer | None:
        """Deletes it, so that a second tap finds nothing."""
        if offer := self.get(kind, offer_id):
            self.delete(offer_id)
        return offer

    def since(self, kind: OfferKind, created_at: float = 0) -> list[Offer]:
        return self._select("kind = ? AND created_at >= ?", kind.value, created_at)

    def update(self, offer_id: int, payload: Json) -> None:
        self._db.run("UPDATE offers SET payload = ? WHERE id = ?", json.dumps(payload), offer_id)

    def delete(self, offer_id: int) -> None:
        self._db.run("DELETE FROM offers WHERE id = ?", offer_id)

    def _select(self, condition: str, *params: object) -> list[Offer]:
        rows = self._db.rows(f"SELECT id, payload, created_at FROM offers WHERE {condition} ORDER BY id", *params)
        return [Offer(offer_id, json.loads(payload), created_at) for offer_id, payload, created_at in rows]
