"""A model call as any agent's log tells it, and what the readers of those logs share."""

import codecs
import io
import os
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, TypeVar

import msgspec
from msgspec import Struct

CONVERSATION, DELEGATION, PLANNING = "Conversation", "Delegation", "Planning"
Row = TypeVar("Row")


class Call(Struct, array_like=True, omit_defaults=True, gc=False):
    """`input` includes `cached` and `cache_write`, which includes `cache_write_1h`. None means not logged."""

    # The same in every copy of the call, in any file. None where each line is a call of its own.
    id: str | None
    at: float | None
    model: str | None
    activity: str
    input: int
    cached: int
    output: int
    reasoning: int
    cache_write: int | None = None
    cache_write_1h: int | None = None
    tier: str | None = None
    # Its input or output was logged as something unusable, and stands here as zero.
    is_incomplete: bool = False


class Reader(Struct):
    """Reads one file from its start. Its fields are all that it remembers, so it can be stored and resumed."""

    folder: str | None = None
    malformed: int = 0
    zero: int = 0

    def read(self, block: bytes) -> Iterator[Call]:
        """The calls in the next whole lines. Of those that share an id, the one with most output is true."""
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

    def repair(self, line: bytes) -> bytes:
        """A second chance for a line that did not decode."""
        return line


class SessionReader(Reader):
    """For agents that keep a log for each session."""

    # A call whose counts may still grow.
    unfinished: str | None = None

    @staticmethod
    def roots() -> list[Path]:
        raise NotImplementedError

    @staticmethod
    def session_of(path: str) -> str:
        raise NotImplementedError

    @classmethod
    def logs(cls, on_error: Callable[[OSError], Any] | None = None) -> Iterator[str]:
        for root in cls.roots():
            for folder, _, names in os.walk(root, onerror=on_error):
                yield from (f"{folder}/{name}" for name in names if name.endswith(".jsonl"))


def folders_in(variable: str, separator: str = os.pathsep) -> list[Path]:
    return [expand(part.strip()) for part in os.environ.get(variable, "").split(separator) if part.strip()]


def expand(path: str) -> Path:
    # Unlike Path's, these do not raise on an unknown user, and they fold `..`.
    return Path(os.path.abspath(os.path.expanduser(path)))  # noqa: PTH100, PTH111


def stem(path: str) -> str:
    return path.rpartition("/")[2].removesuffix(".jsonl")


def project_name(folder: str | None) -> str | None:
    return folder and (folder.replace("\\", "/").rstrip("/").rpartition("/")[2] or folder)
