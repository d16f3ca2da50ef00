"""Claude's own totals, set against its log."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bridge.costs.prices import Prices
from bridge.follower.agents import events
from bridge.follower.agents.acp import claude_extensions
from bridge.protocol.results import CapStatus
from tests.follower.agents.metering import TARIFF, Leader, append, log_claude

pytestmark = pytest.mark.usefixtures("agent_home")


def by_model(output, dollars=None, model="listed", **more):
    counts = {"inputTokens": 100 * output, "cacheReadInputTokens": 0, "cacheCreationInputTokens": 0}
    return {model: counts | {"outputTokens": output, "costUSD": output if dollars is None else dollars} | more}


def result(output, *, main=0, ending="completed", **usage):
    message = {"type": "result", "modelUsage": by_model(output, **usage), "terminal_reason": ending}
    return claude_extensions.read_message(message | {"usage": {"input_tokens": 100 * main, "output_tokens": main}})


def turn(meter, at, totalled, logged=0):
    meter.note_turn(at, is_running=True)
    if logged:
        log_claude("one", at + 1, logged)
    meter.hear(totalled, at + 2)
    meter.note_turn(at + 2, is_running=False)


def test_the_larger_is_charged_and_the_total_is_whole_only_between_turns():
    leader = Leader()
    meter = leader.follow("one", 10, is_new=True)
    turn(meter, 20, result(3), logged=2)  # A title is in no log.
    assert leader.dollars == (3, 3) and leader.cost_row.startswith("total ~$3")

    meter.note_turn(30, is_running=True)
    log_claude("one", 31, 4)
    meter.report(32)
    assert leader.dollars == (6, 6) and leader.cost_row.startswith("total ≥$6")
    meter.hear(result(7), 33)
    meter.note_turn(33, is_running=False)
    assert leader.dollars == (7, 7) and leader.cost_row.startswith("total ~$7")


def test_after_a_kill_it_goes_on_from_the_total_that_it_last_saved():
    leader = Leader()
    turn(leader.follow("one", 10, is_new=True), 20, result(5), logged=5)
    for saved in (1, 2):
        append(".claude/projects/shop/one.jsonl", type="cost-state", sessionId="one", modelUsage=by_model(saved))
    append(".claude/projects/shop/one.jsonl", type="user", text='\n{"type":"cost-state"')

    turn(leader.follow("one", 30, totals=claude_extensions.saved_totals("one")), 40, result(3), logged=1)
    assert leader.dollars == (6, 6) and leader.cost_row.startswith("total ~$6")


def test_a_log_with_no_saved_total_gives_none_rather_than_zero():
    log_claude("one", 5, 1)
    assert claude_extensions.saved_totals("one") is None and claude_extensions.saved_totals("other") is None


@pytest.mark.parametrize("baseline", [None, result(90).totals])
def test_with_no_baseline_or_a_wrong_one_the_past_is_not_charged_and_the_turn_is_not_free(baseline):
    leader = Leader()
    leader.follow("one", 5, is_new=True)
    meter = leader.follow("one", 10, totals=baseline)
    turn(meter, 20, result(50, main=2))
    turn(meter, 30, result(51, main=1))
    assert leader.dollars == (3, 3) and "total before this run is unknown" in leader.cost_row


@pytest.mark.parametrize(
    ("totalled", "charged", "reason"),
    [
        (result(2, ending="aborted_streaming"), 2, "cut short"),
        (result(2, main=3), 2, "cut short"),
        # Its guess is not charged, and neither are the rates for a long context.
        (result(20, dollars=99, costBasis="unknown"), 20, "has no price for listed"),
        (claude_extensions.read_message({"type": "result", "modelUsage": {"listed": {}}}), 0, "has not counted"),
    ],
)
def test_what_its_totals_cannot_vouch_for_is_marked(totalled, charged, reason):
    leader = Leader()
    meter = leader.follow("one", 10, is_new=True)
    turn(meter, 20, totalled, logged=1)
    assert leader.dollars[1] == max(charged, 1) and reason in leader.cost_row


def test_the_users_own_price_outranks_its_dollars():
    leader = Leader(Prices("ok", own={"listed": TARIFF}))
    turn(leader.follow("one", 10, is_new=True), 20, result(20, dollars=99, model="listed[1m]", costBasis="unknown"))
    assert leader.cost_row.startswith("total ~$20")


def test_an_adapter_that_gives_no_totals_has_its_stated_cost_as_a_floor():
    leader = Leader()
    turn(leader.follow("one", 10, is_new=True), 20, events.Gauged("one", 1, 1, 4.0))
    assert leader.cost_row.startswith("total ≥$4")


def test_work_that_it_wakes_for_is_charged_as_its_own_and_not_as_another_programs():
    leader = Leader()
    meter = leader.follow("one", 10, is_new=True)
    turn(meter, 20, result(1), logged=1)
    meter.hear(events.Woke(), 100)
    for now in range(100, 120):
        meter.report(now)
    log_claude("one", 120, 2)
    meter.report(120)
    assert meter.is_busy(120) and leader.cost_row.startswith("total ≥$3") and leader.dollars == (3, 3)
    meter.hear(result(3), 121)
    meter.report(121)
    assert not meter.is_busy(121) and leader.cost_row.startswith("total ~$3")


@settings(max_examples=40)
@given(st.lists(st.tuples(st.integers(0, 9), st.booleans()), max_size=6))
def test_with_no_log_the_charge_and_the_followers_own_reckoning_are_what_it_spent(turns):
    leader, total = Leader(), 0
    leader.allowance = lambda: CapStatus(left_usd=100.0)
    meter = leader.follow("hidden", 10, is_new=True)
    for spent, reopens in turns:
        if reopens:
            meter.open(events.Opened("hidden", totals=result(total).totals), 15)
        total += spent
        turn(meter, 20, result(total))
    assert leader.reporter.left() == 100 - total
    assert leader.dollars[1] == total and "≥" not in leader.cost_row
