import os
import signal
import sqlite3
from contextlib import closing

import pytest

from bridge.cards import events as e
from bridge.sandbox.rig import COMMAND, eventually
from tests.support import StockBot, in_background, leader_thread, said, settled, texts

# A call of 100,000 tokens in and 10,000 out costs $0.15 on this model.
PRICES = {"small": (1, 5, 0.1)}


def call(call_id, model="small"):
    return e.Call(id=call_id, model=model, input=100_000, cached=0, cache_write=0, output=10_000)


@pytest.fixture
def agent(rig):
    rig.list_prices(PRICES)
    return rig.attach("agent")


def recorded(rig):
    with closing(sqlite3.connect(rig.home.state / "profiles" / "default.db")) as db:
        return db.execute("SELECT call_id, round(cost_usd, 6) FROM model_calls ORDER BY id").fetchall()


def test_reports_become_one_silent_pinned_card_that_counts_each_call_once(rig, agent):
    thread = agent.target.thread_id
    events = [call("a"), e.Text("Reading the tests, key sk-abcdefghij1234567890", "a", id="t")]
    agent.report(events)
    card = said(rig, thread, "total ~$0.1500")
    assert "Reading the tests" in card["text"] and "sk-abc" not in card["text"]
    rig.sandbox.wait_for(lambda: card["message_id"] in rig.chat.pinned)
    assert card["message_id"] in rig.chat.silent_ids

    os.kill(rig.leader.pid, signal.SIGKILL)
    agent.report([*events, call("b")])
    assert said(rig, thread, "total ~$0.3000")["message_id"] == card["message_id"]
    assert recorded(rig) == [("a", 0.15), ("b", 0.15)]
    with pytest.raises(Exception, match="own messages only"):
        agent.call("editMessageText", message_id=card["message_id"], text="total $0")

    rig.owner.delete(rig.chat, card["message_id"])
    agent.report([call("c")])
    assert said(rig, thread, "total ~$0.4500")["message_id"] != card["message_id"]
    assert {"SessionAggregator", "PriceCache"} <= {actor["kind"] for actor in rig.inspect()["actors"]}
    agent.close()
    said(rig, thread, "offline")


def test_a_card_never_waits_for_prices_and_a_call_keeps_its_first_price(rig):
    agent = rig.attach("agent")
    agent.report([call("a"), e.Text("hello", "a")])
    card = said(rig, agent.target.thread_id, "cost n/a (prices unavailable)")
    assert "total ?" in card["text"] and recorded(rig) == [("a", None)]
    rig.config["prices"]["models"] = {"small": {"input": 1, "output": 5}}
    rig.write_config()
    said(rig, agent.target.thread_id, "total ~$0.1500")

    rig.config["prices"]["models"]["small"]["input"] = 2
    rig.write_config()
    rig.operator.call_leader("reload", may_wait=True)
    eventually(lambda: agent.report([call(f"b{len(recorded(rig))}")]) or recorded(rig)[-1][1] == 0.25)
    assert recorded(rig)[0] == ("a", 0.15)


def test_any_program_reports_over_http_and_a_bad_event_loses_only_itself(rig):
    rig.list_prices(PRICES)
    bot = StockBot.add(rig, "script")
    good = {"type": "call", "model": "small", "input": 100_000, "cached": 0, "cache_write": 0, "output": 10_000}
    events = [good, {"type": "call", "id": "bad", "input": -1}, {"type": "mystery"}, 7, {"type": "text", "text": "hi"}]
    for _ in range(2):
        answer = bot.request("reportActivity", json={"events": events}, headers={"Idempotency-Key": "batch-1"})
        assert answer.json()["result"] == {"paused": False, "reason": None, "left_usd": None, "share_usd": None}
    card = said(rig, bot.thread_id, "total ≥$0.1500")
    assert "partial" in card["text"] and "offline" not in card["text"]
    assert len(recorded(rig)) == 2
    guest = bot.request("reportActivity", json={"events": [good]}, headers={"Threadline-Role": "guest"})
    assert guest.status_code == 403


def test_taskcard_is_set_per_thread_and_never_reaches_the_follower(rig, agent):
    other = rig.attach("other")
    for follower in (agent, other):
        follower.report([e.Text(f"step {n}", f"call {n}") for n in (1, 2, 3)])
    thread = agent.target.thread_id
    assert "step 2" not in said(rig, thread, "step 3")["text"]
    rig.owner.say(rig.chat, "/taskcard 2", thread)
    said(rig, thread, "step 2")
    rig.owner.say(rig.chat, "/taskcard OFF", thread)
    rig.sandbox.wait_for(lambda: not any("step 3" in text for text in texts(rig, thread)))
    agent.report([e.Text("step 4", "call 4")])
    rig.owner.say(rig.chat, "/taskcard 99", thread)
    said(rig, thread, "The task card is off. Send")
    rig.owner.say(rig.chat, "/taskcard on", thread)
    assert "step 3" in said(rig, thread, "step 4")["text"]
    assert "step 2" not in said(rig, other.target.thread_id, "step 3")["text"]
    assert agent.poll(0, timeout=0) == []


def test_card_watch_gives_any_program_the_authored_slot(rig, tmp_path):
    (tmp_path / "taskcard.md").write_text("# Release\n- [x] **built** <b>")
    (tmp_path / "status").write_text("active")
    rig.spawn(*COMMAND, "card", "--name", "release", "--watch", str(tmp_path))
    thread = eventually(lambda: rig.chat.thread_named("release"))
    card = said(rig, thread, "built <b>")
    (tmp_path / "status").write_text("inactive")
    rig.sandbox.wait_for(lambda: "built" not in rig.chat.messages[card["message_id"]]["text"])


def test_the_overview_card_shows_each_follower_who_waits_and_todays_cost(make_rig):
    rig = make_rig(overview_card=True)
    rig.list_prices(PRICES)
    rig.start_leader()
    rig.pair()
    agent = rig.attach("agent")
    StockBot.add(rig, "<absent>")
    agent.report([call("a"), call("b", model="unlisted")])
    in_background(agent.call, "askQuestion", id="q", text="Deploy?", options=["Yes"])
    overview = said(rig, leader_thread(rig), "agent · waiting for you · ≥$0.15")["text"]
    assert overview.splitlines()[0] == "✋ agent is waiting for you · ≥$0.15 today"
    assert overview.splitlines()[3:] == [
        "💤 <absent> · away",
        "",
        "Costs are today's list-price estimates, not a bill.",
    ]
    settled(rig)


def test_usage_in_a_thread_shows_that_follower_and_in_the_leaders_thread_all(rig, agent):
    other = rig.attach("other")
    agent.report([call("a"), call("b")])
    other.report([call("a"), call("c", model="unlisted")])
    eventually(lambda: sum(cost is not None for _, cost in recorded(rig)) == 3)
    for thread in (agent.target.thread_id, leader_thread(rig)):
        rig.owner.say(rig.chat, "/usage", thread)
    assert "not a bill" in said(rig, agent.target.thread_id, "Today: $0.3000 · 2 calls")["text"]
    everyone = said(rig, leader_thread(rig), "This month: ≥$0.4500 · 4 calls")["text"]
    assert "other: ≥$0.1500 · 2 calls" in everyone and "model not listed: unlisted (1)" in everyone
