"""Reads a log a page at a time, so that memory stays flat and the work can be shared between processes."""

import codecs
from pathlib import Path

import msgspec
from msgspec import Struct

from bridge.usage.calls import LoggedCall, rank
from bridge.usage.databases import DatabaseReader
from bridge.usage.formats import reader_of
from bridge.usage.formats.ledger import LedgerReader
from bridge.usage.paths import reason_for
from bridge.usage.reader import LogReader
from bridge.usage.sources import LINGTAI, LogFile, Stamp
from bridge.usage.sums import RateBoundaries, Sum, add_up
from bridge.usage.tail import Log, Position, whole_blocks
from bridge.watched_files import read_start

PAGE_CALLS = 25_000
PAGE_BYTES = 2**25


class PageBookmark(Struct, frozen=True, array_like=True):
    """Where reading stopped, with the stamp that the file had then and the reader's packed memory."""

    stamp: Stamp
    position: Position
    memory: bytes
    is_at_end: bool
    ends_mid_line: bool


class LogPage(Struct, frozen=True):
    # Zero says that the file was read from its start, so whatever was known of it is void.
    start: int
    bookmark: PageBookmark
    calls: bytes
    sums: list[Sum]
    # A JSON object with the rank of each call that has an id, which other pages may hold too.
    ranks: str


def read_page(log: LogFile, bookmark: PageBookmark | None, basis: RateBoundaries) -> LogPage | str:
    """Or the reason why the file cannot be read."""
    kind = LedgerReader if log.source == LINGTAI else reader_of(log.source)
    try:
        if kind.is_whole(log.path):
            return _read_whole(log, kind(), basis)
        with Log(log.path) as file:
            start, reader = 0, kind()
            if bookmark and _only_grew(file, log.stamp, bookmark):
                start, reader = bookmark.position.offset, msgspec.msgpack.decode(bookmark.memory, type=kind)
            page = _read(file, log.stamp, start, reader, basis)
        return page if page.sums else _wrong_format(Path(log.path)) or page
    except OSError as error:
        return reason_for(error)


def _wrong_format(path: Path) -> str | None:
    """Tells a file that cannot be split into lines from one that merely has no calls."""
    head = read_start(path, 4096) or b""
    if head.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return "It is UTF-16, not UTF-8"
    return "Its lines end in CR, not LF" if b"}\r{" in head else None


def _only_grew(file: Log, stamp: Stamp, bookmark: PageBookmark) -> bool:
    before = bookmark.stamp
    is_same_file = stamp == before or (stamp.inode == before.inode and stamp.size > before.size)
    if is_same_file and bookmark.ends_mid_line:
        # The last line was taken without its newline, which was right only if nothing more was added to it.
        following, _ = next(file.blocks(bookmark.position.offset), (b"", 0))
        is_same_file = following.startswith((b"\n", b"\r\n"))
    return is_same_file and file.continues(bookmark.position)


def _read(file: Log, stamp: Stamp, start: int, reader: LogReader, basis: RateBoundaries) -> LogPage:
    calls: list[LoggedCall] = []
    offset, block, is_at_end = start, b"\n", True
    for block, offset in file.blocks(start):
        calls += reader.read(block)
        if offset < file.size and (len(calls) >= PAGE_CALLS or offset - start >= PAGE_BYTES):
            is_at_end = False
            break
    memory = msgspec.msgpack.encode(reader)
    bookmark = PageBookmark(stamp, file.position(offset), memory, is_at_end, not block.endswith(b"\n"))
    return _page(start, bookmark, calls, basis)


def _read_whole(log: LogFile, reader: LogReader, basis: RateBoundaries) -> LogPage:
    if isinstance(reader, DatabaseReader):
        calls = list(reader.changed_calls(Path(log.path.removesuffix(f"#{log.session}")), log.session))
    else:
        calls = [call for block in whole_blocks(log.path) for call in reader.read(block)]
    bookmark = PageBookmark(log.stamp, Position(), msgspec.msgpack.encode(reader), is_at_end=True, ends_mid_line=False)
    return _page(0, bookmark, calls, basis)


def _page(start: int, bookmark: PageBookmark, calls: list[LoggedCall], basis: RateBoundaries) -> LogPage:
    best, ranks = {}, dict[str, int]()
    for call in calls:
        if call.id:
            its_rank = rank(call)
            if call.id not in ranks or its_rank > ranks[call.id]:
                best[call.id], ranks[call.id] = call, its_rank
    if best:
        calls = [call for call in calls if not call.id] + list(best.values())
    packed = msgspec.msgpack.encode(calls)
    return LogPage(start, bookmark, packed, add_up(calls, basis), msgspec.json.encode(ranks).decode())
