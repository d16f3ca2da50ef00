"""A TargetQueue actor's state: which job goes next in each of its slots, and what to do when one fails."""

import math
from collections import deque
from dataclasses import dataclass, replace

from bridge import backoff
from bridge.clock import Clock
from bridge.leader.diagnostics import Diagnostics
from bridge.leader.jobs import Job, Task
from bridge.leader.messages import DirectCall
from bridge.leader.outbound.operations import refusal_for
from bridge.leader.outbound.outbox import Outbox
from bridge.leader.outbound.threads import Inquiry, Threads
from bridge.leader.outbound.waiters import Waiters
from bridge.leader.store import Store
from bridge.leader.store.operations import Operation, OperationKind, OperationState
from routing.calls import Accepted, ApiCall, NotSent, Outcome, Rejected, ThreadMissing, Throttled, Unknown, describe
from routing.failures import Refusal
from routing.pacer import Demand, Priority
from routing.targets import LEADER_SEAT, Target, chat_of, target_of

# How long a target fails before the views that wait in it are told so. Posts wait for good.
VIEW_PATIENCE = 20.0
# However long the back-off, new work or a sign of the owner is worth another try this soon.
FRESH_TRY_AFTER = 1.0
YIELD_SECONDS = 0.05

# Work that nobody waits for shares one slot, in which each kind has its turn.
BACKGROUND = (Task.MARK_TURN, Task.UPDATE_CARD, Task.TIDY, Task.PIN_CARD)

Work = tuple[Task, ...] | DirectCall


