"""A cap never fails open, and the owner knows how each thread stands."""

import sqlite3
import time
from contextlib import closing
from datetime import date, timedelta

import pytest

from bridge.cards import events as e
from bridge.config import load_config
from bridge.leader.features.budgets.notices import PAUSE_OVER
from bridge.protocol.views import View
from bridge.sandbox.rig import UNPACED, eventually
from bridge.upkeep.backup import back_up, restore
from tests.e2e.budgets import begin_turn, spend
from tests.support import error_line, in_background, leader_thread, said, settled, texts

OUTSIDE = "Changed from outside this chat"


def spent(rig):
    return [cap["spent_usd"] for cap in rig.call("setBudget")["caps"]]


def test_a_name_that_is_removed_and_used_again_goes_on_under_its_caps(start_capped):
    rig = start_capped(followers={"agent": {"daily": 1}})
    with rig.attach("agent") as agent:
        spend(agent, 100)
    rig.call("setBudget", name="agent", monthly=9)
    rig.call("removeFollower", name="agent")
    assert rig.call("getStatus")["today"]["cost_usd"] == 1
    assert rig.attach("Agent").is_paused() and spent(rig) == [1, 1]


def test_a_call_dated_ahead_counts_once_under_two_names(start_capped):
    rig = start_capped(daily=5)
    ahead = e.Call(id="c1", at=time.time() + 30, model="flat", input=1, cached=0, cache_write=0, output=100_000)
    for name in ("first", "second"):
        rig.attach(name).report([ahead], origin={"source": "lingtai", "session": "scout"})
    assert spent(rig) == [1]


def test_spend_from_a_clock_that_was_ahead_counts_on_the_day_that_it_is_noticed_and_no_later(start_capped):
    rig = start_capped(daily=1)
    agent = rig.attach("agent")
    spend(agent, 100)
    with closing(sqlite3.connect(rig.home.state / "profiles" / "default.db", isolation_level=None)) as db:
        db.execute("UPDATE daily_spend SET day = ?", [str(date.today() + timedelta(days=40))])
        db.execute("UPDATE model_calls SET at = at + 40 * 86400")
        eventually(lambda: db.execute("SELECT noticed_on FROM daily_spend").fetchone() == (str(date.today()),))
        assert agent.is_paused()
        db.execute("UPDATE daily_spend SET noticed_on = ?", [yesterday := str(date.today() - timedelta(days=1))])
    eventually(lambda: not agent.is_paused())
    assert [group["name"] for group in rig.run_json("usage", "--by", "day")["groups"]] == [yesterday]


def test_whatever_loosens_a_cap_from_outside_the_chat_is_announced_and_no_refusal_coaches(start_capped):
    rig = start_capped(daily=5)
    agent, thread = rig.attach("agent"), leader_thread(rig)
    refused = error_line(rig.run("budget", "--daily", "off", env={"THREADLINE_URL": agent.guest_url()}))
    assert "THREADLINE_URL" not in refused
    rig.owner.say(rig.chat, "/budget daily 6", thread)
    said(rig, thread, "of $6.00")
    rig.call("setBudget", daily=4)
    for change in ({"daily": 7}, {"add": 2}, {"name": "agent", "exempt": True}):
        rig.call("setBudget", **change)
    rig.config["prices"]["models"]["flat"]["output"] = 0.01
    rig.write_config()
    said(rig, thread, "the price of flat was changed")
    rig.configure("default", rig.bot, **UNPACED)
    said(rig, thread, "to off")
    assert [text.partition(": ")[2].rpartition(". If")[0] for text in texts(rig, thread) if OUTSIDE in text] == [
        "the shared daily cap went from $4.00 to $7.00",
        "$2.00 was added to the shared daily cap",
        "agent is now left out of every cap",
        "the price of flat was changed",
        "the shared daily cap went from $7.00 to off",
    ]


def test_a_restore_keeps_what_was_spent_since_and_announces_the_looser_cap(start_capped, tmp_path):
    rig = start_capped(daily=5)
    agent = rig.attach("agent")
    spend(agent, 10)
    back_up(rig.home, load_config(rig.home.config_file), tmp_path / "backup")
    spend(agent, 20)
    rig.call("setBudget", daily=1)
    rig.run("stop")
    restore(rig.home, tmp_path / "backup")
    rig.start_leader()
    assert spent(rig) == [pytest.approx(0.3)] and rig.run_json("usage")["totals"]["calls"] == 2
    said(rig, leader_thread(rig), "went from $1.00 to $5.00")


