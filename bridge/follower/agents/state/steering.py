"""Passes the owner's messages into the turn that is running, one at a time and in order.

The leader keeps each message until it is told what became of it, so that a message is steered or queued, never both.
"""

from collections import deque

from msgspec import Struct

from bridge.client.turns import Turn
from bridge.follower.agents.events import Steered
from bridge.follower.agents.incoming.prompts import Prompt
from bridge.follower.agents.state.lifecycle import Lifecycle
from bridge.follower.agents.state.ports import Effects, PromptRead
from bridge.protocol.methods import SteeringOutcome


class _Passing(Struct):
    turn: Turn
    # Set once the agent has been given it.
    prompt: Prompt | None = None
    if_not_taken: SteeringOutcome = "queued"


class Steering:
    def __init__(self, effects: Effects, lifecycle: Lifecycle) -> None:
        self._effects = effects
        self._lifecycle = lifecycle
        self._waiting: deque[_Passing] = deque()

    @property
    def turns(self) -> list[Turn]:
        """Only the first has been read."""
        return [each.turn for each in self._waiting]

    def offer(self, turn: Turn, *, is_wanted: bool) -> None:
        """`is_wanted` says whether there is a turn to steer."""
        if not (is_wanted and self._lifecycle.can_steer):
            self._effects.settle_steering(turn, "queued")
            return
        self._waiting.append(_Passing(turn))
        if len(self._waiting) == 1:
            self._effects.read(turn)

    def take_prompt(self, read: PromptRead) -> None:
        if not (self._waiting and self._waiting[0].turn is read.turn):
            return
        if prompt := read.prompt:
            self._waiting[0].prompt = prompt
            self._lifecycle.submit(lambda acp: acp.steer(prompt))
        else:
            self._settle_first("queued")  # Its own turn says what is wrong with it, and offers Retry.

    def take_outcome(self, steered: Steered) -> tuple[Turn, Prompt] | None:
        """Returns the message and its prompt, if it went in."""
        if not (self._waiting and (prompt := self._waiting[0].prompt)):
            return None
        first = self._waiting[0]
        if not steered.is_taken:
            # Those behind it must not overtake it.
            self.withdraw("queued")
            self._settle_first("held" if steered.is_taken is None else first.if_not_taken)
            return None
        for transcript in prompt.transcripts:
            self._effects.notify(f"🎙 {transcript}")
        self._settle_first("steered")
        return first.turn, prompt

    def withdraw(self, outcome: SteeringOutcome) -> None:
        """The turn is ending. A message that the agent already has waits for the agent's word on it."""
        given = self._waiting.popleft() if self._waiting and self._waiting[0].prompt else None
        if self._waiting and not given:
            self._effects.stop_reading()
        while self._waiting:
            self._effects.settle_steering(self._waiting.popleft().turn, outcome)
        if given:
            given.if_not_taken = outcome if outcome == "held" else given.if_not_taken
            self._waiting.append(given)

    def note_exit(self) -> None:
        """Nobody knows whether the agent saw the one that it had, so the owner decides."""
        self.withdraw("held")
        if self._waiting:
            self._settle_first("held")

    def _settle_first(self, outcome: SteeringOutcome) -> None:
        self._effects.settle_steering(self._waiting.popleft().turn, outcome)
        if self._waiting:
            self._effects.read(self._waiting[0].turn)
