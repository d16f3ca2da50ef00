"""The life of an operation around its calls: admitted, withdrawn, fenced, finished."""

import math
import threading
import time
from collections import defaultdict
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path

from bridge.errors import StoreUnavailable
from bridge.leader.diagnostics import Diagnostics
from bridge.leader.outbound.job import Errand, Wiring
from bridge.leader.reply import Reply
from bridge.leader.store import Store
from bridge.leader.store.operations import WITHDRAWN, Operation, OperationKind, OperationState
from bridge.protocol.envelope import failure, success
from bridge.protocol.parts import Buttons, keyboard, replying, silent, view_parts
from bridge.render import ParseMode
from routing.callers import Author, Caller
from routing.calls import Call, Json, Upload
from routing.failures import Reason, Refusal, restarting, try_later, unavailable
from routing.pacer import Priority
from routing.reconcile import Progress
from routing.targets import LEADER_SEAT, Target, target_of

MAX_WAITING = 1000
MAX_WAITING_BYTES = 256 * 2**20
REJOIN_SECONDS = 2.0


class Dispatcher:
    """Shared by a profile's actors and workers. Its memory is guarded by the store's lock."""

    def __init__(self, store: Store, wiring: Wiring, diagnostics: Diagnostics, group_topics: set[Target]) -> None:
        self.store = store
        self.wiring = wiring
        self.diagnostics = diagnostics
        # Followers' topics in groups. Every profile adds to the one set, since their bots can share a group.
        self.group_topics = group_topics
        group_topics |= store.seats.group_topics()
        # The newest typing action or draft at each seat, and who waits to hear of it.
        self.statuses: dict[int, tuple[Errand, Reply]] = {}
        # After an actor restarts, two errands for one slot can be granted. These make them take turns.
        self.slot_locks: dict[tuple[int, Priority], threading.Lock] = defaultdict(threading.Lock)
        self._waiters: dict[int, Reply] = {}
        self._expected: dict[int, tuple[int, float]] = {}

    def target(self, seat_id: int) -> Target | None:
        """Where a seat writes at this moment, if anywhere."""
        seat = self.store.seats.get(seat_id)
        try:
            return target_of(seat, self.store.bot.chats()) if seat else None
        except Refusal:
            return None

    def wake(self, seat_id: int) -> None:
        self.store.after_commit(partial(self.wiring.wake, seat_id))

    def favour(self, target: Target) -> None:
        self.store.after_commit(partial(self.wiring.favour, target))

    def wake_all(self) -> None:
        """For when what a seat may write to has changed."""
        chats = self.store.bot.chats()
        for seat in self.store.seats.all():
            lacks_thread = seat.thread_id is None and not (chats.is_classic(seat) or seat.roams)
            if (
                lacks_thread
                or self.store.outbox.head(seat.id)
                or self.store.outbox.oldest_tidying(seat.id)
                or self.store.cards.count(seat.id)
                or self.store.turns.unshown(seat.id)
            ):
                self.wake(seat.id)

    def expect_back(self, op: Operation) -> None:
        """Keeps a view's place in line for as long as its caller needs to find the new leader."""
        self._expected[op.id] = op.seat_id, time.monotonic() + REJOIN_SECONDS

    def must_yield(self, seat_id: int, target: Target) -> bool:
        """Whether older work for the same target is not in this seat's queue: it is parked, or at another seat."""
        with self.store.lock:
            now = time.monotonic()
            self._expected = {op_id: due for op_id, due in self._expected.items() if due[1] > now}
            if any(seat == seat_id for seat, _ in self._expected.values()):
                return True
            if target.thread_id or target.chat_id < 0:
                return False
            # In Classic Mode, the leader and a follower share the chat.
            other = self.store.bot.chats().classic_seat if seat_id == LEADER_SEAT else LEADER_SEAT
            return self.store.outbox.is_ahead(other, seat_id)

    def rejoin(self, name: str, reply: Reply) -> bool:
        """Answers a repeat of a named operation with its first result, or resumes it."""
        if envelope := self.store.outbox.result(name):
            reply.send(envelope)
        elif op := self.store.outbox.named(name):
            if op.state == OperationState.PARKED or op.halt == WITHDRAWN:
                state = OperationState.QUEUED if op.state == OperationState.PARKED else op.state
                self.store.outbox.save(replace(op, state=state, halt=None))
            self._expected.pop(op.id, None)
            self._attend(op.id, reply)
            self.wake(op.seat_id)
        else:
            return False
        return True

    def may_have_sent(self, caller: Caller, name_prefix: str) -> bool:
        """False only if each call so named is known to have left nothing in the chat, or if none arrived here."""
        return any(
            result is None or result["ok"] or result["reason"] == Reason.COMMIT_UNKNOWN or "partial" in result
            for result in self.store.outbox.results_from(caller.namespace + name_prefix)
        )

    def admit(self, op: Operation, parts: list[Call], reply: Reply) -> None:
        count, size = self.store.outbox.load(op.seat_id)
        if count >= MAX_WAITING or size >= MAX_WAITING_BYTES:
            problem = f"this thread's queue is full ({count} operations, {size // 2**20} MiB); let it drain first"
            raise Refusal(Reason.TRANSPORT_FAILED, problem, 429, retry_after=30)
        self._attend(self.enqueue(op, [_with_kept_uploads(part) for part in parts]), reply)

    def enqueue(self, op: Operation, parts: list[Call]) -> int:
        """Past the bound that `admit` holds, for answers and the leader's own words."""
        op_id = self.store.outbox.add(op, parts)
        self.wake(op.seat_id)
        return op_id

    def notify(
        self,
        seat_id: int,
        text: str,
        buttons: Buttons = (),
        *,
        reply_to: int | None = None,
        thread_id: int | None = None,
        parse_mode: ParseMode = "plain",
        ring: bool = False,
        name: str | None = None,
    ) -> None:
        """Says something in the leader's voice."""
        parts = view_parts(text, parse_mode, keyboard(buttons) if buttons else None)
        parts = [part.with_params(message_thread_id=thread_id) for part in replying(parts, reply_to)]
        op = Operation(
            seat_id,
            OperationKind.ALERT if buttons else OperationKind.POST,
            Author.LEADER,
            Progress(len(parts)),
            name=name,
        )
        self.enqueue(op, parts if ring else silent(parts))

    def chore(self, seat_id: int, method: str, **params: object) -> None:
        """A change that the owner is waiting to see, such as the outcome of a tap."""
        self._enqueue_call(seat_id, OperationKind.CHORE, Call(method, params))

    def tidy(self, seat_id: int, method: str, **params: object) -> None:
        """A change that nobody is waiting for."""
        self._enqueue_call(seat_id, OperationKind.TIDYING, Call(method, params))

    def _enqueue_call(self, seat_id: int, kind: OperationKind, call: Call) -> None:
        self.enqueue(Operation(seat_id, kind, Author.LEADER, Progress(1), method=call.method), [call])

    def proceed(self, op: Operation) -> None:
        """Puts an unfinished operation back in line, unless it was halted while its call was in flight."""
        if op.halt is None:
            self.store.outbox.save(replace(op, state=OperationState.QUEUED))
        elif op.halt == WITHDRAWN:
            self.withdraw(op)
        else:
            self.fail(op, unavailable(op.halt))

    def succeed(self, op: Operation, result: object) -> None:
        self._finish(op, success(result))

    def fail(self, op: Operation, refusal: Refusal, *, keep_uploads: bool = False) -> None:
        self._record(op, refusal.reason)
        self._finish(op, failure(replace(refusal, partial=op.handle())), keep_uploads=keep_uploads)

    def withdraw(self, op: Operation) -> None:
        """No result is recorded, so a named operation resumes if its caller asks again."""
        if op.name and (op.kind != OperationKind.RAW or op.repeats):
            self.store.outbox.save(replace(op, state=OperationState.PARKED, halt=None))
        else:
            self.discard(op)
        if op.kind == OperationKind.RAW:
            refusal = try_later(self._seconds_until_room(op.seat_id))
            self._record(op, "not sent: it had no turn in time")
        else:
            refusal = Refusal(
                Reason.TRANSPORT_FAILED, "the view was withdrawn at its timeout", 504, partial=op.handle()
            )
        self._answer(op.id, failure(refusal))

    def discard(self, op: Operation) -> None:
        for path in self.store.outbox.upload_paths(op.id):
            self.store.after_commit(partial(Path(path).unlink, missing_ok=True))
        self.store.outbox.delete(op.id)

    def fence(self, ops: list[Operation], because: str) -> None:
        """Stops operations for good. A call that is already in flight is still recorded when it returns."""
        for op in ops:
            if op.state == OperationState.SENDING:
                self.store.outbox.save(replace(op, halt=because))
            else:
                self.fail(op, unavailable(because))

    def cancel(self, op: Operation, because: str) -> None:
        """For the leader's own work that is no longer wanted, which is no failure unless its call is in flight."""
        if op.state == OperationState.SENDING:
            self.fence([op], because)
        else:
            self.discard(op)

    def release_callers(self) -> None:
        """For when the profile's actors stop. The work is stored, and named work resumes when it is asked for again."""
        with self.store.lock:
            waiters, self._waiters = self._waiters, {}
            for op_id, reply in waiters.items():
                op = self.store.outbox.get(op_id)
                if op and not op.name and (op.outlives_caller or op.state == OperationState.SENDING):
                    # Its caller would take a 503 to mean that nothing was done, and send it a second time.
                    self._waiters[op_id] = reply
                    continue
                if op and op.state == OperationState.QUEUED and not op.outlives_caller:
                    with suppress(StoreUnavailable), self.store.transaction():
                        self.withdraw(op)
                reply.refuse(restarting())
            while self.statuses:
                self.statuses.popitem()[1][1].succeed(True)

    def turn_away(self, seat_id: int, refusal: Refusal, *, needs_user: bool) -> None:
        """Fails what waits at a stuck seat. Posts stay, and their senders hear why if it will not mend itself."""
        with self.store.transaction():
            for op in self.store.outbox.at_seat(seat_id):
                if op.outlives_caller and needs_user:
                    self._answer(op.id, success({"delivered": False, "problem": refusal.message}))
                elif not op.outlives_caller and op.state == OperationState.QUEUED:
                    self.fail(op, refusal)

    def _record(self, op: Operation, problem: str) -> None:
        seat = self.store.seats.get(op.seat_id)
        record = partial(self.diagnostics.record, "delivery", op.method, problem)
        self.store.after_commit(partial(record, scope=op.scope, follower=seat.name if seat else None))

    def _finish(self, op: Operation, envelope: Json, *, keep_uploads: bool = False) -> None:
        if keep_uploads:
            self.store.outbox.delete(op.id)
        else:
            self.discard(op)
        if op.name:
            self.store.outbox.set_result(op.name, envelope)
        self._answer(op.id, envelope)

    def _answer(self, op_id: int, envelope: Json) -> None:
        self.store.after_commit(lambda: self._waiters.pop(op_id, Reply()).send(envelope))

    def _attend(self, op_id: int, reply: Reply) -> None:
        def take_over() -> None:
            self._answer(op_id, failure(unavailable("the same operation was asked for again", 409)))
            self._waiters[op_id] = reply

        self.store.after_commit(take_over)
        reply.on_give_up = partial(self._give_up, op_id, reply)

    def _give_up(self, op_id: int, reply: Reply) -> None:
        op = self.store.outbox.get(op_id)
        if op is None or self._waiters.get(op_id) is not reply:
            return
        if op.outlives_caller:
            self._answer(op_id, success({"delivered": False, "problem": None}))
        elif op.state != OperationState.SENDING:
            self.withdraw(op)
        elif op.halt is None:
            # The caller, if still there, waits for this one call: only its outcome can be reported honestly.
            self.store.outbox.save(replace(op, halt=WITHDRAWN))

    def _seconds_until_room(self, seat_id: int) -> int:
        seat = self.store.seats.get(seat_id)
        chat_id = self.store.bot.chats().chat_id(seat) if seat else None
        return max(1, math.ceil(self.store.bot.silences().get(chat_id or 0, 0)))


def _with_kept_uploads(call: Call) -> Call:
    """Renames uploads out of the edge's hands: it deletes whatever is left when its request ends."""
    kept: dict[Upload, Upload] = {}
    for upload in set(call.uploads.values()):
        try:
            kept[upload] = replace(upload, path=str(Path(upload.path).rename(f"{upload.path}.kept")))
        except FileNotFoundError:
            raise unavailable("the caller hung up before its upload was stored", 400) from None
    return replace(call, uploads={part: kept[upload] for part, upload in call.uploads.items()})
