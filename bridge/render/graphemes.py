"""Where a text can be cut without tearing apart what a reader sees as one character."""

import re
from unicodedata import category, combining

_ZERO_WIDTH_JOINER = "\u200d"
_VIRAMA = 9
# Beside combining marks: joiners, skin tones, flag tags, Hangul vowels and finals, Thai and Lao AM, kana voicing.
_TRAILING = re.compile(
    "[\u200c\u200d\U0001f3fb-\U0001f3ff\U000e0020-\U000e007f\u1160-\u11ff\ud7b0-\ud7fb\u0e33\u0eb3\uff9e\uff9f]"
)
_FLAG_HALVES = "".join(map(chr, range(0x1F1E6, 0x1F200)))


def last_boundary(text: str, start: int, end: int) -> int:
    """The last one after `start` and up to `end`. If a single sequence fills that stretch, it is cut at `end`."""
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
