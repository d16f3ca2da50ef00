"""One target's line: which errand goes next in each of its three slots, and what to do when one fails."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

from bridge import backoff
from bridge.leader.outbound.background import BackgroundWork
from bridge.leader.outbound.cards import CardSender
from bridge.leader.outbound.job import Errand
from bridge.leader.outbound.operations import OperationSender, refusal_for
from bridge.leader.outbound.outbox import Dispatcher
from bridge.leader.outbound.threads import Inquiry, Threads
from bridge.leader.store.operations import Operation, OperationKind
from bridge.telegram.api import Transport
from routing.calls import Accepted, Call, NotSent, Outcome, Rejected, ThreadMissing, Throttled, Unknown, describe
from routing.failures import Refusal
from routing.pacer import Demand, Priority
from routing.targets import Target, chat_of, target_of

# How long a line fails before the views that wait in it are told so. Posts wait for good.
VIEW_PATIENCE = 20.0
# However long the back-off, new work or a sign of the owner is worth another try this soon.
FRESH_TRY_AFTER = 1.0
YIELD_SECONDS = 0.05


@dataclass(frozen=True, slots=True)
class Ticket:
    demand: Demand
    errand: Errand

    @property
    def slot(self) -> Priority:
        return self.demand.priority


class Crew:
    """The objects that run a profile's errands."""

    def __init__(self, dispatcher: Dispatcher) -> None:
        self.dispatcher = dispatcher
        self.threads = Threads(dispatcher)
        self.operations = OperationSender(dispatcher, self.threads)
        self.cards = CardSender(dispatcher, self.threads)


