"""Answers a program's call before it is sent, where waiting would lose it or hold up others.

Libraries give up after 4 or 5 s, and most then drop the message. So a call that has had no turn in time is stored, and
goes in its order. A program that keeps on editing one message is answered at once, and only its newest edit is sent.
"""

import math
from collections.abc import Callable
from dataclasses import field
from functools import partial
from typing import NamedTuple

from msgspec.structs import replace

from bridge.leader.feature import LATER, Component, Every
from bridge.leader.features.proxy import expected
from bridge.leader.messages import Admitted, Reply
from bridge.leader.store.operations import Operation, OperationKind, OperationState, OperationTable, stand_in_name
from bridge.leader.store.ownership import OwnershipTable
from bridge.leader.store.stand_ins import StandInTable
from routing.callers import Author, Caller
from routing.calls import ApiCall, Json
from routing.failures import Refusal
from routing.reconcile import Progress
from routing.targets import MessageId, Target, chat_of

# An edit within this long of the last is one of a series. One that no other has followed for this long is its end.
SERIES_SECONDS = 10.0
MAX_REMEMBERED = 2000
_BUTTONS_ONLY = "editMessageReplyMarkup"
_MERGED = ("editMessageText", "editMessageCaption", "editMessageLiveLocation", _BUTTONS_ONLY)
_USER_FIELDS = ("id", "is_bot", "first_name", "username")


class _LastEdit(NamedTuple):
    at: float = -math.inf
    # The last method that changed more than the buttons.
    content_method: str | None = None


