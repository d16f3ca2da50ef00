"""Between Telegram's HTML and runs, in both directions."""

import re
from functools import lru_cache
from html import escape

from bridge.render.styled import STYLES, Look, Styled, fits, start_tag, within
from bridge.telegram.html import Formatted

_NAME = re.compile(r"<([a-z-]+)")


@lru_cache(maxsize=512)
def change(before: Look, after: Look) -> tuple[str, int, int]:
    """What it takes to go from one look to the next: the markup, its size, and the entities that it adds."""
    shared = 0
    while shared < min(len(before), len(after)) and before[shared] == after[shared]:
        shared += 1
    closed, opened = before[shared:], after[shared:]
    markup = "".join([*(f"</{name}>" for name in reversed(_NAME.findall("".join(closed)))), *opened])
    # Telegram begins each style anew wherever another entity starts, and wherever a link or a quote ends.
    restarted = STYLES.intersection(after) if opened or not STYLES.issuperset(closed) else ()
    return markup, len(markup.encode()), len({*opened, *restarted})


def to_html(styled: Styled, start: int, end: int) -> str:
    """Balanced: what is in force at `start` is opened again, and what is in force at `end` is closed."""
    text, pieces = styled.text, []
    needs_escaping = any(sign in text[start:end] for sign in "&<>")
    before: Look = ()
    for first, last, look in styled.runs(start, end):
        markup, _, _ = change(before, look)
        words = text[first:last]
        pieces.append(markup + (escape(words, quote=False) if needs_escaping else words))
        before = look
    closing, _, _ = change(before, ())
    return "".join(pieces) + closing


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
        tag, outer, last = start_tag(span), stack[-1][1], styled.looks[-1]
        if not fits(tag):
            stack.append((span.end, outer, span.attributes.get("url", "")))
            continue
        if tag in last and tag not in outer and tag not in STYLES:
            styled.write("", last[: last.index(tag)])  # Two equal custom emoji in a row must stay two.
        stack.append((span.end, within(outer, tag), ""))
    write_until(len(text))
    return styled
