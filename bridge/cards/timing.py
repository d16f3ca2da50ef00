"""When a card that nobody watches for its details is worth an edit. There is no clock here, and no I/O.

The seconds are for the default `chat_rate` of one call a second. They shrink as that rate grows.
"""

import math
from collections.abc import Hashable

from msgspec import Struct

# A turn that is over by then is never shown as working.
QUICK_TURN_SECONDS = 5.0
# The last lines of a log, and the second source, come within this time of each other and of a turn's end.
SETTLE_SECONDS = 2.5
# Between two edits during a long turn. No news waits longer, however the turns follow each other.
LONGEST_SECONDS = 30.0
# The overview is edited for nothing but a cost no more often than this.
COST_SECONDS = 120.0


class BriefCardTiming(Struct):
    """A quick turn leads to one edit, once its figures have settled."""

    chat_rate: float
    # The first and the latest report since the card was drawn.
    _first_at: float = math.inf
    _latest_at: float = math.inf
    # None while the agent is not at work.
    _work_due_at: float | None = None

    @property
    def due_at(self) -> float:
        if self._first_at == math.inf:
            return math.inf
        settled_at = self._latest_at + SETTLE_SECONDS / self.chat_rate
        due_at = settled_at if self._work_due_at is None else self._work_due_at
        return min(due_at, self._first_at + LONGEST_SECONDS / self.chat_rate)

    def note_report(self, now: float, *, is_at_work: bool) -> None:
        self._first_at, self._latest_at = min(self._first_at, now), now
        if not is_at_work:
            self._work_due_at = None
        elif self._work_due_at is None:
            self._work_due_at = now + QUICK_TURN_SECONDS / self.chat_rate

    def note_drawn(self, now: float) -> None:
        self._first_at = math.inf
        if self._work_due_at is not None:
            self._work_due_at = now + LONGEST_SECONDS / self.chat_rate


class LastingChange(Struct):
    """Tells when something has differed from what is shown for a given time on end."""

    seconds: float
    _shown: Hashable = None
    _differs_since: float = math.inf

    def is_due(self, value: Hashable, now: float) -> bool:
        self._differs_since = math.inf if value == self._shown else min(self._differs_since, now)
        return now - self._differs_since >= self.seconds

    def note_shown(self, value: Hashable) -> None:
        self._shown, self._differs_since = value, math.inf
