"""What Telegram's apps do to a typed text before they send it: marks are taken out, and become entities."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from bridge.sandbox.formatting import shifted
from bridge.telegram.html import Formatted, Span, checked_url

_STYLES = {"**": "bold", "__": "italic", "~~": "strikethrough", "||": "spoiler"}
_CODE = re.compile(
    r"(?<!`)(?:```(?!`)(?:(?P<language>[!-_a-~]*)\n(?!`))?(?P<pre>.+?)(?<!`)```|`(?!`)(?P<code>.+?)(?<!`)`)(?!`)",
    re.DOTALL,
)
_LINK = re.compile(r"\[(?P<label>[^\[\]]+)\]\((?P<address>[^()\s]+)\)")
# An address, a mention, a hashtag and a command keep their underscores.
_RUN_OR_NAME = re.compile(r"https?://[^\s*|]+|(?<![\w/])[@#/]\w+|(?P<run>\*+|_+|~+|\|+)")


@dataclass(frozen=True, slots=True)
class _Marked:
    """A span of the typed text, with the marks on each side of it, which run from `start` and up to `end`."""

    span: Span
    start: int
    end: int


def read_marks(typed: str) -> Formatted:
    found = list(_marked(typed))
    removed = sorted(
        place for each in found for place in (*range(each.start, each.span.start), *range(each.span.end, each.end))
    )
    spans = [shifted(each.span, removed) for each in found]
    gone = set(removed)
    return Formatted("".join(character for place, character in enumerate(typed) if place not in gone), spans)


def _marked(typed: str) -> Iterator[_Marked]:
    """Code is found first, and no other mark pairs across it."""
    done = 0
    for code in _CODE.finditer(typed):
        yield from _links_and_styles(typed, done, code.start())
        kind = "pre" if code["pre"] else "code"
        details = {"language": code["language"]} if code["language"] else {}
        yield _Marked(Span(kind, *code.span(kind), details), *code.span())
        done = code.end()
    yield from _links_and_styles(typed, done, len(typed))


def _links_and_styles(typed: str, start: int, end: int) -> Iterator[_Marked]:
    for link in _LINK.finditer(typed, start, end):
        if url := checked_url(link["address"]):
            yield _Marked(Span("text_link", *link.span("label"), {"url": url}), *link.span())
            typed = typed[: link.end("label")] + " " * (link.end() - link.end("label")) + typed[link.end() :]
    opened: dict[str, re.Match[str]] = {}
    for mark in _RUN_OR_NAME.finditer(typed, start, end):
        if opening := opened.pop(mark["run"], None):
            yield _Marked(Span(_STYLES[mark["run"]], opening.end(), mark.start()), opening.start(), mark.end())
        elif mark["run"] in _STYLES:
            opened[mark["run"]] = mark
