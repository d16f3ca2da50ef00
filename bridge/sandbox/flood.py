"""Flood control: a budget per chat and per bot, with penalties that grow for those who keep at it."""

import math
from collections import deque
from dataclasses import dataclass

from bridge.sandbox.errors import ApiError

FORGIVEN_AFTER = 60.0
LONGEST_PENALTY = 160.0


@dataclass(frozen=True, slots=True)
class FloodLimits:
    chat_rate: float = 1.0
    chat_burst: int = 3
    group_per_minute: int = 20
    bot_per_second: int = 30
    first_penalty: float = 5.0


@dataclass
class _Standing:
    tokens: float
    counted_at: float
    recent: deque[float]
    penalty: float = 0.0
    banned_until: float = -math.inf


class FloodControl:
    def __init__(self, limits: FloodLimits) -> None:
        self._limits = limits
        self._chats: dict[int, _Standing] = {}
        self._recent = deque[float](maxlen=limits.bot_per_second)

    def charge(self, chat_id: int, now: float) -> None:
        limits = self._limits
        chat = self._chats.setdefault(chat_id, _Standing(limits.chat_burst, now, deque(maxlen=limits.group_per_minute)))
        if now >= chat.banned_until:
            chat.tokens = min(limits.chat_burst, chat.tokens + (now - chat.counted_at) * limits.chat_rate)
            chat.counted_at = now
            if (
                chat.tokens >= 1
                and not _is_full(self._recent, now - 1)
                and not (chat_id < 0 and _is_full(chat.recent, now - 60))
            ):
                chat.tokens -= 1
                chat.recent.append(now)
                self._recent.append(now)
                return
            is_repeat = now < chat.banned_until + FORGIVEN_AFTER
            chat.penalty = min(chat.penalty * 2, LONGEST_PENALTY) if is_repeat else limits.first_penalty
            chat.banned_until = now + chat.penalty
        raise ApiError.flood(math.ceil(chat.banned_until - now))


def _is_full(recent: deque[float], since: float) -> bool:
    return len(recent) == recent.maxlen and recent[0] > since
