"""Puts a session's logs through the follower's account and the leader's fold, to compare them with a report."""

import pytest

from bridge.cards.fold import Activity
from bridge.cards.redaction import scrub
from bridge.costs.litellm import read_list
from bridge.costs.prices import Prices
from bridge.follower.agents.metering.account import BillingCursor, SessionAccount
from bridge.usage.calls import ID_VERSION


class Following:
    def __init__(self, machine, source, session):
        self.prices = Prices("ok", read_list((machine.state / "list.json").read_bytes()))
        self.activity, self.keys, self.bills = Activity(), set(), []
        self.account = SessionAccount(BillingCursor(source, session, 0.0, id_version=ID_VERSION))
        self.account.begin_turn(0.0)
        self.report(self.account.opening(is_new=True))

    def report(self, events):
        folded = self.activity.fold(map(scrub, events), self.prices, 0.0, self.keys)
        self.keys |= folded.keys
        self.bills += folded.bills

    def totals(self, *, is_quiet=True):
        """What is charged, which the card must show too."""
        self.report(self.account.take(is_quiet=is_quiet))
        dollars = sum(bill.cost.total for bill in self.bills if bill.cost)
        is_lower_bound = not all(bill.cost and bill.cost.is_exact for bill in self.bills)
        session = self.activity.session
        assert (session.spend.total or 0, session.is_complete) == (pytest.approx(dollars), not is_lower_bound)
        return round(dollars, 9), is_lower_bound


def agreed(machine, source, *sessions):
    """The dollars, and whether they are a lower bound. The card, the charge and the report must be the same."""
    totals = machine.totals()
    live = [Following(machine, source, session).totals() for session in sessions]
    assert (round(sum(dollars for dollars, _ in live), 9), any(is_low for _, is_low in live)) == (
        totals["cost_usd"] or 0,
        totals["is_lower_bound"],
    )
    return totals["cost_usd"], totals["is_lower_bound"]
