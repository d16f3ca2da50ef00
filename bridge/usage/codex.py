"""Codex logs a running total. A cancel repeats the last event, and a fork copies its parent's with new times."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import msgspec
from msgspec import Struct

from bridge.cards.events import MAX_CALL_TOKENS, Total
from bridge.usage.calls import CONVERSATION, DELEGATION, Call, SessionReader, expand, folders_in, stem
from bridge.usage.times import read_time

_UUID_LENGTH = 36


class _Counts(Struct, frozen=True, gc=False):
    input_tokens: Total = 0
    cached_input_tokens: Total = 0
    output_tokens: Total = 0
    reasoning_output_tokens: Total = 0


class _Info(Struct, gc=False):
    total_token_usage: _Counts | None = None
    last_token_usage: _Counts | None = None


class _Payload(Struct):
    type: str | None = None
    id: Any = None
    forked_from_id: str | None = None
    turn_id: str | None = None
    cwd: str | None = None
    model: str | None = None
    source: Any = None
    info: _Info | None = None


class _Line(Struct):
    type: str | None = None
    timestamp: Any = None
    payload: _Payload | None = None


_DECODER = msgspec.json.Decoder(_Line, strict=False)


class CodexReader(SessionReader):
    # The oldest session that this one is known to descend from.
    ancestor: str | None = None
    turn: str = ""
    model: str | None = None
    activity: str = CONVERSATION
    total: _Counts = _Counts()

    @staticmethod
    def roots() -> list[Path]:
        homes = folders_in("CODEX_HOME", ",") or [expand("~/.codex")]
        return [home / name for home in homes for name in ("sessions", "archived_sessions")]

    @staticmethod
    def session_of(path: str) -> str:
        return stem(path)[len("rollout-2000-01-01T00-00-00-") :]

    def read(self, block: bytes) -> Iterator[Call]:
        for line in self.rows(block, _DECODER):
            if not (payload := line.payload):
                continue
            if line.type == "session_meta":
                self._meet(payload)
            elif line.type == "turn_context":
                self.model, self.turn = payload.model or self.model, payload.turn_id or ""
            elif payload.type == "token_count" and payload.info and (call := self._call(payload.info, line.timestamp)):
                yield call

    def _meet(self, session: _Payload) -> None:
        """A fork's copy of its parent includes the parent's own first line."""
        if self.ancestor is None:
            self.folder, self.model = session.cwd, session.model
            if isinstance(session.source, dict) and "subagent" in session.source:
                self.activity = DELEGATION
        if self.ancestor in (None, session.id):
            self.ancestor = session.forked_from_id or (str(session.id) if session.id else None)

    def _call(self, info: _Info, timestamp: Any) -> Call | None:
        before, total, last = self.total, info.total_token_usage, info.last_token_usage
        if total == before:
            return None
        self.total = total or before
        counts = msgspec.structs.astuple
        grown = (max(0, now - then) for now, then in zip(counts(self.total), counts(before), strict=True))
        sent, cached, output, reasoning = counts(last) if last else grown
        if not 0 < max(sent, cached, output, reasoning) <= MAX_CALL_TOKENS:
            return None
        # A turn's id survives any number of forks, but older versions have none or merely count their turns.
        scope = self.turn if len(self.turn) >= _UUID_LENGTH else self.ancestor
        call_id = f"{scope}:{total.input_tokens}:{total.output_tokens}" if scope and total else None
        at = read_time(timestamp)
        return Call(call_id, at, self.model, self.activity, max(sent, cached), cached, output, reasoning)
