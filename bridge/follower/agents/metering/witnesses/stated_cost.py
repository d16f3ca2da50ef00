"""The running cost that an agent states in the protocol. It may leave calls out, so it is only a floor."""

from bridge.cards.events import Call
from bridge.follower.agents import events
from bridge.follower.agents.metering.witnesses.base import BaseWitness


class StatedCost(BaseWitness):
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
