"""Copilot CLI logs each call, a subagent's too, as an event of its session."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import msgspec
from msgspec import Struct

from bridge.cards.events import Count
from bridge.json_values import text_at
from bridge.usage.calls import CONVERSATION, DELEGATION, PLANNING, LoggedCall, unread_of
from bridge.usage.paths import expand, folders_in
from bridge.usage.reader import SessionReader
from bridge.usage.times import read_time

_VERSION = 1


class _Usage(Struct, rename="camel", gc=False):
    """The input includes what was read from the cache and written to it."""

    model: str | None = None
    input_tokens: Count | None = None
    cache_read_tokens: Count | None = None
    cache_write_tokens: Count | None = None
    output_tokens: Count | None = None
    reasoning_tokens: Count | None = None


class _Data(Struct, rename="camel"):
    usage: _Usage | None = None
    compaction_tokens_used: _Usage | None = None
    # Each kind of event has its own use for these.
    version: Any = None
    context: Any = None
    success: Any = None


class _CopilotLine(Struct, rename="camel"):
    type: str | None = None
    id: str | None = None
    timestamp: Any = None
    agent_id: str | None = None
    data: _Data | None = None


_DECODER = msgspec.json.Decoder(_CopilotLine, strict=False)


class CopilotReader(SessionReader):
    SUFFIXES = ("events.jsonl",)

    # Older versions log their answers, but not the counts of each.
    logs_counts: bool = False

    @staticmethod
    def roots() -> list[Path]:
        return [home / "session-state" for home in folders_in("COPILOT_HOME") or [expand("~/.copilot")]]

    @staticmethod
    def session_of(path: str) -> str:
        return path.rsplit("/", 2)[1]

    def read(self, block: bytes) -> Iterator[LoggedCall]:
        for line in self.rows(block, _DECODER):
            data = line.data or _Data()
            match line.type:
                case "session.start":
                    self.folder = text_at(data.context, "cwd") or None
                    self.is_newer = data.version not in (None, _VERSION)
                case "session.usage_record":
                    self.logs_counts = True
                    yield _call(line, data.usage or _Usage(), DELEGATION if line.agent_id else CONVERSATION)
                case "session.compaction_complete" if data.success or data.compaction_tokens_used:
                    yield _call(line, data.compaction_tokens_used or _Usage(), PLANNING)
                case "assistant.message" if not self.logs_counts:
                    yield _call(line, _Usage(), CONVERSATION)


def _call(line: _CopilotLine, usage: _Usage, activity: str) -> LoggedCall:
    cached, written = usage.cache_read_tokens or 0, usage.cache_write_tokens
    return LoggedCall(
        line.id,
        read_time(line.timestamp),
        usage.model,
        activity,
        max(usage.input_tokens or 0, cached + (written or 0)),
        cached,
        usage.output_tokens or 0,
        usage.reasoning_tokens or 0,
        written,
        unread=unread_of(usage.input_tokens, usage.cache_read_tokens, usage.output_tokens),
    )
