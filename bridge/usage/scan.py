"""Brings the index up to date with the logs."""

import os
import signal
import threading
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any

from bridge.errors import ThreadlineError
from bridge.usage.index import Index
from bridge.usage.pages import read_page
from bridge.usage.sources import LogFile

# Less than this is read sooner than workers can start.
PARALLEL_BYTES = 2**24
MAX_WORKERS = 4

Map = Callable[..., Iterable[Any]]
# Told how many bytes have been read, and of how many.
Progress = Callable[[int, int], object]


def scan(index: Index, logs: list[LogFile], meanwhile: Callable[[], object], progress: Progress) -> dict[str, str]:
    """Returns the files that could not be read, and why. `meanwhile` is called once it is safe to start threads."""
    index.keep_only(logs)
    pending = [log for log in logs if _is_behind(index, log)]
    remaining = {log.path: _unread_bytes(index, log) for log in pending}
    done, total, unreadable = 0, sum(remaining.values()), {}
    with _workers(len(pending) if total >= PARALLEL_BYTES else 1) as read_all:
        meanwhile()
        while pending:
            bookmarks = [index.bookmarks.get(log.path) for log in pending]
            pages = read_all(partial(read_page, basis=index.basis), pending, bookmarks)
            for log, page in zip(pending, pages, strict=True):
                if isinstance(page, str):
                    unreadable[log.path] = page
                    index.forget(log.path)
                else:
                    index.add(log, page)
                left = 0 if log.path in unreadable else _unread_bytes(index, log)
                done, remaining[log.path] = done + remaining[log.path] - left, left
                progress(done, total)
            pending = [log for log in pending if log.path not in unreadable and _is_behind(index, log)]
    return unreadable


def _is_behind(index: Index, log: LogFile) -> bool:
    bookmark = index.bookmarks.get(log.path)
    return not (bookmark and bookmark.is_at_end and bookmark.stamp == log.stamp)


def _unread_bytes(index: Index, log: LogFile) -> int:
    """A guess, for the progress bar and the number of workers."""
    bookmark = index.bookmarks.get(log.path)
    if not _is_behind(index, log):
        return 0
    is_appended = bookmark and bookmark.stamp.inode == log.stamp.inode and bookmark.position.offset < log.stamp.size
    return log.stamp.size - (bookmark.position.offset if bookmark and is_appended else 0)


@contextmanager
def _workers(files: int) -> Iterator[Map]:
    count = min(files, os.cpu_count() or 1, MAX_WORKERS)
    # A fork saves each worker the imports, but is safe only in a process with one thread.
    if count < 2 or threading.active_count() > 1:
        yield map
        return
    from concurrent.futures import BrokenExecutor, ProcessPoolExecutor
    from multiprocessing import get_context

    pool = ProcessPoolExecutor(count, get_context("fork"), _end_with_parent)
    try:
        pool.submit(int)  # The first task starts every worker.
        yield partial(pool.map, chunksize=max(1, min(16, files // 32)))
    except BrokenExecutor:
        raise ThreadlineError("a process that was reading logs was killed; free some memory and try again") from None
    finally:
        pool.shutdown(cancel_futures=True)


def _end_with_parent() -> None:
    """A worker that outlived a killed report would hold the index's lock for ever."""
    from multiprocessing import parent_process

    def watch() -> None:
        if parent := parent_process():
            parent.join()
            os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=watch, daemon=True).start()
