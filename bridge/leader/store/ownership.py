"""Who owns each message, tap, poll and file. Telegram cannot be asked, and honours these ids in any thread."""

import secrets
from pathlib import PurePosixPath
from typing import NamedTuple, cast

from bridge.database.tables import SqlTable, Tables
from bridge.leader.store.restoring import ReplacedDatabase
from routing.callers import Author
from routing.calls import Json
from routing.inbound import file_ids_in
from routing.targets import Target


class Owned(NamedTuple):
    seat_id: int
    author: str
    thread_id: int | None
    # The key that sent it, if one did.
    key_id: int | None
    # The forward that shows it in its follower's thread, if it was typed elsewhere.
    copy_id: int | None


class OwnedPoll(NamedTuple):
    seat_id: int
    chat_id: int
    message_id: int


class OwnershipTable(Tables):
    _messages = SqlTable("messages")
    _files = SqlTable("files")
    _taps = SqlTable("taps")
    _polls = SqlTable("polls")
    _downloads = SqlTable("downloads")

    def add_message(self, seat_id: int, author: str, target: Target, message: Json, key_id: int | None = None) -> None:
        self._db.run(
            "INSERT OR REPLACE INTO messages VALUES (?, ?, ?, ?, ?, ?, NULL)",
            *(target.chat_id, message["message_id"], seat_id, str(author), target.thread_id, key_id),
        )
        self.add_files(seat_id, author, message)

    def add_copy(self, seat_id: int, typed_in: Target, message_id: int, copy_id: int) -> None:
        self.add_message(seat_id, Author.USER, typed_in, {"message_id": message_id})
        self._messages.where(chat_id=typed_in.chat_id, message_id=message_id).update(copy_id=copy_id)

    def move_message(self, message_id: int, target: Target) -> None:
        self._messages.where(chat_id=target.chat_id, message_id=message_id).update(thread_id=target.thread_id)

    def message(self, chat_id: int, message_id: int | None) -> Owned | None:
        return self._db.first(Owned, "messages WHERE chat_id = ? AND message_id = ?", chat_id, message_id)

    def has_owners_words(self, target: Target) -> bool:
        """The copies that were forwarded there do not count."""
        is_no_copy = "message_id NOT IN (SELECT copy_id FROM messages WHERE copy_id IS NOT NULL)"
        there = self._messages.where(is_no_copy, chat_id=target.chat_id, thread_id=target.thread_id)
        return there.where(author=Author.USER).count() > 0

    def has_guests_words(self, seat_id: int) -> bool:
        return self._messages.where(seat_id=seat_id, author=Author.GUEST).count() > 0

    def add_files(self, seat_id: int, author: str, shown: object) -> None:
        rows = [(seat_id, file_id, str(author)) for file_id in file_ids_in(shown)]
        self._db.run_each("INSERT OR IGNORE INTO files VALUES (?, ?, ?)", rows)

    def file_authors(self, seat_id: int, file_id: str) -> list[str]:
        return self._files.where(seat_id=seat_id, file_id=file_id).column("author")

    def add_tap(self, seat_id: int, tap_id: str) -> None:
        self._db.run("INSERT OR IGNORE INTO taps VALUES (?, ?, ?)", tap_id, seat_id, self._db.clock.time())

    def owns_tap(self, seat_id: int, tap_id: str) -> bool:
        return self._taps.where(id=tap_id, seat_id=seat_id).count() > 0

    def has_tap_since(self, seat_id: int, moment: float) -> bool:
        return bool(self._db.value("SELECT 1 FROM taps WHERE seat_id = ? AND created_at >= ?", seat_id, moment))

    def add_poll(self, seat_id: int, chat_id: int, message: Json) -> None:
        if poll_id := message.get("poll", {}).get("id"):
            self._polls.replace(id=poll_id, seat_id=seat_id, chat_id=chat_id, message_id=message["message_id"])

    def poll(self, poll_id: str) -> OwnedPoll | None:
        return self._polls.where(id=poll_id).first(OwnedPoll)

    def add_download(self, seat_id: int, file_path: str) -> str:
        """An alias for the path. Telegram's can be guessed, and a self-hosted server puts the token in it."""
        alias = f"{secrets.token_hex(12)}/{PurePosixPath(file_path).name}"
        self._downloads.insert(alias=alias, seat_id=seat_id, file_path=file_path, created_at=self._db.clock.time())
        return alias

    def download_path(self, seat_id: int, alias: str) -> str | None:
        return cast(str | None, self._downloads.where(alias=alias, seat_id=seat_id).value("file_path"))

    def prune(self, before: float) -> None:
        for table in (self._taps, self._downloads):
            table.where("created_at < ?", before).delete()

    def drop_seat(self, seat_id: int) -> None:
        for table in (self._messages, self._files, self._polls):
            table.where(seat_id=seat_id).delete()

    def clear(self) -> None:
        for table in (self._messages, self._files, self._polls, self._taps, self._downloads):
            table.delete()

    def carry_over(self, replaced: ReplacedDatabase) -> None:
        # The leader's buttons name records that are not carried over, so those messages stay unknown.
        replaced.copy("messages", "author != 'leader'", leave_out="key_id")
        replaced.copy("files")
        replaced.copy("polls")
