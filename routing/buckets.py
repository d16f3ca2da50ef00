"""The three counters that the pacer's rules are made of. The caller supplies the time."""

import math
from collections import deque

from msgspec import Struct

MINUTE = 60.0
MAX_SLOWDOWN = 4


class Bucket(Struct):
    """A token bucket. A token is held from a call's grant until the call leaves, and only then is it spent.

    A held token takes up room, so however long granted calls are delayed, no more than `size` leave together.
    """

    rate: float
    size: float
    tokens: float
    counted_at: float
    held: int = 0

    def time_of(self, free_tokens: float) -> float:
        needed = free_tokens + self.held
        return self.counted_at + max(0.0, needed - self.tokens) / self.rate if needed <= self.size else math.inf

    def level(self, now: float) -> float:
        return min(self.size, self.tokens + max(0.0, now - self.counted_at) * self.rate)

    def spend(self, tokens: float, now: float) -> None:
        self.tokens = min(self.size, self.level(now) - tokens)
        self.counted_at = max(now, self.counted_at)

    def resize(self, rate: float, size: float, now: float) -> None:
        self.size = size
        self.spend(0, now)
        self.rate = rate


class LastMinute(deque[float]):
    """When each call of the last minute left."""

    def add(self, calls: int, now: float) -> None:
        """A negative number takes the newest back."""
        self.extend([now] * calls)
        for _ in range(min(-calls, len(self))):
            self.pop()
        while self and self[0] + MINUTE <= now:
            self.popleft()

    def count_at(self, now: float) -> int:
        return sum(now < at + MINUTE for at in self)

    def time_of_next(self, rate: float) -> float:
        """When the next call is due, if they are spread evenly at this many a second."""
        return self[-1] + 1 / rate if self else -math.inf

    def time_below(self, rate: float) -> float:
        """When the minute will hold fewer calls than it would at this many a second."""
        calls = max(1, round(rate * MINUTE))
        return self[-calls] + MINUTE if len(self) >= calls else -math.inf


class Slowdown(Struct, frozen=True):
    """What 429s have left: a wait, and after it a rate divided by `factor`, which halves again at `eases_at`."""

    factor: int = 1
    silent_until: float = 0.0
    eases_at: float = 0.0

    def after_429(self, wait: float, lasts: float, now: float) -> "Slowdown":
        # Calls that were refused together count once.
        factor = min(MAX_SLOWDOWN, self.factor * 2) if now >= self.silent_until else self.factor
        silent_until = max(self.silent_until, now + wait)
        return Slowdown(factor, silent_until, silent_until + lasts)

    def eased(self, lasts: float, now: float) -> "Slowdown":
        if self.factor == 1 or now < self.eases_at:
            return self
        return Slowdown(self.factor // 2, self.silent_until, self.eases_at + lasts).eased(lasts, now)
