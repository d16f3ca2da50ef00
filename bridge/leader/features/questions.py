"""Questions with buttons. The leader writes them, so that whoever asks can neither reword nor answer one.

A tap is for the words that the owner saw, and is handed over once. Any other ask under the same id is a new question.
"""

from dataclasses import field
from functools import partial

import msgspec
from msgspec import Struct

from bridge.leader.access.liveness import Liveness
from bridge.leader.access.scopes import Scopes
from bridge.leader.feature import LATER, Component, Every, OnButton, OnHook, OnMethod, Tap, Toast
from bridge.leader.hooks import ReleasingCallers, RestoringBackup
from bridge.leader.messages import Admitted, Reply
from bridge.leader.store.credentials import CredentialTable, digest
from bridge.leader.store.operations import OperationKind, OperationState, OperationTable
from bridge.leader.store.questions import Question, QuestionState, QuestionTable
from bridge.protocol.envelope import success
from bridge.protocol.methods import AskQuestion, WithdrawQuestion
from bridge.protocol.parts import keyboard
from bridge.protocol.results import Verdict
from routing.callers import Author, Caller
from routing.calls import ApiCall
from routing.failures import invalid
from routing.targets import MessageId

MAX_OPEN = 50
# A script that was interrupted cannot withdraw its question. One that is still there asks again within this time.
UNATTENDED_SECONDS = 5.0
# How long a verdict waits for an asker that was between two polls. After that the question is put again.
COLLECT_SECONDS = 600.0
SIDE_BY_SIDE_LENGTH = 24


class Asker(Struct, frozen=True):
    reply: Reply
    # Where the verdict is kept for a repeat of this very call, if the call has a name.
    result_name: str | None


