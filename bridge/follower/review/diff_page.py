"""A patch as one web page for a phone. It has no script, since a phone's preview runs none, and it fetches nothing."""

import re
from collections.abc import Iterator
from difflib import SequenceMatcher
from html import escape
from itertools import groupby
from pathlib import Path

from bridge.follower.review.patches import FileDiff, Line, Patch
from bridge.text import plural

# A file with more lines than this starts folded, so that a lock file does not bury the rest.
MAX_OPEN_LINES = 400
# Comparing takes time by the square of the words.
MAX_COMPARED_WORDS = 80
MIN_LIKENESS = 0.5
# A wrapped line hangs under its own indentation, up to this many columns.
MAX_HANGING = 16

_WORD = re.compile(r"\w+|\s+|.")
_ROW_CLASSES = {"+": "added", "-": "removed", " ": "kept"}
_PAGE = """<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<meta name="format-detection" content="telephone=no">
<title>{title}</title>
<style>{style}</style>
<header><h1>{title}</h1><p>{totals}</p></header>
<nav>{links}</nav>
{files}
</html>
"""


def diff_page(title: str, patch: Patch) -> str:
    links = [f'<a href="#f{index}">{_label(file)}</a>' for index, file in enumerate(patch.files)]
    if more := patch.file_count - len(links):
        links.append(f"<p>and {plural(more, 'more file')}, which are too many to show</p>")
    return _PAGE.format(
        title=escape(title),
        style=Path(__file__).with_suffix(".css").read_text(encoding="utf-8"),
        totals=totals(patch),
        links="\n".join(links),
        files="\n".join(_section(index, file) for index, file in enumerate(patch.files) if file.lines),
    )


def totals(patch: Patch) -> str:
    return f"{plural(patch.file_count, 'file')} {counts(patch.added, patch.removed)}".strip()


def counts(added: int, removed: int) -> str:
    return " ".join(f"{sign}{count:,}" for sign, count in (("+", added), ("−", removed)) if count)


def _label(file: FileDiff) -> str:
    folder, slash, name = file.path.rpartition("/")
    notes = f"<small>{escape(', '.join(file.notes))}</small>" if file.notes else ""
    return (
        f'<span class="path">{escape(folder + slash)}<b>{escape(name)}</b>{notes}</span>'
        f'<span class="counts"><ins>{counts(file.added, 0)}</ins> <del>{counts(0, file.removed)}</del></span>'
    )


def _section(index: int, file: FileDiff) -> str:
    state = " open" if len(file.lines) <= MAX_OPEN_LINES else ""
    digits = len(str(max(line.number or 0 for line in file.lines)))
    rows = "\n".join(map(_row, file.lines, _marked(file.lines)))
    return f'<details id="f{index}" style="--digits:{digits}"{state}><summary>{_label(file)}</summary>{rows}</details>'


def _row(line: Line, markup: str) -> str:
    if line.number is None:
        return f'<div class="remark">{"⋯ " if line.sign == "@" else ""}{markup}</div>'
    text = line.text.expandtabs(2)
    hanging = min(len(text) - len(text.lstrip()), MAX_HANGING)
    code = f'<code style="--indent:{hanging}">' if hanging else "<code>"
    return f'<div class="{_ROW_CLASSES[line.sign]}"><i>{line.number}</i>{code}{markup}</code></div>'


def _marked(lines: list[Line]) -> Iterator[str]:
    """Each line's markup. Removed lines are compared, in order, with the added lines that follow them."""
    for is_change, group in groupby(lines, lambda line: line.sign in "+-\\"):
        run = list(group)
        marked: dict[Line, str] = {}
        if is_change:
            removed, added = ([line for line in run if line.sign == sign] for sign in "-+")
            for old, new in zip(removed, added, strict=False):
                marked[old], marked[new] = _compared(old.text, new.text)
        yield from (marked.get(line) or escape(line.text) for line in run)


def _compared(old: str, new: str) -> tuple[str, str]:
    before, after = _WORD.findall(old), _WORD.findall(new)
    if max(len(before), len(after)) > MAX_COMPARED_WORDS:
        return escape(old), escape(new)
    matcher = SequenceMatcher(None, before, after)
    if matcher.ratio() < MIN_LIKENESS:
        return escape(old), escape(new)
    changes = matcher.get_opcodes()
    return (
        "".join(_words(before[start:end], change) for change, start, end, _, _ in changes),
        "".join(_words(after[start:end], change) for change, _, _, start, end in changes),
    )


def _words(words: list[str], change: str) -> str:
    text = escape("".join(words))
    return f"<mark>{text}</mark>" if text and change != "equal" else text
