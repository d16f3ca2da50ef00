"""Puts a session's logs through the follower's meter and the leader's fold, to compare them with a report."""

from pathlib import Path

import pytest

from bridge.cards.fold import Activity
from bridge.cards.redaction import scrub
from bridge.costs.litellm import read_list
from bridge.costs.prices import Prices
from bridge.follower.agents.events import Opened
from bridge.follower.agents.meter import Meter
from bridge.follower.agents.program import Program

COMMANDS = {"claude": "claude-agent-acp", "codex": "codex-acp", "pi": "pi-acp"}


class Following:
    def __init__(self, machine, source, session):
        self.prices = Prices("ok", read_list((machine.state / "list.json").read_bytes()))
        self.activity, self.keys, self.bills = Activity(), set(), []
        self.meter = Meter(Program((COMMANDS.get(source, source),), Path("/shop")))
        self.meter.open(self, Opened(session, is_new=True), 0.0)

    def activity_cursor(self):
        return None

    def report(self, events, **_):
        folded = self.activity.fold(map(scrub, events), self.prices, 0.0, self.keys)
        self.keys |= folded.keys
        self.bills += folded.bills

    def totals(self, *, is_quiet=True):
        """What is charged, which the card must show too."""
        self.meter.report(self, [], is_quiet=is_quiet)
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
