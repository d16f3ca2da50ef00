"""What a profile knows of its bot: who it is, whom it is paired with, and where polling stands."""

import json
from typing import NamedTuple

from bridge.database.connection import Tables
from routing.calls import Json
from routing.targets import Chats


class PairingCode(NamedTuple):
    code_hash: str
    room: str
    expires_at: float
    wrong_guesses: list[int]


class BotTable(Tables):
    def chats(self) -> Chats:
        owner, threaded, classic, group, forum = self._db.row(
            "SELECT owner_id, threaded, classic_seat, group_id, group_is_forum FROM bot"
        )
        return Chats(owner, bool(threaded), classic, group, bool(forum))

    def chat_names(self) -> tuple[str | None, str | None]:
        owner, group = self._db.row("SELECT owner_name, group_title FROM bot")
        return owner, group

    def identity(self) -> Json | None:
        stored = self._db.value("SELECT identity FROM bot")
        return json.loads(stored) if stored else None

    def set_identity(self, bot: Json) -> None:
        self._db.run("UPDATE bot SET identity = ?, threaded = ?", json.dumps(bot), bool(bot.get("has_topics_enabled")))

    def bot_ids(self) -> list[str]:
        """Each bot that the profile has had, the present one last. Keys carry the id that they were issued under."""
        return list(json.loads(self._db.value("SELECT bot_ids FROM bot")))

    def claim_for(self, bot_id: str) -> None:
        """If the token is now another bot's, drops every id that meant something only to the last one."""
        if (known := self.bot_ids())[-1:] == [bot_id]:
            return
        self._db.run("UPDATE bot SET bot_ids = ?, identity = NULL, update_offset = NULL", json.dumps([*known, bot_id]))
        for table in ("threads", "messages", "taps", "files", "downloads", "silences", "chat_usage"):
            self._db.run(f"DELETE FROM {table}")
        self._db.run("UPDATE cards SET chat_id = NULL, message_id = NULL")

    def mark_restored(self) -> None:
        self._db.run("UPDATE bot SET was_restored = 1, update_offset = NULL, polled_at = NULL")
        self._db.run("UPDATE seats SET offset_is_unknown = 1, turn_is_unknown = 1")

    def take_restored_mark(self) -> bool:
        return bool(self._db.value("UPDATE bot SET was_restored = 0 WHERE was_restored RETURNING 1"))

    def is_another_chat(self, chat_id: int) -> bool:
        """Whether a different chat of that kind was paired before. This one is now the last."""
        column = "last_owner_id" if chat_id > 0 else "last_group_id"
        last = self._db.value(f"SELECT {column} FROM bot")
        self._db.run(f"UPDATE bot SET {column} = ?", chat_id)
        return last not in (None, chat_id)

    def set_owner(self, user_id: int | None, name: str | None) -> None:
        self._db.run("UPDATE bot SET owner_id = ?, owner_name = ?", user_id, name)

    def set_group(self, chat_id: int | None, title: str | None, *, is_forum: bool) -> None:
        self._db.run("UPDATE bot SET group_id = ?, group_title = ?, group_is_forum = ?", chat_id, title, is_forum)

    def move_group(self, old_id: int, new_id: int) -> None:
        self._db.run("UPDATE bot SET group_id = ?1, last_group_id = ?1 WHERE group_id = ?2", new_id, old_id)

    def set_classic_seat(self, seat_id: int) -> None:
        self._db.run("UPDATE bot SET classic_seat = ?", seat_id)

    def poll_position(self) -> tuple[int | None, float | None]:
        offset, polled_at = self._db.row("SELECT update_offset, polled_at FROM bot")
        return offset, polled_at

    def set_offset(self, offset: int | None) -> None:
        self._db.run("UPDATE bot SET update_offset = ?, polled_at = ?", offset, self._db.clock.time())

    def pairing(self) -> PairingCode | None:
        row = self._db.row("SELECT code_hash, room, expires_at, wrong_guesses FROM pairing")
        return row and PairingCode(row[0], row[1], row[2], json.loads(row[3]))

    def set_pairing(self, code: PairingCode | None) -> None:
        self._db.run("DELETE FROM pairing")
        if code:
            self._db.run("INSERT INTO pairing VALUES (?, ?, ?, ?)", *code[:3], json.dumps(code.wrong_guesses))

    def silence(self, chat_id: int, seconds: float) -> None:
        self._db.run(
            "INSERT INTO silences VALUES (?, ?) ON CONFLICT DO UPDATE SET until = max(until, excluded.until)",
            chat_id,
            self._db.clock.time() + seconds,
        )

    def silences(self) -> dict[int, float]:
        """The seconds left of each chat's flood wait."""
        return dict(self._db.rows("SELECT chat_id, until - ?1 FROM silences WHERE until > ?1", self._db.clock.time()))
