"""Kernel file locks. They pass to a waiting process at once, and cannot outlive their holder."""

import fcntl
import os
from pathlib import Path


def open_lock(path: Path) -> int:
    return os.open(path, os.O_RDWR | os.O_CREAT, 0o600)


def try_lock(fd: int, mode: int = fcntl.LOCK_EX) -> bool:
    try:
        fcntl.flock(fd, mode | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True


def is_locked(path: Path) -> bool:
    fd = open_lock(path)
    try:
        return not try_lock(fd)
    finally:
        os.close(fd)
