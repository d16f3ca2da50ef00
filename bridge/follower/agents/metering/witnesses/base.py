"""The witnesses that any agent can have. Each holds the calls that it has seen, and what it cannot vouch for.

A witness covers one run, which is one agent process in one session. It has no I/O and no clock.
"""

from bridge.cards.events import Call
from bridge.follower.agents import events

NO_COUNT = "the agent keeps no full count of its own"
NOT_YET = "the agent has not counted its latest work"
CUT_CALL = "a call was cut short"
# What arrives this soon after a turn is the tail of that turn.
TAIL_SECONDS = 1.0
# Most agents never say that work in the background is over, so it is taken to be after this much silence.
SILENCE_SECONDS = 30.0


class BaseWitness:
    """By itself, that of an agent with no second source."""

    def __init__(self, why_partial: str = NO_COUNT) -> None:
        # Why the session's total will never be whole.
        self.missed = ""
        self.has_worked = False
        self._why_partial = why_partial
        self._calls: list[Call] = []
        # None during a turn.
        self._turn_ended_at: float | None = 0.0
        self._last_sign_at: float | None = None
        self._has_ended = False

    def hear(self, news: events.Figures, now: float) -> None:
        pass

    def begin_turn(self) -> None:
        self.has_worked, self._turn_ended_at, self._last_sign_at = True, None, None

    def end_turn(self, now: float) -> None:
        self._turn_ended_at = now

    def end_process(self) -> None:
        self._has_ended = True

    def note_sign_of_work(self, at: float) -> None:
        """A word, a tool or a call, which between turns shows work in the background."""
        if self._turn_ended_at is not None and at > self._turn_ended_at + TAIL_SECONDS:
            self.has_worked, self._last_sign_at = True, at

    def take(self, now: float) -> list[Call]:
        calls, self._calls = self._calls, []
        return calls

    def doubt(self, now: float) -> str:
        """Why it does not back the total for now. Empty if it does."""
        return self._why_partial

    def is_busy(self, now: float) -> bool:
        """Whether the agent is at work with no turn running."""
        return not self._has_ended and self._turn_ended_at is not None and self._shows_work(now)

    def needs_new_limit(self, left: float | None) -> bool:
        """Whether the session must be opened again, for the agent to stop itself at what is now left."""
        return False

    def _shows_work(self, now: float) -> bool:
        return self._last_sign_at is not None and now - self._last_sign_at < SILENCE_SECONDS


class StatedCost(BaseWitness):
    """The running cost that an agent states in the protocol. It may leave calls out, so it is only a floor."""

    def __init__(self, total: float | None) -> None:
        """`total` is the part of the next figure that is not this run's. None if all of that figure may be old."""
        super().__init__()
        self._total = total

    def hear(self, news: events.Figures, now: float) -> None:
        if not isinstance(news, events.Gauged) or not news.dollars or news.dollars == self._total:
            return
        before, self._total = self._total, news.dollars
        # A figure that comes before any work is the session's past.
        if before is not None and self.has_worked:
            # One that has fallen was started again from zero.
            self._calls.append(Call(dollars=news.dollars - before if news.dollars > before else news.dollars))
            self.note_sign_of_work(now)