class StoredCalls(Component):
    operations: OperationTable
    ownership: OwnershipTable
    stand_ins: StandInTable
    _last_edits: dict[MessageId, _LastEdit] = field(default_factory=dict)
    # Calls that were in flight when their time ran out, and may yet come back unsent.
    _overdue: dict[int, Callable[[], object]] = field(default_factory=dict)

    def admit(self, request: Admitted, call: ApiCall, topic: Target | None = None) -> object:
        """A caller that names its call can ask again, so it gets Telegram's own answer or an honest 429."""
        op_id = self.outbox.admit(request, request.caller.seat.id, OperationKind.RAW, [call], topic)
        if request.name is None:
            reply = request.reply
            reply.on_give_up = partial(self._answer_early, op_id, request.caller, reply, reply.on_give_up)
        return LATER

    def admit_change(self, request: Admitted, call: ApiCall, messages: list[MessageId]) -> object:
        caller = request.caller
        if call.method in _MERGED and request.name is None and not call.uploads:
            [content], message = expected.contents_of(call), messages[0]
            if self._note_edit(caller.seat.id, message, call.method) and expected.surely_fits(content):
                edit = Operation(caller.seat.id, OperationKind.EDIT, caller.role, Progress(1), key_id=caller.key_id)
                call = self._over_waiting_edit(call, message)
                self.outbox.enqueue(replace(edit, name=_edit_name(message), method=call.method), [call])
                return self._edited(caller, content, message.message_id)
        if call.method.startswith("delete"):
            for message in messages:
                self._take_waiting_edit(message)
        elif call.method.startswith(("edit", "stop")):
            self.send_waiting_edits(messages)
        return self.admit(request, call)

    def send_waiting_edits(self, messages: list[MessageId]) -> None:
        """Ahead of a call that copies the messages' words, or that would replace them but may be refused."""
        for message in messages:
            if taken := self._take_waiting_edit(message):
                op, call = taken
                self.outbox.enqueue(replace(op, kind=OperationKind.STORED, state=OperationState.QUEUED), [call])

    @Every(0)
    def review(self) -> None:
        for op_id in list(self._overdue):
            self._overdue.pop(op_id)()

    @Every(1)
    def hurry_last_edits(self) -> None:
        """The end of a series may be a program's answer, which must not wait for a quiet minute."""
        for seat_id in self.operations.promote_edits(before=self.clock.time() - SERIES_SECONDS):
            self.outbox.wake(seat_id)

    def _answer_early(self, op_id: int, caller: Caller, reply: Reply, withdraw: Callable[[], object]) -> None:
        if reply.is_sent or (op := self.operations.get(op_id)) is None:
            return
        call = self.operations.part(op_id, 0)
        if reply.has_hung_up:
            withdraw()
        elif op.state == OperationState.SENDING:
            self._overdue[op_id] = reply.on_give_up
        elif expected.is_predictable(call):
            try:
                self.commits.after_commit(partial(reply.succeed, self._store(op, caller, call)))
            except Refusal as refusal:
                self.outbox.fail(op, refusal)

    def _store(self, op: Operation, caller: Caller, call: ApiCall) -> object:
        contents = expected.contents_of(call)
        if call.method == "editMessageMedia":
            # The message keeps its id, so the new file needs a stand-in of its own.
            [file] = self._stand_in_messages(op, caller, contents)
            return self._edited(caller, contents[0], call.params["message_id"], file["message_id"])
        if not call.creates_message:
            self.operations.mark_stored(op.id, None)
            is_edit = call.method.startswith(("edit", "stop")) and "message_id" in call.params
            return self._edited(caller, contents[0], call.params["message_id"]) if is_edit else True
        messages = self._stand_in_messages(op, caller, contents)
        if call.method.startswith("copy") or call.method == "forwardMessages":
            messages = [{"message_id": each["message_id"]} for each in messages]
        return messages if call.is_album else messages[0]

    def _stand_in_messages(self, op: Operation, caller: Caller, contents: list[Json]) -> list[Json]:
        place = op.target if op.target and caller.seat.roams else self._place(caller)
        ids = self.stand_ins.add(op.seat_id, place.chat_id, len(contents))
        self.operations.mark_stored(op.id, stand_in_name(ids[0]))
        messages = [self._message(place, *each) for each in zip(contents, ids, strict=True)]
        for message in messages:
            self.ownership.add_message(op.seat_id, op.author, place, message, op.key_id)
        return messages

    def _note_edit(self, seat_id: int, message: MessageId, method: str) -> bool:
        """Whether it is one of a series.

        An edit after a tap is the answer to that tap. A program that tries the text and then the caption must hear
        which of them is refused.
        """
        last, now = self._last_edits.pop(message, _LastEdit()), self.clock.time()
        content_method = last.content_method if method == _BUTTONS_ONLY else method
        self._last_edits[message] = _LastEdit(now, content_method)
        if len(self._last_edits) > MAX_REMEMBERED:
            del self._last_edits[next(iter(self._last_edits))]
        is_like_last = now - last.at < SERIES_SECONDS and last.content_method in (content_method, None)
        return is_like_last and not self.ownership.has_tap_since(seat_id, last.at)

    def _over_waiting_edit(self, call: ApiCall, message: MessageId) -> ApiCall:
        """The call takes the place of the message's waiting edit. New buttons alone keep that edit's words."""
        if (taken := self._take_waiting_edit(message)) is None:
            return call
        _, waiting = taken
        if call.method == _BUTTONS_ONLY:
            return waiting.without("reply_markup").with_params(reply_markup=call.params.get("reply_markup"))
        if call.method == "editMessageLiveLocation" and "live_period" not in call.params:
            return call.with_params(live_period=waiting.params.get("live_period"))
        return call

    def _take_waiting_edit(self, message: MessageId) -> tuple[Operation, ApiCall] | None:
        """Takes it out of the queue, and frees its name. None also for one that has been stopped for good."""
        if (op := self.operations.named(_edit_name(message))) is None:
            return None
        call = self.operations.part(op.id, 0)
        if op.state == OperationState.SENDING:
            self.operations.supersede(op.id)
        else:
            self.outbox.discard(op)
        return None if op.fenced_because else (replace(op, name=None), call)

    def _edited(self, caller: Caller, content: Json, message_id: int, file_stand_in: int | None = None) -> Json | bool:
        """As when it is sent at once, a guest is shown no message that another has sent."""
        place = self._place(caller)
        owned = self.ownership.message(place.chat_id, message_id)
        if caller.role == Author.GUEST and owned and owned.key_id != caller.key_id:
            return True
        message = self._message(place, content, file_stand_in or message_id)
        return message | {"message_id": message_id, "edit_date": int(self.clock.time())}

    def _place(self, caller: Caller) -> Target:
        return self.outbox.target(caller.seat.id) or Target(chat_of(caller.seat, self.bot.chats()))

    def _message(self, place: Target, content: Json, message_id: int) -> Json:
        bot = self.bot.identity() or {}
        message = {
            "from": {key: bot[key] for key in _USER_FIELDS if key in bot},
            "chat": {"id": place.chat_id, "type": "private" if place.chat_id > 0 else "supergroup"},
            "date": int(self.clock.time()),
        }
        thread = {"message_thread_id": place.thread_id, "is_topic_message": True} if place.thread_id else {}
        return message | thread | expected.message_fields(content, message_id)


def _edit_name(message: MessageId) -> str:
    return f"edit {message.chat_id} {message.message_id}"
