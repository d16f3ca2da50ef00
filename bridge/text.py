"""Makes text fit to print."""

import re
import unicodedata

# In a URL anything after `/bot<id>:` is secret. Elsewhere the length tells a token from a time of day.
_SECRET = re.compile(r"(/bot[0-9]+(?::|%3A))[\w-]+|((?<![0-9])(?<!sha)[0-9]{3,}(?::|%3A))[\w-]{16,}", re.IGNORECASE)
_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")
_COLOUR = re.compile(r"\x1b\[[0-9;]*[A-Za-z]")
_UNSEEN = ("Cc", "Cf", "Cs", "Zl", "Zp")
_MARKUP = re.compile(r"[\\`*_\[\]<>~|&]")


def redact(text: str) -> str:
    return _SECRET.sub(lambda match: f"{match[1] or match[2]}<redacted>", text)


def printable(text: str) -> str:
    """Keeps other people's text from steering a terminal."""
    return _CONTROL.sub("\ufffd", text)


def visible(text: str, also: str = "") -> str:
    """Spells out the characters that Telegram would drop, or that would reorder the ones around them."""
    hidden = {each for each in set(text) - set("\n\t") if each in also or unicodedata.category(each) in _UNSEEN}
    return text.translate({ord(each): each.encode("unicode_escape").decode() for each in hidden})


def without_colours(text: str) -> str:
    return _COLOUR.sub("", text)


def markdown_literal(text: str) -> str:
    """By character references, since a backslash in a path or a regex is shown and escapes nothing."""
    return _MARKUP.sub(lambda mark: f"&#{ord(mark[0])};", text)


def plural(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def one_line(text: str, limit: int) -> str:
    line = " ".join(text.split())
    return line if len(line) <= limit else f"{line[: limit - 1]}…"
