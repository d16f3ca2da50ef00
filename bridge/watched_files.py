"""Polls other programs' files for the price of a `stat`."""

import os
import stat
import time
from collections.abc import Callable
from pathlib import Path
from typing import Generic, TypeVar

T = TypeVar("T")

MAX_BYTES = 2**20
# Timestamps are coarse: a file this young could change again and keep its stamp.
SETTLED_NANOSECONDS = 2 * 10**9


class Changes:
    def __init__(self, path: Path) -> None:
        self._path = path
        self._stamp: object = None

    def may_have_changed(self) -> bool:
        """Since the last time that this was asked."""
        try:
            status = self._path.stat()
        except OSError as error:
            before, self._stamp = self._stamp, error.errno
            return before != self._stamp
        stamp = status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns
        is_settled = abs(time.time_ns() - status.st_ctime_ns) > SETTLED_NANOSECONDS
        before, self._stamp = self._stamp, stamp if is_settled else None
        return before != stamp


class WatchedFile(Generic[T]):
    def __init__(self, path: Path, parse: Callable[[bytes], T]) -> None:
        self._path = path
        self._parse = parse
        self._changes = Changes(path)
        self._value: T | None = None

    def read(self) -> T | None:
        """The parsed start of the file, or None if it is missing or unreadable."""
        if self._changes.may_have_changed():
            content = read_start(self._path)
            self._value = None if content is None else self._parse(content)
        return self._value


def read_start(path: Path, limit: int = MAX_BYTES) -> bytes | None:
    try:
        with open(path, "rb", opener=open_regular) as file:
            return file.read(limit)
    except OSError:
        return None


def open_regular(path: str, flags: int) -> int:
    """An opener that refuses pipes and devices, on which a read could wait for ever."""
    descriptor = os.open(path, flags | os.O_NONBLOCK)
    if not stat.S_ISREG(os.fstat(descriptor).st_mode):
        os.close(descriptor)
        raise OSError(0, "Not a regular file", path)
    return descriptor
