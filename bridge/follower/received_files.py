"""Keeps the files that the user sends, in a private folder and under names that are safe in a shell."""

import hashlib
import mimetypes
import re
import shutil
import tempfile
import time
import unicodedata
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import groupby
from pathlib import Path

from bridge.errors import ThreadlineError
from bridge.home import Home
from routing.attachments import Attachment

KEEP_SECONDS = 30 * 86_400
# File systems allow 255 bytes, and a letter of an Indian script takes three.
MAX_STEM_BYTES = 200
# For a file that comes without a name.
DEFAULT_NAMES = {
    "photo": "photo.jpg",
    "animation": "animation.mp4",
    "document": "file",
    "video": "video.mp4",
    "audio": "audio.mp3",
    "voice": "voice.ogg",
    "video_note": "video_note.mp4",
}
# Persian and Indian spelling needs these two, which cannot reorder or hide anything.
_JOINERS = "\u200c\u200d"
_MEDIA_TYPES = ("image/", "audio/", "video/")


@dataclass(frozen=True, slots=True)
class SavedFile:
    path: Path
    content: bytes = field(repr=False)

    @property
    def mime_type(self) -> str:
        """From the bytes. The name only chooses among formats that start alike, or that have no signature."""
        import puremagic  # It reads its table of signatures on import, and most turns have no file.

        named = mimetypes.guess_type(self.path)[0]
        found: list[str] = []
        with suppress(puremagic.PureError, ValueError):
            found = [each.mime_type for each in puremagic.magic_string(self.content, self.path.name) if each.mime_type]
        if named and named in found:
            return named
        # Some signatures are a few letters, which any text may start with.
        if found and self.text is None:
            return found[0]
        if named and not named.startswith(_MEDIA_TYPES):
            return named
        return "application/octet-stream" if self.text is None else "text/plain"

    @property
    def text(self) -> str | None:
        with suppress(UnicodeDecodeError):
            return None if b"\0" in self.content else self.content.decode()
        return None

    @property
    def mention(self) -> str:
        """How a model is told of it."""
        return f"[Attached file: {self.path}]"


def received_folder(home: Home) -> Path:
    discard_old(folder := home.folder("received"))
    return folder


def fetch(attachment: Attachment, download: Callable[[str], bytes], folder: Path, key: str | None = None) -> SavedFile:
    """Raises a `ThreadlineError` that names the file."""
    name = attachment.file.get("file_name") or DEFAULT_NAMES[attachment.kind]
    try:
        return save(folder, name, download(attachment.file["file_id"]), key)
    except (ThreadlineError, OSError) as error:
        raise ThreadlineError(f"{safe_name(name)} could not be fetched: {error}") from None


def safe_name(given: str) -> str:
    """No path, nothing hidden, nothing that reads as an option, and short enough for any file system."""
    base = re.split(r"[/\\]", given)[-1]
    name = "".join("".join(run) if is_safe else "_" for is_safe, run in groupby(base, _is_safe))
    name = re.sub(r"\A\W+", "", name)
    suffix = match[0] if (match := re.search(r"\.[A-Za-z0-9]{1,16}$", name)) else ""
    stem = name.removesuffix(suffix).encode()[:MAX_STEM_BYTES].decode(errors="ignore")
    return (stem or "file") + suffix


def save(folder: Path, name: str, content: bytes, key: str | None = None) -> SavedFile:
    """Each file gets a folder of its own, so that it keeps its name and replaces nothing.

    One `key` always gives the same path, for work that may be repeated after a crash.
    """
    if key is None:
        own = Path(tempfile.mkdtemp(prefix=time.strftime("%Y%m%d-"), dir=folder))
    else:
        (own := folder / hashlib.blake2b(key.encode(), digest_size=8).hexdigest()).mkdir(0o700, exist_ok=True)
    path = own / safe_name(name)
    path.touch(0o600)
    path.write_bytes(content)
    return SavedFile(path, content)


def discard_old(folder: Path) -> None:
    for each in folder.iterdir():
        with suppress(OSError):  # Another follower may be doing the same.
            if time.time() - each.stat().st_mtime > KEEP_SECONDS:
                shutil.rmtree(each)


def _is_safe(character: str) -> bool:
    """Letters, numbers, and the vowel signs and accents that combine with them."""
    return character in f"._-{_JOINERS}" or unicodedata.category(character)[0] in "LNM"
