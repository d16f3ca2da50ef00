"""Pairs runs of `*`, `_` and `~` by CommonMark's rules, but for a few places where models mean the character itself."""

import re
from dataclasses import dataclass
from functools import lru_cache
from unicodedata import category

from bridge.render.styled import BOLD, ITALIC, STRIKE

# `2*3*4`, and the stars of `src/**/*.py`.
_OPERATOR = re.compile(r"(?<=[A-Za-z0-9])\*[A-Za-z0-9]|(?<=/)\*+(?:/|\.\w)")
_NEVER_OPENS = re.compile(
    r"""
        \*(?:\.[\w{]|[/)\],]|_\w++\.\w)                    # *.py, */, count(*), *_test.py
      | ([*_])\w{1,64}\1\.[a-z]                            # *draft*.txt, _private_.py
      | (?<=[.\])])\*(?!\*) | (?<=\.)_                     # .*, [a-z]*, obj._private
      | (?<=/)(?<!\w[*_]/)(?:\*(?!\*)|_(?!_))              # src/*, pkg/_private, but not *this*/*that*
      | (?<=\\)[*_]                                        # C:\_build
      | (?<=[A-Za-z)\]])\*\*\d | (?<=\d)(?<!\d{5})\*\*\w   # size**2, 2**n
      | (?<=\b[A-Za-z])\*\*\w                              # x**n
      | \*\*/\*                                            # **/*.py
    """,
    re.VERBOSE | re.ASCII,
)
# `count(*)`.
_NEVER_CLOSES = re.compile(r"(?<=[(\[])\*(?!\*)")


@dataclass(slots=True)
class Delimiter:
    part: int
    character: str
    length: int
    can_open: bool
    can_close: bool
    unused: int


def delimiter(text: str, start: int, end: int, part: int) -> Delimiter | None:
    """None for a run that can only be literal."""
    character, length = text[start], end - start
    can_open, can_close = _flanking(text[start - 1 : start] or " ", character, text[end : end + 1] or " ")
    can_open = can_open and not _NEVER_OPENS.match(text, start)
    can_close = can_close and not _NEVER_CLOSES.match(text, start)
    if not (can_open or can_close) or (character == "~" and length != 2) or _OPERATOR.match(text, start):
        return None
    return Delimiter(part, character, length, can_open, can_close, length)


def pair(delimiters: list[Delimiter]) -> list[tuple[Delimiter, Delimiter, str]]:
    """Each opener with its closer and tag, inner pairs first. Takes what it pairs from `unused`."""
    pairs = []
    openers: list[Delimiter] = []
    # For each sort of closer, the last part at which a search failed. Never looking there again keeps this linear.
    searched: dict[tuple[str, bool, int], int] = {}
    for closer in delimiters:
        index = len(openers) - 1
        if closer.can_close and openers:
            sort = (closer.character, closer.can_open, closer.length % 3)
            floor = searched.get(sort, -1)
            while closer.unused and index >= 0 and (opener := openers[index]).part > floor:
                if opener.character == closer.character and not _breaks_rule_of_three(opener, closer):
                    used = 2 if opener.unused > 1 and closer.unused > 1 else 1
                    opener.unused -= used
                    closer.unused -= used
                    pairs.append((opener, closer, STRIKE if closer.character == "~" else BOLD if used > 1 else ITALIC))
                    del openers[index + 1 if opener.unused else index :]
                    index = len(openers)
                index -= 1
            if closer.unused:
                searched[sort] = closer.part - 1
        if closer.can_open and closer.unused:
            openers.append(closer)
    return pairs


def _breaks_rule_of_three(opener: Delimiter, closer: Delimiter) -> bool:
    is_ambiguous = opener.can_close or closer.can_open
    return is_ambiguous and (opener.length + closer.length) % 3 == 0 and closer.length % 3 != 0


@lru_cache(maxsize=1024)
def _flanking(before: str, character: str, after: str) -> tuple[bool, bool]:
    left, right = _leans_on(after, away_from=before), _leans_on(before, away_from=after)
    if character == "_":
        return left and (not right or _is_punctuation(before)), right and (not left or _is_punctuation(after))
    return left, right


def _leans_on(inner: str, away_from: str) -> bool:
    # Chinese and Japanese put no space beside `**注意：**`.
    is_set_apart = away_from.isspace() or _is_punctuation(away_from) or away_from >= "\u2e80"
    return not inner.isspace() and (is_set_apart or not _is_punctuation(inner))


def _is_punctuation(character: str) -> bool:
    return category(character)[0] in "PS"
