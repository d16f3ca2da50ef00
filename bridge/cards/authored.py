"""The slot that an agent writes itself: the files `status` and `taskcard.md` in one folder, which we only read."""

from pathlib import Path

from bridge.cards.events import Note
from bridge.cards.redaction import scrub
from bridge.watched_files import WatchedFile


class AuthoredSlot:
    def __init__(self, folder: Path) -> None:
        self._status = WatchedFile(folder / "status", bytes)
        self._body = WatchedFile(folder / "taskcard.md", _read_note)
        self._last: Note | None = None

    def poll(self) -> Note | None:
        """None unless the slot should change. A file caught half-written must leave the card as it is."""
        status = self._status.read()
        note = Note() if status == b"inactive" else self._body.read() if status == b"active" else None
        if note is None or note == self._last:
            return None
        self._last = note
        return note


def _read_note(body: bytes) -> Note | None:
    note = scrub(Note(body.decode("utf-8-sig", errors="replace")))
    return note if note.text else None
