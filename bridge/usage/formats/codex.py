"""Codex logs a record of each answer, and a running total, which is all that its older versions have.

A cancel repeats the last total, and a fork copies its parent's lines with new times.
"""

import os
from collections.abc import Collection, Iterator
from contextlib import suppress
from datetime import date, timedelta
from functools import lru_cache
from pathlib import Path
from typing import Any

import msgspec
from msgspec import Struct

from bridge.cards.events import MAX_CALL_TOKENS, Total
from bridge.usage.calls import CONVERSATION, DELEGATION, PLANNING, LogGap, LoggedCall, terms_of, unread_of
from bridge.usage.paths import expand, folders_in, stem
from bridge.usage.reader import OnError, SessionReader
from bridge.usage.tail import Log, whole_blocks
from bridge.usage.times import read_time

_UUID_LENGTH = 36
# Where these are in a name such as rollout-2000-01-01T00-00-00-ID.
_DAY, _ID = slice(8, 18), slice(28, None)


class _CodexCounts(Struct, frozen=True, gc=False):
    input_tokens: Total | None = 0
    cached_input_tokens: Total | None = 0
    output_tokens: Total | None = 0
    reasoning_output_tokens: Total | None = 0
    cache_write_input_tokens: Total | None = None


class _Info(Struct, gc=False):
    total_token_usage: _CodexCounts | None = None
    last_token_usage: _CodexCounts | None = None


class _Settings(Struct, gc=False):
    model: str | None = None
    model_provider_id: str | None = None
    service_tier: str | None = None


class _Payload(Struct):
    type: str | None = None
    id: Any = None
    session_id: str | None = None
    forked_from_id: str | None = None
    turn_id: str | None = None
    cwd: str | None = None
    model: str | None = None
    model_provider: str | None = None
    source: Any = None
    info: _Info | None = None
    thread_settings: _Settings | None = None
    response_id: str | None = None
    usage: _CodexCounts | None = None
    thread_token_usage: _CodexCounts | None = None
    action: Any = None
    message: Any = None
    compaction_response_id: str | None = None


class _CodexLine(Struct):
    type: str | None = None
    timestamp: Any = None
    payload: _Payload | None = None


_DECODER = msgspec.json.Decoder(_CodexLine, strict=False)


