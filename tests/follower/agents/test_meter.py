"""The meter against the real fold, with logs in a scratch home."""

import json
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from bridge.cards.events import Call
from bridge.follower.agents.acp import acp_json
from bridge.follower.agents.events import Opened
from bridge.follower.agents.metering import reporter
from tests.follower.agents.metering import Leader, append, log_claude

pytestmark = pytest.mark.usefixtures("agent_home")


def gauge(session, used=0, amount=None, currency="USD"):
    return acp_json.read_gauge(session, {"used": used, "size": 1000, "cost": {"amount": amount, "currency": currency}})


def test_history_is_on_the_card_but_is_never_charged(monkeypatch):
    monkeypatch.setattr(reporter, "MAX_BATCH", 1)
    leader = Leader()
    log_claude("old", 10, 1)
    meter = leader.follow_in_a_turn("old", 20)
    log_claude("old", 30, 2)
    meter.open(Opened("new", is_new=True), 40)
    assert (leader.cost_row, leader.dollars[1]) == ("total ?", 2)

    meter.note_turn(45, is_running=True)
    log_claude("new", 50, 4)
    meter.open(Opened("old"), 60)
    assert leader.dollars == (3, 6) and leader.cost_row.startswith("total ≥$3")
    assert leader.origin == {"source": "claude", "session": "old", "project": "/shop"}


@pytest.mark.parametrize(("next_session", "on_card"), [("one", 3), ("two", None)])
def test_calls_that_a_killed_follower_had_not_reported_are_charged_once(next_session, on_card):
    leader = Leader()
    meter = leader.follow_in_a_turn("one", 10, is_new=True)
    log_claude("one", 20, 1)
    meter.report(99)
    log_claude("one", 30, 2)

    for now in (40, 50):
        leader.follow(next_session, now, is_new=next_session == "two")
        assert leader.dollars == (on_card, 3)


def test_a_turns_cost_is_its_own_and_is_neither_whole_without_a_witness_nor_ever_zero():
    meter = Leader().follow_in_a_turn("one", 10, is_new=True)
    log_claude("one", 20, 1)
    meter.reset_turn_cost(25)
    assert meter.turn_cost(26) == ""
    log_claude("one", 30, 2)
    assert meter.turn_cost(35) == "≥$2.00"


def test_work_done_in_the_session_while_no_follower_ran_is_not_charged():
    leader = Leader()
    log_claude("one", 5, 8)
    meter = leader.follow_in_a_turn("one", 10)
    log_claude("one", 20, 1)
    meter.close(25)
    log_claude("one", 30, 2)

    meter = leader.follow_in_a_turn("one", 40)
    log_claude("one", 50, 4)
    meter.report(99)
    assert leader.dollars == (15, 5)


@pytest.mark.parametrize("is_closed", [False, True])
def test_a_call_that_an_earlier_version_reported_under_another_id_counts_once(is_closed):
    leader = Leader()
    log_claude("one", 20, 1)
    # As version 0.1.0 left them.
    mark = {"source": "claude", "session": "one", "since": 10, "dollars": 0, "basis": "log", "is_closed": is_closed}
    leader.report([Call(id="call-20", model="listed", input=100, cached=0, output=1)], cursor=json.dumps(mark))
    leader.follow("one", 30)
    assert leader.dollars == (1, 1)


def test_the_log_is_found_by_the_agents_own_name():
    leader = Leader()
    meter = leader.follow_in_a_turn(
        "one", 10, is_new=True, agent="@agentclientprotocol/claude-agent-acp", command="./wrapper"
    )
    meter.hear(gauge("one", used=150), 11)
    log_claude("one", 20, 1)
    meter.hear(gauge("one"), 21)
    meter.report(22)
    assert (leader.dollars, leader.activity.session.context, leader.activity.window) == ((1, 1), 150, 1000)


