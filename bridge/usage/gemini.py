"""Gemini CLI writes a message again whenever it changes, and may start another file when it loads a session."""

import glob
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

import msgspec
from msgspec import Struct

from bridge.cards.events import Count
from bridge.lingtai.tail import Log, Position
from bridge.usage.calls import CONVERSATION, Call, Reader, expand, folders_in
from bridge.usage.times import read_time


class _Tokens(Struct, gc=False):
    """`input` includes `cached`, but `tool` and `thoughts` are billed on top."""

    input: Count = 0
    cached: Count = 0
    tool: Count = 0
    output: Count = 0
    thoughts: Count = 0


class _Line(Struct, gc=False):
    id: str | None = None
    timestamp: Any = None
    model: str | None = None
    tokens: _Tokens | None = None


_DECODER = msgspec.json.Decoder(_Line, strict=False)


class GeminiLog:
    """Follows one session and its subagents."""

    def __init__(self, session: str) -> None:
        self._session = session
        self._folders: set[Path] = set()
        self._positions: dict[Path, Position] = {}
        self._given: set[str] = set()

    @property
    def is_found(self) -> bool:
        return bool(self._folders)

    def poll(self, *, turn_is_over: bool = False) -> list[Call]:
        """Each call once, from the session's start."""
        calls: list[Call] = []
        for path in self._paths():
            with suppress(OSError), Log(path) as log:
                position = self._positions.get(path, Position())
                for block, offset in log.blocks(position.offset if log.continues(position) else 0):
                    calls += self._new_calls(block)
                    self._positions[path] = log.position(offset)
        return calls

    def _paths(self) -> list[Path]:
        own, subagents = f"session-*-{glob.escape(self._session[:8])}.jsonl", f"{glob.escape(self._session)}/*.jsonl"
        if not self._folders:
            [home, *_] = folders_in("GEMINI_CLI_HOME") or [expand("~")]
            self._folders = {path.parent for path in home.glob(f".gemini/tmp/*/chats/{own}")}
        return sorted(path for folder in self._folders for name in (own, subagents) for path in folder.glob(name))

    def _new_calls(self, block: bytes) -> Iterator[Call]:
        for line in Reader().rows(block, _DECODER):
            if (tokens := line.tokens) and tokens.input and line.id and line.id not in self._given:
                self._given.add(line.id)
                sent, output = tokens.input + tokens.tool, tokens.output + tokens.thoughts
                at = read_time(line.timestamp)
                yield Call(line.id, at, line.model, CONVERSATION, sent, tokens.cached, output, tokens.thoughts)
