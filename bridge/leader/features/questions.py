"""Questions with buttons. The leader writes them, so that whoever asks can neither reword nor answer one.

A tap is for the words that the owner saw, and is handed over once. Any other ask under the same id is a new question.
"""

import unicodedata
from dataclasses import field
from functools import partial

import msgspec
from msgspec import Struct

from bridge.leader.access.liveness import Liveness
from bridge.leader.access.scopes import Scopes
from bridge.leader.feature import LATER, Component, Every, OnButton, OnHook, OnMethod, Tap, Toast
from bridge.leader.hooks import CommandRouted, ReleasingCallers, RestoringBackup
from bridge.leader.messages import Admitted, Reply
from bridge.leader.outbound.question_messages import QuestionMessages
from bridge.leader.store.credentials import CredentialTable, digest
from bridge.leader.store.operations import OperationTable
from bridge.leader.store.questions import Question, QuestionState, QuestionTable
from bridge.leader.store.turns import TurnTable
from bridge.protocol.envelope import success
from bridge.protocol.methods import AskQuestion, RepostQuestions, WithdrawQuestion
from bridge.protocol.parts import silent
from bridge.protocol.results import Verdict
from bridge.text import one_line
from routing.callers import Author, Caller
from routing.calls import ApiCall
from routing.failures import invalid
from routing.targets import MessageId

MAX_OPEN = 50
MAX_OUTCOME = 128
# A script that was interrupted cannot withdraw its question. One that is still there asks again within this time.
UNATTENDED_SECONDS = 5.0
# How long a verdict waits for an asker that was between two polls. After that the question is put again.
COLLECT_SECONDS = 600.0
WITHDRAWN = "✖ Withdrawn"
EXPIRED = Toast("This request has expired, so the tap did nothing.")


class Asker(Struct, frozen=True):
    reply: Reply
    # Where the verdict is kept for a repeat of this very call, if the call has a name.
    result_name: str | None


