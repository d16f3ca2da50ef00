"""Reads a log a page at a time, so that memory stays flat and the work can be shared between processes."""

import codecs
from pathlib import Path

import msgspec
from msgspec import Struct

from bridge.lingtai.tail import Log, Position
from bridge.usage.calls import Call, Reader
from bridge.usage.sources import READERS, LogFile, Stamp
from bridge.usage.sums import Sum, add_up

PAGE_CALLS = 25_000
PAGE_BYTES = 2**25


class Bookmark(Struct, frozen=True, array_like=True):
    """Where reading stopped, with the stamp that the file had then and the reader's packed memory."""

    stamp: Stamp
    position: Position
    memory: bytes
    is_at_end: bool
    ends_mid_line: bool


class Page(Struct, frozen=True):
    # Zero says that the file was read from its start, so whatever was known of it is void.
    start: int
    bookmark: Bookmark
    calls: bytes
    sums: list[Sum]
    # The id and rank of each call that other pages may hold too.
    copies: list[tuple[str, int, float]]


def read_page(log: LogFile, bookmark: Bookmark | None, thresholds: tuple[int, ...]) -> Page | str:
    """Or the reason why the file cannot be read."""
    kind = READERS[log.source]
    try:
        with Log(Path(log.path)) as file:
            start, reader = 0, kind()
            if bookmark and _only_grew(file, log.stamp, bookmark):
                start, reader = bookmark.position.offset, msgspec.msgpack.decode(bookmark.memory, type=kind)
            return _read(file, log.stamp, start, reader, thresholds)
    except OSError as error:
        return error.strerror or str(error)
    except UnicodeError:
        return "It is not UTF-8 text"


def _only_grew(file: Log, stamp: Stamp, bookmark: Bookmark) -> bool:
    before = bookmark.stamp
    is_same_file = stamp == before or (stamp.inode == before.inode and stamp.size > before.size)
    if is_same_file and bookmark.ends_mid_line:
        # The last line was taken without its newline, which was right only if nothing more was added to it.
        following, _ = next(file.blocks(bookmark.position.offset), (b"", 0))
        is_same_file = following.startswith((b"\n", b"\r\n"))
    return is_same_file and file.continues(bookmark.position)


def _read(file: Log, stamp: Stamp, start: int, reader: Reader, thresholds: tuple[int, ...]) -> Page:
    calls: list[Call] = []
    offset, block, is_at_end = start, b"\n", True
    for block, offset in file.blocks(start):
        if block.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
            raise UnicodeError
        calls += reader.read(block)
        if offset < file.size and (len(calls) >= PAGE_CALLS or offset - start >= PAGE_BYTES):
            is_at_end = False
            break
    best: dict[str, Call] = {}
    for call in calls:
        if call.id and (call.id not in best or _rank(call) > _rank(best[call.id])):
            best[call.id] = call
    if best:
        calls = [call for call in calls if not call.id or best[call.id] is call]
    memory = msgspec.msgpack.encode(reader)
    bookmark = Bookmark(stamp, file.position(offset), memory, is_at_end, not block.endswith(b"\n"))
    copies = [(call_id, *_rank(call)) for call_id, call in best.items()]
    return Page(start, bookmark, msgspec.msgpack.encode(calls), add_up(calls, thresholds), copies)


def _rank(call: Call) -> tuple[int, float]:
    """Of a call's copies, the true one has the most output, and then the earliest time."""
    return call.output, -(call.at or float("inf"))