class Questions(Component):
    credentials: CredentialTable
    questions: QuestionTable
    operations: OperationTable
    liveness: Liveness
    scopes: Scopes
    _askers: dict[int, Asker] = field(default_factory=dict)
    _left_at: dict[int, float] = field(default_factory=dict)
    # Questions that closed while their send was in flight, each with what its buttons should say.
    _overtaken: dict[int, tuple[Question, str]] = field(default_factory=dict)

    @OnMethod(AskQuestion)
    def ask(self, command: AskQuestion, request: Admitted) -> object:
        """Asking again, under the same id and in the same words, joins the question that is already there."""
        caller, seat_id = request.caller, self.scopes.resolve(request.caller).id
        wording = digest(msgspec.json.encode([request.parts, command.options]).decode())
        asker = Asker(request.reply, request.name and f"verdict {wording} {request.name}")
        if asker.result_name and self.outbox.rejoin(asker.result_name, asker.reply):
            return LATER
        question = self.questions.named(caller.scoped(command.id))
        if question is None or not _is_asked_again(question, wording, self.clock.time()):
            if question and question.state == QuestionState.OPEN:
                self._close(question, QuestionState.WITHDRAWN, "✖ Replaced by a newer question")
            question = self._post(caller, seat_id, command, request.parts, wording)
        if question.state == QuestionState.OPEN:
            self.commits.after_commit(partial(self._wait, question, asker))
        else:
            self._hand_over(question, asker)
        return LATER

    @OnMethod(WithdrawQuestion, is_done_once=True)
    def withdraw(self, params: WithdrawQuestion, request: Admitted) -> bool:
        """A question that has yet to be asked is withdrawn in advance, so the two calls may race."""
        caller = request.caller
        name = caller.scoped(params.id)
        question = self.questions.named(name)
        if question is None:
            unasked = _new(caller, caller.seat.id, [])._replace(state=QuestionState.WITHDRAWN.value)
            self.questions.add(name, unasked)
        elif question.state == QuestionState.OPEN:
            self._close(question, QuestionState.WITHDRAWN, f"✖ {params.because}")
        return question is None or question.state == QuestionState.OPEN

    @OnButton("answer")
    def answer(self, tap: Tap, question_id: int, choice: int) -> Toast:
        self.review()
        question = self.questions.get(question_id)
        if question and question.state == QuestionState.OPEN and choice < len(question.options):
            if question.asker == Author.FOLLOWER and self.liveness.has_left(question.seat_id):
                return Toast("The follower that asked is not running, so the tap did nothing.")
            label = f"✓ {question.options[choice]}"
            self._close(question._replace(choice=choice), QuestionState.ANSWERED, label, tap.message)
            return Toast()
        if question and question.choice is not None:
            return Toast(f"Already answered: {question.options[question.choice]}")
        return Toast("This request has expired, so the tap did nothing.")

    @OnHook(RestoringBackup)
    def forget_verdicts(self, _: RestoringBackup) -> None:
        """An asker that is still waiting has its question put again, since the backup's verdict may be used up."""
        for question in self.questions.open():
            self.questions.close(question.id, QuestionState.WITHDRAWN, None)
        self.questions.mark_all_collected()

    @Every(0)
    def review(self) -> None:
        """Closes the questions that nobody waits for any more, and those that could not be shown."""
        for question, label in list(self._overtaken.values()):
            self.commits.after_commit(partial(self._overtaken.pop, question.id, None))
            self._show_outcome(question, label)
        for question in self.questions.open():
            sent = self.operations.result(_operation_name(question))
            if question.expires_at is not None and self.clock.time() >= question.expires_at:
                self._close(question, QuestionState.EXPIRED, "✖ Expired")
            elif self._is_abandoned(question) or (sent and not sent["ok"]):
                self._close(question, QuestionState.WITHDRAWN, "✖ Withdrawn")

    @OnHook(ReleasingCallers)
    def release_askers(self, _: ReleasingCallers) -> None:
        for asker in list(self._askers.values()):
            asker.reply.on_give_up()

    def _wait(self, question: Question, asker: Asker) -> None:
        def give_up() -> None:
            if self._askers.get(question.id) is asker:
                del self._askers[question.id]
            asker.reply.succeed(_verdict(question))

        if older := self._askers.get(question.id):
            older.reply.on_give_up()
        self._askers[question.id], asker.reply.on_give_up = asker, give_up
        self._left_at.pop(question.id, None)

    def _hand_over(self, question: Question, asker: Asker) -> None:
        self.questions.mark_collected(question.id)
        if asker.result_name:
            self.operations.set_result(asker.result_name, success(_verdict(question)))
        self.commits.after_commit(partial(asker.reply.succeed, _verdict(question)))

    def _is_abandoned(self, question: Question) -> bool:
        if not self.credentials.is_valid(question.generation, question.key_id):
            return True
        if question.asker == Author.FOLLOWER or question.id in self._askers:
            return False
        now = self.clock.monotonic()
        return now - self._left_at.setdefault(question.id, now) >= UNATTENDED_SECONDS

    def _post(self, caller: Caller, seat_id: int, command: AskQuestion, parts: list[ApiCall], wording: str) -> Question:
        if sum(each.seat_id == seat_id for each in self.questions.open()) >= MAX_OPEN:
            raise invalid(f"a thread holds at most {MAX_OPEN} open questions", 429)
        expires_at = None if command.expires_in is None else self.clock.time() + command.expires_in
        asked = _new(caller, seat_id, [*command.options])._replace(wording=wording, expires_at=expires_at)
        question = self.questions.add(caller.scoped(command.id), asked)
        buttons = [(label, f"answer:{question.id}:{index}") for index, label in enumerate(command.options)]
        fits_a_row = len(buttons) <= 3 and sum(map(len, command.options)) <= SIDE_BY_SIDE_LENGTH
        rows = [buttons] if fits_a_row else [[button] for button in buttons]
        parts = [*parts[:-1], parts[-1].with_params(reply_markup=keyboard(rows))]
        self.outbox.post_own(seat_id, OperationKind.QUESTION, parts, _operation_name(question))
        return question

    def _close(self, question: Question, state: QuestionState, label: str, message: MessageId | None = None) -> None:
        self.questions.close(question.id, state, question.choice)
        if asker := self._askers.get(question.id):
            self._hand_over(question._replace(state=state), asker)
        for memory in (self._askers, self._left_at):
            self.commits.after_commit(partial(memory.pop, question.id, None))
        unsent = self.operations.named(_operation_name(question))
        if unsent and unsent.state == OperationState.SENDING:
            self.outbox.fence([unsent], "the question was closed")
        elif unsent:
            self.outbox.discard(unsent)
        self._show_outcome(question, label, message)

    def _show_outcome(self, question: Question, label: str, message: MessageId | None = None) -> None:
        # Only a tap names the message, and only then is the owner looking at it.
        is_awaited = message is not None
        if message := message or self.operations.last_message(_operation_name(question)):
            change = {"reply_markup": keyboard([[(label, f"answer:{question.id}:0")]]), **message._asdict()}
            self.outbox.chore(question.seat_id, "editMessageReplyMarkup", is_awaited=is_awaited, **change)
        elif self.operations.named(_operation_name(question)):
            self.commits.after_commit(partial(self._overtaken.update, {question.id: (question, label)}))


def _is_asked_again(question: Question, wording: str, now: float) -> bool:
    if question.state == QuestionState.OPEN:
        return question.wording == wording
    is_fresh = not question.is_collected and 0 <= now - question.changed_at < COLLECT_SECONDS
    was_withdrawn_in_advance = not question.options
    return is_fresh and (question.wording == wording or was_withdrawn_in_advance)


def _new(caller: Caller, seat_id: int, options: list[str]) -> Question:
    return Question(0, seat_id, caller.role.value, caller.generation, caller.key_id, options)


def _operation_name(question: Question) -> str:
    return f"question {question.id}"


def _verdict(question: Question) -> Verdict:
    return Verdict(question.state, question.choice)
