"""OpenCode keeps every session in one database, with a row for each call that is filled in when the call ends."""

import os
import sqlite3
from collections.abc import Iterator
from pathlib import Path

import msgspec
from msgspec import Struct

from bridge.cards.events import Count, Dollars
from bridge.database.readonly import open_readonly
from bridge.usage.calls import CONVERSATION, DELEGATION, PLANNING, LogGap, LoggedCall, terms_of, unreadable_log
from bridge.usage.paths import expand
from bridge.usage.reader import LogReader

OPENCODE = "opencode"
_MESSAGES = """
    WITH RECURSIVE family(id) AS (SELECT ?1 UNION SELECT session.id FROM session, family WHERE parent_id = family.id)
    SELECT id, session_id, time_created, time_updated, CAST(data AS BLOB) FROM message
    WHERE session_id IN family AND time_updated >= ?2 ORDER BY time_created, id
"""
_SESSIONS = """
    WITH RECURSIVE family(id, root) AS (
        SELECT id, id FROM session WHERE parent_id IS NULL OR parent_id NOT IN (SELECT id FROM session)
        UNION SELECT session.id, root FROM session, family WHERE parent_id = family.id
    )
    SELECT root, count(*), max(message.time_updated), sum(message.time_updated % 1000000)
    FROM family JOIN message ON session_id = family.id GROUP BY root
"""
# A row's time is taken before it is committed, so rows can appear out of order.
_OVERLAP_MS = 10_000


class _Cache(Struct, frozen=True):
    read: Count | None = 0
    write: Count | None = 0


class _Tokens(Struct):
    """No count includes another."""

    input: Count | None = 0
    output: Count | None = 0
    reasoning: Count | None = 0
    cache: _Cache = _Cache()


class _Place(Struct):
    cwd: str | None = None


class _Times(Struct):
    created: float | None = None


class _OpenCodeMessage(Struct):
    tokens: _Tokens | None = None
    model: str | None = msgspec.field(default=None, name="modelID")
    provider: str | None = msgspec.field(default=None, name="providerID")
    # By OpenCode's own prices. It writes zero where it has none.
    cost: Dollars | None = None
    mode: str | None = None
    finish: str | None = None
    path: _Place | None = None
    time: _Times | None = None


_DECODER = msgspec.json.Decoder(_OpenCodeMessage, strict=False)


def database() -> Path:
    folder = expand(os.environ.get("XDG_DATA_HOME") or "~/.local/share") / OPENCODE
    return folder / (os.environ.get("OPENCODE_DB") or "opencode.db")


def sessions() -> list[sqlite3.Row]:
    """Each one's id, and its count of rows, last update and checksum, subagents included, which change with any row."""
    return _rows(_SESSIONS)


class OpenCodeReader(LogReader):
    newest: int = 0

    def changed_calls(self, session: str) -> Iterator[LoggedCall]:
        """Those of the last few seconds come again. Raises OSError."""
        for row_id, its_session, created, updated, data in _rows(_MESSAGES, session, self.newest - _OVERLAP_MS):
            self.newest = max(self.newest, updated)
            for message in self.rows((data or b"").replace(b"\n", b" "), _DECODER):
                if its_session == session and message.path:
                    self.folder = self.folder or message.path.cwd
                if call := _read_call(message, row_id, created, is_child=its_session != session):
                    yield call


class OpenCodeLog:
    """Follows one session and its subagents, as `SessionLog` does."""

    def __init__(self, session: str) -> None:
        self.is_found = False
        self._session = session
        self._reader = OpenCodeReader()
        self._given: set[str | None] = set()

    def poll(self, *, turn_is_over: bool = False) -> list[LoggedCall]:
        calls: list[LoggedCall] = []
        try:
            calls += self._reader.changed_calls(self._session)
            self.is_found, problem = bool(self._reader.newest), self._reader.problem
        except OSError as error:
            # No row is lost while the database is busy, so only a failure that outlasts the turn counts.
            problem = str(error) if turn_is_over and self.is_found else None
        if problem:
            calls.append(unreadable_log(self._session))
        new = {call.id: call for call in calls if call.id not in self._given}
        self._given.update(new)
        return list(new.values())


def _rows(sql: str, *params: object) -> list[sqlite3.Row]:
    if not os.path.lexists(path := database()):
        return []
    try:
        with open_readonly(path) as db:
            return db.execute(sql, params).fetchall()
    except sqlite3.Error as error:
        raise OSError(str(error).capitalize()) from None


def _read_call(message: _OpenCodeMessage, row_id: str, row_created: float, *, is_child: bool) -> LoggedCall | None:
    if not (tokens := message.tokens):
        return None
    counts = tokens.input, tokens.cache.read, tokens.cache.write, tokens.output, tokens.reasoning
    if not (any(counts) or message.finish):
        return None
    fresh, cached, written, output, reasoning = (count or 0 for count in counts)
    sent, created = fresh + cached + written, message.time and message.time.created
    return LoggedCall(
        # A fork copies rows under new ids, but each keeps the millisecond at which it began.
        f"{created:.0f}:{sent}:{output}" if created and not is_child else row_id,
        (created or row_created) / 1000,
        message.model,
        PLANNING if message.mode == "compaction" else DELEGATION if is_child else CONVERSATION,
        sent,
        cached,
        output + reasoning,
        reasoning,
        written,
        # It never asks for the longer-lived cache.
        cache_write_1h=0,
        terms=terms_of(message.provider),
        unread=LogGap.COUNTS if None in counts or not sent else None,
        dollars=message.cost or None,
    )
