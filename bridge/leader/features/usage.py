"""/usage: one follower's calls by model, or everyone's by follower, and what is left of their subscriptions."""

from datetime import date

from msgspec import Struct

from bridge.cards.events import Quota
from bridge.cards.fold import Activity
from bridge.cards.formats import escape, relative_time
from bridge.cards.quota import meter_lines
from bridge.leader.feature import Component, OnCommand, Typed
from bridge.leader.outbound.notices import Notice
from bridge.leader.store.activities import ActivityTable
from bridge.leader.store.spend import SpendTable
from bridge.text import one_line
from bridge.usage.recorded import Query
from bridge.usage.report import ESTIMATE, tally
from bridge.usage.wording import summary
from routing.targets import Seat

MAX_USERS_LENGTH = 100
_SCOPE = (
    "This is what this bot's followers have reported, removed ones included. The dashboard adds up all your bots, "
    "and `threadline usage` also reads the sessions that you ran at the desk."
)


class Subscription(Struct):
    quota: Quota
    users: list[Seat] = []


class UsageCommand(Component):
    spend: SpendTable
    activities: ActivityTable

    @OnCommand("usage", "Tokens, estimated cost and quota")
    def usage(self, typed: Typed) -> Notice:
        seat_id, _ = typed.subject()
        seat, today = self.seats.get(seat_id) if seat_id else None, self.clock.today()
        lines = [line for line in self._lines("Today", today, seat) if line != ESTIMATE]
        lines += ["", *self._lines("This month", today.replace(day=1), seat)]
        costs = escape("\n".join(lines if seat else [*lines, _SCOPE]))
        quotas = [self._describe(each) for each in self._subscriptions() if seat is None or seat in each.users]
        return Notice("\n\n".join([*quotas, costs]), parse_mode="html")

    def _subscriptions(self) -> list[Subscription]:
        """Each has the latest figures that any of its users has reported. One with no name is its follower's alone."""
        found: dict[object, Subscription] = {}
        for seat in self.seats.all():
            quota = Activity.restore(self.activities.checkpoint(seat.id)).quota
            if quota.meters:
                key = (quota.subscription, quota.account) if quota.subscription or quota.account else seat.id
                subscription = found.setdefault(key, Subscription(quota))
                subscription.quota = max(subscription.quota, quota, key=lambda each: each.at or 0.0)
                subscription.users.append(seat)
        return [*found.values()]

    def _describe(self, subscription: Subscription) -> str:
        quota, now = subscription.quota, self.clock.time()
        title = escape(f"{quota.subscription} quota" if quota.subscription else "Quota")
        users = escape(one_line(", ".join(seat.name for seat in subscription.users), MAX_USERS_LENGTH))
        heading = f"<b>{title}</b> · {users} · reported {relative_time(quota.at or now)}"
        return "\n".join([heading, *meter_lines(quota, now)])

    def _lines(self, title: str, since: date, seat: Seat | None) -> list[str]:
        by, name = ("model", seat.name) if seat else ("agent", None)
        first, *rest = summary(tally(self.spend.entries(Query(by, since), self.setup.prices(), name), by))
        return [f"{title}: {first}", *rest]
