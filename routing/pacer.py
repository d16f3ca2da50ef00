"""The scheduler that spends Telegram's allowance: which waiting call goes next, in each chat and for the whole bot.

`routing.allowance` says when a chat has room. Answers go before background work, and within a priority the oldest
ticket goes first. A target holds one ticket of each priority at a time, which makes that a round robin among threads.
Every other turn may be taken out of order: among answers by a hurried ticket, whose caller is about to give up, and in
the background by progress or by the thread that the owner last used.

A grant only holds a call's place. Whoever gets it must `settle` it, at the moment when the call leaves.
"""

import math
from collections.abc import Iterator
from enum import IntEnum
from typing import Generic, TypeVar

from msgspec import Struct

from routing.allowance import Allowance, Budget, ChatUsage, MessageBudget, StatusBudget
from routing.buckets import Bucket
from routing.targets import Target

T = TypeVar("T")

# A group's answers, or a follower's edits, can keep a chat busy for good. Cards then take one of this many turns.
CARD_TURN = 5
STATUS_PATIENCE = 0.1
_ROUNDING = 1e-9


class Priority(IntEnum):
    ANSWER = 0  # Whatever the owner, or a caller, is waiting for.
    SIGN = 1  # That a prompt has arrived, or that a turn's progress is over.
    PROGRESS = 2  # In the thread that the owner last used, it has a lane of its own. Elsewhere it is like a card.
    CARD = 3  # Background work: cards, turn marks, pins and tidying.
    STATUS = 4  # Typing and drafts.


_BEHIND_ANSWERS = (Priority.SIGN, Priority.PROGRESS, Priority.CARD)


class CallRates(Struct, frozen=True):
    """Calls a second."""

    chat: float
    group: float
    bot: float


class Grants(Struct, Generic[T]):
    granted: list[T] = []
    dropped: list[T] = []
    wake_at: float = math.inf


class Demand(Struct, frozen=True):
    """What the pacer knows of a call that waits."""

    target: Target
    priority: Priority
    is_hurried: bool = False
    is_edit: bool = False
    is_album: bool = False


class _Waiting(Struct, Generic[T], eq=False):
    demand: Demand
    ticket: T
    since: float


class _Chat(Generic[T]):
    def __init__(self, rates: CallRates, now: float, *, is_group: bool) -> None:
        self.messages = MessageBudget(rates.group if is_group else rates.chat, now, is_group=is_group)
        self.statuses = StatusBudget(rates.chat, now)
        self.queues: dict[Priority, list[_Waiting[T]]] = {priority: [] for priority in Priority}
        self.favoured_thread: int | None = None
        self._is_group = is_group
        self._passed_over_cards = 0
        self._may_jump = dict.fromkeys(Priority, True)

    def add(self, waiting: _Waiting[T]) -> None:
        self.queues[self.lane_of(waiting.demand)].append(waiting)

    def lane_of(self, demand: Demand) -> Priority:
        is_unwatched = demand.priority == Priority.PROGRESS and not self._is_favoured(demand)
        return Priority.CARD if is_unwatched else demand.priority

    def favour(self, thread_id: int | None) -> None:
        self.favoured_thread = thread_id
        background = [*self.queues[Priority.PROGRESS], *self.queues[Priority.CARD]]
        self.queues[Priority.PROGRESS], self.queues[Priority.CARD] = [], []
        for waiting in sorted(background, key=lambda each: each.since):
            self.add(waiting)

    def next_in_line(self, now: float) -> tuple[Priority, float]:
        """The queue of messages that goes next, and when: never, if nothing waits."""
        are_edits = {each.demand.is_edit for each in self.queues[Priority.ANSWER]}
        answer_times = (self._time_for(each.demand) for each in self.queues[Priority.ANSWER])
        answer_at = max(now, min(answer_times, default=math.inf))
        for_others = [(max(now, self._room_at(each, now)), each) for each in _BEHIND_ANSWERS if self.queues[each]]
        other_at, other = min(for_others, default=(math.inf, Priority.CARD))
        if other_at < answer_at:
            return other, other_at
        is_card_s_turn = (
            (self._is_group or are_edits == {True})
            and self.queues[Priority.CARD]
            and self._passed_over_cards >= CARD_TURN - 1
            and self.messages.time_of_background_share() <= answer_at
        )
        return Priority.CARD if is_card_s_turn else Priority.ANSWER, answer_at

    def grant(self, priority: Priority, now: float) -> T:
        queue = self.queues[priority]
        is_answer = priority == Priority.ANSWER
        ready = [each for each in queue if not is_answer or self._time_for(each.demand) <= now + _ROUNDING]
        jumping = (each for each in ready if self._may_jump[priority] and self._jumps(each.demand, now))
        chosen = next(jumping, ready[0])
        queue.remove(chosen)
        self._may_jump[priority] = chosen is ready[0]
        passes_a_card = priority != Priority.CARD and bool(self.queues[Priority.CARD])
        self._passed_over_cards = self._passed_over_cards + 1 if passes_a_card else 0
        self.messages.hold()
        return chosen.ticket

    def plan_statuses(self, plan: Grants[T], now: float) -> None:
        """Typing is not shown while Telegram refuses the answer that it promises."""
        waiting, self.queues[Priority.STATUS] = self.queues[Priority.STATUS], []
        for each in waiting:
            room_at = self.statuses.time_for_status(is_favoured=self._is_favoured(each.demand))
            room_at = max(room_at, self.messages.slowdown.silent_until)
            if room_at <= now + _ROUNDING:
                self.statuses.hold()
                plan.granted.append(each.ticket)
            elif each.since + STATUS_PATIENCE <= now:
                plan.dropped.append(each.ticket)
            else:
                self.queues[Priority.STATUS].append(each)
                plan.wake_at = min(plan.wake_at, room_at, each.since + STATUS_PATIENCE)

    def _time_for(self, answer: Demand) -> float:
        return self.messages.time_for_answer(is_edit=answer.is_edit, is_album=answer.is_album)

    def _room_at(self, lane: Priority, now: float) -> float:
        if lane == Priority.SIGN:
            return self.messages.time_for_answer(is_edit=True)
        if lane == Priority.PROGRESS:
            return self.messages.time_for_progress()
        return self.messages.time_for_background(now, is_progress_waiting=bool(self.queues[Priority.PROGRESS]))

    def _jumps(self, demand: Demand, now: float) -> bool:
        if demand.priority == Priority.ANSWER:
            return demand.is_hurried
        # A thread whose progress is being shown has had its share.
        is_unserved = self._is_favoured(demand) and not self.messages.shows_progress(now)
        return demand.priority == Priority.PROGRESS or is_unserved

    def _is_favoured(self, demand: Demand) -> bool:
        return demand.target.thread_id == self.favoured_thread


