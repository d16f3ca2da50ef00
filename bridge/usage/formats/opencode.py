"""OpenCode keeps every session in one database, with a row for each call that is filled in when the call ends."""

import os
from collections.abc import Iterator
from pathlib import Path
from typing import ClassVar

import msgspec
from msgspec import Struct

from bridge.cards.events import Count, Dollars
from bridge.usage.calls import CONVERSATION, DELEGATION, PLANNING, LogGap, LoggedCall, terms_of
from bridge.usage.databases import DatabaseReader, query
from bridge.usage.paths import data_folder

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


class OpenCodeReader(DatabaseReader):
    SESSIONS = _SESSIONS
    # Whether a fork copies the subagents' sessions too.
    FORKS_CHILDREN: ClassVar[bool] = False

    @staticmethod
    def databases() -> list[Path]:
        return [data_folder() / "opencode" / (os.environ.get("OPENCODE_DB") or "opencode.db")]

    def changed_calls(self, database: Path, session: str) -> Iterator[LoggedCall]:
        rows = query(database, _MESSAGES, session, self.newest - _OVERLAP_MS)
        for row_id, its_session, created, updated, data in rows:
            self.newest = max(self.newest, updated)
            for message in self.rows((data or b"").replace(b"\n", b" "), _DECODER):
                if its_session == session and message.path:
                    self.folder = self.folder or message.path.cwd
                is_child = its_session != session
                if call := _read_call(message, created, is_child=is_child):
                    if not call.id or (is_child and not self.FORKS_CHILDREN):
                        call.id = row_id
                    yield call


class KiloReader(OpenCodeReader):
    """Kilo is a fork of OpenCode."""

    FORKS_CHILDREN = True

    @staticmethod
    def databases() -> list[Path]:
        return [data_folder() / "kilo" / (os.environ.get("KILO_DB") or "kilo.db")]


def _read_call(message: _OpenCodeMessage, row_created: float, *, is_child: bool) -> LoggedCall | None:
    if not (tokens := message.tokens):
        return None
    counts = tokens.input, tokens.cache.read, tokens.cache.write, tokens.output, tokens.reasoning
    if not (any(counts) or message.finish):
        return None
    fresh, cached, written, output, reasoning = (count or 0 for count in counts)
    sent, created = fresh + cached + written, message.time and message.time.created
    return LoggedCall(
        # A fork copies rows under new ids, but each keeps the millisecond at which it began.
        f"{created:.0f}:{sent}:{output}" if created else None,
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
