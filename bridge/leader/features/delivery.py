"""The delivery API: views, posts, cards and chat actions."""

from dataclasses import replace

from bridge.leader.access.scopes import Scopes
from bridge.leader.feature import LATER, Component, OnMethod
from bridge.leader.messages import Admitted, DirectCall, ShowStatus
from bridge.leader.store.cards import CardTable
from bridge.leader.store.operations import OperationKind, OperationTable
from bridge.leader.store.ownership import OwnershipTable
from bridge.protocol import methods
from bridge.protocol.parts import replying
from bridge.protocol.views import Handle
from routing.callers import Caller
from routing.calls import ApiCall
from routing.failures import Reason, Refusal, forbidden, invalid
from routing.targets import Scope, Seat, Target, target_of

MAX_CARDS = 50


class Delivery(Component):
    operations: OperationTable
    cards: CardTable
    ownership: OwnershipTable
    scopes: Scopes

    @OnMethod(methods.SendView)
    def send_view(self, params: methods.SendView, request: Admitted) -> object:
        seat, anchor = self.scopes.resolve(request.caller, params.scope), params.reply_to_message_id
        if anchor is not None and not self.scopes.can_reply_to(request.caller, seat, anchor):
            anchor = None
        parts = replying(request.parts, anchor)
        self.outbox.admit(request, seat.id, OperationKind.VIEW, parts, _topic(seat, params.scope))
        return LATER

    @OnMethod(methods.EditView)
    @OnMethod(methods.DeleteView)
    def change_view(self, params: methods.EditView | methods.DeleteView, request: Admitted) -> object:
        """A deletion is a change to no parts."""
        seat_id, target = self._check_handle(request.caller, params.handle), params.handle.target
        if request.parts and not request.caller.seat.roams and self.outbox.target(seat_id) != target:
            raise Refusal(Reason.TARGET_UNAVAILABLE, "the view's thread is no longer in use; send a new view")
        self.outbox.admit(request, seat_id, OperationKind.VIEW, request.parts, target, params.handle.message_ids)
        return LATER

    @OnMethod(methods.SendPost)
    def send_post(self, _: methods.SendPost, request: Admitted) -> object:
        self.outbox.admit(request, self.scopes.resolve(request.caller).id, OperationKind.POST, request.parts)
        return LATER

    @OnMethod(methods.SendViewAction)
    def send_action(self, params: methods.SendViewAction, request: Admitted) -> object:
        seat = self.scopes.resolve(request.caller, params.scope)
        thread_id = topic.thread_id if (topic := _topic(seat, params.scope)) else None
        call = ApiCall("sendChatAction", {"action": params.action}).with_params(message_thread_id=thread_id)
        self.actors.tell(ShowStatus(seat.id, DirectCall(call, request.caller, request.reply)))
        return LATER

    @OnMethod(methods.PutCard)
    def put_card(self, params: methods.PutCard, request: Admitted) -> bool:
        (seat_id, name), author = self._card(request.caller, params.name), request.caller.role
        self.cards.put(seat_id, author, name, request.parts[0].params, pin=params.pin)
        if params.repost:
            self.cards.ask_repost(seat_id, author, name)
        if self.cards.count(seat_id, author) > MAX_CARDS:
            raise invalid(f"a thread holds at most {MAX_CARDS} cards; reuse a card's name")
        self.outbox.wake(seat_id)
        return True

    @OnMethod(methods.DeleteCard)
    def delete_card(self, params: methods.DeleteCard, request: Admitted) -> bool:
        seat_id, name = self._card(request.caller, params.name)
        self.cards.retire(seat_id, request.caller.role, name)
        self.outbox.wake(seat_id)
        return True

    @OnMethod(methods.GetTarget)
    def get_target(self, _: methods.GetTarget, request: Admitted) -> Target | None:
        return target_of(request.caller.seat, self.bot.chats())

    @OnMethod(methods.MayHaveSent, is_for_followers_only=True)
    def may_have_sent(self, params: methods.MayHaveSent, request: Admitted) -> bool:
        """False only if each call so named is known to have left nothing in the chat, or if none arrived here."""
        prefix = replace(request.caller, generation=params.generation).namespace + params.name_prefix
        return any(
            result is None or result["ok"] or result["reason"] == Reason.COMMIT_UNKNOWN or "partial" in result
            for result in self.operations.results_from(prefix)
        )

    def _card(self, caller: Caller, name: str) -> tuple[int, str]:
        """At which seat a caller's card is kept, and under what name."""
        seat = self.scopes.resolve(caller)
        return seat.id, name if seat.id == caller.seat.id else f"{caller.seat.id}/{name}"

    def _check_handle(self, caller: Caller, handle: Handle) -> int:
        """A handle is the caller's word, so each message in it is checked against the record."""
        if handle.generation != caller.stamp:
            raise Refusal(Reason.STALE_HANDLE, "the handle is from another generation; send a new view")
        records = {self.ownership.message(handle.target.chat_id, each) for each in handle.message_ids}
        owned = records.pop()
        is_one_view = not records and len(set(handle.message_ids)) == len(handle.message_ids)
        is_own = owned and owned.thread_id == handle.target.thread_id and caller.may_touch(owned.seat_id, owned.author)
        if not (owned and is_one_view and is_own):
            raise forbidden("the handle names messages that are not the caller's own")
        return owned.seat_id


def _topic(seat: Seat, scope: Scope) -> Target | None:
    """A seat that has the whole group names a topic with each call."""
    return scope if seat.roams and isinstance(scope, Target) else None
