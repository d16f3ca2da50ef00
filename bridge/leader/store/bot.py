"""What a profile knows of its bot: who it is, whom it is paired with, and where polling and pacing stand."""

from typing import NamedTuple, cast

import msgspec

from bridge.database.tables import SqlTable, Tables
from routing.allowance import ChatUsage
from routing.calls import Json
from routing.targets import Chats

_decode_usage = msgspec.json.Decoder(ChatUsage).decode


class PairingCode(NamedTuple):
    code_hash: str
    room: str
    expires_at: float
    wrong_guesses: list[int]


class BotTable(Tables):
    _bot = SqlTable("bot", json_columns=("identity", "bot_ids"))
    _pairing = SqlTable("pairing", json_columns=("wrong_guesses",))

    def chats(self) -> Chats:
        owner, threaded, classic, group, forum = self._db.row(
            "SELECT owner_id, threaded, classic_seat, group_id, group_is_forum FROM bot"
        )
        return Chats(owner, bool(threaded), classic, group, bool(forum))

    def chat_names(self) -> tuple[str | None, str | None]:
        return self._bot.value("owner_name"), self._bot.value("group_title")

    def identity(self) -> Json | None:
        return cast(Json | None, self._bot.value("identity"))

    def set_identity(self, bot: Json) -> None:
        self._bot.update(identity=bot, threaded=bool(bot.get("has_topics_enabled")))

    def bot_ids(self) -> list[str]:
        """Each bot that the profile has had, the present one last. Keys carry the id that they were issued under."""
        return list(self._bot.value("bot_ids"))

    def switch_to(self, bot_id: str) -> None:
        self._bot.update(bot_ids=[*self.bot_ids(), bot_id], identity=None, update_offset=None)
        self._db.run("DELETE FROM silences")
        self._db.run("DELETE FROM chat_usage")

    def mark_restored(self) -> None:
        self._bot.update(was_restored=True, update_offset=None, polled_at=None)

    def take_restored_mark(self) -> bool:
        return self._bot.where(was_restored=True).update(was_restored=False)

    def is_another_chat(self, chat_id: int) -> bool:
        """Whether a different chat of that kind was paired before. This one is now the last."""
        column = "last_owner_id" if chat_id > 0 else "last_group_id"
        last = self._bot.value(column)
        self._bot.update(**{column: chat_id})
        return last not in (None, chat_id)

    def set_owner(self, user_id: int | None, name: str | None) -> None:
        self._bot.update(owner_id=user_id, owner_name=name)

    def set_group(self, chat_id: int | None, title: str | None, *, is_forum: bool) -> None:
        self._bot.update(group_id=chat_id, group_title=title, group_is_forum=is_forum)

    def move_group(self, old_id: int, new_id: int) -> None:
        self._bot.where(group_id=old_id).update(group_id=new_id, last_group_id=new_id)

    def set_classic_seat(self, seat_id: int) -> None:
        self._bot.update(classic_seat=seat_id)

    def poll_position(self) -> tuple[int | None, float | None]:
        offset, polled_at = self._db.row("SELECT update_offset, polled_at FROM bot")
        return offset, polled_at

    def set_offset(self, offset: int | None) -> None:
        self._db.run("UPDATE bot SET update_offset = ?, polled_at = ?", offset, self._db.clock.time())

    def pairing(self) -> PairingCode | None:
        return self._pairing.first(PairingCode)

    def set_pairing(self, code: PairingCode | None) -> None:
        self._pairing.delete()
        if code:
            self._pairing.insert(**code._asdict())

    def silence(self, chat_id: int, seconds: float) -> None:
        sql = "INSERT INTO silences VALUES (?, ?) ON CONFLICT DO UPDATE SET until = max(until, excluded.until)"
        self._db.run(sql, chat_id, self._db.clock.time() + seconds)

    def silences(self) -> dict[int, float]:
        """The seconds left of each chat's flood wait."""
        return dict(self._db.rows("SELECT chat_id, until - ?1 FROM silences WHERE until > ?1", self._db.clock.time()))

    def save_usage(self, chat_id: int, usage: ChatUsage) -> None:
        encoded = msgspec.json.encode(usage.shifted(self._clock_gap())).decode()
        self._db.run("INSERT OR REPLACE INTO chat_usage VALUES (?, ?)", chat_id, encoded)

    def usage(self) -> dict[int, ChatUsage]:
        """What each chat has used of its allowance, so that a restart neither forgets a 429 nor starts afresh."""
        stored = self._db.rows("SELECT chat_id, usage FROM chat_usage")
        return {chat_id: _decode_usage(usage).shifted(-self._clock_gap()) for chat_id, usage in stored}

    def carry_over(self) -> None:
        self._db.run("UPDATE main.bot SET update_offset = (SELECT update_offset FROM replaced.bot)")
        self._db.run("INSERT OR REPLACE INTO main.silences SELECT * FROM replaced.silences")
        self._db.run("INSERT OR REPLACE INTO main.chat_usage SELECT * FROM replaced.chat_usage")

    def _clock_gap(self) -> float:
        """Usage is timed on the monotonic clock. That does not outlast a reboot, so Unix times are stored."""
        return self._db.clock.time() - self._db.clock.monotonic()