def state_costs(meter, session, *amounts):
    for amount in amounts:
        meter.note_turn(90, is_running=True)
        meter.hear(gauge(session, amount=amount), 91)
        meter.note_turn(92, is_running=False)


@pytest.mark.parametrize(("command", "charged"), [("other", 11), ("opencode", 6)])
def test_a_running_cost_starts_again_with_its_process_unless_the_agent_is_known_to_keep_it(command, charged):
    leader = Leader()
    state_costs(leader.follow("one", 10, is_new=True, command=command), "one", 2, 2, None, 5)
    state_costs(leader.follow("one", 20, command=command), "one", 6)
    assert leader.dollars == (charged, charged) and leader.cost_row.startswith(f"total ≥${charged}")


@pytest.mark.parametrize(("session", "at_load", "stated"), [("one", None, 25), ("old", 7, 31), ("old", None, 24)])
def test_the_first_turn_of_a_resumed_session_is_not_free(session, at_load, stated):
    leader = Leader()
    meter = leader.follow("one", 10, is_new=True, command="other")
    state_costs(meter, "one", 1)
    meter.open(Opened("two", is_new=True), 20)
    meter.hear(gauge(session, amount=at_load), 29)
    meter.open(Opened(session), 30)
    state_costs(meter, session, stated)
    assert leader.dollars[1] == 1 + 24 and "≥" in leader.cost_row


@pytest.mark.parametrize(("amount", "currency"), [(5, "credits"), (-1, "USD"), (float("nan"), "USD"), ("5", "USD")])
def test_a_cost_that_is_not_dollars_is_unknown(amount, currency):
    leader = Leader()
    meter = leader.follow_in_a_turn("one", 10, is_new=True, command="other")
    meter.hear(gauge("one", 10, amount, currency), 99)
    meter.report(99, is_quiet=True)
    assert (leader.cost_row, leader.bills, leader.origin["source"]) == ("total ?", [], "acp")


def test_geminis_repeated_messages_count_once_with_their_thoughts_and_subagents():
    leader, session = Leader(), "0123abcd-ffff"
    meter = leader.follow_in_a_turn(session, 10, is_new=True, command="gemini")
    tokens = {"input": 100, "cached": 60, "output": 1, "thoughts": 2, "tool": 5}
    files = {"session-1-0123abcd": "a", "session-2-0123abcd": "a", f"{session}/helper": "b", "session-1-99999999": "c"}
    for name, message in files.items():
        for counted in (None, tokens, tokens):
            append(f".gemini/tmp/shop/chats/{name}.jsonl", id=message, timestamp=20, model="listed", tokens=counted)
            meter.report(99)
    assert (leader.dollars, leader.activity.session.main.input) == ((6, 6), 210)


def test_opencodes_rows_count_once_filled_in_and_its_own_cost_stands_in_for_a_missing_price():
    leader = Leader()
    meter = leader.follow_in_a_turn("one", 10, is_new=True, agent="OpenCode")
    (folder := Path.home() / ".local/share/opencode").mkdir(parents=True)
    rows = [("a", "one", "listed", 0), ("a", "one", "listed", 1), ("b", "child", "new", 1), ("c", "other", "listed", 1)]
    with closing(sqlite3.connect(folder / "opencode.db", isolation_level=None)) as db:
        db.execute("CREATE TABLE session AS SELECT 'child' AS id, 'one' AS parent_id")
        db.execute("CREATE TABLE message (id PRIMARY KEY, session_id, time_created, time_updated, data)")
        for row_id, session, model, count in rows:
            message = {"modelID": model, "cost": 0.25, "tokens": {"input": count, "output": count, "reasoning": count}}
            db.execute("REPLACE INTO message VALUES (?, ?, 20000, 20000, ?)", (row_id, session, json.dumps(message)))
            meter.report(99)
    assert (leader.dollars, leader.activity.session.main.calls) == ((2.25, 2.25), 2)
