"""Pi writes a line for each call, and a fork copies its parent's lines as they are."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import msgspec
from msgspec import Struct

from bridge.cards.events import Count
from bridge.usage.calls import CONVERSATION, DELEGATION, PLANNING, LogGap, LoggedCall, terms_of
from bridge.usage.paths import expand, folders_in, stem
from bridge.usage.reader import SessionReader
from bridge.usage.times import read_time

_SUMMARIES = ("compaction", "branch_summary")
_FAILURES = ("aborted", "error")


class _Usage(Struct, rename="camel", gc=False):
    input: Count | None = 0
    output: Count | None = 0
    cache_read: Count | None = 0
    cache_write: Count | None = 0
    cache_write_1h: Count | None = msgspec.field(default=0, name="cacheWrite1h")
    reasoning: Count | None = None
    image_output: Count | None = None


class _PiMessage(Struct, rename="camel", gc=False):
    role: str | None = None
    provider: str | None = None
    model: str | None = None
    # Where a router or an alias stood between.
    response_model: str | None = None
    response_id: str | None = None
    stop_reason: str | None = None
    usage: _Usage | None = None


class _PiLine(_PiMessage):
    type: str | None = None
    id: str | None = None
    timestamp: Any = None
    cwd: str | None = None
    model_id: str | None = None
    # An extension wrote the summary, and need not have called a model.
    from_hook: bool | None = None
    message: _PiMessage | str | None = None


_DECODER = msgspec.json.Decoder(_PiLine, strict=False)


class PiReader(SessionReader):
    model: str | None = None
    provider: str | None = None

    @staticmethod
    def roots() -> list[Path]:
        homes = folders_in("PI_CODING_AGENT_DIR") or [expand("~/.pi/agent")]
        return folders_in("PI_CODING_AGENT_SESSION_DIR") or [home / "sessions" for home in homes]

    @staticmethod
    def session_of(path: str) -> str:
        return stem(path).partition("_")[2]

    def read(self, block: bytes) -> Iterator[LoggedCall]:
        for line in self.rows(block, _DECODER):
            entry = line.message if isinstance(line.message, _PiMessage) else line
            if line.type == "session":
                self.folder = line.cwd
            elif line.type == "model_change":
                self.model, self.provider = line.model_id, line.provider
            elif entry.role == "assistant" and entry.model:
                self.model, self.provider = entry.model, entry.provider
            if call := self._call(line, entry):
                yield call

    def _call(self, line: _PiLine, entry: _PiMessage) -> LoggedCall | None:
        usage, is_summary = entry.usage or _Usage(), line.type in _SUMMARIES
        counts = usage.input, usage.cache_read, usage.cache_write, usage.output
        was_answered = not line.from_hook if is_summary else entry.stop_reason not in (None, *_FAILURES)
        if not (any(counts) or None in counts or was_answered):
            return None
        fresh, cached, written, output = (count or 0 for count in counts)
        sent = fresh + cached + written
        # A tool that calls models of its own reports their usage on its result, and they need not be this one.
        is_tool = entry.role == "toolResult"
        model, provider = (entry.model, entry.provider) if entry.model or is_tool else (self.model, self.provider)
        return LoggedCall(
            # An entry's own id is only eight digits, and a gateway may give many answers one id.
            f"{line.id or entry.response_id}:{line.timestamp}" if line.id or entry.response_id else None,
            read_time(line.timestamp),
            entry.response_model or model,
            DELEGATION if is_tool else PLANNING if is_summary else CONVERSATION,
            sent,
            cached,
            output,
            usage.reasoning or 0,
            written,
            None if usage.cache_write_1h is None else min(usage.cache_write_1h, written),
            terms_of(provider, image_output=usage.image_output or 0),
            None if sent and None not in counts else LogGap.COMPACTION if is_summary else LogGap.COUNTS,
        )