class Questions(Component):
    credentials: CredentialTable
    questions: QuestionTable
    operations: OperationTable
    turns: TurnTable
    messages: QuestionMessages
    liveness: Liveness
    scopes: Scopes
    _askers: dict[int, Asker] = field(default_factory=dict)
    _left_at: dict[int, float] = field(default_factory=dict)

    @OnMethod(AskQuestion)
    def ask(self, command: AskQuestion, request: Admitted) -> object:
        """Asking again, under the same id and in the same words, joins the question that is already there."""
        caller, seat_id = request.caller, self.scopes.resolve(request.caller).id
        shown = [request.parts, command.options, *([command.toggles] if command.toggles else [])]
        wording = digest(msgspec.json.encode(shown).decode())
        asker = Asker(request.reply, request.name and f"verdict {wording} {request.name}")
        if asker.result_name and self.outbox.rejoin(asker.result_name, asker.reply):
            return LATER
        self.messages.note_arrivals()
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
        self.messages.note_arrivals()
        question = self.questions.named(name)
        outcome = f"{'💬' if params.is_answered else '✖'} {params.because}"
        if question is None:
            unasked = _new(caller, caller.seat.id, [])._replace(state=QuestionState.WITHDRAWN.value)
            self.questions.add(name, unasked)
        elif question.state == QuestionState.OPEN:
            self._close(question, QuestionState.WITHDRAWN, outcome, is_awaited=params.is_answered)
        elif question.state == QuestionState.ANSWERED and params.is_answered:
            self.messages.show_closed(question._replace(outcome=outcome), None, is_awaited=True)
        return question is None or question.state == QuestionState.OPEN

    @OnMethod(RepostQuestions, is_for_followers_only=True, is_done_once=True)
    def repost(self, _: RepostQuestions, request: Admitted) -> bool:
        self.messages.repost(request.caller.seat.id)
        return True

    @OnHook(CommandRouted)
    def repost_on_status(self, event: CommandRouted) -> None:
        """A follower that takes turns does so itself, after its own answer."""
        takes_turns = self.turns.has_any(event.seat_id) and self.liveness.is_attended(event.seat_id)
        if event.name == "status" and not takes_turns:
            self.messages.repost(event.seat_id)

    @OnButton("answer")
    def answer(self, tap: Tap, question_id: int, choice: int) -> Toast:
        question = self._tapped(question_id)
        if isinstance(question, Toast):
            return question
        if not question.toggles <= choice < len(question.options):
            return EXPIRED
        answered = question._replace(choice=choice)
        self._close(answered, QuestionState.ANSWERED, _outcome(answered, choice), tap.message, is_awaited=True)
        return Toast()

    @OnButton("pick")
    def pick(self, tap: Tap, question_id: int, choice: int, is_on: int) -> Toast:
        question = self._tapped(question_id)
        if isinstance(question, Toast):
            return question
        picked = sorted({*question.picked, choice} if is_on else {*question.picked} - {choice})
        if choice < question.toggles:
            self.messages.show_picks(question._replace(picked=picked), tap.message)
        return Toast()

    @OnHook(RestoringBackup)
    def forget_verdicts(self, _: RestoringBackup) -> None:
        """An asker that is still waiting has its question put again, since the backup's verdict may be used up."""
        for question in self.questions.open():
            self.questions.close(question.id, QuestionState.WITHDRAWN, None, WITHDRAWN)
        self.questions.mark_all_collected()

    @Every(0)
    def review(self) -> None:
        """Closes the questions that nobody waits for any more, and those that could not be shown."""
        self.messages.note_arrivals()
        for question in self.questions.open():
            if question.expires_at is not None and self.clock.time() >= question.expires_at:
                self._close(question, QuestionState.EXPIRED, "✖ Expired")
            elif self._is_abandoned(question) or not (question.is_posting or question.messages):
                self._close(question, QuestionState.WITHDRAWN, WITHDRAWN)

    @OnHook(ReleasingCallers)
    def release_askers(self, _: ReleasingCallers) -> None:
        for asker in list(self._askers.values()):
            asker.reply.on_give_up()

    def _tapped(self, question_id: int) -> Question | Toast:
        """The question, or why a tap on it does nothing."""
        self.review()
        question = self.questions.get(question_id)
        if question and question.choice is not None:
            return Toast(f"Already answered: {question.options[question.choice]}")
        if question is None or question.state != QuestionState.OPEN:
            return EXPIRED
        if question.asker == Author.FOLLOWER and self.liveness.has_left(question.seat_id):
            return Toast("The follower that asked is not running, so the tap did nothing.")
        return question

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
        if len(self.questions.open_at(seat_id)) >= MAX_OPEN:
            raise invalid(f"a thread holds at most {MAX_OPEN} open questions", 429)
        if command.typed_answer and caller.role != Author.FOLLOWER:
            raise invalid("only a follower reads its thread, so only it can take a typed answer")
        asked = _new(caller, seat_id, [*command.options])._replace(
            wording=wording,
            expires_at=None if command.expires_in is None else self.clock.time() + command.expires_in,
            is_optional=command.is_optional,
            own_id=command.id,
            summary=command.summary,
            toggles=command.toggles,
            typed_answer=command.typed_answer,
        )
        question = self.questions.add(caller.scoped(command.id), asked)
        self.messages.post(question, silent(parts) if command.is_optional or command.silent else parts)
        return question

    def _close(
        self,
        question: Question,
        state: QuestionState,
        outcome: str,
        tapped: MessageId | None = None,
        *,
        is_awaited: bool = False,
    ) -> None:
        """`is_awaited` if the owner has just answered, and so is looking at it."""
        self.questions.close(question.id, state, question.choice, outcome)
        closed = question._replace(state=state, outcome=outcome)
        if asker := self._askers.get(question.id):
            self._hand_over(closed, asker)
        for memory in (self._askers, self._left_at):
            self.commits.after_commit(partial(memory.pop, question.id, None))
        self.messages.show_closed(closed, tapped, is_awaited=is_awaited)


def _outcome(question: Question, choice: int) -> str:
    """The first option after the toggles stands for those that are on."""
    if question.picked and choice == question.toggles:
        return one_line(f"✓ {', '.join(question.options[each] for each in question.picked)}", MAX_OUTCOME)
    label = question.options[choice]
    has_own_sign = unicodedata.category(label[0]) == "So"
    return label if question.summary and has_own_sign else f"✓ {label}"


def _is_asked_again(question: Question, wording: str, now: float) -> bool:
    if question.state == QuestionState.OPEN:
        return question.wording == wording
    is_fresh = not question.is_collected and 0 <= now - question.changed_at < COLLECT_SECONDS
    was_withdrawn_in_advance = not question.options
    return is_fresh and (question.wording == wording or was_withdrawn_in_advance)


def _new(caller: Caller, seat_id: int, options: list[str]) -> Question:
    return Question(0, seat_id, caller.role.value, caller.generation, caller.key_id, options)


def _verdict(question: Question) -> Verdict:
    return Verdict(question.state, question.choice, tuple(question.picked))
