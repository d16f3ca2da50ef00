"""Claude Code writes a line for each block of an answer, and copies old lines into a resumed session's file."""

import glob
from collections.abc import Collection, Iterable, Iterator
from pathlib import Path
from typing import Any

import msgspec
from msgspec import Struct

from bridge.cards.events import Count
from bridge.usage.calls import CONVERSATION, DELEGATION, PLANNING, LogGap, LoggedCall, terms_of
from bridge.usage.formats.claude_counts import AnthropicUsage, calls_in
from bridge.usage.paths import expand, folders_in, stem
from bridge.usage.reader import OnError, SessionReader
from bridge.usage.times import read_time

# What Claude Code calls the author of its own error messages.
_NO_MODEL = "<synthetic>"
# Its word for a gateway, which says nothing of who is behind it.
_NO_PROVIDER = "customEndpoint"
# A subagent's lines may come between those of one answer.
_RECENT_ANSWERS = 16


class _ClaudeMessage(Struct, gc=False):
    id: str | None = None
    model: str | None = None
    stop_reason: str | None = None
    usage: AnthropicUsage | None = None


class _Attachment(Struct, gc=False):
    """Of the type `model_call`, it is the request or the answer of a call outside the conversation."""

    type: str | None = None
    source: Any = None
    sent: _ClaudeMessage | None = None
    came: _ClaudeMessage | None = None


class _ToolResult(Struct, rename="camel", gc=False):
    search_count: Count | None = None


class _ClaudeLine(Struct, rename="camel", gc=False):
    type: str | None = None
    subtype: str | None = None
    uuid: str | None = None
    message: _ClaudeMessage | str | None = None
    attachment: _Attachment | None = None
    tool_use_result: _ToolResult | str | list[msgspec.Raw] | None = None
    timestamp: Any = None
    cwd: str | None = None
    provider: str | None = None
    request_id: str | None = None
    request_ref: str | None = None
    requested_model: str | None = None
    is_sidechain: bool | None = None
    prompt_cache_requested: Any = None
    forked_from: Any = None


class _Answer(Struct, array_like=True, gc=False):
    """What tells a further line of one answer from a new answer with the same id."""

    call_id: str
    request: str | None
    sent: int
    stop_reason: str | None
    is_replied_to: bool = False


_DECODER = msgspec.json.Decoder(_ClaudeLine, strict=False)


