"""Keeps the files that the user sends, in a private folder and under names that are safe in a shell."""

import mimetypes
import re
import shutil
import tempfile
import time
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

KEEP_SECONDS = 30 * 86_400
MAX_STEM_BYTES = 100


@dataclass(frozen=True, slots=True)
class SavedFile:
    path: Path
    content: bytes = field(repr=False)

    @property
    def mime_type(self) -> str:
        return mimetypes.guess_type(self.path)[0] or "application/octet-stream"


def safe_name(given: str) -> str:
    """No path, nothing hidden, nothing that reads as an option, and short enough for any file system."""
    name = re.sub(r"[^\w.-]+", "_", re.split(r"[/\\]", given)[-1]).lstrip(".-")
    suffix = match[0] if (match := re.search(r"\.[A-Za-z0-9]{1,16}$", name)) else ""
    stem = name.removesuffix(suffix).encode()[:MAX_STEM_BYTES].decode(errors="ignore")
    return (stem or "file") + suffix


def save(folder: Path, name: str, content: bytes) -> SavedFile:
    """Each file gets a folder of its own, so that it keeps its name and replaces nothing."""
    path = Path(tempfile.mkdtemp(prefix=time.strftime("%Y%m%d-"), dir=folder)) / safe_name(name)
    path.touch(0o600)
    path.write_bytes(content)
    return SavedFile(path, content)


def discard_old(folder: Path) -> None:
    for each in folder.iterdir():
        with suppress(OSError):  # Another follower may be doing the same.
            if time.time() - each.stat().st_mtime > KEEP_SECONDS:
                shutil.rmtree(each)
