"""The terminals that are being followed now. Each follower holds a lock on its record, so a stale one is known."""

import fcntl
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress

import msgspec
from msgspec import Struct

from bridge.election.locks import is_locked, open_lock
from bridge.home import Home


class OpenTerminal(Struct, frozen=True):
    name: str
    agent: str
    folder: str
    # Its follower's.
    pid: int


@contextmanager
def listed(terminal: OpenTerminal, home: Home) -> Iterator[None]:
    path = home.folder("terminals") / f"{terminal.pid}.open"
    lock = open_lock(path)
    fcntl.flock(lock, fcntl.LOCK_EX)
    os.ftruncate(lock, 0)
    os.write(lock, msgspec.json.encode(terminal))
    try:
        yield
    finally:
        path.unlink(missing_ok=True)


def open_terminals(home: Home) -> Iterator[OpenTerminal]:
    for path in sorted(home.state.glob("terminals/*.open")):
        with suppress(FileNotFoundError, msgspec.DecodeError):
            terminal = msgspec.json.decode(path.read_bytes(), type=OpenTerminal)
            if is_locked(path):
                yield terminal
            else:
                path.unlink()
