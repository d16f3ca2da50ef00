"""The larger of the log and a second source is charged, and the total is whole only when that source backs it."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from bridge.cards import events as e
from bridge.cards.fold import Activity, Folded
from bridge.cards.metrics import cost_row
from bridge.config import ModelPrice
from bridge.costs.loader import _own_tariff as own_tariff
from bridge.costs.prices import Prices

FLAT = own_tariff(ModelPrice(input=0, output=10, cache_read=0))
LISTED, OWN = Prices("ok", {"flat": FLAT}), Prices("ok", own={"flat": FLAT})
WAITING = "the turn is not over"


def call(cents, **more):
    return e.Call(**{"model": "flat", "input": 1, "cached": 0, "cache_write": 0, "output": 1000 * cents} | more)


def stated(cents, run="run", **more):
    return e.Witness(run, [e.Call(dollars=cents / 100)], **more)


class Ledger:
    """Folds each event by itself, through a checkpoint, and adds up what would be charged."""

    def __init__(self, *events, prices=LISTED):
        self.activity, self.prices, self.charged, self.bills, self.now = Activity(), prices, 0.0, [], 1000.0
        self.take(e.NewSession(name="one", awaits_calls=True), e.Witness("run"), *events)

    def take(self, *events):
        for event in events:
            self.activity, self.now = Activity.restore(self.activity.checkpoint()), self.now + 1
            folded = self.activity.fold([event], self.prices, self.now)
            self.bills += folded.bills
            self.charged += sum(bill.cost.total for bill in folded.bills if bill.cost)
            self.charged += sum(change.dollars for change in folded.runs.values())
        return self

    @property
    def row(self):
        return cost_row(self.activity.session, is_stale=False)


@given(st.lists(st.tuples(st.booleans(), st.integers(0, 500)), max_size=20))
def test_what_is_charged_is_always_the_larger_sum_in_whatever_order_the_two_report(reports):
    ledger, sums = Ledger(), {False: 0, True: 0}
    for is_witness, cents in reports:
        ledger.take(stated(cents) if is_witness else call(cents))
        sums[is_witness] += cents
        session = ledger.activity.session
        shown = (session.spend.total or 0) + session.unlogged
        assert ledger.charged == pytest.approx(max(sums.values()) / 100) == pytest.approx(shown)
        assert sums[False] <= sums[True] * 1.01 or not session.is_complete


def test_a_total_is_a_lower_bound_until_the_witness_has_spoken_and_then_only_its_split_is():
    ledger = Ledger(e.Witness("run", doubt=WAITING), call(100))
    assert ledger.row == f"total ≥$1.00 · in $0+ · write $0+ · read $0+ · out $1.00+ · partial: {WAITING}"
    assert ledger.take(stated(100)).row == "total ~$1.00 · in $0 · write $0 · read $0 · out $1.00"
    assert ledger.take(stated(25)).row == (
        "total ~$1.25 · in $0+ · write $0+ · read $0+ · out $1.00+ · not in the log $0.2500"
    )


def test_an_old_surplus_does_not_hide_a_witness_that_has_gone_quiet():
    ledger = Ledger(stated(500), e.Witness("run", doubt=WAITING), call(100), e.Witness("run"))
    assert "≥$5.00" in ledger.row and "behind its log" in ledger.row


def test_what_was_missed_and_a_run_that_ended_in_doubt_last_for_the_session_and_no_longer():
    for ending in (e.Witness("run", missed="a turn was cancelled"), e.Witness("run", doubt="a turn was cancelled")):
        ledger = Ledger(call(1), stated(1), ending, e.Witness("next"), call(1), stated(1, "next"))
        assert "≥$0.0200" in ledger.row and ledger.row.endswith("partial: a turn was cancelled")
        assert "~$0.0100" in ledger.take(e.NewSession(name="two"), e.Witness("third"), call(1), stated(1, "third")).row


def test_each_process_is_counted_by_itself():
    assert Ledger(stated(500), stated(600, "next")).row == "total ~$11.00 · agent's est."


@pytest.mark.parametrize(("prices", "total"), [(LISTED, "~$9.00"), (OWN, "~$1.00")])
def test_the_users_own_prices_outrank_the_agents_dollars(prices, total):
    assert total in Ledger(e.Witness("run", [call(100, dollars=9)]), prices=prices).row


def test_a_witnessed_call_with_no_price_is_not_free():
    assert "total ?" in Ledger(e.Witness("run", [call(100, model="mystery")])).row


def test_a_logged_call_that_is_priced_late_is_not_charged_on_top_of_the_witness():
    ledger, folded = Ledger(call(100), stated(120), prices=Prices("loading")), Folded()
    settled = ledger.activity.settle(ledger.bills[0], LISTED, folded)
    assert ledger.charged + settled.cost.total + folded.runs["run"].dollars == pytest.approx(1.2)
    assert "total ~$1.20" in ledger.row


def test_a_session_that_is_resumed_has_its_total_back_and_only_new_history_is_added():
    ledger = Ledger(call(100, at=10), stated(150), e.NewSession(name="two"), e.Witness("second"), call(7))
    resumed = e.NewSession(name="one", is_resumed=True)
    assert "total ~$1.50" in ledger.take(resumed, call(100, at=10, is_history=True), e.Witness("third")).row
    assert "total ≥$1.70" in ledger.take(call(20, at=20, is_history=True)).row
    assert ledger.charged == pytest.approx(1.57)
    assert "total ?" in ledger.take(e.NewSession(name="unknown", is_resumed=True)).row
    assert len({each.serial for each in (ledger.activity.session, *ledger.activity.earlier)}) == 3


def test_one_call_that_is_a_lower_bound_marks_only_the_parts_that_it_leaves_unknown():
    prices = Prices("ok", own={"m": own_tariff(ModelPrice(input=1, output=1, cache_read=1, cache_write=2))})
    counts, activity = {"model": "m", "input": 3_000_000, "cached": 1_000_000, "output": 1_000_000}, Activity()
    activity.fold([e.Call(cache_write=1_000_000, cache_write_1h=0, **counts), e.Call(**counts)], prices, 0)
    assert cost_row(activity.session, is_stale=False) == (
        "total ≥$9.00 · in $1.00+ · write $2.00+ · read $2.00 · out $2.00 · partial"
    )
