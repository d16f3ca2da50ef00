"""OpenCode keeps every session in one database, with a row for each call that is filled in when the call ends."""

import os
import sqlite3
from contextlib import suppress

import msgspec
from msgspec import Struct

from bridge.cards.events import Count, Dollars
from bridge.readonly import open_readonly
from bridge.usage.calls import CONVERSATION, Call, expand

_MESSAGES = """
    WITH RECURSIVE family(id) AS (SELECT ?1 UNION SELECT session.id FROM session, family WHERE parent_id = family.id)
    SELECT id, time_created, time_updated, data FROM message
    WHERE session_id IN family AND time_updated >= ?2 ORDER BY time_created, id
"""
# A row's time is taken before it is committed, so rows can appear out of order.
_OVERLAP_MS = 10_000


class _Cache(Struct, frozen=True):
    read: Count = 0
    write: Count = 0


class _Tokens(Struct):
    """No count includes another."""

    input: Count = 0
    output: Count = 0
    reasoning: Count = 0
    cache: _Cache = _Cache()


class _Message(Struct):
    tokens: _Tokens
    model: str | None = msgspec.field(default=None, name="modelID")
    cost: Dollars = 0.0


class PricedCall(Call):
    # By OpenCode's own prices. It writes zero where it has none.
    dollars: float | None = None


class OpenCodeLog:
    """Follows one session and its subagents."""

    def __init__(self, session: str) -> None:
        self.is_found = False
        self._session = session
        self._newest = 0
        self._given: set[str] = set()

    def poll(self, *, turn_is_over: bool = False) -> list[Call]:
        """Each call once, from the session's start."""
        calls: list[Call] = []
        for row_id, created, updated, message in self._changed_rows():
            self._newest = max(self._newest, updated)
            if row_id not in self._given and (call := _read_call(row_id, created / 1000, message)):
                self._given.add(row_id)
                calls.append(call)
        return calls

    def _changed_rows(self) -> list[tuple[str, int, int, str]]:
        folder = expand(os.environ.get("XDG_DATA_HOME") or "~/.local/share") / "opencode"
        with suppress(sqlite3.Error), open_readonly(folder / (os.environ.get("OPENCODE_DB") or "opencode.db")) as db:
            rows = db.execute(_MESSAGES, (self._session, self._newest - _OVERLAP_MS)).fetchall()
            self.is_found |= bool(rows)
            return rows
        return []


def _read_call(row_id: str, at: float, document: str) -> Call | None:
    try:
        message = msgspec.json.decode(document, type=_Message)
    except msgspec.DecodeError:
        return None
    tokens, cache = message.tokens, message.tokens.cache
    sent, output = tokens.input + cache.read + cache.write, tokens.output + tokens.reasoning
    if not (sent or output):
        return None
    counts = (sent, cache.read, output, tokens.reasoning, cache.write)
    # It asks for no cache that lasts an hour.
    return PricedCall(row_id, at, message.model, CONVERSATION, *counts, cache_write_1h=0, dollars=message.cost or None)
