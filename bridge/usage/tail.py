"""Reads a JSON Lines log in blocks of whole lines, in bounded memory, even while another program appends to it."""

import codecs
import io
import json
import os
import sys
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import Any, BinaryIO

import msgspec
from msgspec import Struct

from bridge.json_values import table
from bridge.watched_files import open_regular, read_start

BLOCK_BYTES = 2**18
MAX_LINE_BYTES = 2**23
MAX_DOCUMENT_BYTES = 2**27
COMPRESSED, DOCUMENT = ".zst", ".json"
_MARK_BYTES = 512


class Position(Struct, frozen=True, array_like=True):
    """An offset, and a checksum of the bytes at both ends of what was read. It survives a copy of the file."""

    offset: int = 0
    mark: int = 0


class Log(io.FileIO):
    """One look at the file: what is appended after it was opened waits for the next."""

    def __init__(self, path: Path | str) -> None:
        super().__init__(os.fspath(path), opener=open_regular)
        self.size = os.fstat(self.fileno()).st_size

    def position(self, offset: int) -> Position:
        length = min(offset, _MARK_BYTES)
        return Position(offset, zlib.crc32(self._read(0, length) + self._read(offset - length, length)))

    def continues(self, position: Position) -> bool:
        """False once the file was truncated or replaced, even if it has since grown past the old offset."""
        return position.offset <= self.size and self.position(position.offset) == position

    def blocks(self, offset: int) -> Iterator[tuple[bytes, int]]:
        """Whole lines, with the offset that follows them. Of a line over the limit, only its start is given."""
        while block := self._read(offset, min(BLOCK_BYTES, self.size - offset)):
            if length := block.rfind(b"\n") + 1:
                block = block[:length]
            else:
                line_end = self._line_end(offset + len(block))
                length = (line_end or self.size) - offset
                block = self._read(offset, length) if length <= MAX_LINE_BYTES else block
                # A last line with no newline is still being written, unless it is already a whole object.
                if line_end is None and not (block.rstrip().endswith(b"}") and read_object(block)):
                    return
            offset += length
            yield block, offset

    def blocks_backwards(self) -> Iterator[tuple[bytes, int]]:
        """Whole lines from the end, with the offset at which they start. A line over the limit is cut or left out."""
        end, length = self.size, BLOCK_BYTES
        while end > 0:
            start = max(0, end - length)
            block = self._read(start, end - start)
            skip = block.find(b"\n", 0, len(block) - 1) + 1 if start else 0
            if skip or not start:
                yield block[skip:], start + skip
                end, length = start + skip, BLOCK_BYTES
            elif length < MAX_LINE_BYTES:
                length *= 2
            else:
                end = start

    def _line_end(self, offset: int) -> int | None:
        while block := self._read(offset, min(BLOCK_BYTES, self.size - offset)):
            if length := block.find(b"\n") + 1:
                return offset + length
            offset += len(block)
        return None

    def _read(self, offset: int, length: int) -> bytes:
        return os.pread(self.fileno(), max(0, length), offset)


def whole_blocks(path: str) -> Iterator[bytes]:
    """Whole lines, as from `Log.blocks`. A JSON document is one line. Raises OSError where it cannot go on."""
    with open(path, "rb", opener=open_regular) as file:
        if path.endswith(COMPRESSED):
            yield from decompressed(file)
        elif len(document := file.read(MAX_DOCUMENT_BYTES + 1)) > MAX_DOCUMENT_BYTES:
            raise OSError(f"It is over {MAX_DOCUMENT_BYTES // 2**20} MiB")
        else:
            yield document.replace(b"\n", b" ")


def decompressed(file: BinaryIO) -> Iterator[bytes]:
    # Imported here, since most reports meet no compressed file that is new.
    if sys.version_info >= (3, 14):
        from compression import zstd
    else:
        from backports import zstd  # type: ignore[import-not-found, unused-ignore]

    try:
        with zstd.ZstdFile(file) as text:
            while block := text.read(BLOCK_BYTES):
                rest = text.readline(MAX_LINE_BYTES)
                yield block + rest
                while rest and not rest.endswith(b"\n"):
                    rest = text.readline(MAX_LINE_BYTES)
    except (zstd.ZstdError, EOFError):
        raise OSError("It is damaged") from None


def lines_with(block: bytes, *words: bytes) -> list[bytes]:
    """The lines that hold any of the words, in order. Searching is many times faster than splitting and parsing."""
    spans = set()
    for word in words:
        end = 0
        while (found := block.find(word, end)) >= 0:
            end = block.find(b"\n", found) + 1 or len(block)
            spans.add((block.rfind(b"\n", 0, found) + 1, end))
    return [block[start:end] for start, end in sorted(spans)]


def read_object_in(path: Path) -> dict[str, Any]:
    return read_object(read_start(path, MAX_LINE_BYTES) or b"")


def read_object(document: bytes) -> dict[str, Any]:
    """Empty unless the document is a JSON object."""
    try:
        value = msgspec.json.decode(document)
    except (ValueError, RecursionError):
        # Python writes NaN and lone surrogates, which are not JSON, and this also reads past a BOM.
        try:
            value = json.loads(document.removeprefix(codecs.BOM_UTF8).decode(errors="replace"))
        except (ValueError, RecursionError):
            return {}
    return table(value)
