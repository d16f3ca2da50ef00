"""Puts back the marks that Telegram's apps take out of typed text.

An app sends `fix __init__.py` as `fix init.py`, with an entity that says which letters are italic. The marks here are
the ones that the apps read. Underline and quotes are only ever chosen from a menu, so they get Markdown's usual forms.
"""

import re
from bisect import bisect_left
from collections.abc import Iterable
from dataclasses import dataclass, replace
from itertools import accumulate

from routing.calls import Json

QUOTE = "> "
FENCE = "```"
# Where two cover the same text, the earlier is the outer.
STYLES = {
    "bold": ("**", "**"),
    "italic": ("__", "__"),
    "underline": ("<u>", "</u>"),
    "strikethrough": ("~~", "~~"),
    "spoiler": ("||", "||"),
}
_QUOTES = ("blockquote", "expandable_blockquote")
_OUTER_FIRST = (*_QUOTES, "text_link", *STYLES, "pre", "code")
# The apps read `handlers[name](event.data)` as a link, and complete its address like this.
_COMPLETED_ADDRESS = re.compile(r"http://([^/:@]+)/")


@dataclass(frozen=True, slots=True)
class _Span:
    """Counts code points, where an entity counts UTF-16 units."""

    kind: str
    start: int
    end: int
    entity: Json


def with_marks(text: str, entities: Iterable[Json]) -> str:
    marks: list[tuple[tuple[int, int, int], str, _Span]] = []
    for depth, span in enumerate(_spans(text, entities), 1):
        opening, closing = _marks_around(span, text)
        # At one place, what ends comes before what starts, and the inner ends first.
        marks += [((span.start, 1, depth), opening, span), ((span.end, 0, -depth), closing, span)]
    pieces, done, line_start = [], 0, "\n"
    for (place, is_opening, _), mark, span in sorted(marks, key=lambda each: each[0]):
        pieces.append((text[done:place] + mark).replace("\n", line_start))
        done = place
        if span.kind in _QUOTES:
            line_start = f"\n{QUOTE}" if is_opening else "\n"
    return "".join(pieces) + text[done:]


def link_marks(url: str) -> tuple[str, str]:
    completed = _COMPLETED_ADDRESS.fullmatch(url)
    return "[", f"]({completed[1] if completed else url})"


def fence_marks(code: str, language: str) -> tuple[str, str]:
    return f"{FENCE}{language}\n", FENCE if code.endswith("\n") else f"\n{FENCE}"


def _spans(text: str, entities: Iterable[Json]) -> list[_Span]:
    """Outer ones first. Telegram cuts a style wherever another entity starts, so the pieces are joined again."""
    if not (marked := [entity for entity in entities if entity["type"] in _OUTER_FIRST]):
        return []
    units = [0, *accumulate(2 if character > "\uffff" else 1 for character in text)]
    spans: list[_Span] = []
    for entity in sorted(marked, key=lambda entity: (entity["type"], entity["offset"])):
        kind, first = entity["type"], entity["offset"]
        start, end = (min(bisect_left(units, unit), len(text)) for unit in (first, first + entity["length"]))
        if kind in _QUOTES:
            end = start + len(text[start:end].rstrip("\n"))
        if kind in STYLES and spans and spans[-1].kind == kind and start <= spans[-1].end:
            spans[-1] = replace(spans[-1], end=max(end, spans[-1].end))
        elif start < end:
            spans.append(_Span(kind, start, end, entity))
    return sorted(spans, key=lambda s: (s.start, s.kind not in _QUOTES, -s.end, _OUTER_FIRST.index(s.kind)))


def _marks_around(span: _Span, text: str) -> tuple[str, str]:
    match span.kind:
        case "code":
            return "`", "`"
        case "pre":
            code, language = text[span.start : span.end], span.entity.get("language", "")
            neighbours = text[max(span.start - 1, 0) : span.start] + text[span.end : span.end + 1]
            is_inside_a_line = neighbours.strip("\n") and not language and "\n" not in code
            return (FENCE, FENCE) if is_inside_a_line else fence_marks(code, language)
        case "text_link":
            return link_marks(span.entity["url"])
        case kind if kind in _QUOTES:
            return QUOTE, ""
        case kind:
            return STYLES[kind]
