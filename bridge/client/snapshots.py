"""Copies a file that is to be sent, so that it can be read again for a retry and is never held in memory."""

import tempfile
from contextlib import ExitStack
from pathlib import Path
from typing import IO

from bridge.errors import ThreadlineError
from routing.methods import MAX_UPLOAD_BYTES

BLOCK_BYTES = 2**18


def snapshot(path: Path) -> IO[bytes]:
    """An unnamed copy, which the caller closes. The original may be a pipe, or a log that is still being written."""
    with path.open("rb") as original, ExitStack() as unless_whole:
        copy = unless_whole.enter_context(tempfile.TemporaryFile())
        while block := original.read(BLOCK_BYTES):
            copy.write(block)
            if copy.tell() > MAX_UPLOAD_BYTES:
                raise ThreadlineError(
                    f"{path} is over Telegram's limit of {MAX_UPLOAD_BYTES // 2**20} MiB; split or compress it"
                )
        copy.seek(0)
        unless_whole.pop_all()
        return copy
