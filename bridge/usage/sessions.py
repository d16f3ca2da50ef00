"""Follows one agent session's logs as they grow."""

from contextlib import suppress
from pathlib import Path

from bridge.lingtai.tail import Log, Position
from bridge.usage.calls import Call, SessionReader
from bridge.usage.claude import ClaudeReader
from bridge.usage.codex import CodexReader
from bridge.usage.pi import PiReader

SESSION_READERS: dict[str, type[SessionReader]] = {"claude": ClaudeReader, "codex": CodexReader, "pi": PiReader}


class SessionLog:
    """`source` is a key of SESSION_READERS, and `session` is the id that the agent gave over ACP."""

    def __init__(self, source: str, session: str) -> None:
        self._kind, self._session = SESSION_READERS[source], session
        self._files: dict[Path, tuple[Position, SessionReader]] = {}
        self._held: dict[str, Call] = {}
        self._given: set[str] = set()

    @property
    def is_found(self) -> bool:
        """As of the last poll. An agent may not create its log until the first prompt."""
        return bool(self._files)

    def poll(self, *, turn_is_over: bool = False) -> list[Call]:
        """Each call once, with an id, from the session's start. One still streaming waits for its final counts."""
        for path in self._paths():
            with suppress(OSError):
                self._read(path)
        streaming = set() if turn_is_over else {reader.unfinished for _, reader in self._files.values()}
        ready = [call_id for call_id in self._held if call_id not in streaming]
        self._given.update(ready)
        return [self._held.pop(call_id) for call_id in ready]

    def _paths(self) -> list[Path]:
        """Every session's folder is searched only until this one is found. Subagents' logs can appear at any time."""
        known = list(self._files)
        subagents = [log for path in known for log in path.with_suffix("").glob("subagents/**/*.jsonl")]
        found = known or [Path(log) for log in self._kind.logs() if self._kind.session_of(log) == self._session]
        return sorted({*found, *subagents})

    def _read(self, path: Path) -> None:
        with Log(path) as log:
            position, reader = self._files.get(path) or (Position(), self._kind())
            if not log.continues(position):
                position, reader = Position(), self._kind()
            offset = position.offset
            for block, offset in log.blocks(position.offset):
                for number, call in enumerate(reader.read(block)):
                    call.id = call.id or f"{path.stem}:{offset}:{number}"
                    if call.id not in self._given and call.output >= self._held.get(call.id, call).output:
                        self._held[call.id] = call
            self._files[path] = log.position(offset), reader
