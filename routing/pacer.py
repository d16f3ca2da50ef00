"""The scheduler that spends Telegram's allowance: one budget per chat, and one for the bot.

Each chat has a token bucket. Answers take any token. Cards and statuses take one only from a full bucket, so a
private chat always has a token in hand for the next answer, and background work still gets all that is left.

Within a priority the oldest ticket goes first. A target holds one ticket of each priority at a time, which makes
that a round robin among threads. A hurried ticket, whose caller is about to give up, may take every other turn.
"""

import math
from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass, field
from enum import IntEnum
from typing import Generic, NamedTuple, TypeVar

T = TypeVar("T")

# Private chats let short bursts pass. A group's limit is a count per minute, which any burst would overrun.
PRIVATE_BURST = 2
CARD_TURN = 5
STATUS_PATIENCE = 0.1
MAX_SLOWDOWN = 8
QUIET_SECONDS = 60.0
_ROUNDING = 1e-9


class Priority(IntEnum):
    ANSWER = 0
    CARD = 1
    STATUS = 2


@dataclass(frozen=True, slots=True)
class Rates:
    """Calls a second."""

    chat: float
    group: float
    bot: float


@dataclass(slots=True)
class Plan(Generic[T]):
    granted: list[T] = field(default_factory=list)
    dropped: list[T] = field(default_factory=list)
    wake_at: float = math.inf


@dataclass(frozen=True, slots=True)
class Allowance:
    """A chat's budget at one moment. `rate` is below `full_rate` after a 429."""

    chat_id: int
    tokens: float
    burst: int
    rate: float
    full_rate: float
    flood_wait: float
    waiting: int


@dataclass(slots=True)
class _Bucket:
    rate: float
    size: int
    counted_at: float
    # Not full at first: a leader that has just died may have spent the burst.
    tokens: float = 1.0

    def time_of(self, tokens: float) -> float:
        return self.counted_at + max(0.0, tokens - self.tokens) / self.rate

    def level(self, now: float) -> float:
        return min(self.size, self.tokens + max(0.0, now - self.counted_at) * self.rate)

    def add(self, tokens: float, now: float) -> None:
        self.tokens = min(self.size, self.level(now) + tokens)
        self.counted_at = max(now, self.counted_at)


class _Waiting(NamedTuple, Generic[T]):
    since: float
    ticket: T
    is_hurried: bool


class _Chat(Generic[T]):
    def __init__(self, rate: float, burst: int, now: float) -> None:
        self.full_rate = rate
        self.bucket = _Bucket(rate, burst, now)
        self.queues: dict[Priority, deque[_Waiting[T]]] = {priority: deque() for priority in Priority}
        self.silent_until = -math.inf
        self.speed_up_at = math.inf
        self.passed_over_cards = 0
        self.may_jump = True

    def next_in_line(self) -> tuple[Priority, float] | None:
        """The queue that goes next, and when."""
        priority = next((priority for priority, queue in self.queues.items() if queue), None)
        if priority is None:
            return None
        needed = 1 if priority == Priority.ANSWER else self.bucket.size
        if self.queues[Priority.CARD] and self.passed_over_cards >= CARD_TURN - 1:
            priority = Priority.CARD
        return priority, max(self.silent_until, self.bucket.time_of(needed))

    def grant(self, priority: Priority, now: float) -> T:
        passes_a_card = priority == Priority.ANSWER and bool(self.queues[Priority.CARD])
        self.passed_over_cards = self.passed_over_cards + 1 if passes_a_card else 0
        self.bucket.add(-1, now)
        if now >= self.speed_up_at:
            self.bucket.rate = min(self.full_rate, self.bucket.rate * 2)
            self.speed_up_at = now + QUIET_SECONDS
        queue, place = self.queues[priority], 0
        if priority == Priority.ANSWER:
            place = next((place for place, each in enumerate(queue) if each.is_hurried), 0) if self.may_jump else 0
            self.may_jump = place == 0
        ticket = queue[place].ticket
        del queue[place]
        return ticket

    def allowance(self, chat_id: int, now: float) -> Allowance:
        bucket, wait = self.bucket, max(0.0, self.silent_until - now)
        tokens, waiting = 0.0 if wait else max(0.0, bucket.level(now)), sum(map(len, self.queues.values()))
        return Allowance(chat_id, tokens, bucket.size, bucket.rate, self.full_rate, wait, waiting)

    def drop_late_statuses(self, now: float) -> Iterator[T]:
        statuses = self.queues[Priority.STATUS]
        while statuses and statuses[0].since + STATUS_PATIENCE <= now:
            yield statuses.popleft().ticket


