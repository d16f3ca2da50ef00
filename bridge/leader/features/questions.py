"""Questions with buttons. The leader writes them, so that whoever asks can neither reword nor answer one.

A tap is for the words that the owner saw, and is handed over once. Any other ask under the same id is a new question.
"""

import time
from dataclasses import dataclass
from functools import partial

import msgspec

from bridge.leader.access.liveness import Liveness
from bridge.leader.messages import Request
from bridge.leader.outbound.outbox import Dispatcher
from bridge.leader.reply import Reply
from bridge.leader.store.credentials import digest
from bridge.leader.store.operations import Operation, OperationKind
from bridge.leader.store.questions import Question, QuestionState
from bridge.protocol.envelope import success
from bridge.protocol.methods import AskQuestion
from bridge.protocol.parts import keyboard
from routing.callers import Author, Caller
from routing.calls import Call, Json
from routing.failures import invalid
from routing.reconcile import Progress

MAX_OPEN = 50
# A script that was interrupted cannot withdraw its question. One that is still there asks again within this time.
UNATTENDED_SECONDS = 5.0
# How long a verdict waits for an asker that was between two polls. After that the question is put again.
COLLECT_SECONDS = 600.0
SIDE_BY_SIDE_LENGTH = 24


@dataclass(frozen=True, slots=True)
class Waiter:
    reply: Reply
    # Where the verdict is kept for a repeat of this very call, if the call has a name.
    result_name: str | None


