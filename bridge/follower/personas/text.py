"""Sizes text, and frames other people's words so that they cannot pass for ours."""

import json
import re
from typing import TypeVar

from bridge.text import one_line
from routing.utf16 import well_formed

T = TypeVar("T")

IMAGE_TOKENS = 1100
# Only our own lines start at the margin.
MARGIN = "\n  | "

_CONTROL = re.compile("[\x00-\x08\x0e-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


def estimate(text: str) -> int:
    """Tokens, on the high side: about right for Chinese, and double for English."""
    return max(1, (len(text.encode(errors="replace")) + 1) // 2)


def mended(value: T) -> T:
    """JSON can spell half of a surrogate pair, which UTF-8, and so the store, cannot hold."""
    whole: T = json.loads(well_formed(json.dumps(value, ensure_ascii=False)))
    return whole


def framed(text: str) -> str:
    return MARGIN.join(_CONTROL.sub("", line) for line in text.splitlines())


def clean_line(text: str, limit: int) -> str:
    return one_line(_CONTROL.sub("", text), limit)


def quoted(text: str, limit: int) -> str:
    return json.dumps(clean_line(text, limit), ensure_ascii=False)


def clipped(text: str, tokens: int) -> str:
    """Framed text within that many tokens: as much of its head as of its tail, around a note of its size."""
    if estimate(text) <= tokens:
        return text
    note, raw = f" […cut from {len(text)} characters…] ", text.encode()
    half = max(1, tokens - estimate(note))
    # The head must not end inside a margin, or the rest would start a line.
    head = re.sub(r"\n(?: {0,2}|  \|)\Z", "", raw[:half].decode(errors="ignore"))
    return head + note + raw[-half:].decode(errors="ignore")
