"""Takes the operation at the head of a seat's queue one call further."""

from http import HTTPStatus

import msgspec
from msgspec.structs import replace

from bridge.leader.jobs import retry_until_stored
from bridge.leader.outbound.notices import Notices
from bridge.leader.outbound.outbox import Outbox
from bridge.leader.outbound.rich_support import RichSupport
from bridge.leader.outbound.shown_parts import ShownParts
from bridge.leader.outbound.threads import Threads
from bridge.leader.outbound.waiters import Waiters
from bridge.leader.store import Store
from bridge.leader.store.offers import OfferKind
from bridge.leader.store.operations import Operation, OperationKind, OperationState
from bridge.protocol.parts import HTML_FORM, as_document, as_html
from bridge.protocol.results import PostStatus
from bridge.render import without_formatting
from bridge.telegram.api import Transport
from routing.callers import Author, as_shown_to_guest
from routing.calls import Accepted, ApiCall, Outcome, Rejected, ThreadMissing, Unknown, describe, messages_in
from routing.failures import Reason, Refusal, unavailable
from routing.reconcile import Progress, Step
from routing.targets import MessageId, Target

CHORE_REPEATS = 2


class OperationSender(msgspec.Struct):
    store: Store
    outbox: Outbox
    waiters: Waiters
    notices: Notices
    threads: Threads
    shown: ShownParts
    rich_support: RichSupport

    def advance(self, seat_id: int, transport: Transport, *, is_background: bool = False) -> Outcome | None:
        with self.store.transaction():
            op = self.store.operations.oldest_tidying(seat_id) if is_background else self.store.operations.head(seat_id)
            begun = self._begin(op) if op else None
        if begun is None:
            return None
        op_id, call = begun
        try:
            outcome = transport.call(call)
        except Exception:
            self._settle(op_id, call, Unknown("the leader failed during the call"))
            raise
        return retry_until_stored(lambda: self._settle(op_id, call, outcome))

    def recover(self) -> None:
        """Settles what the last leader left in flight, and sets aside the work whose callers it had on the line."""
        with self.store.transaction():
            if self.store.bot.take_restored_mark():
                # What was waiting when the backup was made has most likely been sent since.
                for op in self.store.operations.all():
                    self._abandon(op, refusal_for(Unknown("the leader was restored from a backup")))
            for op in self.store.operations.all():
                if op.state == OperationState.SENDING:
                    self._settle(op.id, self._call_for(op), Unknown("the leader stopped during the call"))
            for op in self.store.operations.all():
                if op.state == OperationState.QUEUED and not op.outlives_caller:
                    self.outbox.withdraw(op)
                    if op.name and op.kind == OperationKind.VIEW:
                        self.waiters.expect_back(op)

    def _begin(self, op: Operation) -> tuple[int, ApiCall] | None:
        """Commits the intent. Fenced work has left the queue by now, under the same lock."""
        if (target := self.outbox.target(op.seat_id)) is None:
            return None
        if op.target and self._roams(op.seat_id):
            target = Target(target.chat_id, op.target.thread_id)
        elif op.target not in (None, target) and op.progress.message_ids:
            if not op.progress.parts:
                target = op.target or target  # A deletion goes wherever its messages are.
            elif op.kind == OperationKind.VIEW:
                self.outbox.fail(op, Refusal(Reason.TARGET_UNAVAILABLE, "the view's thread is no longer in use"))
                return None
            elif op.target and op.target.thread_id and target.thread_id:
                op = replace(op, progress=Progress(op.progress.parts))  # Its first parts went with the old thread.
        op = self._past_unchanged(replace(op, state=OperationState.SENDING, target=target))
        call = self._call_for(op)
        if _is_rich_post(op, call) and not self.rich_support.is_usable:
            op = self._in_html(op)
            call = self._call_for(op)
        self.store.operations.save(op)
        self.shown.forget(call)
        return op.id, self._without_lost_anchor(call, op)

    def _past_unchanged(self, op: Operation) -> Operation:
        """The last step is always taken, so that an edit succeeds only on Telegram's word."""
        while op.progress.step == Step.EDIT and op.progress.edited().step and self.shown.is_shown(self._call_for(op)):
            op = replace(op, progress=op.progress.edited())
        return op

    def _in_html(self, op: Operation) -> Operation:
        """Replaces the rich message that is next with its HTML form, for good."""
        position = op.progress.position
        parts = as_html(self.store.operations.part(op.id, position))
        self.store.operations.replace_part(op.id, position, parts)
        return replace(op, progress=op.progress.with_part_as(len(parts)))

    def _without_lost_anchor(self, call: ApiCall, op: Operation) -> ApiCall:
        """A reply that was queued before its thread was replaced would otherwise be refused for want of its anchor."""
        anchor = call.params.get("reply_parameters", {}).get("message_id")
        owned = self.store.ownership.message(call.params["chat_id"], anchor) if anchor else None
        if owned and owned.thread_id != call.params.get("message_thread_id") and not self._roams(op.seat_id):
            return call.without("reply_parameters")
        return call

    def _roams(self, seat_id: int) -> bool:
        """Such a seat names a topic with each operation, and has none of its own to replace."""
        seat = self.store.seats.get(seat_id)
        return seat is not None and seat.roams

    def _call_for(self, op: Operation) -> ApiCall:
        assert op.target
        chat_id, progress = op.target.chat_id, op.progress
        if progress.step == Step.DELETE:
            return ApiCall("deleteMessage", {"chat_id": chat_id, "message_id": progress.message_id})
        part = self.store.stand_ins.for_telegram(op.seat_id, self.store.operations.part(op.id, progress.position))
        if progress.step == Step.EDIT:
            return ApiCall("editMessageText", part.params).with_params(chat_id=chat_id, message_id=progress.message_id)
        if part.method == "editForumTopic" and op.is_proxied:
            return part.with_params(chat_id=chat_id, message_thread_id=op.target.thread_id)
        if not part.creates_message:
            return part
        # Only the leader's own notices arrive here naming a thread: one that no follower owns.
        thread_id = op.target.thread_id and part.params.get("message_thread_id", op.target.thread_id)
        return part.without("message_thread_id", HTML_FORM).with_params(chat_id=chat_id, message_thread_id=thread_id)

    def _settle(self, op_id: int, call: ApiCall, outcome: Outcome) -> Outcome:
        with self.store.transaction():
            op = self.store.operations.get(op_id)
            if op is None or op.target is None:
                return outcome
            if isinstance(outcome, Rejected) and self._bars_only_itself(op, call, outcome):
                outcome = replace(outcome, spares_other_calls=True)
            if isinstance(outcome, Accepted):
                if op.author == Author.GUEST:
                    outcome = self._as_guest_may_see(op, call, outcome)
                if not self._record(op, op.target, call, outcome):
                    self.outbox.proceed(op)
                    return outcome
                if call.creates_message and not messages_in(outcome.result):
                    outcome = Unknown("Telegram's answer named no message")
            elif isinstance(outcome, Rejected) and outcome.migrate_to_chat_id:
                self.store.bot.move_group(op.target.chat_id, outcome.migrate_to_chat_id)
            elif isinstance(outcome, Rejected) and _is_rich_post(op, call) and outcome.may_blame_rich_form:
                if outcome.status == HTTPStatus.NOT_FOUND:
                    self.rich_support.note_missing()
                self.outbox.proceed(self._in_html(op))
                # As it came, a 404 would be taken for a bad token, and hold up the thread.
                return Rejected(400, describe(outcome))
            elif isinstance(outcome, ThreadMissing) and (self._roams(op.seat_id) or not call.creates_message):
                outcome = Rejected(400, "Bad Request: message thread not found")
            elif isinstance(outcome, ThreadMissing) and call.params.get("message_thread_id") != op.target.thread_id:
                # The unbound thread is gone, so the notice goes to the leader's own.
                unbound = call.without("message_thread_id", "reply_parameters")
                self.store.operations.set_part(op.id, op.progress.position, unbound)
                self.outbox.proceed(op)
                return Rejected(400, describe(outcome))
            if op.kind == OperationKind.RAW or op.is_chore:
                self._settle_call(op, call, outcome)
            elif op.is_proxied:
                self._settle_stored(op, call, outcome)
            else:
                self._settle_step(op, call, outcome)
            return outcome

    def _bars_only_itself(self, op: Operation, call: ApiCall, outcome: Rejected) -> bool:
        """Such refusals otherwise hold up a whole chat. These calls would wait for good, with all that is behind."""
        is_unknown_method = op.is_proxied and outcome.status == HTTPStatus.NOT_FOUND
        names_old_group = bool(outcome.migrate_to_chat_id and call.params.keys() & {"message_id", "message_ids"})
        is_one_of_many_topics = outcome.description.endswith("TOPIC_CLOSED") and self._roams(op.seat_id)
        return is_unknown_method or names_old_group or is_one_of_many_topics

    def _as_guest_may_see(self, op: Operation, call: ApiCall, outcome: Accepted) -> Accepted:
        """A guest reads nothing that it did not write, though it may change what another guest sent."""
        changed = self.store.ownership.message(call.params["chat_id"], call.params.get("message_id"))
        return Accepted(True if changed and changed.key_id != op.key_id else as_shown_to_guest(outcome.result))

    def _record(self, op: Operation, target: Target, call: ApiCall, outcome: Accepted) -> bool:
        """Notes who owns what was sent. False if it landed outside its thread, and was taken back."""
        if not call.creates_message:
            self.store.ownership.add_files(op.seat_id, op.author, outcome.result)
            if op.first_stand_in:
                self.store.stand_ins.settle_file(op.first_stand_in, messages_in(outcome.result))
            return True
        sent_to = Target(target.chat_id, call.params.get("message_thread_id"))
        messages = messages_in(outcome.result)
        if sent_to == target and not self.threads.confirm_landing(op.seat_id, target, messages):
            return False
        for message in messages:
            self.store.ownership.add_message(op.seat_id, op.author, sent_to, message, op.key_id)
            if call.method == "sendPoll" and op.author == Author.FOLLOWER:
                self.store.ownership.add_poll(op.seat_id, sent_to.chat_id, message)
        if op.first_stand_in:
            self.store.stand_ins.settle(op.first_stand_in, messages)
            for stand_in in range(op.first_stand_in, op.first_stand_in + len(messages)):
                self.store.ownership.move_message(stand_in, sent_to)
        return True

    def _settle_call(self, op: Operation, call: ApiCall, outcome: Outcome) -> None:
        match outcome:
            case Accepted(dict(poll)) if call.method == "stopPoll":
                message = MessageId(call.params["chat_id"], call.params["message_id"])
                self.outbox.succeed(op, poll | {"id": self.store.stand_ins.poll_id(op.seat_id, message, poll["id"])})
            case Accepted(result):
                chat_id = call.params.get("chat_id", 0)
                self.outbox.succeed(op, self.store.stand_ins.for_program(op.seat_id, chat_id, result))
            case Rejected(changed_nothing=True) | Rejected(message_is_gone=True) if op.is_chore:
                self.outbox.succeed(op, True)
            case Rejected(status=401 | 403) if op.kind == OperationKind.TIDYING or (
                op.is_chore and op.method == "deleteMessage"
            ):
                self.outbox.proceed(op)  # It waits until the token or the block is seen to.
            case Rejected() if op.repeats and outcome.was_already_done(call):
                self.outbox.succeed(op, True)
            case Rejected():
                self.outbox.fail(op, refusal_for(outcome))
            case Unknown() if call.creates_message or (op.is_chore and op.repeats >= CHORE_REPEATS):
                self.outbox.fail(op, refusal_for(outcome))
            case Unknown():
                self.outbox.proceed(replace(op, repeats=op.repeats + 1))
            case _:
                self.outbox.proceed(op)

    def _settle_stored(self, op: Operation, call: ApiCall, outcome: Outcome) -> None:
        """Its program has been told that it succeeded, so it is treated like a post."""
        match outcome:
            case Accepted():
                self.outbox.succeed(op, True)
            case Rejected(changed_nothing=True) | Rejected(message_is_gone=True) if not call.creates_message:
                self.outbox.succeed(op, True)
            case Rejected(bars_the_chat=True):
                self.outbox.proceed(op)
            case Rejected(blames_formatting=True) if (plain := without_formatting(call)) != call:
                self.store.operations.set_part(op.id, 0, plain.without("message_thread_id"))
                self.outbox.proceed(op)
            case Rejected(blames_anchor=True) if "reply_parameters" in call.params:
                self.store.operations.set_part(op.id, 0, call.without("message_thread_id", "reply_parameters"))
                self.outbox.proceed(op)
            case Rejected() | Unknown() if call.creates_message:
                self._abandon(op, refusal_for(outcome))
            case Rejected():
                self._tell_of_failed_change(op, call, refusal_for(outcome))
            case _:
                self.outbox.proceed(op)

    def _tell_of_failed_change(self, op: Operation, call: ApiCall, refusal: Refusal) -> None:
        """Once a day for each message, since a program that has not heard of it will go on editing."""
        name, operations = f"failed change {op.seat_id} {call.params.get('message_id')}", self.store.operations
        if not (op.is_withdrawn or op.fenced_because or operations.named(name) or operations.result(name)):
            self.notices.say(op.seat_id, f"⚠️ A change to a message here was refused. {refusal.message}", name=name)
        self.outbox.fail(op, refusal)

    def _settle_step(self, op: Operation, call: ApiCall, outcome: Outcome) -> None:
        progress, is_post = op.progress, op.outlives_caller
        match outcome, progress.step:
            case Accepted(message), Step.SEND:
                self.shown.remember(call, message["message_id"])
                progress = progress.sent(message["message_id"])
            case ((Accepted() | Rejected(changed_nothing=True)), Step.EDIT):
                self.shown.remember(call, progress.message_id)
                progress = progress.edited()
            case ((Accepted() | Rejected(message_is_gone=True)), Step.DELETE):
                progress = progress.removed()
            case Rejected(message_is_gone=True), Step.EDIT:
                return self.outbox.fail(replace(op, progress=progress.removed()), refusal_for(outcome))
            case Rejected(status=400), Step.SEND if is_post and call.method in ("sendPhoto", "sendAudio"):
                # Only Telegram knows which shapes and formats it takes.
                document = as_document(self.store.operations.part(op.id, progress.position))
                self.store.operations.set_part(op.id, progress.position, document)
            case Rejected(bars_the_chat=True), _ if is_post:
                pass
            case Rejected(blames_formatting=True), _ if is_post and (plain := without_formatting(call)) != call:
                self.store.operations.set_part(op.id, progress.position, plain.without("message_thread_id"))
            case Unknown(), Step.SEND if op.kind in (OperationKind.ALERT, OperationKind.QUESTION):
                pass
            case Unknown(), Step.SEND if is_post:
                progress = progress.doubted()
            case (Rejected(), _) | (Unknown(), Step.SEND):
                return self._abandon(op, refusal_for(outcome))
        op = replace(op, progress=progress)
        if progress.step:
            return self.outbox.proceed(op)
        if op.fenced_because and not is_post:
            return self.outbox.fail(op, unavailable(op.fenced_because))
        if progress.in_doubt:
            return self._abandon(op, refusal_for(Unknown("Telegram never confirmed it")))
        return self.outbox.succeed(op, PostStatus(True, op.handle()) if is_post else op.handle())

    def _abandon(self, op: Operation, refusal: Refusal) -> None:
        """A post belongs to its thread, so the thread is told, and the owner decides whether to send it again."""
        is_post = op.kind == OperationKind.POST and op.author != Author.LEADER
        offers_resend = bool(is_post or op.first_stand_in) and not op.fenced_because
        if offers_resend:
            positions = (*op.progress.in_doubt, *range(op.progress.position, op.progress.parts))
            parts = [msgspec.to_builtins(self.store.operations.part(op.id, position)) for position in positions]
            stored = {"name": op.name, "target": msgspec.to_builtins(op.target)} if op.first_stand_in else {}
            offer = self.store.offers.add(OfferKind.RESEND, {"author": op.author, "parts": parts, **stored})
            what = "A message" if len(positions) == op.progress.parts else "Part of a message"
            if refusal.reason == Reason.COMMIT_UNKNOWN:
                text = f"⚠️ {what} may not have arrived: Telegram never confirmed it."
            else:
                text = f"⚠️ {what} was not delivered. {refusal.message}"
            self.notices.say(op.seat_id, text, [[("Resend", f"resend:{offer}")]], ring=True)
        self.outbox.fail(op, refusal, keep_uploads=offers_resend)


def _is_rich_post(op: Operation, call: ApiCall) -> bool:
    """A stock bot's own rich message has no HTML form, and its refusal is the bot's to hear."""
    return call.method == "sendRichMessage" and op.kind == OperationKind.POST


def refusal_for(outcome: Outcome) -> Refusal:
    match outcome:
        case Unknown(cause):
            return Refusal(
                Reason.COMMIT_UNKNOWN, f"commit-unknown: {cause}; it may have arrived, so it was not repeated"
            )
        # The follower's own key is fine, and a 401 would tell its library otherwise.
        case Rejected(status, description) if status != 401:
            return Refusal(Reason.TRANSPORT_FAILED, description, status)
        case ThreadMissing():
            return Refusal(Reason.TARGET_UNAVAILABLE, "message thread not found")
        case _:
            return Refusal(Reason.TRANSPORT_FAILED, describe(outcome))
