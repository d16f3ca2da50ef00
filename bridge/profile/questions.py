"""Questions with buttons. The leader writes them, so that whoever asks can neither reword nor answer one."""

import time
from functools import partial

from bridge.outbound.dispatcher import Dispatcher
from bridge.outbound.parts import keyboard
from bridge.outbound.reply import Reply
from bridge.profile.commands import AskQuestion
from bridge.profile.presence import Presence
from bridge.store.outbox import Kind, Operation
from bridge.store.questions import Question, QuestionState
from routing.callers import Author, Caller
from routing.calls import Call, Json
from routing.failures import invalid
from routing.reconcile import Progress

MAX_OPEN = 50
# A script that was interrupted cannot withdraw its question. One that is still there asks again within this time.
UNATTENDED_SECONDS = 5.0
SIDE_BY_SIDE_LENGTH = 24


class QuestionDesk:
    def __init__(self, dispatcher: Dispatcher, presence: Presence) -> None:
        self._presence = presence
        self._dispatcher = dispatcher
        self._store = dispatcher.store
        self._waiters: dict[int, Reply] = {}
        self._left_at: dict[int, float] = {}
        # Questions that closed while their send was in flight, each with what its buttons should say.
        self._overtaken: list[tuple[Question, str]] = []

    def ask(self, caller: Caller, seat_id: int, command: AskQuestion, parts: list[Call], reply: Reply) -> None:
        """Asking again under the same id joins the question that is already there."""
        name = caller.scoped(command.id)
        question = self._store.questions.named(name) or self._post(caller, seat_id, name, command, parts)
        if question.state != QuestionState.OPEN:
            self._store.after_commit(partial(reply.succeed, _verdict(question)))
            return

        def give_up() -> None:
            if self._waiters.get(question.id) is reply:
                del self._waiters[question.id]
            reply.succeed(_verdict(question))

        self._waiters.pop(question.id, Reply()).succeed(_verdict(question))
        self._waiters[question.id], reply.on_give_up = reply, give_up
        self._left_at.pop(question.id, None)

    def withdraw(self, caller: Caller, question_id: str, note: str) -> bool:
        """A question that has yet to be asked is withdrawn in advance, so the two calls may race."""
        name = caller.scoped(question_id)
        question = self._store.questions.named(name)
        if question is None:
            self._store.questions.add(name, _new(caller, caller.seat.id, [], None, QuestionState.WITHDRAWN))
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
        overtaken, self._overtaken = self._overtaken, []
        for question, label in overtaken:
            self._show_outcome(question, label)
        for question in self._store.questions.open():
            sent = self._store.outbox.result(_operation_name(question))
            if question.expires_at is not None and time.time() >= question.expires_at:
                self._close(question, QuestionState.EXPIRED, "✖ Expired")
            elif self._is_abandoned(question) or (sent and not sent["ok"]):
                self._close(question, QuestionState.WITHDRAWN, "✖ Withdrawn")

    def release_all(self) -> None:
        for reply in list(self._waiters.values()):
            reply.on_give_up()

    def _is_abandoned(self, question: Question) -> bool:
        if not self._store.credentials.is_valid(question.generation, question.key_id):
            return True
        if question.asker == Author.FOLLOWER or question.id in self._waiters:
            return False
        return time.monotonic() - self._left_at.setdefault(question.id, time.monotonic()) >= UNATTENDED_SECONDS

    def _post(self, caller: Caller, seat_id: int, name: str, command: AskQuestion, parts: list[Call]) -> Question:
        if sum(each.seat_id == seat_id for each in self._store.questions.open()) >= MAX_OPEN:
            raise invalid(f"a thread holds at most {MAX_OPEN} open questions", 429)
        expires_at = None if command.expires_in is None else time.time() + command.expires_in
        question = self._store.questions.add(
            name, _new(caller, seat_id, [*command.options], expires_at, QuestionState.OPEN)
        )
        buttons = [(label, f"answer:{question.id}:{index}") for index, label in enumerate(command.options)]
        fits_a_row = len(buttons) <= 3 and sum(map(len, command.options)) <= SIDE_BY_SIDE_LENGTH
        rows = [buttons] if fits_a_row else [[button] for button in buttons]
        op = Operation(seat_id, Kind.QUESTION, Author.LEADER, Progress(len(parts)), name=_operation_name(question))
        self._dispatcher.enqueue(op, [*parts[:-1], parts[-1].with_params(reply_markup=keyboard(rows))])
        return question

    def _close(
        self, question: Question, state: QuestionState, label: str, message: tuple[int, int | None] | None = None
    ) -> None:
        self._store.questions.close(question.id, state, question.choice)
        self._left_at.pop(question.id, None)
        verdict = _verdict(question._replace(state=state))
        self._store.after_commit(lambda: self._waiters.pop(question.id, Reply()).succeed(verdict))
        if unsent := self._store.outbox.named(_operation_name(question)):
            self._dispatcher.cancel(unsent, "the question was closed")
        self._show_outcome(question, label, message)

    def _show_outcome(self, question: Question, label: str, message: tuple[int, int | None] | None = None) -> None:
        handle = (self._store.outbox.result(_operation_name(question)) or {}).get("result", {}).get("handle")
        if message := message or (handle and (handle["target"]["chat_id"], handle["message_ids"][-1])):
            outcome = keyboard([[(label, f"answer:{question.id}:0")]])
            self._dispatcher.chore(
                question.seat_id,
                "editMessageReplyMarkup",
                chat_id=message[0],
                message_id=message[1],
                reply_markup=outcome,
            )
        elif self._store.outbox.named(_operation_name(question)):
            self._overtaken.append((question, label))


def _new(caller: Caller, seat_id: int, options: list[str], expires_at: float | None, state: QuestionState) -> Question:
    return Question(
        0, seat_id, caller.role.value, caller.generation, caller.key_id, options, expires_at, state.value, None
    )


def _operation_name(question: Question) -> str:
    return f"question {question.id}"


def _verdict(question: Question) -> Json:
    return {"state": question.state, "option": question.choice}
