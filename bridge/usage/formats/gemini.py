"""Gemini CLI writes a message again whenever it changes, and may start another file when it loads a session."""

import glob
from collections.abc import Collection, Iterator
from pathlib import Path
from typing import Any

import msgspec
from msgspec import Struct

from bridge.cards.events import Count
from bridge.usage.calls import CONVERSATION, DELEGATION, LogGap, LoggedCall, terms_of, unread_of
from bridge.usage.paths import expand, folders_in, stem
from bridge.usage.reader import OnError, SessionReader
from bridge.usage.times import read_time

# Each makes a call of its own, which is not logged.
_SEARCH_TOOLS = ("google_web_search", "web_fetch")


class _GeminiTokens(Struct, gc=False):
    """`input` includes `cached`, but `tool` and `thoughts` are billed on top."""

    input: Count | None = 0
    cached: Count | None = 0
    tool: Count | None = 0
    output: Count | None = 0
    thoughts: Count | None = 0


class _ToolCall(Struct, gc=False):
    id: str | None = None
    name: str | None = None
    status: str | None = None


class _Media(Struct, rename="camel", gc=False):
    mime_type: str = ""


class _Part(Struct, rename="camel", gc=False):
    inline_data: _Media | None = None


class _GeminiLine(Struct, rename="camel"):
    session_id: str | None = None
    kind: str | None = None
    id: str | None = None
    timestamp: Any = None
    model: str | None = None
    tokens: _GeminiTokens | None = None
    content: list[_Part | str] | _Part | str | None = None
    tool_calls: list[_ToolCall] | None = None
    # Older versions keep a whole session in one document, and newer ones can set its messages anew.
    messages: "list[_GeminiLine]" = []
    update: "_GeminiLine | None" = msgspec.field(default=None, name="$set")


_DECODER = msgspec.json.Decoder(_GeminiLine, strict=False)


class GeminiReader(SessionReader):
    SUFFIXES = (".jsonl", ".json")

    activity: str = CONVERSATION
    has_audio: bool = False

    @staticmethod
    def roots() -> list[Path]:
        [home, *_] = folders_in("GEMINI_CLI_HOME") or [expand("~")]
        return list(home.glob(".gemini/tmp/*/chats"))

    @staticmethod
    def session_of(path: str) -> str:
        """A subagent logs in a folder named after its parent. Any other name has only the start of an id."""
        return path.rpartition("/chats/")[2].rpartition("/")[0].partition("/")[0]

    @staticmethod
    def folder_of(path: str) -> str | None:
        return path.rpartition("/chats/")[0]

    @classmethod
    def logs_of(cls, session: str, known: Collection[str], on_error: OnError) -> Iterator[str]:
        for root in {Path(f"{cls.folder_of(path)}/chats") for path in known} or cls.roots():
            own = map(str, root.glob(f"session-*-{glob.escape(session[:8])}.json*"))
            yield from (path for path in own if path.endswith(cls.SUFFIXES))
            parents = [session]
            for parent in parents:
                children = list(cls.logs_below(root / parent, on_error))
                parents += {stem(path) for path in children}.difference(parents)
                yield from children

    def read(self, block: bytes) -> Iterator[LoggedCall]:
        for line in self.rows(block, _DECODER):
            if line.kind == "subagent":
                self.activity = DELEGATION
            elif line.session_id:
                self.session = line.session_id
            for message in (line, *(line.update or line).messages):
                yield from self._calls(message)

    def _calls(self, message: _GeminiLine) -> Iterator[LoggedCall]:
        parts = message.content if isinstance(message.content, list) else [message.content]
        media = (part.inline_data for part in parts if isinstance(part, _Part) and part.inline_data)
        self.has_audio |= any(each.mime_type.startswith("audio/") for each in media)
        if tokens := message.tokens:
            call = LoggedCall(message.id, read_time(message.timestamp), message.model, self.activity)
            call.cached, call.reasoning = tokens.cached or 0, tokens.thoughts or 0
            call.input = max((tokens.input or 0) + (tokens.tool or 0), call.cached)
            call.output = (tokens.output or 0) + call.reasoning
            call.unread = unread_of(tokens.input, tokens.cached, tokens.output, tokens.thoughts, tokens.tool)
            call.terms = terms_of(has_audio=self.has_audio)
            yield call
        for tool in message.tool_calls or ():
            if tool.name in _SEARCH_TOOLS and tool.status == "success":
                at = read_time(message.timestamp)
                yield LoggedCall(f"{message.id}:{tool.id}", at, message.model, DELEGATION, unread=LogGap.SEARCH)
