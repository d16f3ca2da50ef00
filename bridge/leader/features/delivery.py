"""Admits views, posts, cards and chat actions."""

from dataclasses import replace
from functools import partial

from bridge.leader.access.liveness import Liveness
from bridge.leader.features.turns import Turns
from bridge.leader.messages import Request
from bridge.leader.outbound.operations import refusal_for
from bridge.leader.outbound.outbox import Dispatcher
from bridge.leader.reply import Reply
from bridge.leader.store.operations import Operation, OperationKind
from bridge.protocol.methods import Address, Handle, PutCard, SendView, SendViewAction, WireScope
from bridge.protocol.parts import replying
from bridge.telegram.api import Transport
from routing.callers import Author, Caller
from routing.calls import Accepted, Call, Outcome, Rejected
from routing.failures import Reason, Refusal, forbidden, invalid
from routing.reconcile import Progress
from routing.targets import LEADER_SEAT, Seat, Target, chat_of, check_named_scope, target_of

MAX_CARDS = 50


class Delivery:
    def __init__(self, dispatcher: Dispatcher, presence: Liveness, turns: Turns) -> None:
        self._dispatcher = dispatcher
        self._store = dispatcher.store
        self._presence = presence
        self._turns = turns

    def send_view(self, caller: Caller, command: SendView, request: Request) -> None:
        seat = self.resolve(caller, command.scope)
        anchor = command.reply_to_message_id
        if anchor is not None and not self.can_reply_to(caller, seat, anchor):
            anchor = None
        topic = command.scope.target if seat.roams and isinstance(command.scope, Address) else None
        self.admit(caller, seat.id, OperationKind.VIEW, replying(request.parts, anchor), request, topic)

    def reconcile(self, caller: Caller, handle: Handle, request: Request) -> None:
        """Edits a view, or deletes it if the request has no parts."""
        seat_id, target = self._check_handle(caller, handle), handle.target.target
        if request.parts and not caller.seat.roams and self._dispatcher.target(seat_id) != target:
            raise Refusal(Reason.TARGET_UNAVAILABLE, "the view's thread is no longer in use; send a new view")
        progress = Progress(len(request.parts), handle.message_ids)
        op = replace(self._operation(caller, seat_id, OperationKind.VIEW, request), progress=progress, target=target)
        self._dispatcher.admit(op, request.parts, request.reply)

    def send_post(self, caller: Caller, request: Request) -> None:
        self.admit(caller, self.resolve(caller, "instance").id, OperationKind.POST, request.parts, request)

    def put_card(self, caller: Caller, command: PutCard, parts: list[Call]) -> bool:
        seat, name = self._card(caller, command.name)
        self._store.cards.put(seat.id, caller.role, name, parts[0].params, pin=command.pin)
        if command.repost:
            self._store.cards.ask_repost(seat.id, caller.role, name)
        if self._store.cards.count(seat.id, caller.role) > MAX_CARDS:
            raise invalid(f"a thread holds at most {MAX_CARDS} cards; reuse a card's name")
        self._dispatcher.wake(seat.id)
        return True

    def delete_card(self, caller: Caller, name: str) -> bool:
        seat, name = self._card(caller, name)
        self._store.cards.retire(seat.id, caller.role, name)
        self._dispatcher.wake(seat.id)
        return True

    def _card(self, caller: Caller, name: str) -> tuple[Seat, str]:
        """Where a caller's card is kept, and under what name."""
        seat = self.resolve(caller, "instance")
        return seat, name if seat.id == caller.seat.id else f"{caller.seat.id}/{name}"

    def send_action(self, caller: Caller, command: SendViewAction, reply: Reply) -> None:
        seat = self.resolve(caller, command.scope)
        topic = command.scope.thread_id if seat.roams and isinstance(command.scope, Address) else None
        call = Call("sendChatAction", {"action": command.action}).with_params(message_thread_id=topic)
        self.offer_status(caller, seat.id, call, reply)

    def admit(
        self,
        caller: Caller,
        seat_id: int,
        kind: OperationKind,
        parts: list[Call],
        request: Request,
        topic: Target | None = None,
    ) -> None:
        op = replace(self._operation(caller, seat_id, kind, request), progress=Progress(len(parts)), target=topic)
        self._dispatcher.admit(op, parts, request.reply)

    def offer_status(self, caller: Caller, seat_id: int, call: Call, reply: Reply) -> None:
        """Typing and drafts are not stored. The newest goes if there is room, and the rest count as shown."""
        if older := self._dispatcher.statuses.pop(seat_id, None):
            older[1].succeed(True)
        self._dispatcher.statuses[seat_id] = partial(self._send_status, caller, seat_id, call, reply), reply
        self._dispatcher.wake(seat_id)

    def can_reply_to(self, caller: Caller, seat: Seat, message_id: int) -> bool:
        """Refuses another thread's message. False for one of its own that is elsewhere, such as in All."""
        chats = self._store.bot.chats()
        owned, target = (self._store.ownership.message(chat_of(seat, chats), message_id), target_of(seat, chats))
        if seat.roams:
            # Bots do not see each other's messages, so a message that is not on record is no sign of mischief.
            return owned is not None and owned.seat_id == seat.id
        is_here = bool(owned and target and owned.thread_id == target.thread_id)
        if not (owned and (owned.seat_id == seat.id or (is_here and caller.role == Author.OPERATOR))):
            raise forbidden("a reply must be to a message in the caller's own thread")
        return is_here

    def _operation(self, caller: Caller, seat_id: int, kind: OperationKind, request: Request) -> Operation:
        issuer = caller.generation, caller.key_id, request.name and caller.scoped(request.name)
        progress = Progress(len(request.parts))
        return Operation(seat_id, kind, caller.role, progress, *issuer, method=request.method, scope=request.scope_kind)

    def resolve(self, caller: Caller, scope: WireScope) -> Seat:
        chats, seat = self._store.bot.chats(), caller.seat
        if caller.role == Author.GUEST and caller.key_id is None and chats.is_classic(seat):
            # The operator's guests can always send, whichever follower has the chat.
            seat = self._store.seats.get(LEADER_SEAT) or seat
        if not isinstance(scope, Address):
            is_running = scope == "active-turn" and self._turns.running(seat.id) is not None
            check_named_scope(scope, seat, chats, turn_is_running=is_running)
            return seat
        if scope.target == target_of(seat, chats) or self.may_roam_to(seat, scope.target):
            return seat
        if caller.role != Author.OPERATOR:
            raise forbidden("a key reaches its own thread only")
        return self._live_seat_at(scope.target)

    def may_roam_to(self, seat: Seat, target: Target) -> bool:
        is_in_group = seat.roams and target.chat_id == self._store.bot.chats().group_id
        # Telegram reads an id as 32 bits, so a larger one could wrap around to a follower's topic.
        return is_in_group and 0 <= (target.thread_id or 0) < 2**31 and target not in self._dispatcher.group_topics

    def _live_seat_at(self, target: Target) -> Seat:
        seat_id = target.thread_id and self._store.seats.thread_owner(target.chat_id, target.thread_id)
        seat = self._store.seats.get(seat_id) if seat_id else None
        if not (seat and self._dispatcher.target(seat.id) == target and self._presence.is_attended(seat.id)):
            raise forbidden("the operator reaches the leader's thread and those of live followers only")
        return seat

    def _check_handle(self, caller: Caller, handle: Handle) -> int:
        """A handle is the caller's word, so each message in it is checked against the record."""
        if handle.generation != caller.stamp:
            raise Refusal(Reason.STALE_HANDLE, "the handle is from another generation; send a new view")
        records = {self._store.ownership.message(handle.target.chat_id, each) for each in handle.message_ids}
        owned = records.pop()
        is_one_view = not records and len(set(handle.message_ids)) == len(handle.message_ids)
        is_own = owned and owned.thread_id == handle.target.thread_id and caller.may_touch(owned.seat_id, owned.author)
        if not (owned and is_one_view and is_own):
            raise forbidden("the handle names messages that are not the caller's own")
        return owned.seat_id

    def _send_status(
        self, caller: Caller, seat_id: int, call: Call, reply: Reply, transport: Transport
    ) -> Outcome | None:
        outcome = None
        try:
            self._store.credentials.check_valid(caller)
            if target := self._dispatcher.target(seat_id):
                outcome = transport.call(call.with_params(chat_id=target.chat_id, message_thread_id=target.thread_id))
                if isinstance(outcome, Rejected):
                    raise refusal_for(outcome)
        except Refusal as refusal:
            reply.refuse(refusal)
        finally:
            reply.succeed(outcome.result if isinstance(outcome, Accepted) else True)
        return outcome
