"""Claude Code writes a line for each block of an answer, and copies old lines into a resumed session's file."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import msgspec
from msgspec import Struct

from bridge.cards.events import Count
from bridge.usage.calls import CONVERSATION, DELEGATION, Call, SessionReader, expand, folders_in, stem
from bridge.usage.times import read_time

# What Claude Code calls the author of its own error messages.
_NO_MODEL = "<synthetic>"


class _Details(Struct, gc=False):
    ephemeral_1h_input_tokens: Count | None = None
    thinking_tokens: Count | None = None


class _Usage(Struct, gc=False):
    input_tokens: Count | None = None
    output_tokens: Count | None = None
    cache_read_input_tokens: Count | None = None
    cache_creation_input_tokens: Count | None = None
    cache_creation: _Details | None = None
    output_tokens_details: _Details | None = None
    service_tier: str | None = None
    speed: str | None = None


class _Message(Struct, gc=False):
    id: str | None = None
    model: str | None = None
    stop_reason: str | None = None
    usage: _Usage | None = None


class _Line(Struct, rename="camel", gc=False):
    type: str | None = None
    message: _Message | str | None = None
    timestamp: Any = None
    cwd: str | None = None
    request_id: str | None = None
    is_sidechain: bool | None = None
    prompt_cache_requested: Any = None


_DECODER = msgspec.json.Decoder(_Line, strict=False)


class ClaudeReader(SessionReader):
    @staticmethod
    def roots() -> list[Path]:
        homes = folders_in("CLAUDE_CONFIG_DIR", ",") or [expand("~/.claude"), expand("~/.config/claude")]
        return [home / "projects" for home in homes]

    @staticmethod
    def session_of(path: str) -> str:
        """A subagent logs below a folder named after the session that started it."""
        return stem(path.partition("/subagents/")[0])

    def read(self, block: bytes) -> Iterator[Call]:
        for line in self.rows(block, _DECODER):
            message = line.message
            if line.type != "assistant" or not isinstance(message, _Message) or not (usage := message.usage):
                continue
            cached, written = usage.cache_read_input_tokens or 0, usage.cache_creation_input_tokens or 0
            sent, output = (usage.input_tokens or 0) + cached + written, usage.output_tokens or 0
            if message.model == _NO_MODEL or not (sent or output):
                continue
            if usage.cache_creation:
                # Its two lifetimes can add up to less than the total, which is the count to trust.
                for_an_hour = min(usage.cache_creation.ephemeral_1h_input_tokens or 0, written)
            else:
                for_an_hour = written if line.prompt_cache_requested == "1h" else 0
            call_id = message.id or line.request_id
            tier = "fast" if usage.speed == "fast" else usage.service_tier
            self.folder = self.folder or line.cwd
            self.unfinished = None if message.stop_reason else call_id
            yield Call(
                call_id,
                read_time(line.timestamp),
                message.model,
                DELEGATION if line.is_sidechain else CONVERSATION,
                sent,
                cached,
                output,
                (usage.output_tokens_details.thinking_tokens or 0) if usage.output_tokens_details else 0,
                written,
                for_an_hour,
                None if tier == "standard" else tier,
            )
