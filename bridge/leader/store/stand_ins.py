"""The stand-in ids that each name has been given, and the real ones that they have come to stand for."""

from functools import partial
from typing import Any

from bridge.database.tables import SqlTable, Tables
from bridge.leader.store.restoring import ReplacedDatabase
from routing.attachments import attachment_in
from routing.calls import ApiCall, Json
from routing.stand_ins import FIRST_ID, RealIds, with_real_ids, with_stand_ins
from routing.targets import MessageId

_NO_MESSAGE = 0


class StandInTable(Tables):
    _stand_ins = SqlTable("stand_ins")

    def add(self, seat_id: int, chat_id: int, count: int) -> list[int]:
        """Ids that follow each other, as an album's do."""
        return [FIRST_ID + self._stand_ins.insert(seat_id=seat_id, chat_id=chat_id) for _ in range(count)]

    def settle(self, first: int, messages: list[Json]) -> None:
        for stand_in, message in enumerate(messages, first):
            attachment = attachment_in(message)
            file_id = message.get("live_photo", attachment.file if attachment else {}).get("file_id")
            self._stand_ins.where(id=stand_in - FIRST_ID).update(message_id=message["message_id"], file_id=file_id)

    def settle_file(self, stand_in: int, edited: list[Json]) -> None:
        """For the new file of an edit. The stand-in never comes to mean the message, which has its id."""
        self.settle(stand_in, [each | {"message_id": _NO_MESSAGE} for each in edited])

    def is_unsent(self, seat_id: int, message_id: int) -> bool:
        sql = "SELECT 1 FROM stand_ins WHERE id = ? AND seat_id = ? AND message_id IS NULL"
        return message_id > FIRST_ID and bool(self._db.value(sql, message_id - FIRST_ID, seat_id))

    def real(self, seat_id: int, stand_in: int) -> RealIds | None:
        condition = "id = ? AND seat_id = ? AND message_id IS NOT NULL"
        return self._db.first(RealIds, f"stand_ins WHERE {condition}", stand_in - FIRST_ID, seat_id)

    def stand_in_for(self, seat_id: int, chat_id: int, message_id: int) -> int | None:
        sql = "SELECT id FROM stand_ins WHERE seat_id = ? AND chat_id = ? AND message_id = ?"
        return FIRST_ID + row if (row := self._db.value(sql, seat_id, chat_id, message_id)) else None

    def for_telegram(self, seat_id: int, call: ApiCall) -> ApiCall:
        return with_real_ids(call, partial(self.real, seat_id)) if self._has_any(seat_id) else call

    def for_program(self, seat_id: int, chat_id: int, shown: Any) -> Any:
        return with_stand_ins(shown, partial(self.stand_in_for, seat_id, chat_id)) if self._has_any(seat_id) else shown

    def poll_id(self, seat_id: int, message: MessageId, real_id: str) -> str:
        """The id by which a program knows the poll in that message."""
        return str(self.stand_in_for(seat_id, *message) or real_id)

    def clear(self) -> None:
        self._stand_ins.delete()

    def carry_over(self, replaced: ReplacedDatabase) -> None:
        replaced.copy("stand_ins")

    def _has_any(self, seat_id: int) -> bool:
        """Most names never get one, and this is asked for every call and update."""
        return bool(self._db.value("SELECT 1 FROM stand_ins WHERE seat_id = ? LIMIT 1", seat_id))
