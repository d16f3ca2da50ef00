"""Logs that are never appended to, and so are read whole whenever they change."""

import io
import sys
from collections.abc import Iterator
from pathlib import Path

from bridge.usage.tail import BLOCK_BYTES, MAX_LINE_BYTES
from bridge.watched_files import open_regular

COMPRESSED, DOCUMENT = ".zst", ".json"
MAX_DOCUMENT_BYTES = 2**27


def is_whole(path: str) -> bool:
    return path.endswith((COMPRESSED, DOCUMENT))


def whole_blocks(path: Path) -> Iterator[bytes]:
    """Whole lines, as from `Log.blocks`. A JSON document is one line. Raises OSError where it cannot go on."""
    with open(path, "rb", opener=open_regular) as file:
        if path.suffix == COMPRESSED:
            yield from _decompressed(file)
        elif len(document := file.read(MAX_DOCUMENT_BYTES + 1)) > MAX_DOCUMENT_BYTES:
            raise OSError(f"It is over {MAX_DOCUMENT_BYTES // 2**20} MiB")
        else:
            yield document.replace(b"\n", b" ")


def _decompressed(file: io.BufferedReader) -> Iterator[bytes]:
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
