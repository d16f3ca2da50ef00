"""What each persona's model has been shown. Within an epoch it only grows, and that is what a cache rewards."""

import time
from collections.abc import Iterable
from dataclasses import dataclass

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from bridge.database.tables import SqlTable, Tables
from bridge.follower.personas.store.claims import Claims, Intent
from bridge.follower.personas.store.retention import ACTIVE, prune
from bridge.follower.personas.transcript import Entry

_decode = msgspec.json.Decoder(Entry).decode
_LIVE = "persona = ?1 AND NOT is_retired"
_NEWEST = f"SELECT id FROM entries WHERE {_LIVE} ORDER BY id DESC LIMIT ?2"


class Context(Struct, frozen=True):
    epoch: int
    fingerprint: str
    system: str
    summary: str
    cursor: int
    scale: float
    window: int
    entries: tuple[Entry, ...]

    @property
    def visible(self) -> set[int]:
        return {message_id for entry in self.entries for message_id in entry.shows}


@dataclass
class Contexts(Tables):
    _claims: Claims
    _contexts = SqlTable("contexts")
    _entries = SqlTable("entries")

    def enrol(self, windows: dict[str, int]) -> None:
        """A persona that has left the config holds nothing back from pruning."""
        with self._db.transaction():
            self._contexts.update(is_active=False)
            for persona, window in windows.items():
                if not self._contexts.where(persona=persona).update(is_active=True, window=window):
                    self._contexts.insert(persona=persona, window=window)
            self._claims.drop_inactive()

    def active(self) -> list[str]:
        return self._contexts.where(is_active=True).column("persona", order_by="rowid")

    def get(self, persona: str) -> Context:
        columns = "epoch, fingerprint, system, summary, cursor, scale, window"
        with self._db.lock:
            [row] = self._contexts.where(persona=persona).rows(columns)
            entries = self._db.column(f"SELECT entry FROM entries WHERE {_LIVE} ORDER BY id", persona)
        return Context(**row, entries=tuple(map(_decode, entries)))

    def append(self, persona: str, entries: Iterable[Entry]) -> None:
        rows = ((persona, time.time(), msgspec.json.encode(replace(each, signed=None)).decode()) for each in entries)
        self._db.run_each("INSERT INTO entries (persona, at, entry) VALUES (?, ?, ?)", rows)

    def take_back(self, persona: str, count: int) -> None:
        """Only for entries that no model has been sent."""
        self._db.run(f"DELETE FROM entries WHERE id IN ({_NEWEST})", persona, count)

    def advance(self, persona: str, cursor: int) -> None:
        self._db.run("UPDATE contexts SET cursor = max(cursor, ?) WHERE persona = ?", cursor, persona)

    def calibrate(self, persona: str, scale: float) -> None:
        self._contexts.where(persona=persona).update(scale=scale)

    def open_epoch(self, persona: str, fingerprint: str, system: str, summary: str, keep: int) -> None:
        """Keeps that many of the newest entries. The rest stay on file for a while, without what was searched for."""
        with self._db.transaction():
            self._db.run(
                "UPDATE entries SET is_retired = 1, entry = json_remove(entry, '$.calls', '$.reasoning')"
                f" WHERE {_LIVE} AND id NOT IN ({_NEWEST})",
                persona,
                keep,
            )
            sql = "UPDATE contexts SET epoch = epoch + 1, fingerprint = ?, system = ?, summary = ? WHERE persona = ?"
            self._db.run(sql, fingerprint, system, summary, persona)

    def intent(self, persona: str) -> Intent | None:
        stored = self._contexts.where(persona=persona).value("intent")
        return msgspec.json.decode(stored, type=Intent) if stored else None

    def set_intent(self, persona: str, intent: Intent | None) -> None:
        self._contexts.where(persona=persona).update(intent=intent and msgspec.json.encode(intent))

    def expire(self, before: float) -> bool:
        return prune((self._entries.where(f"is_retired OR persona NOT IN ({ACTIVE})"), before))
