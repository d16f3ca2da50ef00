"""Who owns each message, tap and file. Telegram cannot be asked, and honours these ids in any thread."""

import secrets
from pathlib import PurePosixPath
from typing import NamedTuple

from bridge.database.connection import Tables
from routing.calls import Json
from routing.inbound import file_ids_in
from routing.targets import Target


class Owned(NamedTuple):
    seat_id: int
    author: str
    thread_id: int | None
    # The key that sent it, if one did.
    key_id: int | None


class OwnershipTable(Tables):
    def add_message(self, seat_id: int, author: str, target: Target, message: Json, key_id: int | None = None) -> None:
        self._db.run(
            "INSERT OR REPLACE INTO messages VALUES (?, ?, ?, ?, ?, ?)",
            *(target.chat_id, message["message_id"], seat_id, str(author), target.thread_id, key_id),
        )
        self.add_files(seat_id, author, message)

    def message(self, chat_id: int, message_id: int | None) -> Owned | None:
        sql = f"SELECT {', '.join(Owned._fields)} FROM messages WHERE chat_id = ? AND message_id = ?"
        row = self._db.row(sql, chat_id, message_id)
        return Owned(*row) if row else None

    def add_files(self, seat_id: int, author: str, shown: object) -> None:
        rows = [(seat_id, file_id, str(author)) for file_id in file_ids_in(shown)]
        self._db.run_each("INSERT OR IGNORE INTO files VALUES (?, ?, ?)", rows)

    def file_authors(self, seat_id: int, file_id: str) -> list[str]:
        return self._db.column("SELECT author FROM files WHERE seat_id = ? AND file_id = ?", seat_id, file_id)

    def add_tap(self, seat_id: int, tap_id: str) -> None:
        self._db.run("INSERT OR IGNORE INTO taps VALUES (?, ?, ?)", tap_id, seat_id, self._db.clock.time())

    def owns_tap(self, seat_id: int, tap_id: str) -> bool:
        return bool(self._db.value("SELECT 1 FROM taps WHERE id = ? AND seat_id = ?", tap_id, seat_id))

    def add_download(self, seat_id: int, file_path: str) -> str:
        """An alias for the path. Telegram's can be guessed, and a self-hosted server puts the token in it."""
        alias = f"{secrets.token_hex(12)}/{PurePosixPath(file_path).name}"
        self._db.run("INSERT INTO downloads VALUES (?, ?, ?, ?)", alias, seat_id, file_path, self._db.clock.time())
        return alias

    def download_path(self, seat_id: int, alias: str) -> str | None:
        path: str | None = self._db.value(
            "SELECT file_path FROM downloads WHERE alias = ? AND seat_id = ?", alias, seat_id
        )
        return path

    def prune(self, before: float) -> None:
        for table in ("taps", "downloads"):
            self._db.run(f"DELETE FROM {table} WHERE created_at < ?", before)
