"""Decides where a text is cut into messages."""

import re
from bisect import bisect_right
from collections.abc import Iterator
from typing import NamedTuple
from unicodedata import category, combining

from bridge.render.styled import BLANK, BOLD, Look, Styled, is_pre
from bridge.render.tags import change

# Telegram counts code points. UTF-16 units are never fewer, and are what many report it to count.
MAX_UNITS = 4096
# Past this, the message is accepted and its later formatting is lost.
MAX_ENTITIES = 100
# Text, tags and entities together; Telegram refuses link-heavy messages near 9,500. No character takes more than five
# bytes once escaped, so this also holds a message to 26,000 raw bytes, of the 32,768 allowed.
MAX_BULK = 9000
ENTITY_BULK = 20

_BLANK_LINES = re.compile(r"\n(?:\r?\n)+")
# From better to worse: between blocks, before an unindented line, before any line, after a word.
_BREAKS = [_BLANK_LINES, *map(re.compile, (r"\n(?=\S)", r"\n", r"[ \t。、，]+"))]

_ZERO_WIDTH_JOINER = "\u200d"
_VIRAMA = 9
# Beside combining marks: joiners, skin tones, flag tags, Hangul vowels and finals, Thai and Lao AM, kana voicing.
_TRAILING = re.compile(
    "[\u200c\u200d\U0001f3fb-\U0001f3ff\U000e0020-\U000e007f\u1160-\u11ff\ud7b0-\ud7fb\u0e33\u0eb3\uff9e\uff9f]"
)
_FLAG_HALVES = "".join(map(chr, range(0x1F1E6, 0x1F200)))


class Room(NamedTuple):
    units: int
    entities: int
    bulk: int


MESSAGE = Room(MAX_UNITS, MAX_ENTITIES, MAX_BULK)


def split(styled: Styled, room: Room = MESSAGE) -> Iterator[tuple[int, int]]:
    """The start and end of each message. Only stretches that Telegram would call empty are left out."""
    text, start = styled.text, 0
    breaks: dict[re.Pattern[str], list[int]] = {}
    while start < len(text):
        end = reach(styled, start, room)
        if end < len(text):
            end = _character_boundary(text, start, _best_break(styled, breaks, start, end, room))
        if not BLANK.fullmatch(text, start, end):
            yield start, end
        start = end


def reach(styled: Styled, start: int, room: Room = MESSAGE) -> int:
    """How far one message can go from `start`."""
    max_units, max_entities, max_bulk = room
    window = styled.text[start : start + max_units].encode("utf-16-le")[: 2 * max_units]
    end = start + len(window.decode("utf-16-le", "ignore"))
    before: Look = ()
    entities, farthest = 0, start + max_bulk
    for first, last, look in styled.runs(start, end):
        _, size, added = change(before, look)
        entities += added
        farthest -= size + added * ENTITY_BULK
        if entities > max_entities or farthest < last:
            return first if entities > max_entities else max(first, farthest)
        before = look
    return end


def _best_break(styled: Styled, breaks: dict[re.Pattern[str], list[int]], start: int, limit: int, room: Room) -> int:
    """A break that leaves the message less than half full is taken only to keep whole what follows it."""
    for kind in _BREAKS:
        if kind not in breaks:  # Most texts never need the finer kinds.
            breaks[kind] = _places(styled, kind)
        places = breaks[kind]
        index = bisect_right(places, limit)
        if index and (place := places[index - 1]) > start:
            following = places[index] if index < len(places) else len(styled.text)
            if 2 * place >= start + limit or following <= reach(styled, place, room):
                return place
    return limit


def _places(styled: Styled, kind: re.Pattern[str]) -> list[int]:
    text = styled.text
    if kind is not _BLANK_LINES:
        return [found.end() for found in kind.finditer(text)]
    blocks = {gap.end() for gap in _BLANK_LINES.finditer(text) if not is_pre(styled.looks[styled.run_at(gap.start())])}
    below_headings: list[int] = []
    for start, end, look in styled.runs(0, len(text)):
        if is_pre(look):
            blocks.update((start, end + 1 if text.startswith("\n", end) else end))
        elif BOLD in look and text[start - 1 : start] in ("", "\n") and text.startswith("\n", end):
            below_headings += (end + 1, end + 2)
    return sorted(blocks.difference(below_headings))  # A heading stays with what it heads.


def _character_boundary(text: str, start: int, end: int) -> int:
    """The last place up to `end` that does not tear what a reader sees as one character. Failing that, `end`."""
    cut = end
    while cut > start and _joined(text[cut - 1], text[cut]):
        cut -= 1
    if text[cut] in _FLAG_HALVES:
        cut -= (cut - start - len(text[start:cut].rstrip(_FLAG_HALVES))) % 2
    return cut if cut > start else end


def _joined(before: str, after: str) -> bool:
    return before != "\n" and (
        category(after).startswith("M")
        or bool(_TRAILING.match(after))
        or before == _ZERO_WIDTH_JOINER
        or combining(before) == _VIRAMA
        or before + after == "\r\n"
    )