class CodexReader(SessionReader):
    SUFFIXES = (".jsonl", ".jsonl.zst")

    # The oldest session that this one is known to descend from.
    ancestor: str | None = None
    turn: str = ""
    model: str | None = None
    provider: str | None = None
    tier: str | None = None
    activity: str = CONVERSATION
    total: _CodexCounts = _CodexCounts()
    # The next rise in the total is a call that a record has already given.
    is_recorded: bool = False
    # Since the last call.
    searches: int = 0

    @staticmethod
    def roots() -> list[Path]:
        homes = folders_in("CODEX_HOME", ",") or [expand("~/.codex")]
        return [home / name for home in homes for name in ("sessions", "archived_sessions")]

    @staticmethod
    def session_of(path: str) -> str:
        return stem(path)[_ID]

    @classmethod
    def logs_of(cls, session: str, known: Collection[str], on_error: OnError) -> Iterator[str]:
        """Only its first line says whose a subagent's log is, so those begun since the session are looked into."""
        own = next((path for path in known or cls.logs() if cls.session_of(path) == session), None)
        if own is None:
            return
        since = ""
        with suppress(ValueError, OverflowError):
            # Names are in local time, which can step back.
            since = str(date.fromisoformat(stem(own)[_DAY]) - timedelta(days=1))
        for path in cls._logs_since(since, on_error):
            with suppress(OSError, LookupError):
                if path in known or cls.session_of(path) == session or _session_in(path) == session:
                    yield path

    @classmethod
    def _logs_since(cls, day: str, on_error: OnError) -> Iterator[str]:
        for root in cls.roots():
            for folder, children, names in os.walk(root, onerror=on_error):
                # The folders are YYYY/MM/DD.
                above = Path(folder).relative_to(root).parts
                children[:] = [it for it in children if (start := "-".join((*above, it))) >= day[: len(start)]]
                yield from (f"{folder}/{it}" for it in names if it.endswith(cls.SUFFIXES) and it[_DAY] >= day)

    def read(self, block: bytes) -> Iterator[LoggedCall]:
        for line in self.rows(block, _DECODER):
            if line.payload and (call := self._take(line, line.payload)):
                yield call

    def _take(self, line: _CodexLine, payload: _Payload) -> LoggedCall | None:
        if line.type == "session_meta":
            self._read_session_meta(payload)
        elif line.type == "turn_context":
            self.model, self.turn = payload.model or self.model, payload.turn_id or ""
            self.is_recorded, self.searches = False, 0
        elif settings := payload.thread_settings:
            self.model, self.tier = settings.model or self.model, settings.service_tier
            self.provider = settings.model_provider_id or self.provider
        elif payload.type == "web_search_call":
            # Opening a page that a search has found is free.
            if not isinstance(payload.action, dict) or payload.action.get("type") == "search":
                self.searches += 1
        elif line.type == "token_usage_record":
            return self._recorded(payload, line.timestamp)
        elif payload.type == "token_count" and payload.info:
            return self._counted(payload.info, line.timestamp)
        elif line.type == "compacted" and not (payload.compaction_response_id or payload.message or self.is_recorded):
            # With no summary, it was done on the server, and older versions did not count that.
            at = read_time(line.timestamp)
            return LoggedCall(self._total_id("compaction:"), at, self.model, PLANNING, unread=LogGap.COMPACTION)
        return None

    def _read_session_meta(self, session: _Payload) -> None:
        """A fork's copy of its parent includes the parent's own first line."""
        if self.ancestor is None:
            self.folder, self.model, self.provider = session.cwd, session.model, session.model_provider
            self.session = session.session_id
            if isinstance(session.source, dict) and "subagent" in session.source:
                self.activity = DELEGATION
            match session.source:
                case {"subagent": {"thread_spawn": {"parent_thread_id": str(parent)}}}:
                    self.session = self.session or parent
        if self.ancestor in (None, session.id):
            self.ancestor = session.forked_from_id or (str(session.id) if session.id else None)

    def _recorded(self, record: _Payload, timestamp: Any) -> LoggedCall | None:
        self.is_recorded = True
        usage, so_far = record.usage or _CodexCounts(), record.thread_token_usage or _CodexCounts()
        # A gateway may give many answers one id.
        call_id = record.response_id and f"{record.response_id}:{usage.input_tokens}:{so_far.input_tokens}"
        return self._call(call_id, timestamp, record.model or self.model, usage)

    def _counted(self, info: _Info, timestamp: Any) -> LoggedCall | None:
        before, total = self.total, info.total_token_usage
        if total == before:
            return None
        self.total = total or before
        was_recorded, self.is_recorded = self.is_recorded, False
        counts = info.last_token_usage or _growth(before, self.total)
        if was_recorded or (counts.input_tokens, counts.cached_input_tokens, counts.output_tokens) == (0, 0, 0):
            return None
        return self._call(self._total_id() if total else None, timestamp, self.model, counts)

    def _total_id(self, prefix: str = "") -> str | None:
        # A turn's id survives any number of forks, but older versions have none or merely count their turns.
        scope = self.turn if len(self.turn) >= _UUID_LENGTH else self.ancestor
        return scope and f"{prefix}{scope}:{self.total.input_tokens}:{self.total.output_tokens}"

    def _call(self, call_id: str | None, timestamp: Any, model: str | None, counts: _CodexCounts) -> LoggedCall:
        sent, cached, output, reasoning, written = (
            None if count is None or count > MAX_CALL_TOKENS else count for count in msgspec.structs.astuple(counts)
        )
        call = LoggedCall(call_id, read_time(timestamp), model, self.activity, max(sent or 0, cached or 0), cached or 0)
        call.output, call.reasoning, call.unread = output or 0, reasoning or 0, unread_of(sent, cached, output)
        if written is not None and written <= call.input - call.cached:
            # It never asks for the longer-lived cache.
            call.cache_write, call.cache_write_1h = written, 0
        call.terms, self.searches = terms_of(self.provider, self.tier, searches=self.searches), 0
        return call


def _growth(before: _CodexCounts, after: _CodexCounts) -> _CodexCounts:
    pairs = zip(msgspec.structs.astuple(before), msgspec.structs.astuple(after), strict=True)
    return _CodexCounts(*(now and max(0, now - (then or 0)) for then, now in pairs))


@lru_cache(maxsize=2**14)
def _session_in(path: str) -> str | None:
    """Raises LookupError, which is not remembered, while the first line has yet to be written."""
    if SessionReader.is_whole(path):
        block = next(whole_blocks(path), b"")
    else:
        with Log(path) as log:
            block, _ = next(log.blocks(0), (b"", 0))
    if not block:
        raise LookupError(path)
    reader = CodexReader()
    list(reader.read(block.partition(b"\n")[0]))
    return reader.session
