"""A model call as any agent's log tells it."""

from enum import StrEnum
from functools import lru_cache
from typing import Any

from msgspec import Struct

from bridge.cards.events import MAX_TIME
from bridge.costs.pricing import USUAL_TERMS, Terms, Tokens

CONVERSATION, DELEGATION, PLANNING = "Conversation", "Delegation", "Planning"
# Raise this when a reader gives a call another id than before, or a follower will report that call again.
ID_VERSION = 1


class LogGap(StrEnum):
    """What a call's log leaves out, so that its cost is a lower bound."""

    COUNTS = "token counts unknown"
    CACHE_READS = "cache reads not logged"
    COMPACTION = "a compaction's tokens are not logged"
    SEARCH = "the tokens of a web search are not logged"
    FILE = "a log cannot be read"
    # No call at all. It shares the id of one that seemed unread, and takes its place, since the counts were found.
    NOTHING = "nothing"


_ALL_READ = (None, LogGap.NOTHING)


class LoggedCall(Struct, array_like=True, omit_defaults=True, gc=False):
    """`input` includes `cached` and `cache_write`, which includes `cache_write_1h`. None means not logged."""

    # The same in every copy of the call, in any file. None where each line is a call of its own.
    id: str | None
    at: float | None
    model: str | None
    activity: str
    input: int = 0
    cached: int = 0
    output: int = 0
    reasoning: int = 0
    cache_write: int | None = None
    cache_write_1h: int | None = None
    terms: Terms | None = None
    # If this is set, a count of zero may stand for one that is unknown.
    unread: LogGap | None = None
    # The agent's own word for the cost.
    dollars: float | None = None

    @property
    def tokens(self) -> Tokens:
        return known_part(
            Tokens(self.input, self.cached, self.output, self.cache_write, self.cache_write_1h), self.unread
        )


def known_part(tokens: Tokens, unread: str | None) -> Tokens:
    if not unread:
        return tokens
    cached = tokens.cached if tokens.input and unread != LogGap.CACHE_READS else None
    return Tokens(tokens.input or None, cached, tokens.output or None, tokens.cache_write, tokens.cache_write_1h)


def unread_of(sent: int | None, cached: int | None, *others: int | None) -> LogGap | None:
    """For logs whose input includes the cache reads. No real call has an input of zero."""
    if cached is None and sent:
        return LogGap.CACHE_READS
    return LogGap.COUNTS if not sent or None in others else None


def unreadable_log(session: str) -> LoggedCall:
    """Stands for whatever calls a session's unreadable files and lines hold."""
    return LoggedCall(f"unreadable:{session}", None, None, CONVERSATION, unread=LogGap.FILE)


def rank(call: LoggedCall) -> int:
    """Of a call's copies, the true one has the most output, then all its counts, and then the earliest time."""
    return (2 * call.output + (call.unread in _ALL_READ)) * MAX_TIME - int(call.at or MAX_TIME)


@lru_cache(maxsize=256)
def terms_of(*facts: Any, **named: Any) -> Terms | None:
    """None for the usual terms, which keeps the usual call small."""
    terms = Terms(*facts, **named)
    return None if terms == USUAL_TERMS else terms
