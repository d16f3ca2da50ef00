"""What the reader of a log format has to provide, and the line-by-line decoding that all of them share."""

import codecs
import io
import os
import re
from collections.abc import Callable, Collection, Iterator
from pathlib import Path
from typing import Any, ClassVar, TypeVar

import msgspec
from msgspec import Struct

from bridge.text import plural
from bridge.usage.calls import LoggedCall
from bridge.usage.tail import COMPRESSED, DOCUMENT

Row = TypeVar("Row")
OnError = Callable[[OSError], Any]

_COUNTS = re.compile(rb'(usage|"tokens)" ?: ?\{')
# How a line starts that holds a prompt, a tool's result or a picture. Such a line can be too long to read.
_NO_ANSWER = re.compile(rb'"(type|role)" ?: ?"(user|toolResult|response_item|compacted|item_completed|user_message)"')
_START_BYTES = 1024


class LogReader(Struct):
    """Reads one file from its start. Its fields are all that it remembers, so it can be stored and resumed."""

    folder: str | None = None
    # Where the file itself says which session it is a part of.
    session: str | None = None
    malformed: int = 0
    # Those of the malformed lines that may have held a call.
    lost: int = 0
    zero: int = 0
    # The file says that its format is a later one, whose calls may be logged in some other way.
    is_newer: bool = False

    @staticmethod
    def is_whole(path: str) -> bool:
        """Such a log is never appended to, and so is read whole whenever it changes."""
        return path.endswith((COMPRESSED, DOCUMENT))

    @property
    def problem(self) -> str | None:
        if self.is_newer:
            return "It is from a newer version of its agent, and may hold more calls"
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
                        if self.may_hold_a_call(line):
                            self.lost += 1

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
