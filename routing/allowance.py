"""When one chat has room for another call. Who gets that call is the pacer's business.

Telegram has two limits on a chat's messages: about one a second, and about a third of that for a bot that keeps at it.
The second is unpublished, and is enforced with bans of hours. So there are two buckets: a burst that refills at the
chat's rate, and a reserve that refills at the sustained rate. Answers draw on both. Background work leaves the burst's
last token and half of the reserve to them, and never takes the last minute past the sustained rate. A follower's own
edits may be answers or mere progress, so they go at once too, but only from the reserve's upper half. So do albums.

Typing and drafts have limits of their own in Telegram, and a budget of their own here.
"""

import math

from msgspec import Struct

from routing.buckets import MINUTE, Bucket, LastMinute, Slowdown

# Private chats let short bursts pass. A group's limit is a count per minute, which any burst would overrun.
PRIVATE_BURST = 2
# Shares of the chat's rate. A group's rate is the sustained one already.
SUSTAINED_SHARE = 1 / 3
BACKGROUND_SHARE = 1 / 5
# Of the background's share, what is kept for a running turn in the thread that the owner last used.
PROGRESS_SHARE = 2 / 3
# It goes on until the last minute holds this much of the sustained rate, as when several turns end together. The
# reserve still bounds it in the long run.
PROGRESS_BUSY_SHARE = 1.5
# So much of the background's share may go back to back, as at the start of a turn. The rest is spread evenly.
UNSPACED_SHARE = 1 / 3
# The reserve holds this many seconds of the chat's rate.
RESERVE_SECONDS = 120.0
MIN_RESERVE = 4
SLOWDOWN_SECONDS = 3 * 3600.0
MAX_CALLS_REMEMBERED = 100

# At the default rate that is at most 37 in 30 s, where Telegram takes 40.
STATUS_SHARE = 1.1
STATUS_BURST = 4
STATUS_SLOWDOWN_SECONDS = MINUTE


class ChatUsage(Struct, frozen=True):
    """What a chat has used, for the next leader to start from."""

    calls: tuple[float, ...]
    background_calls: tuple[float, ...]
    # The tokens in the two buckets, at `counted_at`.
    burst: float
    reserve: float
    counted_at: float
    slowdown: Slowdown

    def shifted(self, seconds: float) -> "ChatUsage":
        """The same on a clock that is this far ahead."""
        slowdown = self.slowdown
        return ChatUsage(
            tuple(at + seconds for at in self.calls),
            tuple(at + seconds for at in self.background_calls),
            self.burst,
            self.reserve,
            self.counted_at + seconds,
            Slowdown(slowdown.factor, slowdown.silent_until + seconds, slowdown.eases_at + seconds),
        )


class Allowance(Struct, frozen=True):
    """A chat's budget at one moment. After a 429, `rate` stays below `full_rate` for `slowed_for` seconds or more."""

    chat_id: int
    tokens: float
    burst: int
    rate: float
    full_rate: float
    slowed_for: float
    flood_wait: float
    last_minute: int
    # Whether answers have left no room for background work.
    is_busy: bool
    waiting: int


class Budget:
    """A burst of calls, which a 429 empties, and then slows for `slowdown_seconds` or more."""

    def __init__(self, burst: Bucket, slowdown_seconds: float) -> None:
        self._burst, self._full_rate, self._slowdown_seconds = burst, burst.rate, slowdown_seconds
        self.slowdown = Slowdown()

    def hold(self) -> None:
        self._burst.held += 1

    def release(self) -> None:
        self._burst.held = max(0, self._burst.held - 1)

    def spend(self, calls: int, now: float) -> None:
        self._burst.spend(calls, now)

    def slow_down(self, wait: float, now: float) -> None:
        self._slow_to(self.slowdown.after_429(wait, self._slowdown_seconds, now), now)
        self._burst.tokens, self._burst.counted_at = 1, self.slowdown.silent_until

    def ease(self, now: float) -> None:
        if (eased := self.slowdown.eased(self._slowdown_seconds, now)) is not self.slowdown:
            self._slow_to(eased, now)

    def _slow_to(self, slowdown: Slowdown, now: float) -> None:
        self.slowdown = slowdown
        self._burst.resize(self._full_rate / slowdown.factor, self._burst.size, now)


