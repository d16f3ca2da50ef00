"""/usage: one follower's calls by model, or everyone's by follower."""

from datetime import date

from bridge.leader.feature import Component, OnCommand, Typed
from bridge.leader.store.spend import SpendTable
from bridge.usage.recorded import Query
from bridge.usage.report import ESTIMATE, tally
from bridge.usage.wording import summary
from routing.targets import Seat

_SCOPE = (
    "This is what this bot's followers have reported, removed ones included. The dashboard adds up all your bots, "
    "and `threadline usage` also reads the sessions that you ran at the desk."
)


class UsageCommand(Component):
    spend: SpendTable

    @OnCommand("usage", "Tokens and estimated cost")
    def usage(self, typed: Typed) -> str:
        seat_id, _ = typed.subject()
        seat, today = self.seats.get(seat_id) if seat_id else None, self.clock.today()
        lines = [line for line in self._lines("Today", today, seat) if line != ESTIMATE]
        lines += ["", *self._lines("This month", today.replace(day=1), seat)]
        return "\n".join(lines if seat else [*lines, _SCOPE])

    def _lines(self, title: str, since: date, seat: Seat | None) -> list[str]:
        by, name = ("model", seat.name) if seat else ("agent", None)
        first, *rest = summary(tally(self.spend.entries(Query(by, since), self.setup.prices(), name), by))
        return [f"{title}: {first}", *rest]
