"""Follows one agent session's logs as they grow, move and multiply."""

import os
from collections.abc import Iterator

from msgspec import Struct

from bridge.usage.calls import LogGap, LoggedCall, rank, unreadable_log
from bridge.usage.databases import DatabaseLog, DatabaseReader
from bridge.usage.formats import reader_of
from bridge.usage.paths import is_missing, stem
from bridge.usage.reader import SessionReader
from bridge.usage.tail import Log, Position, whole_blocks


class _File(Struct):
    reader: SessionReader
    position: Position = Position()
    # How many calls had no id. Each is known by its place among them, which a move or a rereading keeps.
    unnamed: int = 0
    # When a file that is read whole had last been written.
    modified: int | None = None


def open_log(source: str, session: str) -> "SessionLog | DatabaseLog":
    """`source` is a key of KNOWN_AGENTS, and `session` is the id that the agent gave over ACP."""
    if issubclass(kind := reader_of(source), DatabaseReader):
        return DatabaseLog(kind, session)
    assert issubclass(kind, SessionReader)
    return SessionLog(kind, session)


class SessionLog:
    def __init__(self, kind: type[SessionReader], session: str) -> None:
        # As of the last poll. An agent may not create its log until the first prompt.
        self.is_found = False
        self._kind, self._session = kind, session
        self._files: dict[str, _File] = {}
        self._held: dict[str, LoggedCall] = {}
        self._given: set[str] = set()

    def poll(self, *, turn_is_over: bool = False) -> list[LoggedCall]:
        """Each call once, with an id, from the session's start. One still streaming waits for its final counts.

        What was paid for but cannot be read, a whole file included, comes as a call whose `unread` says why.
        """
        paths = sorted(self._kind.logs_of(self._session, self._files, self._note_error))
        self._files = {path: self._files.get(path) or _File(self._kind()) for path in paths}
        for path in paths:
            try:
                self._read(path)
            except OSError as error:
                self._note_error(error)
        if self.is_found and turn_is_over and not paths:
            self._hold(unreadable_log(self._session))
        streaming = {file.reader.unfinished for file in self._files.values()}
        ready = [
            call_id
            for call_id, call in self._held.items()
            # A compaction's counts may yet turn up in another file.
            if turn_is_over or not (call_id in streaming or call.unread is LogGap.COMPACTION)
        ]
        self._given.update(ready)
        return [call for call in map(self._held.pop, ready) if call.unread is not LogGap.NOTHING]

    def _read(self, path: str) -> None:
        for block in self._new_blocks(path):
            file = self._files[path]
            for call in file.reader.read(block):
                if not call.id:
                    file.unnamed += 1
                    call.id = f"{stem(path)}:{file.unnamed}"
                self._hold(call)
        self.is_found = True
        if self._files[path].reader.problem:
            self._hold(unreadable_log(self._session))

    def _new_blocks(self, path: str) -> Iterator[bytes]:
        if self._kind.is_whole(path):
            if (modified := os.stat(path).st_mtime_ns) != self._files[path].modified:  # noqa: PTH116
                self._files[path] = _File(self._kind(), modified=modified)
                yield from whole_blocks(path)
            return
        with Log(path) as log:
            if not log.continues(self._files[path].position):
                self._files[path] = _File(self._kind())
            for block, offset in log.blocks(self._files[path].position.offset):
                yield block
                self._files[path].position = log.position(offset)

    def _hold(self, call: LoggedCall) -> None:
        if not call.id or call.id in self._given:
            return
        if call.id not in self._held or rank(call) > rank(self._held[call.id]):
            self._held[call.id] = call

    def _note_error(self, error: OSError) -> None:
        if not is_missing(error):
            self._hold(unreadable_log(self._session))