class MessageBudget(Budget):
    def __init__(self, rate: float, now: float, *, is_group: bool) -> None:
        # Not full at first: a leader that has just died may have spent the burst.
        super().__init__(Bucket(rate, 1 if is_group else PRIVATE_BURST, 1, now), SLOWDOWN_SECONDS)
        self._is_group, self._next_album_at = is_group, -math.inf
        self._sustained_share = 1 if is_group else SUSTAINED_SHARE
        self._reserve = Bucket(rate, math.inf, math.inf, now)
        self._calls, self._background_calls = LastMinute(), LastMinute()
        # The two kinds of background call.
        self._progress_calls, self._card_calls = LastMinute(), LastMinute()
        self._slow_to(self.slowdown, now)

    def time_for_answer(self, *, is_edit: bool, is_album: bool = False) -> float:
        left = self._reserve.size / 2 if is_edit or is_album else 0
        reserve_at = self._reserve.time_of(left + 1 + self._burst.held)
        room_at = max(self.slowdown.silent_until, self._burst.time_of(1), reserve_at)
        # A group's limit is a count for each minute, to which an album has added every one of its messages.
        minute_at = self._calls.time_below(self._burst.rate) if self._is_group else -math.inf
        return max(room_at, minute_at, self._next_album_at if is_album else -math.inf)

    def time_for_progress(self) -> float:
        """It waits for no share that cards have used, nor for a full burst: they wait for it instead."""
        spaced_at = self._progress_calls.time_of_next(self._burst.rate * BACKGROUND_SHARE * PROGRESS_SHARE)
        room_at = max(self._burst.time_of(1), self._time_not_busy(PROGRESS_BUSY_SHARE))
        return max(self.slowdown.silent_until, spaced_at, room_at)

    def time_for_background(self, now: float, *, is_progress_waiting: bool) -> float:
        if not (is_progress_waiting or self.shows_progress(now)):
            return max(self._time_of_spare_call(), self.time_of_background_share())
        share = self._burst.rate * BACKGROUND_SHARE
        spaced_at = self._card_calls.time_of_next(share * (1 - PROGRESS_SHARE))
        return max(self._time_of_spare_call(), self._background_calls.time_below(share), spaced_at)

    def shows_progress(self, now: float) -> bool:
        return self._progress_calls.count_at(now) > 0

    def time_of_background_share(self) -> float:
        """When background work next has some of its share left, however busy the chat is."""
        share, calls = self._burst.rate * BACKGROUND_SHARE, self._background_calls
        return max(calls.time_below(share), min(calls.time_of_next(share), calls.time_below(share * UNSPACED_SHARE)))

    def spend(self, calls: int, now: float) -> None:
        self._burst.spend(calls, now)
        self._reserve.spend(calls, now)
        self._calls.add(calls, now)

    def count_rest_of_album(self, messages: int, now: float) -> None:
        """They came as one call, so only the next album waits out their seconds."""
        self._reserve.spend(messages, now)
        self._calls.add(messages, now)
        self._next_album_at = now + (1 + messages) / self._burst.rate

    def count_as_background(self, calls: int, now: float, *, is_progress: bool) -> None:
        self._background_calls.add(calls, now)
        (self._progress_calls if is_progress else self._card_calls).add(calls, now)

    def usage(self) -> ChatUsage:
        calls, background = (tuple(each)[-MAX_CALLS_REMEMBERED:] for each in (self._calls, self._background_calls))
        counted_at = self._reserve.counted_at
        return ChatUsage(
            calls, background, self._burst.level(counted_at), self._reserve.tokens, counted_at, self.slowdown
        )

    def restore(self, usage: ChatUsage, now: float) -> None:
        """For a budget that has just been made."""
        # If the clock has been set back since, the calls would seem to lie in the future.
        usage = usage.shifted(min(0.0, now - usage.counted_at))
        self._calls, self._background_calls = LastMinute(usage.calls), LastMinute(usage.background_calls)
        self._slow_to(usage.slowdown, now)
        elapsed = now - usage.counted_at
        for bucket, tokens in ((self._burst, usage.burst), (self._reserve, usage.reserve)):
            bucket.tokens = min(bucket.tokens, tokens + elapsed * bucket.rate)

    def allowance(self, chat_id: int, waiting: int, now: float) -> Allowance:
        wait, tokens = max(0.0, self.slowdown.silent_until - now), min(self._burst.level(now), self._reserve.level(now))
        return Allowance(
            chat_id=chat_id,
            tokens=0.0 if wait else max(0.0, tokens),
            burst=int(self._burst.size),
            rate=self._burst.rate,
            full_rate=self._full_rate,
            slowed_for=max(0.0, self.slowdown.eases_at - now) if self.slowdown.factor > 1 else 0.0,
            flood_wait=wait,
            last_minute=self._calls.count_at(now),
            is_busy=self._time_not_busy() > now,
            waiting=waiting,
        )

    def _time_of_spare_call(self) -> float:
        return max(self.slowdown.silent_until, self._burst.time_of(self._burst.size), self._time_not_busy())

    def _time_not_busy(self, busy_share: float = 1.0) -> float:
        return max(
            self._calls.time_below(self._reserve.rate * busy_share), self._reserve.time_of(self._reserve.size / 2)
        )

    def _slow_to(self, slowdown: Slowdown, now: float) -> None:
        super()._slow_to(slowdown, now)
        rate = self._burst.rate
        self._reserve.resize(rate * self._sustained_share, max(MIN_RESERVE, rate * RESERVE_SECONDS), now)


class StatusBudget(Budget):
    """For typing and drafts."""

    def __init__(self, rate: float, now: float) -> None:
        super().__init__(Bucket(rate * STATUS_SHARE, STATUS_BURST, STATUS_BURST / 2, now), STATUS_SLOWDOWN_SECONDS)

    def time_for_status(self, *, is_favoured: bool) -> float:
        """The last token is kept for the thread that the owner is most likely looking at."""
        return max(self.slowdown.silent_until, self._burst.time_of(1 if is_favoured else 2))
