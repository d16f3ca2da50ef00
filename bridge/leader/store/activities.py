"""Each reporting follower's checkpoint, and the events that it already holds."""

from collections.abc import Collection, Iterable
from typing import NamedTuple, cast

from bridge.database.tables import SqlTable, Tables
from bridge.leader.store.restoring import ReplacedDatabase


class CardSettings(NamedTuple):
    steps: int = 1
    is_hidden: bool = False
    is_offline: bool = False
    # None until the owner chooses, which leaves it to the reporter.
    is_brief: bool | None = None
    # `waiting for you` or `paused`, while the leader knows that to be so.
    held_by: str = ""


class ActivityTable(Tables):
    _activities = SqlTable("activities")
    _event_keys = SqlTable("event_keys")

    def checkpoint(self, seat_id: int) -> bytes | None:
        return cast(bytes | None, self._db.value("SELECT checkpoint FROM activities WHERE seat_id = ?", seat_id))

    def cursor(self, seat_id: int) -> str | None:
        return cast(str | None, self._db.value("SELECT cursor FROM activities WHERE seat_id = ?", seat_id))

    def save(self, seat_id: int, checkpoint: bytes, cursor: str | None = None) -> None:
        self._db.run(
            "INSERT INTO activities (seat_id, checkpoint, cursor) VALUES (?, ?, ?)"
            " ON CONFLICT DO UPDATE SET checkpoint = excluded.checkpoint, cursor = coalesce(excluded.cursor, cursor)",
            *(seat_id, checkpoint, cursor),
        )

    def settings(self, seat_id: int) -> CardSettings:
        return self._db.first(CardSettings, "activities WHERE seat_id = ?", seat_id) or CardSettings()

    def configure(self, seat_id: int, settings: CardSettings) -> None:
        if not self._activities.where(seat_id=seat_id).update(**settings._asdict()):
            self._activities.insert(seat_id=seat_id, **settings._asdict())

    def reporters(self) -> dict[int, bool]:
        """Each seat that has reported, and whether its card shows it offline."""
        return self._activities.where("checkpoint IS NOT NULL").mapping("seat_id", "is_offline")

    def note_state(self, seat_id: int, state: str) -> None:
        """Apart from the checkpoint, which is too large to read for every overview."""
        self._activities.where("state != ?", state, seat_id=seat_id).update(state=state)

    def seats_in_state(self, states: Collection[str]) -> list[int]:
        return self._db.column(
            f"SELECT seat_id FROM activities WHERE state IN ({', '.join('?' * len(states))})", *states
        )

    def held(self) -> dict[int, str]:
        """Each seat that has reported, and what its card shows it to be held by."""
        return self._activities.where("checkpoint IS NOT NULL").mapping("seat_id", "held_by")

    def set_stale_at(self, seat_id: int, moment: float | None) -> None:
        """When time alone will make the card wrong."""
        self._activities.where("stale_at IS NOT ?", moment, seat_id=seat_id).update(stale_at=moment)

    def stale(self) -> list[int]:
        return self._db.column("SELECT seat_id FROM activities WHERE stale_at <= ?", self._db.clock.time())

    def seen(self, seat_id: int, keys: Iterable[str]) -> set[str]:
        sql = "SELECT 1 FROM event_keys WHERE seat_id = ? AND key = ?"
        return {key for key in keys if self._db.value(sql, seat_id, key)}

    def remember(self, seat_id: int, keys: Iterable[str]) -> None:
        now = int(self._db.clock.time())
        self._db.run_each("INSERT INTO event_keys VALUES (?, ?, ?)", ((seat_id, key, now) for key in keys))

    def prune(self, before: float) -> None:
        """Only keys whose replay could do no worse than show a row again."""
        is_harmless = "key GLOB 'text:*' OR key GLOB 'tool*' OR key GLOB 'state:*'"
        self._event_keys.where("created_at < ?", before).where(is_harmless).delete()

    def drop_checkpoint(self, seat_id: int) -> None:
        self._activities.where(seat_id=seat_id).update(checkpoint=None, state="")

    def carry_over(self, replaced: ReplacedDatabase) -> None:
        """A session's total must agree with the ledger. A card that counts as online is drawn again at the start."""
        self._db.run(
            "INSERT INTO main.activities (seat_id, cursor, checkpoint) SELECT here, cursor, checkpoint"
            " FROM replaced.activities JOIN same_seat ON there = seat_id WHERE checkpoint IS NOT NULL"
            " ON CONFLICT DO UPDATE SET cursor = excluded.cursor, checkpoint = excluded.checkpoint, is_offline = 0,"
            " state = ''"
        )
        replaced.copy("event_keys")
