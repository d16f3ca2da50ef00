"""What each persona's model has been shown. Within an epoch it only grows, and that is what a cache rewards."""

import time
from collections.abc import Iterable
from dataclasses import dataclass

import msgspec
from msgspec.structs import replace

from bridge.database.connection import Tables
from bridge.follower.personas.transcript import Entry

_decode = msgspec.json.Decoder(Entry).decode


@dataclass(frozen=True, slots=True)
class Context:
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


class Contexts(Tables):
    def enrol(self, windows: dict[str, int]) -> None:
        """A persona that has left the config holds nothing back from pruning."""
        with self._db.transaction():
            self._db.run("UPDATE contexts SET is_active = 0")
            self._db.run_each(
                "INSERT INTO contexts (persona, window) VALUES (?1, ?2)"
                " ON CONFLICT DO UPDATE SET is_active = 1, window = ?2",
                windows.items(),
            )
            self._db.run("DELETE FROM obligations WHERE persona IN (SELECT persona FROM contexts WHERE NOT is_active)")

    def active(self) -> list[str]:
        return self._db.column("SELECT persona FROM contexts WHERE is_active ORDER BY rowid")

    def get(self, persona: str) -> Context:
        with self._db.lock:
            sql = "SELECT epoch, fingerprint, system, summary, cursor, scale, window FROM contexts WHERE persona = ?"
            row = self._db.row(sql, persona)
            entries = self._db.column(
                "SELECT entry FROM entries WHERE persona = ? AND NOT is_retired ORDER BY id", persona
            )
        return Context(*row, entries=tuple(map(_decode, entries)))  # type: ignore[misc]

    def append(self, persona: str, entries: Iterable[Entry]) -> None:
        rows = ((persona, time.time(), msgspec.json.encode(replace(each, signed=None)).decode()) for each in entries)
        self._db.run_each("INSERT INTO entries (persona, at, entry) VALUES (?, ?, ?)", rows)

    def take_back(self, persona: str, count: int) -> None:
        """Only for entries that no model has been sent."""
        self._db.run(f"DELETE FROM entries WHERE id IN ({_NEWEST})", persona, count)

    def advance(self, persona: str, cursor: int) -> None:
        self._db.run("UPDATE contexts SET cursor = max(cursor, ?) WHERE persona = ?", cursor, persona)

    def calibrate(self, persona: str, scale: float) -> None:
        self._db.run("UPDATE contexts SET scale = ? WHERE persona = ?", scale, persona)

    def open_epoch(self, persona: str, fingerprint: str, system: str, summary: str, keep: int) -> None:
        """Keeps that many of the newest entries. The rest stay on file for a while, without what was searched for."""
        with self._db.transaction():
            self._db.run(
                "UPDATE entries SET is_retired = 1, entry = json_remove(entry, '$.calls', '$.reasoning')"
                f" WHERE persona = ?1 AND NOT is_retired AND id NOT IN ({_NEWEST})",
                persona,
                keep,
            )
            sql = "UPDATE contexts SET epoch = epoch + 1, fingerprint = ?, system = ?, summary = ? WHERE persona = ?"
            self._db.run(sql, fingerprint, system, summary, persona)


_NEWEST = "SELECT id FROM entries WHERE persona = ?1 AND NOT is_retired ORDER BY id DESC LIMIT ?2"
