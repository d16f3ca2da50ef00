"""Takes the owner's messages that the leader has marked as the answer to a question or a request for permission.

Each is settled with the leader exactly once, like a message that steers. One whose question has closed does steer.
"""

from collections.abc import Callable

from msgspec import Struct

from bridge.client.turns import Turn
from bridge.follower.agents.events import ToolChanged
from bridge.follower.agents.forms import BadAnswer
from bridge.follower.agents.incoming.prompts import Prompt, has_attachments
from bridge.follower.agents.state.approvals import Approvals
from bridge.follower.agents.state.lifecycle import Lifecycle
from bridge.follower.agents.state.ports import Effects, PromptRead
from bridge.follower.agents.state.questions import Questions
from bridge.protocol.methods import SteeringOutcome
from routing.answers import AnswerMark, answer_mark

NOT_TAKEN = "⚠️ {problem} The agent has not seen your message, and still waits for an answer."


class Correction(Struct, eq=False):
    """What to do in place of a refused action. It steers, or else is the agent's next prompt."""

    turn: Turn
    call_id: str
    may_steer: bool
    prompt: Prompt | None = None


class TypedAnswers:
    def __init__(
        self,
        effects: Effects,
        lifecycle: Lifecycle,
        approvals: Approvals,
        questions: Questions,
        steer: Callable[[Turn], None],
    ) -> None:
        self.corrections: list[Correction] = []
        self._effects = effects
        self._lifecycle = lifecycle
        self._approvals = approvals
        self._questions = questions
        self._steer = steer
        # Answers that must be downloaded or transcribed first.
        self._reading: list[tuple[Turn, AnswerMark]] = []
        # Messages that answer nothing, and came while a request was open.
        self._deferred: list[Turn] = []

    @property
    def is_reading(self) -> bool:
        return any(each.prompt is None for each in self.corrections)

    @property
    def unread(self) -> list[Turn]:
        return [*(each.turn for each in self.corrections if each.prompt is None), *self._deferred]

    @property
    def _has_requests(self) -> bool:
        return bool(self._approvals.open or self._questions.open)

    def offer(self, turn: Turn, *, is_in_turn: bool) -> None:
        mark = answer_mark(turn.messages)
        if mark and mark.id in self._approvals.open:
            call_id = self._approvals.open[mark.id].call.id
            goes_on = self._approvals.refuse_in_words(mark.id, turn.text)
            if is_in_turn:
                self.corrections.append(Correction(turn, call_id, goes_on and self._lifecycle.can_steer))
            else:
                self._steer(turn)
        elif mark and mark.id in self._questions.open and has_attachments(turn.messages):
            self._reading.append((turn, mark))
            self._effects.read(turn)
        elif mark and mark.id in self._questions.open:
            self._answer(turn, mark, Prompt(turn.text))
        elif is_in_turn and self._lifecycle.can_steer and (self._has_requests or self._deferred or self.corrections):
            self._deferred.append(turn)
        else:
            self._steer(turn)

    def note_tool(self, change: ToolChanged) -> None:
        """Steers only now, since Claude would put off a message sent during a request until all its work is done."""
        for correction in [each for each in self.corrections if each.may_steer]:
            if change.is_new or (change.call.id == correction.call_id and change.call.is_over):
                self.corrections.remove(correction)
                self._steer(correction.turn)
        while self._deferred and not (self._has_requests or self.corrections):
            self._steer(self._deferred.pop(0))

    def take_prompt(self, read: PromptRead) -> None:
        for correction in [each for each in self.corrections if each.turn is read.turn]:
            correction.prompt = read.prompt
            if not read.prompt:
                self.corrections.remove(correction)
                self._effects.settle_steering(read.turn, "queued")  # Its own turn says what is wrong with it.
        for turn, mark in [each for each in self._reading if each[0] is read.turn]:
            self._reading = [each for each in self._reading if each[0] is not turn]
            self._answer(turn, mark, read.prompt, read.problem)

    def read_corrections(self) -> None:
        """The agent has ended its work, so none of them steers."""
        for correction in self.corrections:
            correction.may_steer = False
            self._effects.read(correction.turn)

    def take_corrections(self) -> tuple[list[Turn], Prompt]:
        """Once they have been read: all of them, as one prompt that is about to be sent."""
        read = [(each.turn, each.prompt) for each in self.corrections if each.prompt]
        self.corrections = []
        for turn, prompt in read:
            self._accept(turn, prompt)
        files = tuple(file for _, prompt in read for file in prompt.files)
        return [turn for turn, _ in read], Prompt("\n\n".join(prompt.text for _, prompt in read), files)

    def withdraw(self, outcome: SteeringOutcome) -> None:
        for turn in [*(each.turn for each in self.corrections), *(turn for turn, _ in self._reading), *self._deferred]:
            self._effects.settle_steering(turn, outcome)
        self.corrections, self._reading, self._deferred = [], [], []

    def _answer(self, turn: Turn, mark: AnswerMark | None, prompt: Prompt | None, problem: str = "") -> None:
        if not (mark and mark.id in self._questions.open):
            self._steer(turn)
            return
        try:
            if not prompt:
                raise BadAnswer(problem)
            if not prompt.text.strip():
                raise BadAnswer("The question needs words.")
            self._questions.take_words(mark.id, prompt.text, mark.picked)
        except BadAnswer as bad:
            self._effects.notify(NOT_TAKEN.format(problem=bad))
            self._effects.settle_steering(turn, "dropped")
        else:
            self._accept(turn, prompt)

    def _accept(self, turn: Turn, prompt: Prompt) -> None:
        for transcript in prompt.transcripts:
            self._effects.notify(f"🎙 {transcript}")
        self._effects.settle_steering(turn, "steered")
