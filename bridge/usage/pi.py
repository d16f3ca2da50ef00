"""Pi writes a line for each call, and a fork copies its parent's lines as they are."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import msgspec
from msgspec import Struct

from bridge.cards.events import Count
from bridge.usage.calls import CONVERSATION, DELEGATION, PLANNING, Call, SessionReader, expand, folders_in, stem
from bridge.usage.times import read_time

_SUMMARIES = ("compaction", "branch_summary")


class _Usage(Struct, rename="camel", gc=False):
    input: Count = 0
    output: Count = 0
    cache_read: Count = 0
    cache_write: Count = 0
    cache_write_1h: Count = msgspec.field(default=0, name="cacheWrite1h")
    reasoning: Count | None = None


class _Message(Struct, rename="camel", gc=False):
    role: str | None = None
    model: str | None = None
    response_id: str | None = None
    usage: _Usage | None = None


class _Line(_Message):
    type: str | None = None
    id: str | None = None
    timestamp: Any = None
    cwd: str | None = None
    model_id: str | None = None
    message: _Message | str | None = None


_DECODER = msgspec.json.Decoder(_Line, strict=False)


class PiReader(SessionReader):
    model: str | None = None

    @staticmethod
    def roots() -> list[Path]:
        homes = folders_in("PI_CODING_AGENT_DIR") or [expand("~/.pi/agent")]
        return folders_in("PI_CODING_AGENT_SESSION_DIR") or [home / "sessions" for home in homes]

    @staticmethod
    def session_of(path: str) -> str:
        return stem(path).partition("_")[2]

    def read(self, block: bytes) -> Iterator[Call]:
        for line in self.rows(block, _DECODER):
            entry = line.message if isinstance(line.message, _Message) else line
            if line.type == "session":
                self.folder = line.cwd
            elif line.type == "model_change":
                self.model = line.model_id
            elif entry.role == "assistant":
                self.model = entry.model or self.model
            usage = entry.usage
            if not usage or not ((sent := usage.input + usage.cache_read + usage.cache_write) or usage.output):
                continue
            # A tool that calls models of its own reports their usage on its result, and they need not be this one.
            is_tool = entry.role == "toolResult"
            yield Call(
                # An entry's own id is only eight digits, too few to be unique without its time.
                entry.response_id or (line.id and f"{line.id}:{line.timestamp}"),
                read_time(line.timestamp),
                entry.model or (None if is_tool else self.model),
                DELEGATION if is_tool else PLANNING if line.type in _SUMMARIES else CONVERSATION,
                sent,
                usage.cache_read,
                usage.output,
                usage.reasoning or 0,
                usage.cache_write,
                min(usage.cache_write_1h, usage.cache_write),
            )
