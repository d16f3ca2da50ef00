"""Shows an edit where it falls in its file, since most agents send only the fragment that changes."""

from collections.abc import Iterator
from contextlib import suppress
from difflib import SequenceMatcher
from pathlib import Path

from msgspec import Struct

from bridge.follower.agents.events import Diff

CONTEXT_LINES = 3
MAX_FILE_BYTES = 4 * 2**20
GAP = "⋮"


class ShownEdit(Struct, frozen=True):
    # What it does to the file, in our own words.
    place: str
    lines: str


def show_edit(diff: Diff, folder: Path, *, replaces_all: bool = False) -> ShownEdit:
    """Lines are numbered only where the file leaves no doubt of their place. It reads the file, so it may block."""
    content = _read(folder / diff.path)
    if diff.old is None:
        place = "the whole file is replaced" if content else "the whole file"
        return ShownEdit(place, "\n".join(_changes(content or "", diff.new, 1)))
    if content is not None and diff.old == content:
        return _placed(diff.old, diff.new, 1)
    found = content.count(diff.old) if content and diff.old else 0
    if not content or not found or (found > 1 and not replaces_all):
        place = "wherever this occurs" if replaces_all else "line unknown"
        return ShownEdit(place, "\n".join(_changes(diff.old, diff.new, None)))
    first_line = max(0, content.count("\n", 0, content.find(diff.old)) - CONTEXT_LINES)
    last_line = content.count("\n", 0, content.rfind(diff.old) + len(diff.old)) + CONTEXT_LINES
    around = "".join(_lines(content)[first_line : last_line + 1])
    return _placed(around, around.replace(diff.old, diff.new), first_line + 1)


def _placed(old: str, new: str, first_number: int) -> ShownEdit:
    lines = list(_changes(old, new, first_number))
    changed = next((line for line in lines if line.startswith(("-", "+"))), None)
    return ShownEdit(f"line {changed[1:].split()[0]}" if changed else "no lines change", "\n".join(lines))


def _changes(old: str, new: str, first_number: int | None) -> Iterator[str]:
    """A removed line has its old number, and any other its new one."""
    before, after = _lines(old), _lines(new)
    width = len(str((first_number or 0) + max(len(before), len(after)) - 1))
    differ_at_end = bool(old and new) and old.endswith("\n") != new.endswith("\n")

    def marked(sign: str, lines: list[str], start: int, end: int) -> Iterator[str]:
        for index in range(start, end):
            number = "" if first_number is None else f"{first_number + index:>{width}}"
            yield f"{sign}{number} " + lines[index].removesuffix("\n")
            if differ_at_end and not lines[index].endswith("\n"):
                yield "\\ No line break at the end"

    for count, group in enumerate(SequenceMatcher(None, before, after).get_grouped_opcodes(CONTEXT_LINES)):
        if count:
            yield GAP
        for change, old_start, old_end, new_start, new_end in group:
            if change != "equal":
                yield from marked("-", before, old_start, old_end)
            yield from marked(" " if change == "equal" else "+", after, new_start, new_end)


def _lines(text: str) -> list[str]:
    """Only a line feed ends a line, as in an editor."""
    *whole, rest = text.split("\n")
    return [f"{line}\n" for line in whole] + ([rest] if rest else [])


def _read(path: Path) -> str | None:
    with suppress(OSError, ValueError):
        if path.is_file() and path.stat().st_size <= MAX_FILE_BYTES:
            return path.read_bytes().decode()
    return None
