"""Between Telegram's HTML and runs, in both directions."""

import re
from functools import lru_cache
from html import escape
from typing import NamedTuple

from bridge.render.styled import (
    BOLD,
    CODE,
    ITALIC,
    QUOTE,
    STRIKE,
    STYLES,
    Look,
    Styled,
    fits,
    link_tag,
    pre_tag,
    within,
)
from bridge.telegram.html import Formatted, Span

_TAGS = {
    "bold": BOLD,
    "italic": ITALIC,
    "strikethrough": STRIKE,
    "underline": "<u>",
    "spoiler": "<tg-spoiler>",
    "code": CODE,
    "blockquote": QUOTE,
    "expandable_blockquote": "<blockquote expandable>",
    "text_mention": '<a href="tg://user?id={user_id}">',
    "custom_emoji": '<tg-emoji emoji-id="{custom_emoji_id}">',
    "date_time": '<tg-time unix="{unix_time}" format="{date_time_format}">',
}
_NAME = re.compile(r"<([a-z-]+)")


class Change(NamedTuple):
    """What it takes to go from one look to the next."""

    markup: str
    size: int
    entities: int


@lru_cache(maxsize=512)
def change(before: Look, after: Look) -> Change:
    shared = 0
    while shared < min(len(before), len(after)) and before[shared] == after[shared]:
        shared += 1
    closed, opened = before[shared:], after[shared:]
    markup = "".join([*(f"</{name}>" for name in reversed(_NAME.findall("".join(closed)))), *opened])
    # Telegram begins each style anew wherever another entity starts, and wherever a link or a quote ends.
    restarted = STYLES.intersection(after) if opened or not STYLES.issuperset(closed) else ()
    return Change(markup, len(markup.encode()), len({*opened, *restarted}))


def to_html(styled: Styled, start: int, end: int) -> str:
    """Balanced: what is in force at `start` is opened again, and what is in force at `end` is closed."""
    text, pieces = styled.text, []
    before: Look = ()
    for first, last, look in styled.runs(start, end):
        pieces.append(change(before, look).markup + escape(text[first:last], quote=False))
        before = look
    return "".join(pieces) + change(before, ()).markup


def from_spans(parsed: Formatted) -> Styled:
    styled, text, position = Styled(), parsed.text, 0
    # For each open span: its end, its look, and an address to show after it.
    stack: list[tuple[int, Look, str]] = [(len(text) + 1, (), "")]

    def write_until(end: int) -> None:
        nonlocal position
        while True:
            stop, look, address = stack[-1]
            if position < min(stop, end):
                styled.write(text[position : min(stop, end)], look)
                position = min(stop, end)
            if stop > end:
                return
            stack.pop()
            if address:
                styled.write(f" ({address})", look)

    for span in parsed.spans:
        write_until(span.start)
        tag, outer, last = _start_tag(span), stack[-1][1], styled.looks[-1]
        if not fits(tag):
            stack.append((span.end, outer, span.attributes.get("url", "")))
            continue
        if tag in last and tag not in outer and tag not in STYLES:
            styled.write("", last[: last.index(tag)])  # Two equal custom emoji in a row must stay two.
        stack.append((span.end, within(outer, tag), ""))
    write_until(len(text))
    return styled


def _start_tag(span: Span) -> str:
    if span.kind == "text_link":
        return link_tag(span.attributes["url"])
    if span.kind == "pre":
        return pre_tag(span.attributes.get("language", ""))
    return _TAGS[span.kind].format_map(span.attributes)