@dataclass
class TargetState:
    seat_id: int
    store: Store
    outbox: Outbox
    waiters: Waiters
    threads: Threads
    diagnostics: Diagnostics
    clock: Clock

    def __post_init__(self) -> None:
        self._busy: set[Priority] = set()
        self._target: Target | None = None
        self._head: Operation | None = None
        self._background = deque(BACKGROUND)
        # The newest typing action or draft.
        self._status: DirectCall | None = None
        self._failures = 0
        self._failing_since = self._failed_at = self._resumed_at = -math.inf
        self._inquiry: tuple[Inquiry, ApiCall] | None = None
        self._is_in_doubt = False
        self.resume_at = -math.inf
        self.problem: str | None = None

    @property
    def is_idle(self) -> bool:
        return not self._busy and self.resume_at <= self.clock.monotonic()

    def hurry(self) -> None:
        self.resume_at = min(self.resume_at, self._failed_at + FRESH_TRY_AFTER)

    def replace_status(self, status: DirectCall | None) -> None:
        """Only the newest is worth sending, and the others count as shown."""
        if self._status:
            self._status.reply.succeed(True)
        self._status = status

    def due(self) -> list[Job]:
        """A job for each free slot that has work."""
        seat, chats = self.store.seats.get(self.seat_id), self.store.bot.chats()
        if seat is None:
            return []
        try:
            chat_id, target = chat_of(seat, chats), target_of(seat, chats)
        except Refusal as refusal:
            self.problem = refusal.message
            self._turn_away(refusal, needs_user=True)
            self.replace_status(None)
            return []
        if target != self._target:
            self._target, self._inquiry = target, None
            self._recovered()
        waiting = self._waiting(chat_id, target) if self.clock.monotonic() >= self.resume_at else {}
        free = {slot: work for slot, work in waiting.items() if slot not in self._busy}
        if Priority.STATUS in free:
            self._status = None
        elif Priority.STATUS not in waiting:
            self.replace_status(None)
        self._busy.update(free)
        return [Job(seat.id, self._demand(target or Target(chat_id), slot), work) for slot, work in free.items()]

    def finished(self, job: Job, outcome: Outcome | None) -> None:
        slot = job.demand.priority
        self._busy.discard(slot)
        if slot == Priority.STATUS or outcome is None:
            return
        if isinstance(job.work, DirectCall):
            self._after_probe(outcome)
            return
        match outcome:
            case Throttled():
                pass  # The pacer does the waiting.
            case ThreadMissing():
                self._failed(outcome, wait=0)
                if self._target and not self._inquiry:
                    inquiry = self.threads.inquire(self.seat_id, self._target, self._failing_since, self._resumed_at)
                    self._inquiry = inquiry, next(inquiry)
            case Unknown() if slot == Priority.ANSWER:
                self._failed(outcome, wait=backoff.delay(backoff.UNCONFIRMED, self._failures + 1))
                self._is_in_doubt = True
            case NotSent() | Unknown():
                self._failed(outcome, wait=backoff.delay(backoff.NETWORK, self._failures + 1))
            case Rejected() if outcome.bars_the_chat or self._target is None:
                self._failed(outcome, wait=backoff.delay(backoff.REFUSED, self._failures + 1))
                self._turn_away(refusal_for(outcome), needs_user=True)
            case Accepted() | Rejected():
                self._recovered()

    def _demand(self, place: Target, slot: Priority) -> Demand:
        if slot == Priority.ANSWER and (head := self._head):
            is_hurried, is_album = head.kind == OperationKind.RAW, ApiCall(head.method).is_album
            return Demand(place, slot, is_hurried, head.is_followers_edit, is_album)
        return Demand(place, slot)

    def _waiting(self, chat_id: int, target: Target | None) -> dict[Priority, Work]:
        self._head, is_answering = None, Priority.ANSWER in self._busy
        if target is None:
            if not is_answering and (wait := self.threads.seconds_until_opening(self.seat_id, chat_id)) > 0:
                self.resume_at = self.clock.monotonic() + wait
                return {}
            return {Priority.ANSWER: (Task.OPEN_THREAD,)}
        # While Telegram's front end is failing, each send would end in doubt, so a harmless call goes first.
        if self._inquiry or self._is_in_doubt:
            return {Priority.ANSWER: DirectCall(self._inquiry[1] if self._inquiry else ApiCall("getMe"))}
        if not self._busy:
            self._resumed_at = self.clock.monotonic()
        waiting: dict[Priority, Work] = {}
        has_operations, has_more = self.store.kinds_of_work(self.seat_id)
        self._head = self.store.operations.head(self.seat_id) if has_operations and not is_answering else None
        if self._head and self._must_yield(target):
            self.resume_at = self.clock.monotonic() + YIELD_SECONDS
        elif self._head:
            waiting[Priority.ANSWER] = (Task.OPERATION,)
        elif has_more and not is_answering and self.store.cards.has_repost(self.seat_id):
            waiting[Priority.ANSWER] = (Task.REPOST_CARD,)
        if has_more:
            waiting |= self._behind_answers(target)
        if status := self._status:
            call = status.call.with_params(chat_id=target.chat_id, message_thread_id=target.thread_id)
            waiting[Priority.STATUS] = replace(status, call=call)
        return waiting

    def _behind_answers(self, target: Target) -> dict[Priority, Work]:
        waiting: dict[Priority, Work] = {}
        cards, seat_id = self.store.cards, self.seat_id
        if self.store.turns.unacknowledged(seat_id) or cards.ending(seat_id, target):
            waiting[Priority.SIGN] = (Task.ACKNOWLEDGE, Task.END_CARD)
        if cards.stale_progress(seat_id, target):
            waiting[Priority.PROGRESS] = (Task.UPDATE_PROGRESS,)
        if Priority.CARD not in self._busy and (tasks := self._background_tasks(target)):
            waiting[Priority.CARD] = tasks
        return waiting

    def _must_yield(self, target: Target) -> bool:
        """Whether older work for the same target is not in this seat's queue: it is parked, or elsewhere."""
        if self.store.operations.is_sending_superseded_edit(self.seat_id):
            return True
        expected = (self.store.operations.get(op.id) for op in self.waiters.expected_at(self.seat_id))
        if any(op and op.state == OperationState.PARKED for op in expected):
            return True
        if target.thread_id or target.chat_id < 0:
            return False
        # In Classic Mode, the leader and a follower share the chat.
        other = self.store.bot.chats().classic_seat if self.seat_id == LEADER_SEAT else LEADER_SEAT
        return self.store.operations.is_ahead(other, self.seat_id)

    def _background_tasks(self, target: Target) -> tuple[Task, ...]:
        """All of them, from the next that has work, since that work may be gone by the time that its turn comes."""
        has_work = {
            Task.MARK_TURN: self.store.turns.unshown(self.seat_id),
            Task.UPDATE_CARD: self.store.cards.stalest(self.seat_id, target),
            Task.TIDY: self.store.operations.oldest_tidying(self.seat_id),
            Task.PIN_CARD: self.store.cards.unpinned(self.seat_id, target),
        }
        for _ in BACKGROUND:
            tasks = tuple(self._background)
            self._background.rotate(-1)
            if has_work[tasks[0]]:
                return tasks
        return ()

    def _turn_away(self, refusal: Refusal, *, needs_user: bool) -> None:
        with self.store.transaction():
            self.outbox.turn_away(self.seat_id, refusal, needs_user=needs_user)

    def _after_probe(self, outcome: Outcome) -> None:
        self._is_in_doubt = isinstance(outcome, NotSent | Unknown | Throttled)
        if self._is_in_doubt:
            self._failed(outcome, wait=backoff.delay(backoff.NETWORK, self._failures + 1))
        elif self._inquiry:
            inquiry, self._inquiry = self._inquiry[0], None
            try:
                self._inquiry = inquiry, inquiry.send(outcome)
            except StopIteration:
                self.resume_at = self.clock.monotonic() + backoff.delay(backoff.REFUSED, self._failures)

    def _failed(self, outcome: Outcome, *, wait: float) -> None:
        now = self._failed_at = self.clock.monotonic()
        if not self._failures:
            self._failing_since = now
        self._failures += 1
        self.resume_at = now + wait
        if self.problem != describe(outcome):
            self.problem = describe(outcome)
            self.diagnostics.record("transport", "call", self.problem)
        if now - self._failing_since >= VIEW_PATIENCE:
            # Whatever became of the call that just failed, the ones behind it were never sent.
            cause = NotSent(self.problem) if isinstance(outcome, Unknown) else outcome
            self._turn_away(refusal_for(cause), needs_user=False)

    def _recovered(self) -> None:
        self._failures, self.resume_at, self.problem = 0, -math.inf, None
