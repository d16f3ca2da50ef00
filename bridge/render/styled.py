"""Text and its formatting, flattened into runs: the form that every parse mode takes before it is cut."""

import re
from bisect import bisect_right
from collections.abc import Iterator
from functools import lru_cache
from html import escape

from bridge.telegram.html import Span

# The start tags in force, outermost first. Only `within` makes one, so it is always a nesting that Telegram keeps.
Look = tuple[str, ...]

BOLD, ITALIC, STRIKE, CODE, QUOTE = "<b>", "<i>", "<s>", "<code>", "<blockquote>"
FOLD = "<blockquote expandable>"
STYLES = frozenset((BOLD, ITALIC, STRIKE, "<u>", "<tg-spoiler>"))
_TAGS = {
    "bold": BOLD,
    "italic": ITALIC,
    "strikethrough": STRIKE,
    "underline": "<u>",
    "spoiler": "<tg-spoiler>",
    "code": CODE,
    "blockquote": QUOTE,
    "expandable_blockquote": FOLD,
    "text_mention": '<a href="tg://user?id={user_id}">',
    "custom_emoji": '<tg-emoji emoji-id="{custom_emoji_id}">',
    "date_time": '<tg-time unix="{unix_time}" format="{date_time_format}">',
}

# Leaves room in a message for other tags and a full text. A longer address is shown as text.
MAX_TAG_BYTES = 4000

# What Telegram does not count as text: spaces, controls, zero-width marks, and the marks that it deletes.
BLANK = re.compile(
    "[\\s\x00-\x1f\u030a\u0333\u033f\u180e\u200b-\u200f\u2028-\u202e\u2800\ufeff\ufffc\U000e0000-\U000e007f]*+"
)


class Styled:
    """Run `n` has `looks[n]`, and lasts from `starts[n]` to the next start."""

    def __init__(self, text: str = "") -> None:
        self.starts = [0]
        self.looks: list[Look] = [()]
        self._pieces = [text]
        self.length = len(text)

    @property
    def text(self) -> str:
        if len(self._pieces) > 1:
            self._pieces = ["".join(self._pieces)]
        return self._pieces[0]

    def write(self, text: str, look: Look) -> None:
        """An empty text still ends the run before it."""
        if look != self.looks[-1]:
            self.starts.append(self.length)
            self.looks.append(look)
        self._pieces.append(text)
        self.length += len(text)

    def extend(self, other: "Styled", start: int, end: int) -> None:
        for first, last, look in other.runs(start, end):
            self.write(other.text[first:last], look)

    def part(self, start: int, end: int) -> "Styled":
        part = Styled()
        part.extend(self, start, end)
        return part

    def run_at(self, position: int) -> int:
        return bisect_right(self.starts, position) - 1

    def runs(self, start: int, end: int) -> Iterator[tuple[int, int, Look]]:
        """The runs between two positions, trimmed to them."""
        starts, last = self.starts, len(self.starts) - 1
        run = self.run_at(start)
        while start < end:
            stop = end if run == last or starts[run + 1] > end else starts[run + 1]
            yield start, stop, self.looks[run]
            start = stop
            run += 1


@lru_cache(maxsize=512)
def within(look: Look, tag: str) -> Look:
    """The look inside one more tag. Of two tags that Telegram will not nest, the outer wins."""
    quotes = tuple(outer for outer in look if outer.startswith("<blockquote"))
    anchors = [outer for outer in look[len(quotes) :] if outer not in STYLES]
    if tag.startswith("<blockquote"):
        return look if quotes else (tag, *look)
    if tag in STYLES:
        return look if tag in look or any(map(_is_verbatim, anchors)) else (*look, tag)
    if anchors:
        return look
    return (*quotes, tag) if _is_verbatim(tag) else (*look, tag)


def start_tag(span: Span) -> str:
    if span.kind == "text_link":
        return link_tag(span.attributes["url"])
    if span.kind == "pre":
        return pre_tag(span.attributes.get("language", ""))
    return _TAGS[span.kind].format_map(span.attributes)


def link_tag(url: str) -> str:
    return f'<a href="{_quoted(url)}">'


def pre_tag(language: str) -> str:
    return f'<pre><code class="language-{_quoted(language)}">' if language else "<pre>"


def is_pre(look: Look) -> bool:
    return bool(look) and look[-1].startswith("<pre")


def fits(tag: str) -> bool:
    return len(tag.encode()) <= MAX_TAG_BYTES


def _is_verbatim(tag: str) -> bool:
    return tag.startswith(("<code", "<pre", "<tg-time"))


def _quoted(value: str) -> str:
    return escape(value, quote=False).replace('"', "&quot;")
