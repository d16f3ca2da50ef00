"""Updates that wait for a follower, under ids of the leader's own that rise by one for each name."""

import json
from dataclasses import dataclass

from bridge.database.tables import SqlTable, Tables
from bridge.leader.store.restoring import ReplacedDatabase
from bridge.leader.store.seats import SeatTable
from routing.answers import as_edited
from routing.calls import Json


@dataclass
class InboxTable(Tables):
    _seats: SeatTable
    _inbox = SqlTable("inbox")

    def add(self, seat_id: int, kind: str, body: Json) -> None:
        update_id = self._seats.take_update_id(seat_id)
        payload = json.dumps({"update_id": update_id, kind: body})
        edit_of = body["message_id"] if kind == "edited_message" else None
        self._db.run("INSERT INTO inbox VALUES (?, ?, ?, ?)", seat_id, update_id, edit_of, payload)

    def as_last_edited(self, seat_id: int, message: Json) -> Json:
        sql = "SELECT payload FROM inbox WHERE seat_id = ? AND edit_of = ? ORDER BY update_id DESC LIMIT 1"
        edit = self._db.value(sql, seat_id, message["message_id"])
        return as_edited(message, json.loads(edit)["edited_message"]) if edit else message

    def oldest(self, seat_id: int, limit: int) -> list[Json]:
        sql = "SELECT payload FROM inbox WHERE seat_id = ? ORDER BY update_id LIMIT ?"
        return [json.loads(payload) for payload in self._db.column(sql, seat_id, limit)]

    def take(self, seat_id: int, update_id: int) -> Json | None:
        sql = "DELETE FROM inbox WHERE seat_id = ? AND update_id = ? RETURNING payload"
        return json.loads(payload) if (payload := self._db.value(sql, seat_id, update_id)) else None

    def next_id(self, seat_id: int) -> int:
        return int(self._db.value("SELECT last_update_id + 1 FROM seats WHERE id = ?", seat_id))

    def confirm_below(self, seat_id: int, offset: int) -> None:
        self._db.run("DELETE FROM inbox WHERE seat_id = ? AND update_id < ?", seat_id, offset)

    def is_restored(self, seat_id: int) -> bool:
        """From a restore until `renumber_from`, the ids that the follower knows may not be the ones on record."""
        return bool(self._db.value("SELECT offset_is_unknown FROM seats WHERE id = ?", seat_id))

    def renumber_from(self, seat_id: int, lowest: int) -> None:
        """Moves what waits to new ids, which are at least `lowest` and above all that have been given out."""
        waiting = self.oldest(seat_id, self.depth(seat_id))
        self.drop_seat(seat_id)
        self._seats.skip_update_ids_below(seat_id, lowest)
        for update in waiting:
            [kind] = update.keys() - {"update_id"}
            self.add(seat_id, kind, update[kind])

    def depth(self, seat_id: int) -> int:
        return int(self._db.value("SELECT count(*) FROM inbox WHERE seat_id = ?", seat_id))

    def waiting_unremarked(self) -> list[int]:
        """Seats with updates waiting, whose thread has not been told of an absence."""
        return self._db.column(
            "SELECT id FROM seats WHERE NOT absence_noted AND EXISTS (SELECT 1 FROM inbox WHERE seat_id = seats.id)"
        )

    def drop_seat(self, seat_id: int) -> None:
        self._inbox.where(seat_id=seat_id).delete()

    def carry_over(self, replaced: ReplacedDatabase) -> None:
        self._inbox.where("seat_id IN (SELECT here FROM same_seat)").delete()
        replaced.copy("inbox")