class Pacer(Generic[T]):
    """Decides which waiting ticket goes when. The caller supplies the time."""

    def __init__(self, rates: Rates, now: float) -> None:
        self._rates = rates
        self._bot = _Bucket(rates.bot, 1, now)
        self._chats: dict[int, _Chat[T]] = {}

    def submit(self, chat_id: int, priority: Priority, ticket: T, now: float, *, is_hurried: bool = False) -> None:
        self._chat(chat_id, now).queues[priority].append(_Waiting(now, ticket, is_hurried))

    def advance(self, now: float) -> Plan[T]:
        """Grants what may go now, drops statuses that found no room, and says when to ask again."""
        plan = Plan[T]()
        while ready := [entry for entry in self._contenders() if entry[2] <= now + _ROUNDING]:
            chat_id, priority, _ = min(ready, key=lambda entry: entry[1])
            # Moving the chat to the back lets chats take turns at the bot's budget.
            chat = self._chats[chat_id] = self._chats.pop(chat_id)
            plan.granted.append(chat.grant(priority, now))
            self._bot.add(-1, now)
        for chat in self._chats.values():
            plan.dropped.extend(chat.drop_late_statuses(now))
            if statuses := chat.queues[Priority.STATUS]:
                plan.wake_at = min(plan.wake_at, statuses[0].since + STATUS_PATIENCE)
        plan.wake_at = min([plan.wake_at, *(at for _, _, at in self._contenders())])
        return plan

    def correct(self, chat_id: int, cost: int, now: float) -> None:
        """For a grant that did not cost one call: none if nothing was left to send, and more for an album."""
        self._chat(chat_id, now).bucket.add(1 - cost, now)

    def silence(self, chat_id: int, seconds: float, now: float) -> None:
        """Obeys a 429: nothing for the whole wait, then half the rate until a minute has passed without one."""
        chat = self._chat(chat_id, now)
        if now >= chat.silent_until:  # Calls that were refused together count as one offence.
            chat.bucket.rate = max(chat.full_rate / MAX_SLOWDOWN, chat.bucket.rate / 2)
        chat.silent_until = max(chat.silent_until, now + seconds)
        chat.speed_up_at = chat.silent_until + QUIET_SECONDS
        chat.bucket.tokens, chat.bucket.counted_at = 1, chat.silent_until

    def abandon(self) -> list[T]:
        """Gives back every ticket that is waiting."""
        queues = [queue for chat in self._chats.values() for queue in chat.queues.values()]
        return [queue.popleft().ticket for queue in queues for _ in range(len(queue))]

    @property
    def waiting(self) -> int:
        return sum(len(queue) for chat in self._chats.values() for queue in chat.queues.values())

    def allowances(self, now: float) -> list[Allowance]:
        return [self._chats[chat_id].allowance(chat_id, now) for chat_id in sorted(self._chats, reverse=True)]

    def _contenders(self) -> Iterator[tuple[int, Priority, float]]:
        for chat_id, chat in self._chats.items():
            if head := chat.next_in_line():
                yield chat_id, head[0], max(head[1], self._bot.time_of(1))

    def _chat(self, chat_id: int, now: float) -> _Chat[T]:
        if chat_id not in self._chats:
            is_group = chat_id < 0
            rate, burst = (self._rates.group, 1) if is_group else (self._rates.chat, PRIVATE_BURST)
            self._chats[chat_id] = _Chat(rate, burst, now)
        return self._chats[chat_id]
