"""Qwen Code logs an event for each call, in a file beside the session's own, or else among that file's lines.

It began as a fork of Gemini CLI, but its logs have kept nothing of that format.
"""

import os
from collections.abc import Collection, Iterator
from pathlib import Path
from typing import Any

import msgspec
from msgspec import Struct

from bridge.cards.events import Count
from bridge.usage.calls import CONVERSATION, DELEGATION, PLANNING, LoggedCall, unread_of
from bridge.usage.paths import expand, folders_in
from bridge.usage.reader import OnError, SessionReader
from bridge.usage.times import read_time


class _Event(Struct, gc=False):
    name: str | None = msgspec.field(default=None, name="event.name")
    timestamp: Any = msgspec.field(default=None, name="event.timestamp")
    response_id: str | None = None
    prompt_id: str | None = None
    subagent_name: str | None = None
    model: str | None = None
    input_token_count: Count | None = None
    cached_content_token_count: Count | None = None
    output_token_count: Count | None = None
    thoughts_token_count: Count | None = None
    total_token_count: Count | None = None


class _Payload(Struct, rename="camel", gc=False):
    ui_event: _Event | None = None


class _QwenLine(Struct, rename="camel", gc=False):
    cwd: str | None = None
    system_payload: _Payload | None = None


_DECODER = msgspec.json.Decoder(_QwenLine, strict=False)


class QwenReader(SessionReader):
    SUFFIXES = (".jsonl", ".telemetry.json")

    @staticmethod
    def roots() -> list[Path]:
        [home, *_] = folders_in("QWEN_RUNTIME_DIR") or folders_in("QWEN_HOME") or [expand("~/.qwen")]
        return list(home.glob("projects/*/chats"))

    @staticmethod
    def session_of(path: str) -> str:
        return path.rpartition("/")[2].partition(".")[0]

    @classmethod
    def logs_of(cls, session: str, known: Collection[str], on_error: OnError) -> Iterator[str]:
        folders = {path.rpartition("/")[0] for path in super().logs_of(session, known, on_error)}
        return filter(os.path.exists, (f"{folder}/{session}{suffix}" for folder in folders for suffix in cls.SUFFIXES))

    @staticmethod
    def is_whole(path: str) -> bool:
        """The events are JSON Lines, whatever their file's name says."""
        return False

    def may_hold_a_call(self, line: bytes) -> bool:
        return b"api_response" in line or super().may_hold_a_call(line)

    def read(self, block: bytes) -> Iterator[LoggedCall]:
        for line in self.rows(block, _DECODER):
            self.folder = self.folder or line.cwd
            event = line.system_payload and line.system_payload.ui_event
            if event and event.name == "qwen-code.api_response":
                yield _call(event)


def _call(event: _Event) -> LoggedCall:
    sent, cached, output = event.input_token_count, event.cached_content_token_count, event.output_token_count
    is_summary = (event.prompt_id or "").startswith("compress-")
    # Thoughts are a part of the output on OpenAI's API, and come on top on Gemini's. The total has them once.
    beyond_input = (event.total_token_count or 0) - sent if sent else 0
    return LoggedCall(
        f"{event.response_id}:{event.timestamp}" if event.timestamp else None,
        read_time(event.timestamp),
        event.model,
        PLANNING if is_summary else DELEGATION if event.subagent_name else CONVERSATION,
        max(sent or 0, cached or 0),
        cached or 0,
        max(output or 0, beyond_input),
        event.thoughts_token_count or 0,
        unread=unread_of(sent, cached, output),
    )
