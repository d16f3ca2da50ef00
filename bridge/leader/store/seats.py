"""Follower names and the threads that they own."""

import json

from bridge.database.connection import Tables
from routing.calls import Json
from routing.targets import Room, Seat, Target

_SEATS = """
    SELECT seats.id, name, room, thread_id FROM bot, seats LEFT JOIN threads
    ON seat_id = seats.id AND is_current AND chat_id = iif(room = 'group', group_id, owner_id)
"""


class SeatTable(Tables):
    def get(self, seat_id: int) -> Seat | None:
        return self._one(f"{_SEATS} WHERE seats.id = ?", seat_id)

    def named(self, name: str) -> Seat | None:
        return self._one(f"{_SEATS} WHERE name = ?", name)

    def all(self) -> list[Seat]:
        return [Seat(*row) for row in self._db.rows(f"{_SEATS} ORDER BY seats.id")]

    def names(self) -> dict[int, str]:
        return dict(self._db.rows("SELECT id, name FROM seats"))

    def count(self) -> int:
        return int(self._db.value("SELECT count(*) FROM seats"))

    def add(self, name: str, room: Room) -> Seat:
        seat_id = self._db.value("INSERT INTO seats (name, room) VALUES (?, ?) RETURNING id", name, room.value)
        return Seat(seat_id, name, room, None)

    def rename(self, seat_id: int, name: str) -> None:
        self._db.run("UPDATE seats SET name = ? WHERE id = ?", name, seat_id)
        for table in ("model_calls", "unlogged"):
            self._db.run(f"UPDATE {table} SET follower = ? WHERE seat_id = ?", name, seat_id)

    def remember_removed(self, seat: Seat) -> None:
        self._db.run("INSERT OR REPLACE INTO removed_seats VALUES (?, ?)", seat.id, seat.name)

    def take_removed(self, name: str) -> list[int]:
        """The seats that had this name before they were removed."""
        return self._db.column("DELETE FROM removed_seats WHERE name = ? RETURNING id", name)

    def remove(self, seat_id: int) -> None:
        for table in ("messages", "files"):
            self._db.run(f"DELETE FROM {table} WHERE seat_id = ?", seat_id)
        self._db.run("DELETE FROM seats WHERE id = ?", seat_id)

    def forget_conversation(self, seat_id: int) -> None:
        """All that was said to or by a seat, and has yet to be shown or could be shown again."""
        for table in ("inbox", "turns", "cards", "operations"):
            self._db.run(f"DELETE FROM {table} WHERE seat_id = ?", seat_id)
        self._db.run("UPDATE activities SET checkpoint = NULL WHERE seat_id = ?", seat_id)
        self._db.run("UPDATE seats SET note = '{}' WHERE id = ?", seat_id)

    def commands(self, seat_id: int) -> list[Json]:
        return list(json.loads(self._db.value("SELECT commands FROM seats WHERE id = ?", seat_id)))

    def set_commands(self, seat_id: int, commands: list[Json]) -> None:
        self._db.run("UPDATE seats SET commands = ? WHERE id = ?", json.dumps(commands), seat_id)

    def note(self, seat_id: int) -> Json:
        return dict(json.loads(self._db.value("SELECT note FROM seats WHERE id = ?", seat_id)))

    def set_note(self, seat_id: int, note: Json) -> None:
        self._db.run("UPDATE seats SET note = ? WHERE id = ?", json.dumps(note), seat_id)

    def roaming(self) -> Seat | None:
        return self._one(f"{_SEATS} WHERE room = 'whole-group'")

    def group_topics(self) -> set[Target]:
        return {Target(*row) for row in self._db.rows("SELECT chat_id, thread_id FROM threads WHERE chat_id < 0")}

    def thread_owner(self, chat_id: int, thread_id: int) -> int | None:
        """A seat keeps the threads that it has moved on from, in case one was not really deleted."""
        owner: int | None = self._db.value(
            "SELECT seat_id FROM threads WHERE chat_id = ? AND thread_id = ?", chat_id, thread_id
        )
        return owner

    def thread_titles(self, chat_id: int) -> dict[int, str]:
        """A chat's current threads, the leader's first."""
        return dict(
            self._db.rows(
                "SELECT thread_id, title FROM threads WHERE chat_id = ? AND is_current ORDER BY seat_id", chat_id
            )
        )

    def bind_thread(self, seat_id: int, target: Target, title: str) -> None:
        self.retire_thread(seat_id, target.chat_id)
        self._db.run(
            "INSERT OR REPLACE INTO threads VALUES (?, ?, ?, ?, 1)", target.chat_id, target.thread_id, seat_id, title
        )
        self.set_thread_asked(seat_id, asked=False)

    def retire_thread(self, seat_id: int, chat_id: int) -> None:
        self._db.run(
            "UPDATE threads SET is_current = 0 WHERE seat_id = ? AND chat_id = ? AND is_current", seat_id, chat_id
        )

    def retitle_thread(self, chat_id: int, thread_id: int | None, title: str) -> None:
        self._db.run("UPDATE threads SET title = ? WHERE chat_id = ? AND thread_id = ?", title, chat_id, thread_id)

    def thread_asked_at(self, seat_id: int) -> float | None:
        """When a thread was last asked for with no answer yet."""
        asked_at: float | None = self._db.value("SELECT thread_asked_at FROM seats WHERE id = ?", seat_id)
        return asked_at

    def set_thread_asked(self, seat_id: int, *, asked: bool) -> None:
        self._db.run(
            "UPDATE seats SET thread_asked_at = ? WHERE id = ?", self._db.clock.time() if asked else None, seat_id
        )

    def _one(self, sql: str, *params: object) -> Seat | None:
        row = self._db.row(sql, *params)
        return Seat(*row) if row else None
