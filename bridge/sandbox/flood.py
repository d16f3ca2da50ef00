"""Flood control: a short and a long limit on each chat's messages, and a separate one on its typing and drafts.

Telegram publishes the short limit and the one on typing. Of the long one, its maintainer has given the rate, and other
projects have reported bans from under a minute to four hours. How far a bot may run ahead of that rate is our guess.
"""

import math
from collections import defaultdict, deque
from dataclasses import dataclass

from msgspec import Struct

from bridge.sandbox.errors import ApiError

HOUR = 3600.0
# At most so many typing actions and drafts, in so many seconds.
STATUS_WINDOWS = ((20, 5.0), (40, 30.0))


@dataclass(frozen=True, slots=True)
class FloodLimits:
    chat_rate: float = 1.0
    chat_burst: int = 3
    group_per_minute: int = 20
    bot_per_second: int = 30
    first_penalty: float = 5.0
    sustained_per_minute: float = 20.0
    # How many calls a chat may be ahead of the sustained rate. One a second uses these up in five minutes.
    sustained_slack: int = 200
    first_sustained_penalty: float = 50.0


class _TokenBucket(Struct):
    rate: float
    size: int
    spent: float = 0.0
    counted_at: float = -math.inf

    def has_one(self, now: float) -> bool:
        if self.spent:
            self.spent = max(0.0, self.spent - (now - self.counted_at) * self.rate)
        self.counted_at = now
        return self.spent + 1 <= self.size


class _Penalty(Struct):
    """Grows with each offence that follows soon after the last ban's end."""

    first: float
    growth: float
    longest: float
    forgiven_after: float
    seconds: float = 0.0
    ends_at: float = -math.inf

    def impose(self, now: float) -> None:
        is_repeat = now < self.ends_at + self.forgiven_after
        self.seconds = min(self.seconds * self.growth, self.longest) if is_repeat else self.first
        self.ends_at = now + self.seconds


class _ChatLimits:
    def __init__(self, limits: FloodLimits) -> None:
        self.burst = _TokenBucket(limits.chat_rate, limits.chat_burst)
        self.burst_penalty = _Penalty(limits.first_penalty, growth=2, longest=160, forgiven_after=60)
        self.slack = _TokenBucket(limits.sustained_per_minute / 60, limits.sustained_slack)
        self.slack_penalty = _Penalty(limits.first_sustained_penalty, growth=3, longest=4 * HOUR, forgiven_after=HOUR)
        self.recent = deque[float](maxlen=limits.group_per_minute)
        self.statuses = deque[float](maxlen=max(calls for calls, _ in STATUS_WINDOWS))

    @property
    def banned_until(self) -> float:
        return max(self.burst_penalty.ends_at, self.slack_penalty.ends_at)


class FloodControl:
    def __init__(self, limits: FloodLimits) -> None:
        self._chats: dict[int, _ChatLimits] = defaultdict(lambda: _ChatLimits(limits))
        self._recent = deque[float](maxlen=limits.bot_per_second)

    def charge(self, chat_id: int, now: float) -> None:
        """For a send, an edit or any other call that changes the chat."""
        chat = self._chats[chat_id]
        if now >= chat.banned_until:
            is_crowded = _is_full(self._recent, now - 1) or (chat_id < 0 and _is_full(chat.recent, now - 60))
            if not chat.slack.has_one(now):
                chat.slack_penalty.impose(now)
            elif is_crowded or not chat.burst.has_one(now):
                chat.burst_penalty.impose(now)
            else:
                chat.slack.spent += 1
                chat.burst.spent += 1
                chat.recent.append(now)
                self._recent.append(now)
                return
        raise ApiError.flood(math.ceil(chat.banned_until - now))

    def charge_status(self, chat_id: int, now: float) -> None:
        """For typing or a draft. One too many waits until there is room, and earns no ban."""
        shown = self._chats[chat_id].statuses
        wait = max((shown[-calls] + span - now for calls, span in STATUS_WINDOWS if len(shown) >= calls), default=0)
        if wait > 0:
            raise ApiError.flood(math.ceil(wait))
        shown.append(now)


def _is_full(recent: deque[float], since: float) -> bool:
    return len(recent) == recent.maxlen and recent[0] > since
