"""For agents that keep their sessions in SQLite. A database is only ever read, and the agent may have it open."""

import os
import sqlite3
from collections.abc import Iterator
from pathlib import Path
from typing import Any, ClassVar

import msgspec

from bridge.database.readonly import open_readonly
from bridge.usage.calls import LoggedCall, unreadable_log
from bridge.usage.reader import LogReader, Row

# SQLite's words for a query that does not fit the schema.
_OTHER_SCHEMA = ("no such table", "no such column")


class DatabaseReader(LogReader):
    """Reads one session with its subagents."""

    # Gives each session's id, its count of rows, its last update in milliseconds and a checksum of its rows.
    SESSIONS: ClassVar[str]

    # How far it has read, by whatever orders its rows. Zero until it has found one.
    newest: float = 0

    @staticmethod
    def databases() -> list[Path]:
        raise NotImplementedError

    @staticmethod
    def is_whole(path: str) -> bool:
        return True

    def changed_calls(self, database: Path, session: str) -> Iterator[LoggedCall]:
        """Those since the last time, and perhaps some again. Raises OSError."""
        raise NotImplementedError

    def checked(self, rows: list[Any], kind: type[Row]) -> Iterator[Row]:
        """SQLite lets any column hold any value."""
        for row in rows:
            try:
                yield msgspec.convert(row, kind, strict=False)
            except msgspec.ValidationError:
                self.malformed += 1
                self.lost += 1


class DatabaseLog:
    """Follows one session and its subagents, as `SessionLog` does."""

    def __init__(self, kind: type[DatabaseReader], session: str) -> None:
        self.is_found = False
        self._session = session
        self._reader = kind()
        self._given: set[str | None] = set()

    def poll(self, *, turn_is_over: bool = False) -> list[LoggedCall]:
        calls: list[LoggedCall] = []
        try:
            for database in self._reader.databases():
                calls += self._reader.changed_calls(database, self._session)
            self.is_found, problem = bool(self._reader.newest), self._reader.problem
        except OSError as error:
            # No row is lost while the database is busy, so only a failure that outlasts the turn counts.
            problem = str(error) if turn_is_over and self.is_found else None
        if problem:
            calls.append(unreadable_log(self._session))
        new = {call.id: call for call in calls if call.id not in self._given}
        self._given.update(new)
        return list(new.values())


def query(database: Path, sql: str, *params: object) -> list[Any]:
    """No rows if there is no database. Raises OSError."""
    if not os.path.lexists(database):
        return []
    # SQLite would wait for ever on a pipe.
    if not database.is_file():
        raise OSError("It is not a regular file")
    try:
        with open_readonly(database) as db:
            return db.execute(sql, params).fetchall()
    except sqlite3.Error as error:
        if str(error).startswith(_OTHER_SCHEMA):
            raise OSError(f"It is from an older or a newer version of its agent ({error})") from None
        raise OSError(str(error).capitalize()) from None
