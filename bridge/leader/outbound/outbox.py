"""The life of an operation around its calls: admitted, withdrawn, fenced, finished."""

import dataclasses
import math
from functools import partial
from pathlib import Path

from msgspec import Struct, to_builtins
from msgspec.structs import replace

from bridge.database.connection import Commits
from bridge.leader.diagnostics import Diagnostics
from bridge.leader.messages import Actors, Admitted, Reply, Wake
from bridge.leader.outbound.waiters import Waiters
from bridge.leader.store.bot import BotTable
from bridge.leader.store.cards import CardTable
from bridge.leader.store.operations import Operation, OperationKind, OperationState, OperationTable
from bridge.leader.store.seats import SeatTable
from bridge.leader.store.turns import TurnTable
from bridge.protocol.envelope import failure, success
from bridge.protocol.results import PostStatus
from routing.callers import Author
from routing.calls import ApiCall, Json, Upload
from routing.failures import Reason, Refusal, restarting, try_later, unavailable
from routing.reconcile import Progress
from routing.targets import Target, target_of

MAX_WAITING = 1000
MAX_WAITING_BYTES = 256 * 2**20


class Outbox(Struct):
    bot: BotTable
    seats: SeatTable
    turns: TurnTable
    operations: OperationTable
    cards: CardTable
    waiters: Waiters
    actors: Actors
    commits: Commits
    diagnostics: Diagnostics

    def target(self, seat_id: int) -> Target | None:
        """Where a seat writes at this moment, if anywhere."""
        seat = self.seats.get(seat_id)
        try:
            return target_of(seat, self.bot.chats()) if seat else None
        except Refusal:
            return None

    def wake(self, seat_id: int) -> None:
        self.actors.tell(Wake(seat_id))

    def wake_all(self) -> None:
        """For when what a seat may write to has changed."""
        chats = self.bot.chats()
        for seat in self.seats.all():
            lacks_thread = seat.thread_id is None and not (chats.is_classic(seat) or seat.roams)
            has_operations = self.operations.head(seat.id) or self.operations.oldest_tidying(seat.id)
            if lacks_thread or has_operations or self.cards.has_any(seat.id) or self.turns.unshown(seat.id):
                self.wake(seat.id)

    # Adding work.

    def admit(
        self,
        request: Admitted,
        seat_id: int,
        kind: OperationKind,
        parts: list[ApiCall],
        target: Target | None = None,
        message_ids: tuple[int, ...] = (),
    ) -> int:
        """A caller's work, whose result it waits for. `message_ids` are those of a view that is being changed."""
        count, size = self.operations.load(seat_id)
        if count >= MAX_WAITING or size >= MAX_WAITING_BYTES:
            problem = f"this thread's queue is full ({count} operations, {size // 2**20} MiB); let it drain first"
            raise Refusal(Reason.TRANSPORT_FAILED, problem, 429, retry_after=30)
        caller, progress = request.caller, Progress(len(parts), message_ids)
        issuer = caller.generation, caller.key_id, request.name
        op = Operation(
            seat_id, kind, caller.role, progress, *issuer, target, method=request.method, scope=request.scope_kind
        )
        self._await(op_id := self.enqueue(op, [_with_kept_uploads(part) for part in parts]), request.reply)
        return op_id

    def rejoin(self, name: str, reply: Reply) -> bool:
        """Answers a repeat of a named operation with its first result, or resumes it."""
        if envelope := self.operations.result(name):
            reply.send(envelope)
        elif op := self.operations.named(name):
            if op.state == OperationState.PARKED or op.is_withdrawn:
                state = OperationState.QUEUED if op.state == OperationState.PARKED else op.state
                self.operations.save(replace(op, state=state, is_withdrawn=False))
            self._await(op.id, reply)
            self.wake(op.seat_id)
        else:
            return False
        return True

    def enqueue(self, op: Operation, parts: list[ApiCall]) -> int:
        """Past the bound that `admit` holds, for answers and the leader's own words."""
        op_id = self.operations.add(op, parts)
        self.wake(op.seat_id)
        return op_id

    def post(self, seat_id: int, author: str, parts: list[ApiCall], generation: str | None = None) -> None:
        self.enqueue(Operation(seat_id, OperationKind.POST, author, Progress(len(parts)), generation), parts)

    def post_own(self, seat_id: int, kind: OperationKind, parts: list[ApiCall], name: str | None) -> None:
        self.enqueue(Operation(seat_id, kind, Author.LEADER, Progress(len(parts)), name=name), parts)

    def chore(self, seat_id: int, method: str, *, is_awaited: bool = True, **params: object) -> None:
        """One call of the leader's own. Unless the owner is waiting to see it, it is background work."""
        kind = OperationKind.CHORE if is_awaited else OperationKind.TIDYING
        self.enqueue(Operation(seat_id, kind, Author.LEADER, Progress(1), method=method), [ApiCall(method, params)])

    # Ending it.

    def proceed(self, op: Operation) -> None:
        """Puts an unfinished operation back in line, unless it was stopped while its call was in flight."""
        if op.fenced_because:
            self.fail(op, unavailable(op.fenced_because))
        elif op.is_withdrawn:
            self.withdraw(op)
        else:
            self.operations.save(replace(op, state=OperationState.QUEUED))

    def succeed(self, op: Operation, result: object) -> None:
        self._finish(op, success(result))

    def fail(self, op: Operation, refusal: Refusal, *, keep_uploads: bool = False) -> None:
        self._record(op, refusal.reason)
        self._finish(
            op, failure(dataclasses.replace(refusal, partial=to_builtins(op.handle()))), keep_uploads=keep_uploads
        )

    def withdraw(self, op: Operation) -> None:
        """No result is recorded, so a named operation resumes if its caller asks again."""
        if op.name and (op.kind != OperationKind.RAW or op.repeats):
            self.operations.save(replace(op, state=OperationState.PARKED, is_withdrawn=False))
        else:
            self.discard(op)
        if op.kind == OperationKind.RAW:
            refusal = try_later(self._seconds_until_room(op.seat_id))
            self._record(op, "not sent: it had no turn in time")
        else:
            problem = "the view was withdrawn at its timeout"
            refusal = Refusal(Reason.TRANSPORT_FAILED, problem, 504, partial=to_builtins(op.handle()))
        self.waiters.answer(op.id, failure(refusal))

    def discard(self, op: Operation, *, keep_uploads: bool = False) -> None:
        for path in () if keep_uploads else self.operations.upload_paths(op.id):
            self.commits.after_commit(partial(Path(path).unlink, missing_ok=True))
        self.operations.delete(op.id)

    def fence(self, ops: list[Operation], because: str) -> None:
        """Stops operations for good. A call that is already in flight is still recorded when it returns."""
        for op in ops:
            if op.state == OperationState.SENDING:
                self.operations.save(replace(op, fenced_because=because))
            else:
                self.fail(op, unavailable(because))

    def turn_away(self, seat_id: int, refusal: Refusal, *, needs_user: bool) -> None:
        """Fails what waits at a stuck seat. Posts stay, and their senders hear why if it will not mend itself."""
        for op in self.operations.at_seat(seat_id):
            if op.outlives_caller and needs_user:
                self.waiters.answer(op.id, success(PostStatus(False, problem=refusal.message)))
            elif not op.outlives_caller and op.state == OperationState.QUEUED:
                self.fail(op, refusal)

    def release_callers(self) -> None:
        """For when the profile's actors stop. The work is stored, and named work resumes when it is asked for again."""
        unsent = []
        for op_id, reply in self.waiters.unanswered().items():
            op = self.operations.get(op_id)
            # Such a caller would take a 503 to mean that nothing was done, and send it a second time.
            if not (op and not op.name and (op.outlives_caller or op.state == OperationState.SENDING)):
                reply.refuse(restarting())
                if op and op.state == OperationState.QUEUED and not op.outlives_caller:
                    unsent.append(op)
        # Last, so that a write that fails leaves no caller unanswered.
        for op in unsent:
            self.withdraw(op)

    def _record(self, op: Operation, problem: str) -> None:
        seat = self.seats.get(op.seat_id)
        record = partial(self.diagnostics.record, "delivery", op.method, problem)
        self.commits.after_commit(partial(record, scope=op.scope, follower=seat.name if seat else None))

    def _finish(self, op: Operation, envelope: Json, *, keep_uploads: bool = False) -> None:
        self.discard(op, keep_uploads=keep_uploads)
        if op.name:
            self.operations.set_result(op.name, envelope)
        self.waiters.answer(op.id, envelope)

    def _await(self, op_id: int, reply: Reply) -> None:
        self.waiters.add(op_id, reply)
        reply.on_give_up = partial(self._give_up, op_id, reply)

    def _give_up(self, op_id: int, reply: Reply) -> None:
        if reply.is_sent or (op := self.operations.get(op_id)) is None:
            return
        if op.outlives_caller:
            self.waiters.answer(op_id, success(PostStatus(False, problem=None)))
        elif op.state != OperationState.SENDING:
            self.withdraw(op)
        else:
            # The caller, if still there, waits for this one call: only its outcome can be reported honestly.
            self.operations.save(replace(op, is_withdrawn=True))

    def _seconds_until_room(self, seat_id: int) -> int:
        seat = self.seats.get(seat_id)
        chat_id = self.bot.chats().chat_id(seat) if seat else None
        return max(1, math.ceil(self.bot.silences().get(chat_id, 0))) if chat_id else 1


def _with_kept_uploads(call: ApiCall) -> ApiCall:
    """Renames uploads out of the HTTP server's hands: it deletes whatever is left when its request ends."""
    kept: dict[Upload, Upload] = {}
    for upload in set(call.uploads.values()):
        try:
            kept[upload] = replace(upload, path=str(Path(upload.path).rename(f"{upload.path}.kept")))
        except FileNotFoundError:
            raise unavailable("the caller hung up before its upload was stored", 400) from None
    return replace(call, uploads={part: kept[upload] for part, upload in call.uploads.items()})
