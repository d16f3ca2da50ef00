"""Follower names and the threads that they own."""

from collections.abc import Callable, Sequence
from typing import cast

from msgspec.structs import asdict

from bridge.database.tables import SqlTable, Tables
from bridge.leader.store.restoring import ReplacedDatabase
from routing.calls import Json
from routing.command_scopes import CommandLists
from routing.targets import Room, Seat, Target

_CHAT = "iif(room = 'group', group_id, owner_id)"
_SEATS = f"bot, seats LEFT JOIN threads ON seat_id = id AND is_current AND chat_id = {_CHAT}"


class SeatTable(Tables):
    _seats = SqlTable("seats", json_columns=("commands", "command_lists", "note"))
    _removed = SqlTable("removed_seats")
    _threads = SqlTable("threads")
    # What the other tables do when a conversation is forgotten. The store sets it.
    on_forget: Sequence[Callable[[int], None]] = ()

    def get(self, seat_id: int) -> Seat | None:
        return self._db.first(Seat, f"{_SEATS} WHERE id = ?", seat_id)

    def named(self, name: str) -> Seat | None:
        return self._db.first(Seat, f"{_SEATS} WHERE name = ?", name)

    def all(self) -> list[Seat]:
        return self._db.all(Seat, f"{_SEATS} ORDER BY id")

    def names(self) -> dict[int, str]:
        return dict(self._db.rows("SELECT id, name FROM seats"))

    def count(self) -> int:
        return self._seats.count()

    def add(self, name: str, room: Room) -> Seat:
        return Seat(self._seats.insert(name=name, room=room), name, room, None)

    def rename(self, seat_id: int, name: str) -> None:
        self._seats.where(id=seat_id).update(name=name)

    def remember_removed(self, seat: Seat) -> None:
        self._removed.replace(id=seat.id, name=seat.name)

    def removed_ids(self) -> set[int]:
        return set(self._db.column("SELECT id FROM removed_seats"))

    def take_removed(self, name: str) -> list[int]:
        """The seats that had this name before they were removed."""
        return self._db.column("DELETE FROM removed_seats WHERE name = ? RETURNING id", name)

    def remove(self, seat_id: int) -> None:
        self._seats.where(id=seat_id).delete()

    def forget_conversation(self, seat_id: int) -> None:
        """All that was said to or by a seat, and has yet to be shown or could be shown again."""
        for drop in self.on_forget:
            drop(seat_id)
        self.set_note(seat_id, {})

    def commands(self, seat_id: int) -> list[Json]:
        return list(self._seats.where(id=seat_id).value("commands"))

    def set_commands(self, seat_id: int, commands: list[Json]) -> None:
        self._seats.where(id=seat_id).update(commands=commands)

    def command_lists(self, seat_id: int) -> CommandLists:
        return dict(self._seats.where(id=seat_id).value("command_lists"))

    def set_command_lists(self, seat_id: int, lists: CommandLists) -> None:
        self._seats.where(id=seat_id).update(command_lists=lists)

    def note(self, seat_id: int) -> Json:
        return dict(self._seats.where(id=seat_id).value("note"))

    def set_note(self, seat_id: int, note: Json) -> None:
        self._seats.where(id=seat_id).update(note=note)

    def roaming(self) -> Seat | None:
        return self._db.first(Seat, f"{_SEATS} WHERE room = 'whole-group'")

    def group_topics(self) -> set[Target]:
        return set(self._threads.where("chat_id < 0").all(Target))

    def thread_owner(self, chat_id: int, thread_id: int | None) -> int | None:
        """A seat keeps the threads that it has moved on from, in case one was not really deleted."""
        sql = "SELECT seat_id FROM threads WHERE chat_id = ? AND thread_id = ?"
        return cast(int | None, self._db.value(sql, chat_id, thread_id))

    def thread_titles(self, chat_id: int) -> dict[int, str]:
        """A chat's current threads, the leader's first."""
        return self._threads.where("is_current", chat_id=chat_id).mapping("thread_id", "title", order_by="seat_id")

    def bind_thread(self, seat_id: int, target: Target, title: str) -> None:
        self.retire_thread(seat_id, target.chat_id)
        self._threads.replace(seat_id=seat_id, title=title, **asdict(target))
        self.set_thread_asked(seat_id, asked=False)

    def retire_thread(self, seat_id: int, chat_id: int) -> None:
        self._threads.where("is_current", seat_id=seat_id, chat_id=chat_id).update(is_current=False)

    def release_thread(self, target: Target) -> None:
        self._threads.where(**asdict(target)).delete()

    def retitle_thread(self, chat_id: int, thread_id: int | None, title: str) -> None:
        self._threads.where(chat_id=chat_id, thread_id=thread_id).update(title=title)

    def thread_asked_at(self, seat_id: int) -> float | None:
        """When a thread was last asked for with no answer yet."""
        return cast(float | None, self._seats.where(id=seat_id).value("thread_asked_at"))

    def set_thread_asked(self, seat_id: int, *, asked: bool) -> None:
        self._seats.where(id=seat_id).update(thread_asked_at=self._db.clock.time() if asked else None)

    def forget_threads(self) -> None:
        self._threads.delete()

    def count_generation(self, seat_id: int) -> int:
        sql = "UPDATE seats SET generations = generations + 1 WHERE id = ? RETURNING generations"
        return int(self._db.value(sql, seat_id))

    def take_update_id(self, seat_id: int) -> int:
        sql = "UPDATE seats SET last_update_id = last_update_id + 1 WHERE id = ? RETURNING last_update_id"
        return int(self._db.value(sql, seat_id))

    def skip_update_ids_below(self, seat_id: int, lowest: int) -> None:
        sql = "UPDATE seats SET last_update_id = max(last_update_id, ? - 1), offset_is_unknown = 0 WHERE id = ?"
        self._db.run(sql, lowest, seat_id)

    def note_absence(self, seat_id: int, *, noted: bool) -> None:
        self._db.run("UPDATE seats SET absence_noted = ?1 WHERE id = ?2 AND absence_noted != ?1", noted, seat_id)

    def mark_restored(self) -> None:
        self._seats.update(offset_is_unknown=True, turn_is_unknown=True)

    def take_unknown_turn(self, seat_id: int) -> bool:
        """True once after a restore, when the follower may have been working on a turn that is not on record."""
        return self._seats.where(id=seat_id, turn_is_unknown=True).update(turn_is_unknown=False)

    def carry_over(self, replaced: ReplacedDatabase) -> None:
        self._db.run("INSERT OR IGNORE INTO main.seats (name, room) SELECT name, room FROM replaced.seats ORDER BY id")
        replaced.match_seats()
        self._db.run(
            "UPDATE main.seats SET last_update_id = there.last_update_id, generations = there.generations,"
            " note = there.note, offset_is_unknown = there.offset_is_unknown, turn_is_unknown = there.turn_is_unknown"
            " FROM same_seat JOIN replaced.seats there ON there.id = same_seat.there WHERE main.seats.id = here"
        )
        replaced.copy("threads", "is_current")

    def carry_over_removed(self, replaced: ReplacedDatabase, there: int) -> None:
        """What it spent outlives it, so it gets an id that no seat will have."""
        here = self._db.value("UPDATE main.sqlite_sequence SET seq = seq + 1 WHERE name = 'seats' RETURNING seq")
        replaced.match_seat(here, there)
        sql = "INSERT INTO main.removed_seats SELECT ?, name FROM replaced.removed_seats WHERE id = ?"
        self._db.run(sql, here, there)
