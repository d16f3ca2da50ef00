"""A model call as any agent's log tells it, and what the readers of those logs share."""

import codecs
import io
import os
import re
from collections.abc import Callable, Collection, Iterator
from enum import StrEnum
from functools import lru_cache
from pathlib import Path
from typing import Any, ClassVar, TypeVar

import msgspec
from msgspec import Struct

from bridge.cards.events import MAX_TIME
from bridge.costs.pricing import USUAL_TERMS, Terms, Tokens
from bridge.text import plural

CONVERSATION, DELEGATION, PLANNING = "Conversation", "Delegation", "Planning"
# Raise this when a reader gives a call another id than before, or a follower will report that call again.
ID_VERSION = 1
Row = TypeVar("Row")
OnError = Callable[[OSError], Any]

_COUNTS = re.compile(rb'(usage|"tokens)" ?: ?\{')
# How a line starts that holds a prompt, a tool's result or a picture. Such a line can be too long to read.
_NO_ANSWER = re.compile(rb'"(type|role)" ?: ?"(user|toolResult|response_item|compacted|item_completed|user_message)"')
_START_BYTES = 1024


class LogGap(StrEnum):
    """What a call's log leaves out, so that its cost is a lower bound."""

    COUNTS = "token counts unknown"
    CACHE_READS = "cache reads not logged"
    COMPACTION = "a compaction's tokens are not logged"
    SEARCH = "the tokens of a web search are not logged"
    FILE = "a log cannot be read"
    # No call at all. It shares the id of one that seemed unread, and takes its place, since the counts were found.
    NOTHING = "nothing"


_ALL_READ = (None, LogGap.NOTHING)


class LoggedCall(Struct, array_like=True, omit_defaults=True, gc=False):
    """`input` includes `cached` and `cache_write`, which includes `cache_write_1h`. None means not logged."""

    # The same in every copy of the call, in any file. None where each line is a call of its own.
    id: str | None
    at: float | None
    model: str | None
    activity: str
    input: int = 0
    cached: int = 0
    output: int = 0
    reasoning: int = 0
    cache_write: int | None = None
    cache_write_1h: int | None = None
    terms: Terms | None = None
    # If this is set, a count of zero may stand for one that is unknown.
    unread: LogGap | None = None
    # The agent's own word for the cost.
    dollars: float | None = None

    @property
    def tokens(self) -> Tokens:
        return known_part(
            Tokens(self.input, self.cached, self.output, self.cache_write, self.cache_write_1h), self.unread
        )


def known_part(tokens: Tokens, unread: str | None) -> Tokens:
    if not unread:
        return tokens
    cached = tokens.cached if tokens.input and unread != LogGap.CACHE_READS else None
    return Tokens(tokens.input or None, cached, tokens.output or None, tokens.cache_write, tokens.cache_write_1h)


def unread_of(sent: int | None, cached: int | None, *others: int | None) -> LogGap | None:
    """For logs whose input includes the cache reads. No real call has an input of zero."""
    if cached is None and sent:
        return LogGap.CACHE_READS
    return LogGap.COUNTS if not sent or None in others else None


def unreadable_log(session: str) -> LoggedCall:
    """Stands for whatever calls a session's unreadable files and lines hold."""
    return LoggedCall(f"unreadable:{session}", None, None, CONVERSATION, unread=LogGap.FILE)


def rank(call: LoggedCall) -> int:
    """Of a call's copies, the true one has the most output, then all its counts, and then the earliest time."""
    return (2 * call.output + (call.unread in _ALL_READ)) * MAX_TIME - int(call.at or MAX_TIME)


@lru_cache(maxsize=256)
def terms_of(*facts: Any, **named: Any) -> Terms | None:
    """None for the usual terms, which keeps the usual call small."""
    terms = Terms(*facts, **named)
    return None if terms == USUAL_TERMS else terms


class LogReader(Struct):
    """Reads one file from its start. Its fields are all that it remembers, so it can be stored and resumed."""

    folder: str | None = None
    # Where the file itself says which session it is a part of.
    session: str | None = None
    malformed: int = 0
    # Those of the malformed lines that may have held a call.
    lost: int = 0
    zero: int = 0

    @property
    def problem(self) -> str | None:
        return f"{plural(self.lost, 'line')} could not be read" if self.lost else None

    def read(self, block: bytes) -> Iterator[LoggedCall]:
        """The calls in the next whole lines. Of those that share an id, the one of highest `rank` is true."""
        raise NotImplementedError

    def rows(self, block: bytes, decoder: msgspec.json.Decoder[Row]) -> Iterator[Row]:
        decode = decoder.decode
        for line in io.BytesIO(block):
            try:
                yield decode(line)
            except (ValueError, RecursionError):
                if line := line.removeprefix(codecs.BOM_UTF8).strip():
                    try:
                        yield decode(self.repair(line))
                    except (ValueError, RecursionError):
                        self.malformed += 1
                        self.lost += self.may_hold_a_call(line)

    def may_hold_a_call(self, line: bytes) -> bool:
        return bool(_COUNTS.search(line)) or not (line.endswith(b"}") or _NO_ANSWER.search(line, 0, _START_BYTES))

    def repair(self, line: bytes) -> bytes:
        """A second chance for a line that did not decode."""
        return line


class SessionReader(LogReader):
    """For agents that keep a log for each session."""

    SUFFIXES: ClassVar[tuple[str, ...]] = (".jsonl",)

    # A call whose counts may still grow.
    unfinished: str | None = None

    @staticmethod
    def roots() -> list[Path]:
        raise NotImplementedError

    @staticmethod
    def session_of(path: str) -> str:
        raise NotImplementedError

    @staticmethod
    def folder_of(path: str) -> str | None:
        """For logs that do not say where the agent worked."""
        return None

    @classmethod
    def logs(cls, on_error: OnError | None = None) -> Iterator[str]:
        for root in cls.roots():
            yield from cls.logs_below(root, on_error)

    @classmethod
    def logs_below(cls, root: Path | str, on_error: OnError | None) -> Iterator[str]:
        for folder, _, names in os.walk(root, onerror=on_error):
            yield from (f"{folder}/{name}" for name in names if name.endswith(cls.SUFFIXES))

    @classmethod
    def logs_of(cls, session: str, known: Collection[str], on_error: OnError) -> Iterator[str]:
        """One session's logs as they are now, its subagents' included. `known` is the last answer."""
        if known and all(map(os.path.exists, known)):
            return iter(known)
        return (path for path in cls.logs() if cls.session_of(path) == session)


def folders_in(variable: str, separator: str = os.pathsep) -> list[Path]:
    return [expand(part.strip()) for part in os.environ.get(variable, "").split(separator) if part.strip()]


def expand(path: str) -> Path:
    # Unlike Path's, these do not raise on an unknown user, and they fold `..`.
    return Path(os.path.abspath(os.path.expanduser(path)))  # noqa: PTH100, PTH111


def stem(path: str) -> str:
    return path.rpartition("/")[2].partition(".json")[0]


def is_missing(error: OSError) -> bool:
    return isinstance(error, FileNotFoundError | NotADirectoryError)


def project_name(folder: str | None) -> str | None:
    return folder and (folder.replace("\\", "/").rstrip("/").rpartition("/")[2] or folder)
