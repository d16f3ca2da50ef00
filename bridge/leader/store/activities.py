"""Each reporting follower's checkpoint, and the events that it already holds."""

from collections.abc import Iterable
from typing import NamedTuple

from bridge.database.connection import Tables


class CardSettings(NamedTuple):
    steps: int = 1
    is_hidden: bool = False
    is_offline: bool = False


class ActivityTable(Tables):
    def checkpoint(self, seat_id: int) -> bytes | None:
        stored: bytes | None = self._db.value("SELECT checkpoint FROM activities WHERE seat_id = ?", seat_id)
        return stored

    def cursor(self, seat_id: int) -> str | None:
        stored: str | None = self._db.value("SELECT cursor FROM activities WHERE seat_id = ?", seat_id)
        return stored

    def save(self, seat_id: int, checkpoint: bytes, cursor: str | None = None) -> None:
        self._db.run(
            "INSERT INTO activities (seat_id, checkpoint, cursor) VALUES (?, ?, ?)"
            " ON CONFLICT DO UPDATE SET checkpoint = excluded.checkpoint, cursor = coalesce(excluded.cursor, cursor)",
            *(seat_id, checkpoint, cursor),
        )

    def settings(self, seat_id: int) -> CardSettings:
        return CardSettings(
            *self._db.row("SELECT steps, is_hidden, is_offline FROM activities WHERE seat_id = ?", seat_id) or ()
        )

    def configure(self, seat_id: int, settings: CardSettings) -> None:
        self._db.run(
            "INSERT INTO activities (seat_id, steps, is_hidden, is_offline) VALUES (?1, ?2, ?3, ?4)"
            " ON CONFLICT DO UPDATE SET steps = ?2, is_hidden = ?3, is_offline = ?4",
            *(seat_id, *settings),
        )

    def reporters(self) -> dict[int, bool]:
        """Each seat that has reported, and whether its card shows it offline."""
        return dict(self._db.rows("SELECT seat_id, is_offline FROM activities WHERE checkpoint IS NOT NULL"))

    def seen(self, seat_id: int, keys: Iterable[str]) -> set[str]:
        sql = "SELECT 1 FROM event_keys WHERE seat_id = ? AND key = ?"
        return {key for key in keys if self._db.value(sql, seat_id, key)}

    def remember(self, seat_id: int, keys: Iterable[str]) -> None:
        now = int(self._db.clock.time())
        self._db.run_each("INSERT INTO event_keys VALUES (?, ?, ?)", ((seat_id, key, now) for key in keys))

    def prune(self, before: float) -> None:
        """Only keys whose replay could do no worse than show a row again."""
        self._db.run(
            "DELETE FROM event_keys WHERE created_at < ?"
            " AND (key GLOB 'text:*' OR key GLOB 'tool*' OR key GLOB 'state:*')",
            before,
        )
