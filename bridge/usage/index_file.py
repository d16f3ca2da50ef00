"""The index's file, which is trusted only if it is exactly as the last report left it."""

import fcntl
import os
import sqlite3
from collections.abc import Iterator
from contextlib import AbstractContextManager, closing, contextmanager
from pathlib import Path

from bridge.usage.index import SCHEMA, Index

# Raise this with any change to the schema, to the sums or to what a reader makes of a line.
VERSION = 3


@contextmanager
def open_index(path: Path, *, rebuild: bool = False) -> Iterator[Index]:
    """Waits for any other report. SQLite misses damage within a row, so the lock file holds the index's stamp."""
    with os.fdopen(os.open(path.with_suffix(".lock"), os.O_RDWR | os.O_CREAT, 0o600), "r+b", buffering=0) as lock_file:
        fcntl.flock(lock_file, fcntl.LOCK_EX)
        is_new = rebuild or not path.exists() or lock_file.read() != _stamp(path)
        if is_new:
            path.unlink(missing_ok=True)
            path.with_name(f"{path.name}-journal").unlink(missing_ok=True)
            path.touch(mode=0o600)
        with _connect(path, is_new) as index:
            yield index
        lock_file.seek(0)
        lock_file.write(_stamp(path))
        lock_file.truncate()


def temporary_index() -> AbstractContextManager[Index]:
    return _connect("", is_new=True)


@contextmanager
def _connect(path: Path | str, is_new: bool) -> Iterator[Index]:
    with closing(sqlite3.connect(path)) as db, db:
        # Some builds overwrite whatever is deleted, which doubles the cost of forgetting a file.
        db.executescript("PRAGMA cache_size = -16000; PRAGMA secure_delete = OFF")
        if is_new:
            db.executescript(f"BEGIN; {SCHEMA} COMMIT")
        yield Index(db)


def _stamp(path: Path) -> bytes:
    status = path.stat()
    return f"{VERSION} {status.st_ino} {status.st_size} {status.st_mtime_ns}".encode()