class ClaudeReader(SessionReader):
    SUFFIXES = (".jsonl", ".jsonl.record")

    provider: str | None = None
    model: str | None = None
    recent: dict[str, _Answer] = msgspec.field(default_factory=dict)
    # The model last asked for each purpose, outside the conversation.
    asked: dict[str, str | None] = msgspec.field(default_factory=dict)

    @staticmethod
    def roots() -> list[Path]:
        homes = folders_in("CLAUDE_CONFIG_DIR", ",") or [expand("~/.claude"), expand("~/.config/claude")]
        return [home / "projects" for home in homes]

    @staticmethod
    def session_of(path: str) -> str:
        """A subagent logs below a folder named after the session that started it."""
        return stem(path.partition("/subagents/")[0])

    @classmethod
    def logs_of(cls, session: str, known: Collection[str], on_error: OnError) -> Iterator[str]:
        """Looks in every project each time, because entering a worktree moves the session to another."""
        for root in cls.roots():
            start = f"{glob.escape(str(root))}/*/{glob.escape(session)}"
            # Unlike Path's, this glob does not list each project's files.
            yield from glob.glob(f"{start}.jsonl")  # noqa: PTH207
            for folder in glob.glob(start):  # noqa: PTH207
                yield from cls.logs_below(folder, on_error)

    def read(self, block: bytes) -> Iterator[LoggedCall]:
        try:
            lines: Iterable[_ClaudeLine] = _DECODER.decode_lines(block)  # A fifth faster, where no line is faulty.
        except (ValueError, RecursionError):
            lines = self.rows(block, _DECODER)
        for line in _without_outdated(lines):
            kind = line.type
            # A fork's copies have new ids, and the last has a new time, so they cannot be matched with their source.
            if line.forked_from and kind != "api-request-route":
                continue
            if kind == "assistant":
                if isinstance(message := line.message, _ClaudeMessage) and message.model != _NO_MODEL:
                    yield from self._answer(line, message)
            elif kind == "user":
                for answer in self.recent.values():
                    answer.is_replied_to = True
                if isinstance(result := line.tool_use_result, _ToolResult) and result.search_count:
                    yield self._search(line, result.search_count)
            elif kind == "api-request-route":
                self.provider = None if line.provider == _NO_PROVIDER else line.provider
            elif line.subtype == "compact_boundary":
                at = read_time(line.timestamp)
                yield LoggedCall(
                    (at and _compaction_id(at)) or line.uuid, at, self.model, PLANNING, unread=LogGap.COMPACTION
                )
            elif line.attachment and line.attachment.type == "model_call":
                yield from self._side_call(line, line.attachment)

    def _answer(self, line: _ClaudeLine, message: _ClaudeMessage) -> list[LoggedCall]:
        usage, call_id = message.usage or AnthropicUsage(), message.id or line.request_id
        if call_id and not _is_anthropics(line, message):
            call_id = self._distinct_id(call_id, line, usage.sent, message.stop_reason)
        # Bedrock answers with the plain name, but charges by the one that was asked for.
        asked, self.model = line.requested_model, message.model
        if asked and "anthropic." in asked and (message.model or "") in asked:
            self.model = asked
        self.folder = self.folder or line.cwd
        self.unfinished = None if message.stop_reason else call_id
        call = LoggedCall(
            call_id, read_time(line.timestamp), self.model, DELEGATION if line.is_sidechain else CONVERSATION
        )
        return calls_in(usage, call, self.provider, is_cached_an_hour=line.prompt_cache_requested == "1h")

    def _distinct_id(self, message_id: str, line: _ClaudeLine, sent: int, stop_reason: str | None) -> str:
        """A gateway may give many answers one id, so each is also known by the time of its first line."""
        last, request = self.recent.pop(message_id, None), line.request_ref or line.request_id
        if not last or last.request != request:
            is_same = False
        elif last.is_replied_to:
            # Only a tool's result can come between the lines of one answer.
            is_same = sent == last.sent and last.stop_reason in (None, "tool_use")
        else:
            is_same = sent == last.sent or last.stop_reason is None
        call_id = last.call_id if last and is_same else f"{message_id}:{line.timestamp}:{sent}"
        self.recent[message_id] = _Answer(call_id, request, sent, stop_reason)
        if len(self.recent) > _RECENT_ANSWERS:
            del self.recent[next(iter(self.recent))]
        return call_id

    def _search(self, line: _ClaudeLine, searches: int) -> LoggedCall:
        """The search tool makes a call of its own. A fork's copy of its result keeps only the time."""
        call = LoggedCall(f"search:{line.timestamp}", read_time(line.timestamp), self.model, DELEGATION)
        call.terms, call.unread = terms_of(self.provider, searches=searches), LogGap.SEARCH
        return call

    def _side_call(self, line: _ClaudeLine, record: _Attachment) -> Iterator[LoggedCall]:
        purpose, at = str(record.source), read_time(line.timestamp)
        self.folder = self.folder or line.cwd
        if record.sent:
            self.asked[purpose] = record.sent.model
        if record.came and record.came.usage:
            call = LoggedCall(line.uuid, at, record.came.model or self.asked.get(purpose), PLANNING)
            yield from calls_in(record.came.usage, call, self.provider)
            if purpose == "compact" and at:
                # The transcript marks the compaction a moment later, in this minute or the next.
                yield from (
                    LoggedCall(_compaction_id(it), at, None, PLANNING, unread=LogGap.NOTHING) for it in (at, at + 60)
                )


def _without_outdated(lines: Iterable[_ClaudeLine]) -> list[_ClaudeLine]:
    """Nearly half of a log's answer lines are followed by one of the same request with higher counts."""
    kept: list[_ClaudeLine] = []
    request, output = None, 0
    for line in lines:
        if line.request_id and isinstance(line.message, _ClaudeMessage) and (usage := line.message.usage):
            if (
                line.request_id == request
                and (usage.output_tokens or 0) > output
                and _is_anthropics(line, line.message)
            ):
                kept.pop()
            request, output = line.request_id, usage.output_tokens or 0
        else:
            request = None
        kept.append(line)
    return kept


def _is_anthropics(line: _ClaudeLine, message: _ClaudeMessage) -> bool:
    """Only Anthropic's own ids are sure to be unique."""
    return (message.id or "").startswith("msg_") and (line.request_id or "").startswith("req_")


def _compaction_id(at: float) -> str:
    """A compaction's mark and its counts are in different files, and have only their time in common."""
    return f"compaction:{at // 60:.0f}"
