"""The meter against the real fold, with logs in a scratch home."""

import json
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from bridge.agents import meter as meter_module
from bridge.agents import wire
from bridge.agents.events import Opened
from bridge.agents.meter import Meter
from bridge.agents.program import Program
from bridge.cards.events import Call
from bridge.cards.fold import Activity
from bridge.cards.metrics import cost_row
from bridge.costs.prices import Prices
from bridge.costs.pricing import Rates
from bridge.costs.tariff import Tariff

# A dollar for each token of output.
PRICES = Prices("ok", own={"listed": Tariff(((-1, Rates(0.0, 1.0, 0.0)),))})


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    for name in ("CLAUDE_CONFIG_DIR", "GEMINI_CLI_HOME", "XDG_DATA_HOME", "OPENCODE_DB"):
        monkeypatch.delenv(name, raising=False)


class Leader:
    def __init__(self):
        self.activity, self.keys, self.bills, self.cursor, self.origin = Activity(), set(), [], None, None

    def activity_cursor(self):
        return self.cursor

    def report(self, events, *, cursor=None, more=False, origin=None):
        folded = self.activity.fold(events, PRICES, 0.0, self.keys)
        self.keys |= folded.keys
        self.bills += folded.bills
        self.cursor, self.origin = cursor or self.cursor, origin

    def follow(self, session, now, *, is_new=False, agent="", command="claude-agent-acp"):
        meter = Meter(Program((command,), Path("/shop")))
        meter.open(self, Opened(session, is_new, agent), now)
        return meter

    @property
    def dollars(self):
        """On the card, and charged."""
        return self.activity.session.spend.total, sum(bill.cost.total for bill in self.bills)

    @property
    def cost_row(self):
        return cost_row(self.activity.session, is_stale=False)


def append(name, **line):
    (path := Path.home() / name).parent.mkdir(parents=True, exist_ok=True)
    with path.open("a") as log:
        print(json.dumps(line), file=log)


def log_claude(session, at, output):
    usage = {"input_tokens": 100, "output_tokens": output}
    message = {"id": f"call-{at}", "model": "listed", "stop_reason": "end_turn", "usage": usage}
    append(f".claude/projects/shop/{session}.jsonl", type="assistant", timestamp=at, message=message)


def gauge(session, used=0, amount=None, currency="USD"):
    return wire.read_gauge(session, {"used": used, "size": 1000, "cost": {"amount": amount, "currency": currency}})


def test_history_is_on_the_card_but_is_never_charged(monkeypatch):
    monkeypatch.setattr(meter_module, "MAX_BATCH", 1)
    leader = Leader()
    log_claude("old", 10, 1)
    meter = leader.follow("old", 20)
    log_claude("old", 30, 2)
    meter.open(leader, Opened("new", is_new=True), 40)
    assert (leader.cost_row, leader.dollars[1]) == ("total ?", 2)

    log_claude("new", 50, 4)
    meter.open(leader, Opened("old"), 60)
    assert leader.dollars == (3, 6) and leader.cost_row.startswith("total ~$3")
    assert leader.origin == {"source": "claude", "session": "old", "project": "/shop"}


@pytest.mark.parametrize(("next_session", "on_card"), [("one", 3), ("two", None)])
def test_calls_that_a_killed_follower_had_not_reported_are_charged_once(next_session, on_card):
    leader = Leader()
    meter = leader.follow("one", 10, is_new=True)
    log_claude("one", 20, 1)
    meter.report(leader, [])
    log_claude("one", 30, 2)

    for now in (40, 50):
        leader.follow(next_session, now, is_new=next_session == "two")
        assert leader.dollars == (on_card, 3)


def test_work_done_in_the_session_while_no_follower_ran_is_not_charged():
    leader = Leader()
    log_claude("one", 5, 8)
    meter = leader.follow("one", 10)
    log_claude("one", 20, 1)
    meter.close(leader)
    log_claude("one", 30, 2)

    meter = leader.follow("one", 40)
    log_claude("one", 50, 4)
    meter.report(leader, [])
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


def test_the_log_outranks_a_stated_cost_and_is_found_by_the_agents_own_name():
    leader = Leader()
    meter = leader.follow("one", 10, is_new=True, agent="@agentclientprotocol/claude-agent-acp", command="./wrapper")
    meter.hear(gauge("one", used=150, amount=9))
    meter.report(leader, [])
    log_claude("one", 20, 1)
    meter.hear(gauge("one"))
    meter.report(leader, [], is_quiet=True)
    assert (leader.dollars, leader.activity.session.context, leader.activity.window) == ((1, 1), 150, 1000)


def test_with_no_log_the_stated_cost_is_charged_as_it_grows():
    leader = Leader()
    for now, amounts in enumerate([(1, 1, None), (3,), (0.5,)]):
        meter = leader.follow("one", now, is_new=not now)
        for amount in amounts:
            meter.hear(gauge("one", amount=amount))
            meter.report(leader, [], is_quiet=True)
    log_claude("one", 20, 100)
    meter.report(leader, [], is_quiet=True)
    assert leader.dollars == (3.5, 3.5) and leader.cost_row.endswith("agent's est.")


@pytest.mark.parametrize(("amount", "currency"), [(5, "credits"), (-1, "USD"), (float("nan"), "USD"), ("5", "USD")])
def test_a_cost_that_is_not_dollars_is_unknown(amount, currency):
    leader = Leader()
    meter = leader.follow("one", 10, is_new=True, command="other")
    meter.hear(gauge("one", 10, amount, currency))
    meter.report(leader, [], is_quiet=True)
    assert (leader.cost_row, leader.bills, leader.origin["source"]) == ("total ?", [], "acp")


def test_geminis_repeated_messages_count_once_with_their_thoughts_and_subagents():
    leader, session = Leader(), "0123abcd-ffff"
    meter = leader.follow(session, 10, is_new=True, command="gemini")
    tokens = {"input": 100, "cached": 60, "output": 1, "thoughts": 2, "tool": 5}
    files = {"session-1-0123abcd": "a", "session-2-0123abcd": "a", f"{session}/helper": "b", "session-1-99999999": "c"}
    for name, message in files.items():
        for counted in (None, tokens, tokens):
            append(f".gemini/tmp/shop/chats/{name}.jsonl", id=message, timestamp=20, model="listed", tokens=counted)
            meter.report(leader, [])
    assert (leader.dollars, leader.activity.session.main.input) == ((6, 6), 210)


def test_opencodes_rows_count_once_filled_in_and_its_own_cost_stands_in_for_a_missing_price():
    leader = Leader()
    meter = leader.follow("one", 10, is_new=True, agent="OpenCode")
    (folder := Path.home() / ".local/share/opencode").mkdir(parents=True)
    rows = [("a", "one", "listed", 0), ("a", "one", "listed", 1), ("b", "child", "new", 1), ("c", "other", "listed", 1)]
    with closing(sqlite3.connect(folder / "opencode.db", isolation_level=None)) as db:
        db.execute("CREATE TABLE session AS SELECT 'child' AS id, 'one' AS parent_id")
        db.execute("CREATE TABLE message (id PRIMARY KEY, session_id, time_created, time_updated, data)")
        for row_id, session, model, count in rows:
            message = {"modelID": model, "cost": 0.25, "tokens": {"input": count, "output": count, "reasoning": count}}
            db.execute("REPLACE INTO message VALUES (?, ?, 20000, 20000, ?)", (row_id, session, json.dumps(message)))
            meter.report(leader, [])
    assert (leader.dollars, leader.activity.session.main.calls) == ((2.25, 2.25), 2)
