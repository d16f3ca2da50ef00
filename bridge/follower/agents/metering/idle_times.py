"""Tells our agent's calls from those that another program added to the same session's log."""

from collections import deque

from bridge.usage.calls import CONVERSATION, LoggedCall

# An agent stamps its calls between a turn's start and its end, give or take this.
TURN_SLACK_SECONDS = 0.25
# Work between turns has no start or end that we hear of, only its words and tools.
UNPROMPTED_SLACK_SECONDS = 5.0
# Calls are read within seconds, so older spans are not needed.
MAX_SPANS = 16


class IdleTimes:
    """The spans of time in which our agent did nothing."""

    def __init__(self, since: float | None, time_rounding: float = 0.0) -> None:
        self._time_rounding = time_rounding
        # When the present span began. None during a turn.
        self.since = since
        self._past: deque[tuple[float, float]] = deque(maxlen=MAX_SPANS)
        self._starts_of_used_spans: set[float] = set()

    def begin_turn(self, now: float) -> None:
        self._end_span(now - TURN_SLACK_SECONDS)
        self.since = None

    def end_turn(self, now: float) -> None:
        if self.since is None:
            self.since = now + TURN_SLACK_SECONDS

    def note_unprompted_work(self, now: float) -> None:
        if self.since is not None:
            self._end_span(now - UNPROMPTED_SLACK_SECONDS)
            self.since = now + UNPROMPTED_SLACK_SECONDS

    def made_elsewhere(self, calls: list[LoggedCall]) -> list[LoggedCall]:
        """Our own subagents may work on in silence, so only a call of the conversation shows another program."""
        idle = [(call, start) for call in calls if (start := self._start_of_span(call.at)) is not None]
        self._starts_of_used_spans |= {start for call, start in idle if call.activity == CONVERSATION}
        return [call for call, start in idle if start in self._starts_of_used_spans]

    def _end_span(self, end: float) -> None:
        if self.since is not None and self.since < end:
            self._past.append((self.since, end))

    def _start_of_span(self, at: float | None) -> float | None:
        if at is None:
            return None
        if self.since is not None and self.since < at:
            return self.since
        return next((start for start, end in self._past if start < at < end - self._time_rounding), None)
