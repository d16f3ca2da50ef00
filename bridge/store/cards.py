"""Cards: what each should say, and what its message is known to say."""

import json
import time
from typing import NamedTuple

from bridge.store.database import Tables
from routing.calls import Json
from routing.targets import Target


class Card(NamedTuple):
    id: int
    author: str
    wanted: str
    message_id: int | None


class Cards(Tables):
    def put(self, seat_id: int, author: str, name: str, params: Json) -> None:
        self._db.run(
            "INSERT INTO cards (seat_id, author, name, wanted) VALUES (?, ?, ?, ?)"
            # With no message, the last send's outcome was unknown, and the caller is asking again.
            " ON CONFLICT DO UPDATE SET wanted = excluded.wanted, shown = iif(message_id IS NULL, NULL, shown)"
            " WHERE wanted != excluded.wanted OR message_id IS NULL",
            *(seat_id, str(author), name, json.dumps(params)),
        )

    def count(self, seat_id: int, author: str | None = None) -> int:
        sql = "SELECT count(*) FROM cards WHERE seat_id = ? AND author = coalesce(?, author)"
        return int(self._db.value(sql, seat_id, author and str(author)))

    def stalest(self, seat_id: int, target: Target) -> Card | None:
        """The card that has waited longest to be shown here. One from another thread has no message here yet."""
        row = self._db.row(
            "SELECT id, author, wanted, iif(chat_id IS ?2 AND thread_id IS ?3, message_id, NULL) FROM cards"
            " WHERE seat_id = ?1 AND NOT (shown IS wanted AND chat_id IS ?2 AND thread_id IS ?3)"
            " ORDER BY shown_at LIMIT 1",
            *(seat_id, target.chat_id, target.thread_id),
        )
        return Card(*row) if row else None

    def mark(self, card_id: int, target: Target, shown: str | None, message_id: int | None) -> None:
        self._db.run(
            "UPDATE cards SET chat_id = ?, thread_id = ?, shown = ?, message_id = ?, shown_at = ? WHERE id = ?",
            *(target.chat_id, target.thread_id, shown, message_id, time.time(), card_id),
        )

    def take_unpinned(self) -> tuple[int, int, int] | None:
        """The seat, chat and message of one card that has not been pinned. It counts as pinned from now on."""
        row: tuple[int, int, int] | None = self._db.row(
            "UPDATE cards SET pinned_id = message_id WHERE id = (SELECT id FROM cards WHERE message_id IS NOT NULL"
            " AND pinned_id IS NOT message_id LIMIT 1) RETURNING seat_id, chat_id, message_id"
        )
        return row

    def remove(self, seat_id: int, author: str, name: str) -> tuple[int, int] | None:
        """The chat and message that the card had, if any."""
        sql = "DELETE FROM cards WHERE seat_id = ? AND author = ? AND name = ? RETURNING chat_id, message_id"
        row: tuple[int, int] | None = self._db.row(sql, seat_id, str(author), name)
        return row if row and row[1] else None

    def drop_unsent(self, seat_id: int) -> None:
        self._db.run("DELETE FROM cards WHERE seat_id = ? AND message_id IS NULL", seat_id)
        self._db.run("UPDATE cards SET shown = wanted WHERE seat_id = ?", seat_id)
