"""Reads git's patch text into what may be shown of it: no secrets, no unseen characters and no endless lines.

unidiff fails on a path that holds " b/" and leaves quoted paths as they are, so this does without it.
"""

import re
from collections.abc import Iterator

from msgspec import Struct

from bridge.cards.redaction import cut
from bridge.follower.secret_files import is_secret_file, without_secrets
from bridge.text import visible

# For `git diff`, so that the user's settings do not change the form of the patch.
PATCH_OPTIONS = (
    *("--patch", "--find-renames", "--no-color", "--no-ext-diff", "--no-textconv", "--submodule=short"),
    *("--src-prefix=a/", "--dst-prefix=b/", "--no-relative"),
)
MAX_FILES = 1000
MAX_LINES = 20_000
MAX_FILE_LINES = 3000
MAX_COLUMNS = 1000
MAX_CHARACTERS = 2_000_000

_FILE_START = re.compile(r"^diff --git ", re.MULTILINE)
_HUNK_START = re.compile(r"^@@ -(\d+)\S* \+(\d+)\S* @@ ?(.*)\n", re.MULTILINE)
_HEADER = re.compile(
    r"^((?:old|new|new file|deleted file) mode|(?:rename|copy) (?:from|to)|index|Binary files) (.*)", re.MULTILINE
)
_KINDS = {"100755": "executable", "120000": "link", "160000": "submodule"}
# Secrets are found before a line is cut, so that the cut cannot leave half of one unrecognised.
_LOOK_AHEAD = 500


class Line(Struct, frozen=True):
    # "+", "-" or " " as in the patch, "@" for the start of a hunk, or "\\" for a remark.
    sign: str
    text: str
    # A removed line has its old number, and any other its new one.
    number: int | None = None


class FileDiff(Struct, frozen=True):
    path: str
    notes: list[str]
    added: int
    removed: int
    lines: list[Line]


class Patch(Struct, frozen=True):
    files: list[FileDiff]
    # These count the files past the limit too.
    file_count: int
    added: int
    removed: int


def read_patch(text: str) -> Patch:
    sections = _FILE_START.split(text)[1:]
    files: list[FileDiff] = []
    lines_left, characters_left = MAX_LINES, MAX_CHARACTERS
    for section in sections[:MAX_FILES]:
        files.append(file := _read_file(section, min(lines_left, MAX_FILE_LINES), characters_left))
        lines_left -= len(file.lines)
        characters_left -= sum(len(line.text) for line in file.lines)
    counts = [_count(section) for section in sections]
    return Patch(files, len(sections), sum(added for added, _ in counts), sum(removed for _, removed in counts))


def shown_path(path: str) -> str:
    return visible(path).replace("\n", r"\n")


def _read_file(section: str, max_lines: int, max_characters: int) -> FileDiff:
    head = section.partition("\n@@")[0]
    header = dict(_HEADER.findall(head))
    source = _unquoted(header.get("rename from") or header.get("copy from") or "")
    # Unless the file has moved, the first line is the same path twice.
    paths = head.partition("\n")[0]
    path = _unquoted(
        header.get("rename to") or header.get("copy to") or paths[len(paths) // 2 + 1 :].replace("b/", "", 1)
    )
    notes = list(_notes(header, shown_path(source)))
    lines: list[Line] = []
    if is_secret_file(path) or is_secret_file(source):
        notes.append("secret, so its lines are not shown")
    else:
        for line in _lines(section):
            max_characters -= len(line.text)
            if len(lines) >= max_lines or max_characters < 0:
                notes.append("too long to show in full")
                break
            lines.append(line)
    texts = list(without_secrets(path, (line.text for line in lines)))
    if any(line.sign == "+" and line.text != text for line, text in zip(lines, texts, strict=True)):
        notes.append("adds what looks like a secret")
    lines = [
        Line(line.sign, cut(visible(text), MAX_COLUMNS), line.number) for line, text in zip(lines, texts, strict=True)
    ]
    return FileDiff(shown_path(path), notes, *_count(section), lines)


def _notes(header: dict[str, str], source: str) -> Iterator[str]:
    if source:
        yield f"{'renamed' if 'rename from' in header else 'copied'} from {source}"
    if mode := header.get("new file mode"):
        yield f"new {_KINDS.get(mode, '')}".strip()
    if mode := header.get("deleted file mode"):
        yield f"deleted {_KINDS.get(mode, '')}".strip()
    if mode := header.get("new mode"):
        yield "now executable" if _KINDS.get(mode) == "executable" else "no longer executable"
    if (kind := _KINDS.get(header.get("index", "").rpartition(" ")[2])) in ("link", "submodule"):
        yield kind
    if "Binary files" in header:
        yield "binary"


def _lines(section: str) -> Iterator[Line]:
    parts = _HUNK_START.split(section)[1:]
    for index in range(0, len(parts), 4):
        old_start, new_start, heading, body = parts[index : index + 4]
        old, new = int(old_start), int(new_start)
        rows = body.removesuffix("\n").split("\n")
        # A carriage return is worth showing only where it may be what has changed.
        line_end = "\r" if all(row.endswith("\r") for row in rows if not row.startswith("\\")) else ""
        yield Line("@", heading.strip())
        for row in rows:
            sign, text = row[:1] or " ", row[1 : MAX_COLUMNS + _LOOK_AHEAD].removesuffix(line_end)
            if sign == "\\":
                yield Line(sign, "No line break at the end")
                continue
            yield Line(sign, text, old if sign == "-" else new)
            if sign != "+":
                old += 1
            if sign != "-":
                new += 1


def _count(section: str) -> tuple[int, int]:
    hunks = section.partition("\n@@")[2]
    return hunks.count("\n+"), hunks.count("\n-")


def _unquoted(path: str) -> str:
    """Git writes an unusual path as a C string."""
    if not path.startswith('"'):
        return path
    return path[1:-1].encode(errors="replace").decode("unicode_escape").encode("latin-1").decode(errors="replace")
