"""The group's messages, as one stream of events that every persona reads at its own pace."""

import time
from enum import StrEnum
from typing import NamedTuple

import msgspec

from bridge.database.tables import SqlTable, Tables
from bridge.follower.personas.messages import Said
from bridge.follower.personas.store.retention import prune

_decode = msgspec.json.Decoder(Said).decode


class Kind(StrEnum):
    MESSAGE = "message"
    EDIT = "message_edit"
    METADATA = "message_metadata"
    MEDIA = "media_update"


class Event(NamedTuple):
    seq: int
    kind: Kind
    said: Said
    stored_at: float = 0.0


class History(Tables):
    _events = SqlTable("events")

    def append(self, kind: Kind, said: Said) -> None:
        media = (said.media and said.media.unique_id) or None
        sql = "INSERT INTO events (message_id, kind, at, media, said) VALUES (?, ?, ?, ?, ?)"
        self._db.run(sql, said.id, kind, time.time(), media, msgspec.json.encode(said))

    def of_message(self, message_id: int) -> list[Event]:
        return self._select("message_id = ? ORDER BY seq", message_id)

    def latest(self, message_id: int) -> Said | None:
        events = self.of_message(message_id)
        return events[-1].said if events else None

    def newest(self, after: int, limit: int) -> list[Event]:
        return self._select("seq > ? ORDER BY seq DESC LIMIT ?", after, limit)

    def oldest(self, after: int, limit: int) -> list[Event]:
        return self._select("seq > ? ORDER BY seq LIMIT ?", after, limit)

    def alias(self, user_id: int) -> int:
        """A short number for someone without a username. No model needs their real id."""
        known = self._db.value("SELECT number FROM aliases WHERE user_id = ?", user_id)
        return int(known or self._db.value("INSERT INTO aliases (user_id) VALUES (?) RETURNING number", user_id))

    def expire(self, before: float) -> bool:
        read = self._events.where("seq <= (SELECT min(cursor) FROM contexts WHERE is_active)")
        return prune((read.where("message_id NOT IN (SELECT message_id FROM obligations)"), before))

    def _select(self, where: str, *params: object) -> list[Event]:
        rows = self._db.rows(f"SELECT seq, kind, said, at FROM events WHERE {where}", *params)
        return [Event(seq, Kind(kind), _decode(said), at) for seq, kind, said, at in rows]
