"""Kimi Code keeps a file for each agent of a session, with a line for each call. A fork copies those lines."""

from collections.abc import Collection, Iterator
from pathlib import Path
from typing import Any

import msgspec
from msgspec import Struct

from bridge.cards.events import Count
from bridge.usage.calls import CONVERSATION, DELEGATION, PLANNING, LogGap, LoggedCall
from bridge.usage.paths import expand, folders_in
from bridge.usage.reader import OnError, SessionReader
from bridge.usage.times import read_time

_MAJOR_VERSION = "1"


class _Usage(Struct, rename="camel", gc=False):
    """No count includes another."""

    input_other: Count | None = None
    input_cache_read: Count | None = None
    input_cache_creation: Count | None = None
    output: Count | None = None


class _KimiLine(Struct):
    type: str | None = None
    time: Any = None
    protocol_version: Any = None
    agent: str = msgspec.field(default="main", name="agentId")
    # The name that the model has in Kimi's settings.
    model: str | None = None
    usage: _Usage | None = None


_DECODER = msgspec.json.Decoder(_KimiLine, strict=False)


class KimiReader(SessionReader):
    """A path ends in `wd_<folder>_<hash>/<session>/agents/<agent>/wire.jsonl`."""

    SUFFIXES = ("wire.jsonl",)

    is_compacting: bool = False

    @staticmethod
    def roots() -> list[Path]:
        return [home / "sessions" for home in folders_in("KIMI_CODE_HOME") or [expand("~/.kimi-code")]]

    @staticmethod
    def session_of(path: str) -> str:
        return Path(_session_folder(path)).name

    @staticmethod
    def folder_of(path: str) -> str | None:
        return Path(_session_folder(path)).parent.name.removeprefix("wd_").rpartition("_")[0] or None

    @classmethod
    def logs_of(cls, session: str, known: Collection[str], on_error: OnError) -> Iterator[str]:
        for folder in set(map(_session_folder, super().logs_of(session, known, on_error))):
            yield from cls.logs_below(folder, on_error)

    def read(self, block: bytes) -> Iterator[LoggedCall]:
        for line in self.rows(block, _DECODER):
            if line.type == "metadata":
                self.is_newer = str(line.protocol_version).partition(".")[0] != _MAJOR_VERSION
            elif line.type == "usage.record":
                yield self._call(line, line.usage or _Usage())
            elif line.type and line.type.startswith(("full_compaction.", "turn.")):
                self.is_compacting = line.type == "full_compaction.begin"

    def _call(self, line: _KimiLine, usage: _Usage) -> LoggedCall:
        counts = usage.input_other, usage.input_cache_read, usage.input_cache_creation, usage.output
        fresh, cached, written, output = (count or 0 for count in counts)
        sent = fresh + cached + written
        return LoggedCall(
            f"{line.agent}:{line.time}:{sent}:{output}" if line.time else None,
            read_time(line.time),
            line.model,
            PLANNING if self.is_compacting else CONVERSATION if line.agent == "main" else DELEGATION,
            sent,
            cached,
            output,
            cache_write=written,
            unread=LogGap.COUNTS if None in counts or not sent else None,
        )


def _session_folder(path: str) -> str:
    return path.rsplit("/", 3)[0]
