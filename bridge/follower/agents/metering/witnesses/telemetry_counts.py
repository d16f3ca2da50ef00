"""The witnesses of Codex and Gemini: their telemetry, or else the counts in their replies to prompts."""

from collections import Counter

from bridge.cards.events import Call
from bridge.follower.agents import events
from bridge.follower.agents.metering.witnesses.base import CUT_CALL, NOT_YET, BaseWitness

SILENT = "the agent sends no telemetry"
LOST = "some of the agent's telemetry could not be read"
# Telemetry that has not come this long after a turn is going somewhere else.
GIVE_UP_SECONDS = 5.0
# A call that has not ended in this time never will.
MAX_CALL_SECONDS = 600.0


class ReplyCounts(BaseWitness):
    """A reply leaves out subagents and side calls, so it is only a floor."""

    def hear(self, news: events.Figures, now: float) -> None:
        if isinstance(news, events.TurnEnded) and news.usage:
            self._calls.append(news.usage)


class TelemetryCounts(ReplyCounts):
    """Counts every call of the process, since subagents and titles have conversations of their own."""

    def __init__(self, session_id: str, began_at: float, delay: float) -> None:
        """`delay` is the longest that the agent holds an event back."""
        super().__init__(SILENT)
        self._session_id, self._began_at, self._delay = session_id, began_at, delay
        # By conversation: the requests that have had no response, and when the latest was made.
        self._open: Counter[str] = Counter()
        self._requested_at: dict[str, float] = {}
        self._answered: set[str] = set()
        # The replies' input tokens that telemetry has yet to show.
        self._owed = 0
        # Held back for as long as telemetry may still turn up.
        self._replies: list[Call] = []
        self._has_spoken = False
        self._is_given_up = False

    def hear(self, news: events.Figures, now: float) -> None:
        match news:
            case _ if self._is_given_up:
                super().hear(news, now)
            case events.TurnEnded(usage=Call() as usage):
                self._owed += usage.input or 0
                self._replies += [] if self._has_spoken else [usage]
            case events.TelemetryLost():
                self.missed = LOST
            # An earlier one belongs to the last run, whose log has it.
            case events.Requested(conversation, at) if at >= self._began_at:
                self._has_spoken = True
                self._open[conversation] += 1
                self._requested_at[conversation] = at
                # A title takes one call, and is no work in the background.
                if conversation in self._answered and self._turn_ended_at is not None and at > self._turn_ended_at:
                    self._last_sign_at = at
            case events.Responded(conversation, at, call) if at >= self._began_at:
                self._has_spoken = True
                self._open[conversation] = max(0, self._open[conversation] - 1)
                if call:
                    self.has_worked = True
                    self._answered.add(conversation)
                    self._owed -= call.input or 0
                    self._calls.append(call)

    def begin_turn(self) -> None:
        super().begin_turn()
        # What earlier side calls added must not hide a turn that telemetry misses.
        self._owed = max(0, self._owed)

    def take(self, now: float) -> list[Call]:
        if self._replies and not self._has_spoken and self._has_rested(now, GIVE_UP_SECONDS):
            self._is_given_up, self._calls, self._replies = True, self._replies, []
        return super().take(now)

    def doubt(self, now: float) -> str:
        if self._is_given_up:
            return SILENT
        if not self.has_worked:
            return ""
        if not self._has_rested(now, self._delay) or self._owed > 0 or self._is_calling_elsewhere(now):
            return NOT_YET
        return CUT_CALL if self._open.total() else ""

    def _shows_work(self, now: float) -> bool:
        return super()._shows_work(now) or (self._has_rested(now, self._delay) and self._is_calling_elsewhere(now))

    def _has_rested(self, now: float, seconds: float) -> bool:
        """A process that has ended has sent all that it will."""
        return self._has_ended or (self._turn_ended_at is not None and now - self._turn_ended_at >= seconds)

    def _is_calling_elsewhere(self, now: float) -> bool:
        """A request that is left open in the session's own conversation was cancelled with its turn."""
        others = (conversation for conversation in +self._open if conversation != self._session_id)
        return any(now - self._requested_at[conversation] < MAX_CALL_SECONDS for conversation in others)