class TargetState:
    def __init__(self, crew: Crew, seat_id: int, clock: Callable[[], float]) -> None:
        self._crew = crew
        self._dispatcher = crew.dispatcher
        self._store = crew.dispatcher.store
        self._seat_id = seat_id
        self._clock = clock
        self._busy: set[Priority] = set()
        self._target: Target | None = None
        self._background = BackgroundWork(crew.dispatcher, crew.cards, crew.operations, seat_id)
        self._head: Operation | None = None
        self._failures = 0
        self._failing_since = self._failed_at = self._resumed_at = -math.inf
        self._inquiry: tuple[Inquiry, Call] | None = None
        self._is_probing = self._is_in_doubt = False
        self.resume_at = -math.inf
        self.problem: str | None = None

    @property
    def is_idle(self) -> bool:
        return not self._busy and self.resume_at <= self._clock()

    def hurry(self) -> None:
        self.resume_at = min(self.resume_at, self._failed_at + FRESH_TRY_AFTER)

    def due(self) -> list[Ticket]:
        """A ticket for each free slot that has work."""
        seat, chats = self._store.seats.get(self._seat_id), self._store.bot.chats()
        if seat is None:
            return []
        try:
            chat_id, target = chat_of(seat, chats), target_of(seat, chats)
        except Refusal as refusal:
            self.problem = refusal.message
            self._dispatcher.turn_away(seat.id, refusal, needs_user=True)
            self._drop_status()
            return []
        if target != self._target:
            self._target, self._inquiry = target, None
            self._recovered()
        errands = self._errands(chat_id, target) if self._clock() >= self.resume_at else {}
        if Priority.STATUS not in errands:
            self._drop_status()
        free = {slot: errand for slot, errand in errands.items() if slot not in self._busy}
        self._busy.update(free)
        place = target or Target(chat_id)
        return [Ticket(self._demand(place, slot), partial(self._run, slot, errand)) for slot, errand in free.items()]

    def finished(self, slot: Priority, outcome: Outcome | None, *, dropped: bool = False) -> None:
        self._busy.discard(slot)
        if dropped:
            self._drop_status()
        was_probe = slot == Priority.ANSWER and self._is_probing
        self._is_probing &= not was_probe
        if slot == Priority.STATUS or outcome is None:
            return
        if was_probe:
            self._after_probe(outcome)
            return
        match outcome:
            case Throttled():
                pass  # The pacer does the waiting.
            case ThreadMissing():
                self._failed(outcome, wait=0)
                if self._target and not self._inquiry:
                    inquiry = self._crew.threads.inquire(
                        self._seat_id, self._target, self._failing_since, self._resumed_at
                    )
                    self._inquiry = inquiry, next(inquiry)
            case Unknown() if slot == Priority.ANSWER:
                self._failed(outcome, wait=backoff.delay(backoff.UNCONFIRMED, self._failures + 1))
                self._is_in_doubt = True
            case NotSent() | Unknown():
                self._failed(outcome, wait=backoff.delay(backoff.NETWORK, self._failures + 1))
            case Rejected() if outcome.bars_the_chat or self._target is None:
                self._failed(outcome, wait=backoff.delay(backoff.REFUSED, self._failures + 1))
                self._dispatcher.turn_away(self._seat_id, refusal_for(outcome), needs_user=True)
            case Accepted() | Rejected():
                self._recovered()

    def _demand(self, place: Target, slot: Priority) -> Demand:
        if slot == Priority.ANSWER and self._head:
            return Demand(
                place, slot, is_hurried=self._head.kind == OperationKind.RAW, is_edit=self._head.is_follower_s_edit
            )
        return Demand(place, slot)

    def _errands(self, chat_id: int, target: Target | None) -> dict[Priority, Errand]:
        self._head = None
        if target is None:
            if Priority.ANSWER in self._busy:
                return {}
            if (wait := self._crew.threads.seconds_until_opening(self._seat_id, chat_id)) > 0:
                self.resume_at = self._clock() + wait
                return {}
            return {Priority.ANSWER: partial(self._crew.threads.open, self._seat_id)}
        # While Telegram's front end is failing, each send would end in doubt, so a harmless call goes first.
        if self._inquiry or self._is_in_doubt:
            probe = self._inquiry[1] if self._inquiry else Call("getMe")
            self._is_probing = self._is_probing or Priority.ANSWER not in self._busy
            return {Priority.ANSWER: lambda transport: transport.call(probe)}
        if not self._busy:
            self._resumed_at = self._clock()
        errands: dict[Priority, Errand] = {}
        self._head = None if Priority.ANSWER in self._busy else self._store.outbox.head(self._seat_id)
        if self._head:
            if self._dispatcher.must_yield(self._seat_id, target):
                self.resume_at = self._clock() + YIELD_SECONDS
            else:
                errands[Priority.ANSWER] = partial(self._crew.operations.advance, self._seat_id)
        elif Priority.ANSWER not in self._busy and self._store.cards.has_repost(self._seat_id):
            # Under the background's lock as well, since that slot may be editing the same card.
            errands[Priority.ANSWER] = partial(
                self._run, Priority.CARD, partial(self._crew.cards.repost, self._seat_id)
            )
        if Priority.CARD not in self._busy and self._background.is_waiting(target):
            errands[Priority.CARD] = self._background.advance
        if self._seat_id in self._dispatcher.statuses:
            errands[Priority.STATUS] = self._send_status
        return errands

    def _run(self, slot: Priority, errand: Errand, transport: Transport) -> Outcome | None:
        with self._dispatcher.slot_locks[self._seat_id, slot]:
            return errand(transport)

    def _send_status(self, transport: Transport) -> Outcome | None:
        status = self._dispatcher.statuses.pop(self._seat_id, None)
        return status and status[0](transport)

    def _drop_status(self) -> None:
        if status := self._dispatcher.statuses.pop(self._seat_id, None):
            status[1].succeed(True)

    def _after_probe(self, outcome: Outcome) -> None:
        self._is_in_doubt = isinstance(outcome, NotSent | Unknown | Throttled)
        if self._is_in_doubt:
            self._failed(outcome, wait=backoff.delay(backoff.NETWORK, self._failures + 1))
        elif self._inquiry:
            inquiry, self._inquiry = self._inquiry[0], None
            try:
                self._inquiry = inquiry, inquiry.send(outcome)
            except StopIteration:
                self.resume_at = self._clock() + backoff.delay(backoff.REFUSED, self._failures)

    def _failed(self, outcome: Outcome, *, wait: float) -> None:
        now = self._failed_at = self._clock()
        if not self._failures:
            self._failing_since = now
        self._failures += 1
        self.resume_at = now + wait
        if self.problem != describe(outcome):
            self.problem = describe(outcome)
            self._dispatcher.diagnostics.record("transport", "call", self.problem)
        if now - self._failing_since >= VIEW_PATIENCE:
            # Whatever became of the call that just failed, the ones behind it were never sent.
            cause = NotSent(self.problem) if isinstance(outcome, Unknown) else outcome
            self._dispatcher.turn_away(self._seat_id, refusal_for(cause), needs_user=False)

    def _recovered(self) -> None:
        self._failures, self.resume_at, self.problem = 0, -math.inf, None