@pytest.mark.parametrize("way_out", ["price", "go on"])
def test_a_call_with_no_price_pauses_once_until_the_owner_gives_one_or_goes_on(start_capped, way_out):
    rig = start_capped(daily=5)
    agent = rig.attach("agent")
    thread, turn = agent.target.thread_id, begin_turn(rig, agent, "work")
    assert not agent.report([e.Call(model="flat")]), "a call that gave no counts is only marked"
    eventually(lambda: spend(agent, 100, model="Mystery-1"))
    assert "Mystery-1 has no price" in agent.poll(0)[-1]["stop_turn"]["reason"]
    turn.finish(View("stopped"), failed=True)
    notice = said(rig, thread, "/budget price Mystery-1")
    waiting = in_background(begin_turn, rig, agent, "more")
    if way_out == "price":
        rig.owner.say(rig.chat, "/budget price Mystery-1 0 1 0", thread)
        said(rig, thread, PAUSE_OVER)
    else:
        rig.owner.tap(rig.chat, notice, "Go on")
    assert waiting.result(15).text == "more" and not spend(agent, 100, model="Mystery-1")
    assert spent(rig) == [pytest.approx(0.2 if way_out == "price" else 0)]
    settled(rig)
    assert OUTSIDE not in str(texts(rig, leader_thread(rig)))


def test_a_shared_cap_stops_every_turn_at_once_and_after_add_the_stopped_task_goes_on(start_capped):
    rig = start_capped(daily=1)
    one, two, idle = (rig.attach(name) for name in ("one", "two", "idle"))
    begin_turn(rig, idle, "earlier").finish(View("done"))
    turn, _ = (begin_turn(rig, follower, "work") for follower in (one, two))
    allowance = one.call("reportActivity", events=[{"type": "call", "dollars": 0.5}])
    eventually(lambda: one.call("getActivity")["left_usd"] == 0.5)
    assert (allowance["paused"], one.call("getActivity")["share_usd"]) == (False, 0.25)
    assert spend(two, 50) and "stop_turn" in one.poll(0)[-1] and "paused" in idle.poll(0)[-1]
    rig.owner.say(rig.chat, "then test it", one.target.thread_id)
    one.call("finishTurn", turn_id=turn.id, text="So far", paused=True, resume_with="Go on with: work")
    turns = one.turns()
    waiting = in_background(next, turns)
    notices = [said(rig, each.target.thread_id, "Paused, since") for each in (one, two)]
    settled(rig)  # A notice that is still unsent when its pause ends is dropped, and so is never edited.
    assert not waiting.done()

    rig.owner.tap(rig.chat, notices[1], "Add $1.00")
    assert waiting.result(15).text == "Go on with: work"
    waiting.result().finish(View("finished"))
    assert said(rig, one.target.thread_id, "finished")["reply_to_message"]["text"] == "work"
    assert next(turns).text == "then test it"
    for thread in (one.target.thread_id, leader_thread(rig)):
        assert "reply_markup" not in said(rig, thread, PAUSE_OVER)
    settled(rig)
    assert PAUSE_OVER not in texts(rig, two.target.thread_id)


def test_what_only_a_second_source_saw_is_in_the_budget_and_in_usage_and_a_doubt_marks_both(start_capped):
    rig = start_capped(daily=5)
    agent = rig.attach("agent")

    def figures():
        [cap], totals = rig.call("setBudget")["caps"], rig.run_json("usage")["totals"]
        return cap["spent_usd"], cap["is_lower_bound"], totals["cost_usd"], totals["is_lower_bound"]

    agent.report([e.NewSession(name="s"), e.Witness("run", doubt="no turn yet"), e.Witness("run", [e.Call(dollars=3)])])
    spend(agent, 100)
    assert figures() == (3, False, 3, False)
    agent.report([e.Witness("run", missed="a turn was cancelled")])
    assert figures() == (3, True, 3, True) and "a turn was cancelled" in rig.run("usage").stdout
    assert agent.report([e.Witness("run", [e.Call(dollars=2)])])
