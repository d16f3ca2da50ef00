"""Cards: what each should say, and what its message is known to say."""

import json
from enum import StrEnum
from typing import NamedTuple, cast

from bridge.database.tables import Selection, SqlTable, Tables
from bridge.leader.store.restoring import ReplacedDatabase
from routing.calls import Json
from routing.targets import MessageId, Target

# What a card that is to be deleted should say.
_RETIRED = ""
_IS_HERE = "chat_id IS ?2 AND thread_id IS ?3"
_IS_PROGRESS = "kind != 'card'"
_IS_STALE = f"NOT (shown IS wanted AND {_IS_HERE})"
# A question that waits for the owner keeps the bottom of the thread. A mere menu does not.
_IS_BURIED = """
    EXISTS (
        SELECT 1 FROM messages AS newer WHERE newer.chat_id = cards.chat_id AND newer.thread_id IS cards.thread_id
        AND newer.message_id > cards.message_id
    )
    AND NOT EXISTS (SELECT 1 FROM questions WHERE seat_id = ?1 AND state = 'open' AND NOT is_optional)
"""


class CardKind(StrEnum):
    CARD = "card"
    PROGRESS = "progress"  # It moves to the bottom of its thread.
    LAST_LINE = "last line"  # Progress that is over. Its message is edited once more, and is then left for good.


class Card(NamedTuple):
    id: int
    author: str
    wanted: str
    message_id: int | None
    kind: str

    @property
    def is_retired(self) -> bool:
        return self.wanted == _RETIRED


class CardTable(Tables):
    _cards = SqlTable("cards")

    def put(
        self, seat_id: int, author: str, name: str, params: Json, *, pin: bool = True, kind: CardKind = CardKind.CARD
    ) -> None:
        self._db.run(
            "INSERT INTO cards (seat_id, author, name, wanted, wants_pin, kind) VALUES (?, ?, ?, ?, ?, ?)"
            # With no message, the last send's outcome was unknown, and the caller is asking again.
            " ON CONFLICT DO UPDATE SET wanted = excluded.wanted, shown = iif(message_id IS NULL, NULL, shown),"
            " wants_pin = excluded.wants_pin, kind = excluded.kind"
            " WHERE wanted != excluded.wanted OR message_id IS NULL OR wants_pin != excluded.wants_pin"
            " OR kind != excluded.kind",
            *(seat_id, str(author), name, json.dumps(params), pin, kind.value),
        )

    def wanted(self, seat_id: int, author: str, name: str) -> Json | None:
        stored = self._named(seat_id, author, name).value("wanted")
        return json.loads(stored) if stored else None

    def kind_of(self, seat_id: int, author: str, name: str) -> str | None:
        sql = "SELECT kind FROM cards WHERE seat_id = ? AND author = ? AND name = ?"
        return cast(str | None, self._db.value(sql, seat_id, str(author), name))

    def retire(self, seat_id: int, author: str, name: str) -> None:
        """The card goes at its next turn, unless it is put again before then."""
        self._named(seat_id, author, name).update(wanted=_RETIRED, wants_repost=False)

    def retire_all(self, seat_id: int) -> None:
        self._cards.where(seat_id=seat_id, kind=CardKind.CARD).update(wanted=_RETIRED, wants_repost=False)

    def has_retired(self, seat_id: int) -> bool:
        return self._cards.where(seat_id=seat_id, wanted=_RETIRED).count() > 0

    def ask_repost(self, seat_id: int, author: str, name: str) -> None:
        self._named(seat_id, author, name).update(wants_repost=True)

    def has_repost(self, seat_id: int) -> bool:
        return bool(self._db.value("SELECT 1 FROM cards WHERE seat_id = ? AND wants_repost", seat_id))

    def to_repost(self, seat_id: int, target: Target) -> Card | None:
        return self._first(seat_id, target, "wants_repost")

    def mark_repost(self, card_id: int, *, is_wanted: bool) -> None:
        self._db.run("UPDATE cards SET wants_repost = ? AND wanted != ? WHERE id = ?", is_wanted, _RETIRED, card_id)

    def has_any(self, seat_id: int) -> bool:
        return bool(self._db.value("SELECT 1 FROM cards WHERE seat_id = ?", seat_id))

    def count(self, seat_id: int, author: str) -> int:
        """Progress is left out."""
        sql = "SELECT count(*) FROM cards WHERE seat_id = ? AND author = ? AND kind = 'card'"
        return int(self._db.value(sql, seat_id, str(author)))

    def stalest(self, seat_id: int, target: Target) -> Card | None:
        """The card that has waited longest to be shown here."""
        return self._first(
            seat_id, target, f"kind = 'card' AND wanted != '{_RETIRED}' AND {_IS_STALE} AND NOT wants_repost"
        )

    def stale_progress(self, seat_id: int, target: Target) -> Card | None:
        """This is asked around every call, and most threads have no progress."""
        if not self._db.value("SELECT 1 FROM cards WHERE seat_id = ? AND kind = 'progress'", seat_id):
            return None
        return self._first(seat_id, target, f"kind = 'progress' AND ({_IS_STALE} OR {_IS_BURIED})")

    def buried_progress(self, seat_id: int, target: Target) -> Card | None:
        return self._first(seat_id, target, f"kind = 'progress' AND {_IS_BURIED}")

    def ending(self, seat_id: int, target: Target) -> Card | None:
        """One that is to be deleted, or to get its last line."""
        return self._first(seat_id, target, f"(kind = 'last line' OR wanted = '{_RETIRED}')")

    def delete_if_ended(self, card_id: int) -> None:
        self._cards.where("shown IS wanted OR message_id IS NULL", id=card_id, kind=CardKind.LAST_LINE).delete()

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

    def forget_progress(self) -> None:
        self._cards.where(_IS_PROGRESS).delete()

    def carry_over(self, replaced: ReplacedDatabase) -> None:
        """Progress goes with its turn."""
        replaced.copy("cards", _IS_PROGRESS, leave_out="id")

    def _named(self, seat_id: int, author: str, name: str) -> Selection:
        return self._cards.where(seat_id=seat_id, author=author, name=name)

    def _first(self, seat_id: int, target: Target, condition: str) -> Card | None:
        """A card from another thread has no message here yet."""
        row = self._db.row(
            f"SELECT id, author, wanted, iif({_IS_HERE}, message_id, NULL), kind FROM cards"
            f" WHERE seat_id = ?1 AND {condition} ORDER BY shown_at LIMIT 1",
            *(seat_id, target.chat_id, target.thread_id),
        )
        return Card(*row) if row else None
