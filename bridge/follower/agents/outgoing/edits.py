"""Shows an edit where it falls in its file, since most agents send only the fragment that changes.

What the agent would write is always shown as it is. The rest of the file may hold secrets that nobody asked to see.
"""

import os
from collections.abc import Iterator, Sequence
from contextlib import suppress
from difflib import SequenceMatcher
from itertools import takewhile
from pathlib import Path

from msgspec import Struct

from bridge.cards.redaction import hide_secrets
from bridge.follower.agents.events import Diff
from bridge.follower.secret_files import is_secret_file

CONTEXT_LINES = 3
MAX_FILE_BYTES = 4 * 2**20
# Comparing takes time by the square of the lines, so a longer stretch is shown as removed and then added.
MAX_COMPARED_LINES = 5000
GAP = "⋮"

# A kind of change as `difflib` names it, then where it starts and ends in the old lines and in the new.
Change = tuple[str, int, int, int, int]


class ShownEdit(Struct, frozen=True):
    # With links followed, and relative only if it is inside the agent's folder.
    path: str
    # What it does to the file, in our own words.
    place: str
    lines: str


def show_edit(diff: Diff, folder: Path, *, replaces_all: bool = False) -> ShownEdit:
    """Lines are numbered only where the file leaves no doubt of their place. It reads the file, so it may block."""
    path = _real_path(folder, diff.path)
    name, content = str(path), _read(folder / path)
    is_private = path.is_absolute() or any(part.startswith(".") for part in path.parts) or is_secret_file(path)
    context = 0 if is_private else CONTEXT_LINES
    if diff.old is None:
        exists = os.path.exists(folder / path)  # noqa: PTH110  `Path.exists` raises for a path that is too long.
        place = "the whole file is replaced" if exists else "the whole file"
        lines = _changes("" if is_private else content or "", diff.new, 1, context)
        return ShownEdit(name, place, "\n".join(hide_secrets(each) if each[0] == "-" else each for each in lines))
    if diff.old == content:
        return _placed(name, _changes(diff.old, diff.new, 1, context))
    found = content.count(diff.old) if content and diff.old else 0
    if not content or not found or (found > 1 and (is_private or not replaces_all)):
        place = "wherever this occurs" if replaces_all else "line unknown"
        return ShownEdit(name, place, "\n".join(_changes(diff.old, diff.new, None, context)))
    first_line = max(0, content.count("\n", 0, content.find(diff.old)) - context)
    last_line = content.count("\n", 0, content.rfind(diff.old) + len(diff.old)) + context
    around = diff.old if is_private else "".join(_lines(content)[first_line : last_line + 1])
    return _placed(name, _changes(around, around.replace(diff.old, diff.new), first_line + 1, context))


def _placed(name: str, changes: Iterator[str]) -> ShownEdit:
    lines = list(changes)
    changed = next((line for line in lines if line.startswith(("-", "+"))), None)
    return ShownEdit(name, f"line {changed[1:].split()[0]}" if changed else "no lines change", "\n".join(lines))


def _changes(old: str, new: str, first_number: int | None, context: int) -> Iterator[str]:
    """A removed line has its old number, and any other its new one."""
    before, after = _lines(old), _lines(new)
    width = len(str((first_number or 0) + max(len(before), len(after)) - 1))
    differ_at_end = bool(old and new) and old.endswith("\n") != new.endswith("\n")

    def marked(sign: str, lines: list[str], start: int, end: int) -> Iterator[str]:
        for index in range(start, end):
            number = "" if first_number is None else f"{first_number + index:>{width}}"
            line = lines[index].removesuffix("\n")
            yield f"{sign}{number} {hide_secrets(line) if sign == ' ' else line}"
            if differ_at_end and not lines[index].endswith("\n"):
                yield "\\ No line break at the end"

    for count, group in enumerate(_groups(before, after, context)):
        if count:
            yield GAP
        for change, old_start, old_end, new_start, new_end in group:
            if change != "equal":
                yield from marked("-", before, old_start, old_end)
            yield from marked(" " if change == "equal" else "+", after, new_start, new_end)


def _groups(before: list[str], after: list[str], context: int) -> Iterator[Sequence[Change]]:
    """Changes that lie close together, each lot with its context."""
    head = _count_alike(before, after)
    tail = _count_alike(before[head:][::-1], after[head:][::-1])
    start, old_end, new_end = max(0, head - context), len(before) - tail, len(after) - tail
    more = min(tail, context)
    if max(old_end, new_end) - head > MAX_COMPARED_LINES:
        yield [
            ("equal", start, head, start, head),
            ("replace", head, old_end, head, new_end),
            ("equal", old_end, old_end + more, new_end, new_end + more),
        ]
        return
    matcher = SequenceMatcher(None, before[start : old_end + more], after[start : new_end + more])
    for group in matcher.get_grouped_opcodes(context):
        yield [(change, start + a, start + b, start + c, start + d) for change, a, b, c, d in group]


def _count_alike(before: list[str], after: list[str]) -> int:
    return sum(takewhile(bool, map(str.__eq__, before, after)))


def _lines(text: str) -> list[str]:
    """Only a line feed ends a line, as in an editor."""
    *whole, rest = text.split("\n")
    return [f"{line}\n" for line in whole] + ([rest] if rest else [])


def _real_path(folder: Path, name: str) -> Path:
    try:
        path, home = Path(os.path.realpath(folder / name)), os.path.realpath(folder)
    except ValueError:  # It holds a NUL, so it names no file.
        return folder / name
    return path.relative_to(home) if path.is_relative_to(home) else path


def _read(path: Path) -> str | None:
    with suppress(OSError, ValueError):
        if path.is_file() and path.stat().st_size <= MAX_FILE_BYTES:
            return path.read_bytes().decode()
    return None
