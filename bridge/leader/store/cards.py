"""Cards: what each should say, and what its message is known to say."""

import json
from typing import NamedTuple

from bridge.database.tables import Selection, SqlTable, Tables
from routing.calls import Json
from routing.targets import MessageId, Target

# What a card that is to be deleted should say.
_RETIRED = ""
_IS_HERE = "chat_id IS ?2 AND thread_id IS ?3"


class Card(NamedTuple):
    id: int
    author: str
    wanted: str
    message_id: int | None

    @property
    def is_retired(self) -> bool:
        return self.wanted == _RETIRED


class CardTable(Tables):
    _cards = SqlTable("cards")

    def put(self, seat_id: int, author: str, name: str, params: Json, *, pin: bool = True) -> None:
        self._db.run(
            "INSERT INTO cards (seat_id, author, name, wanted, wants_pin) VALUES (?, ?, ?, ?, ?)"
            # With no message, the last send's outcome was unknown, and the caller is asking again.
            " ON CONFLICT DO UPDATE SET wanted = excluded.wanted, shown = iif(message_id IS NULL, NULL, shown),"
            " wants_pin = excluded.wants_pin"
            " WHERE wanted != excluded.wanted OR message_id IS NULL OR wants_pin != excluded.wants_pin",
            *(seat_id, str(author), name, json.dumps(params), pin),
        )

    def wanted(self, seat_id: int, author: str, name: str) -> Json | None:
        stored = self._named(seat_id, author, name).value("wanted")
        return json.loads(stored) if stored else None

    def retire(self, seat_id: int, author: str, name: str) -> None:
        """The card goes at its next turn, unless it is put again before then."""
        self._named(seat_id, author, name).update(wanted=_RETIRED, wants_repost=False)

    def ask_repost(self, seat_id: int, author: str, name: str) -> None:
        self._named(seat_id, author, name).update(wants_repost=True)

    def has_repost(self, seat_id: int) -> bool:
        return bool(self._db.value("SELECT 1 FROM cards WHERE seat_id = ? AND wants_repost", seat_id))

    def to_repost(self, seat_id: int, target: Target) -> Card | None:
        return self._first(seat_id, target, "wants_repost")

    def mark_repost(self, card_id: int, *, is_wanted: bool) -> None:
        self._db.run("UPDATE cards SET wants_repost = ? AND wanted != ? WHERE id = ?", is_wanted, _RETIRED, card_id)

    def count(self, seat_id: int, author: str | None = None) -> int:
        sql = "SELECT count(*) FROM cards WHERE seat_id = ? AND author = coalesce(?, author)"
        return int(self._db.value(sql, seat_id, author and str(author)))

    def stalest(self, seat_id: int, target: Target) -> Card | None:
        """The card that has waited longest to be shown here."""
        return self._first(seat_id, target, f"NOT (shown IS wanted AND {_IS_HERE} OR wants_repost)")

    def unpinned(self, seat_id: int, target: Target) -> Card | None:
        return self._first(seat_id, target, f"wants_pin AND {_IS_HERE} AND message_id != coalesce(pinned_id, 0)")

    def mark(self, card_id: int, target: Target, shown: str | None, message_id: int | None) -> None:
        where = {"chat_id": target.chat_id, "thread_id": target.thread_id, "message_id": message_id}
        self._cards.where(id=card_id).update(shown=shown, shown_at=self._db.clock.time(), **where)

    def mark_pinned(self, card: Card) -> None:
        self._cards.where(id=card.id).update(pinned_id=card.message_id)

    def delete(self, card_id: int) -> None:
        self._cards.where(id=card_id).delete()

    def exists(self, card_id: int) -> bool:
        return self._cards.where(id=card_id).count() > 0

    def remove(self, seat_id: int, author: str, name: str) -> MessageId | None:
        """The chat and message that the card had, if any."""
        card = self._named(seat_id, author, name)
        message = card.where("message_id IS NOT NULL").first(MessageId)
        card.delete()
        return message

    def drop_unsent(self, seat_id: int) -> None:
        self._cards.where("message_id IS NULL", seat_id=seat_id).delete()
        self._db.run("UPDATE cards SET shown = wanted, wants_repost = 0 WHERE seat_id = ?", seat_id)

    def drop_seat(self, seat_id: int) -> None:
        self._cards.where(seat_id=seat_id).delete()

    def forget_messages(self) -> None:
        self._cards.update(chat_id=None, message_id=None)

    def _named(self, seat_id: int, author: str, name: str) -> Selection:
        return self._cards.where(seat_id=seat_id, author=author, name=name)

    def _first(self, seat_id: int, target: Target, condition: str) -> Card | None:
        """A card from another thread has no message here yet."""
        row = self._db.row(
            f"SELECT id, author, wanted, iif({_IS_HERE}, message_id, NULL) FROM cards"
            f" WHERE seat_id = ?1 AND {condition} ORDER BY shown_at LIMIT 1",
            *(seat_id, target.chat_id, target.thread_id),
        )
        return Card(*row) if row else None