class Questions:
    def __init__(self, dispatcher: Dispatcher, presence: Liveness) -> None:
        self._presence = presence
        self._dispatcher = dispatcher
        self._store = dispatcher.store
        self._waiters: dict[int, Waiter] = {}
        self._left_at: dict[int, float] = {}
        # Questions that closed while their send was in flight, each with what its buttons should say.
        self._overtaken: dict[int, tuple[Question, str]] = {}

    def ask(self, caller: Caller, seat_id: int, command: AskQuestion, request: Request) -> None:
        """Asking again, under the same id and in the same words, joins the question that is already there."""
        wording = digest(msgspec.json.encode([request.parts, command.options]).decode())
        waiter = Waiter(request.reply, request.name and f"verdict {wording} {caller.scoped(request.name)}")
        if waiter.result_name and self._dispatcher.rejoin(waiter.result_name, waiter.reply):
            return
        question = self._store.questions.named(caller.scoped(command.id))
        if question is None or not _is_asked_again(question, wording):
            if question and question.state == QuestionState.OPEN:
                self._close(question, QuestionState.WITHDRAWN, "✖ Replaced by a newer question")
            question = self._post(caller, seat_id, command, request.parts, wording)
        if question.state == QuestionState.OPEN:
            self._store.after_commit(partial(self._wait, question, waiter))
        else:
            self._hand_over(question, waiter)

    def withdraw(self, caller: Caller, question_id: str, note: str) -> bool:
        """A question that has yet to be asked is withdrawn in advance, so the two calls may race."""
        name = caller.scoped(question_id)
        question = self._store.questions.named(name)
        if question is None:
            unasked = _new(caller, caller.seat.id, [])._replace(state=QuestionState.WITHDRAWN.value)
            self._store.questions.add(name, unasked)
        elif question.state == QuestionState.OPEN:
            self._close(question, QuestionState.WITHDRAWN, f"✖ {note}")
        return question is None or question.state == QuestionState.OPEN

    def take_tap(self, question_id: int, choice: int, message: tuple[int, int | None]) -> str | None:
        """Returns what to tell the owner if the tap did not count."""
        self.review()
        question = self._store.questions.get(question_id)
        if question and question.state == QuestionState.OPEN and choice < len(question.options):
            if question.asker == Author.FOLLOWER and self._presence.has_left(question.seat_id):
                return "The follower that asked is not running, so the tap did nothing."
            self._close(
                question._replace(choice=choice), QuestionState.ANSWERED, f"✓ {question.options[choice]}", message
            )
            return None
        if question and question.choice is not None:
            return f"Already answered: {question.options[question.choice]}"
        return "This request has expired, so the tap did nothing."

    def review(self) -> None:
        """Closes the questions that nobody waits for any more, and those that could not be shown."""
        for question, label in list(self._overtaken.values()):
            self._store.after_commit(partial(self._overtaken.pop, question.id, None))
            self._show_outcome(question, label)
        for question in self._store.questions.open():
            sent = self._store.outbox.result(_operation_name(question))
            if question.expires_at is not None and time.time() >= question.expires_at:
                self._close(question, QuestionState.EXPIRED, "✖ Expired")
            elif self._is_abandoned(question) or (sent and not sent["ok"]):
                self._close(question, QuestionState.WITHDRAWN, "✖ Withdrawn")

    def release_all(self) -> None:
        for waiter in list(self._waiters.values()):
            waiter.reply.on_give_up()

    def _wait(self, question: Question, waiter: Waiter) -> None:
        def give_up() -> None:
            if self._waiters.get(question.id) is waiter:
                del self._waiters[question.id]
            waiter.reply.succeed(_verdict(question))

        if older := self._waiters.get(question.id):
            older.reply.on_give_up()
        self._waiters[question.id], waiter.reply.on_give_up = waiter, give_up
        self._left_at.pop(question.id, None)

    def _hand_over(self, question: Question, waiter: Waiter) -> None:
        self._store.questions.mark_collected(question.id)
        if waiter.result_name:
            self._store.outbox.set_result(waiter.result_name, success(_verdict(question)))
        self._store.after_commit(partial(waiter.reply.succeed, _verdict(question)))

    def _is_abandoned(self, question: Question) -> bool:
        if not self._store.credentials.is_valid(question.generation, question.key_id):
            return True
        if question.asker == Author.FOLLOWER or question.id in self._waiters:
            return False
        return time.monotonic() - self._left_at.setdefault(question.id, time.monotonic()) >= UNATTENDED_SECONDS

    def _post(self, caller: Caller, seat_id: int, command: AskQuestion, parts: list[Call], wording: str) -> Question:
        if sum(each.seat_id == seat_id for each in self._store.questions.open()) >= MAX_OPEN:
            raise invalid(f"a thread holds at most {MAX_OPEN} open questions", 429)
        expires_at = None if command.expires_in is None else time.time() + command.expires_in
        asked = _new(caller, seat_id, [*command.options])._replace(wording=wording, expires_at=expires_at)
        question = self._store.questions.add(caller.scoped(command.id), asked)
        buttons = [(label, f"answer:{question.id}:{index}") for index, label in enumerate(command.options)]
        fits_a_row = len(buttons) <= 3 and sum(map(len, command.options)) <= SIDE_BY_SIDE_LENGTH
        rows = [buttons] if fits_a_row else [[button] for button in buttons]
        op = Operation(
            seat_id, OperationKind.QUESTION, Author.LEADER, Progress(len(parts)), name=_operation_name(question)
        )
        self._dispatcher.enqueue(op, [*parts[:-1], parts[-1].with_params(reply_markup=keyboard(rows))])
        return question

    def _close(
        self, question: Question, state: QuestionState, label: str, message: tuple[int, int | None] | None = None
    ) -> None:
        self._store.questions.close(question.id, state, question.choice)
        if waiter := self._waiters.get(question.id):
            self._hand_over(question._replace(state=state), waiter)
        for memory in (self._waiters, self._left_at):
            self._store.after_commit(partial(memory.pop, question.id, None))
        if unsent := self._store.outbox.named(_operation_name(question)):
            self._dispatcher.cancel(unsent, "the question was closed")
        self._show_outcome(question, label, message)

    def _show_outcome(self, question: Question, label: str, message: tuple[int, int | None] | None = None) -> None:
        # Only a tap names the message, and only then is the owner looking at it.
        change = self._dispatcher.chore if message else self._dispatcher.tidy
        if message := message or self._store.outbox.last_message(_operation_name(question)):
            outcome = keyboard([[(label, f"answer:{question.id}:0")]])
            change(
                question.seat_id,
                "editMessageReplyMarkup",
                chat_id=message[0],
                message_id=message[1],
                reply_markup=outcome,
            )
        elif self._store.outbox.named(_operation_name(question)):
            self._store.after_commit(partial(self._overtaken.update, {question.id: (question, label)}))


def _is_asked_again(question: Question, wording: str) -> bool:
    if question.state == QuestionState.OPEN:
        return question.wording == wording
    is_fresh = not question.is_collected and 0 <= time.time() - question.changed_at < COLLECT_SECONDS
    was_withdrawn_in_advance = not question.options
    return is_fresh and (question.wording == wording or was_withdrawn_in_advance)


def _new(caller: Caller, seat_id: int, options: list[str]) -> Question:
    return Question(0, seat_id, caller.role.value, caller.generation, caller.key_id, options)


def _operation_name(question: Question) -> str:
    return f"question {question.id}"


def _verdict(question: Question) -> Json:
    return {"state": question.state, "option": question.choice}