class Pacer(Generic[T]):
    """Decides which waiting ticket goes when. The caller supplies the time."""

    def __init__(self, rates: CallRates, now: float) -> None:
        self._rates = rates
        self._bot = Bucket(rates.bot, 1, 1, now)
        self._chats: dict[int, _Chat[T]] = {}

    def submit(self, demand: Demand, ticket: T, now: float) -> None:
        self._chat(demand.target.chat_id, now).add(_Waiting(demand, ticket, now))

    def favour(self, target: Target, now: float) -> None:
        """The owner has just used this thread."""
        self._chat(target.chat_id, now).favour(target.thread_id)

    def advance(self, now: float) -> Grants[T]:
        """Grants what may go now, drops statuses that found no room, and says when to ask again."""
        plan: Grants[T] = Grants()
        for chat in self._chats.values():
            chat.messages.ease(now)
            chat.statuses.ease(now)
            chat.plan_statuses(plan, now)
        while ready := [entry for entry in self._contenders(now) if entry[2] <= now + _ROUNDING]:
            chat_id, priority, _ = min(ready, key=lambda entry: entry[1])
            # Moving the chat to the back lets chats take turns at the bot's budget.
            chat = self._chats[chat_id] = self._chats.pop(chat_id)
            plan.granted.append(chat.grant(priority, now))
            self._bot.spend(1, now)
        plan.wake_at = min([plan.wake_at, *(at for _, _, at in self._contenders(now))])
        return plan

    def settle(self, demand: Demand, calls: int, now: float) -> None:
        """Ends a grant: with one call as that leaves, or with none if nothing was left to send."""
        self._budget(demand, now).release()
        self.correct(demand, calls, now)

    def correct(self, demand: Demand, more_calls: int, now: float) -> None:
        """With a negative number, for a call that never reached Telegram."""
        chat = self._chat(demand.target.chat_id, now)
        self._budget(demand, now).spend(more_calls, now)
        if (lane := chat.lane_of(demand)) in (Priority.PROGRESS, Priority.CARD):
            chat.messages.count_as_background(more_calls, now, is_progress=lane == Priority.PROGRESS)

    def count_album(self, chat_id: int, messages: int, now: float) -> None:
        """For a call that has been settled as one, and turned out to make several messages."""
        self._chat(chat_id, now).messages.count_rest_of_album(messages - 1, now)

    def silence(self, chat_id: int, seconds: float, now: float, *, statuses_only: bool = False) -> None:
        """Obeys a 429: nothing for the whole wait, and then half the rate."""
        chat = self._chat(chat_id, now)
        (chat.statuses if statuses_only else chat.messages).slow_down(seconds, now)

    def abandon(self) -> list[T]:
        """Gives back every ticket that is waiting."""
        queues = [queue for chat in self._chats.values() for queue in chat.queues.values()]
        return [queue.pop(0).ticket for queue in queues for _ in range(len(queue))]

    def waiting(self, *priorities: Priority) -> int:
        return sum(len(chat.queues[priority]) for chat in self._chats.values() for priority in priorities)

    def allowances(self, now: float) -> list[Allowance]:
        return [
            chat.messages.allowance(chat_id, sum(map(len, chat.queues.values())), now)
            for chat_id, chat in sorted(self._chats.items(), reverse=True)
        ]

    def usage(self) -> dict[int, ChatUsage]:
        return {chat_id: chat.messages.usage() for chat_id, chat in self._chats.items()}

    def restore(self, usage: dict[int, ChatUsage], now: float) -> None:
        for chat_id, used in usage.items():
            self._chat(chat_id, now).messages.restore(used, now)

    def _contenders(self, now: float) -> Iterator[tuple[int, Priority, float]]:
        for chat_id, chat in self._chats.items():
            priority, room_at = chat.next_in_line(now)
            yield chat_id, priority, max(room_at, self._bot.time_of(1))

    def _budget(self, demand: Demand, now: float) -> Budget:
        chat = self._chat(demand.target.chat_id, now)
        return chat.statuses if demand.priority == Priority.STATUS else chat.messages

    def _chat(self, chat_id: int, now: float) -> _Chat[T]:
        if chat_id not in self._chats:
            self._chats[chat_id] = _Chat(self._rates, now, is_group=chat_id < 0)
        return self._chats[chat_id]
