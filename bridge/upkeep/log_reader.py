"""Follows a log through its rotations."""

import os
import time
from collections import deque
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import TextIO

POLL_SECONDS = 0.1


def read_log(path: Path, last: int, *, follow: bool) -> Iterator[str]:
    """The last lines, reaching into the file before if need be, and then each whole line as it is written."""
    tail = deque[str](maxlen=last)
    with suppress(FileNotFoundError), _open(Path(f"{path}.1")) as earlier:
        tail.extend(earlier)
    with _open(path) as file:
        tail.extend(file)
        yield from tail
        if follow:
            yield from _until_rotated(file, path)
    while follow:
        with _open(path) as file:
            yield from _until_rotated(file, path)


def _until_rotated(file: TextIO, path: Path) -> Iterator[str]:
    pending, is_rotated = "", False
    while not is_rotated:
        time.sleep(POLL_SECONDS)
        # Checked before reading, so that the lines written just before a rotation are not missed.
        with suppress(FileNotFoundError):
            is_rotated = not os.path.samestat(path.stat(), os.fstat(file.fileno()))
        *lines, pending = (pending + file.read()).split("\n")
        yield from (f"{line}\n" for line in lines)


def _open(path: Path) -> TextIO:
    return path.open(encoding="utf-8", errors="replace")
