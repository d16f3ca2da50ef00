import os
import signal
import sqlite3
import time
from contextlib import closing

import pytest

from bridge.cards import events as e
from bridge.protocol.views import View
from bridge.sandbox.rig import UNPACED, eventually
from tests.e2e.budgets import begin_turn, spend
from tests.support import StockBot, error_line, in_background, leader_thread, said, settled, texts


def test_two_agents_under_a_shared_cap_stay_paused_across_a_restart_until_the_owner_adds_more(start_capped):
    rig = start_capped(daily=1)
    one, two = rig.attach("one"), rig.attach("two")
    turns = [begin_turn(rig, follower, "work") for follower in (one, two)]
    assert not spend(one, 60)
    assert spend(two, 60)
    assert two.poll(0)[-1]["stop_turn"] == {"turn_id": turns[1].id, "reason": "the shared daily cap is reached"}
    assert spend(one, 1) and "stop_turn" in one.poll(0)[-1]
    for turn in turns:
        turn.finish(View("stopped"), failed=True)
    notice = said(rig, leader_thread(rig), "The shared daily cap is reached: $1.20 of $1.00")
    settled(rig)

    os.kill(rig.leader.pid, signal.SIGKILL)
    one = rig.attach("one", replace=True)
    waiting = in_background(begin_turn, rig, one, "more work")
    said(rig, one.target.thread_id, "Paused, since the shared daily cap is reached")
    eventually(lambda: one.list_turns())
    assert one.is_paused() and not waiting.done()
    for _ in range(2):
        rig.owner.tap(rig.chat, notice, "Add $0.25")
    assert waiting.result(15).text == "more work"
    settled(rig)
    [cap] = rig.run_json("budget")["caps"]
    assert (cap["limit_usd"], cap["spent_usd"], cap["reached"]) == (pytest.approx(1.46), pytest.approx(1.21), False)


def test_there_is_one_warning_at_four_fifths(start_capped):
    rig = start_capped(followers={"Agent": {"monthly": 1}})
    agent, other = rig.attach("agent"), rig.attach("other")
    assert not spend(other, 500)
    for cents in (79, 1, 5):
        assert not spend(agent, cents)
    settled(rig)
    [warning] = [text for text in texts(rig, agent.target.thread_id) if "cap" in text]
    assert "The monthly cap of agent is nearly reached: $0.80 of $1.00" in warning


def test_an_agent_on_a_subscription_is_left_out(start_capped):
    rig = start_capped(daily=1, followers={"plan": {"exempt": True}})
    plan, metered = rig.attach("plan"), rig.attach("metered")
    assert not spend(plan, 500) and not spend(metered, 50)
    assert spend(metered, 50) and not plan.is_paused()


def test_a_follower_that_cannot_be_paused_or_priced_gets_an_alert_that_says_so(start_capped):
    rig = start_capped(daily=1)
    agent = rig.attach("agent")
    for _ in range(2):
        spend(agent, 1, model="mystery")
    said(rig, agent.target.thread_id, "calls on mystery, which cannot be priced")
    spend(agent, 100)
    said(rig, agent.target.thread_id, "Threadline cannot pause agent")
    assert sum("cannot be priced" in text for text in texts(rig, agent.target.thread_id)) == 1
    assert "≥$1.00 of $1.00; paused; 2 calls not fully priced" in rig.run("budget").stdout


def test_a_stock_bot_is_not_shown_as_paused_by_a_cap_that_cannot_hold_it(start_capped):
    rig = start_capped(daily=1)
    assert spend(rig.attach("agent"), 100)
    StockBot.add(rig, "bot").pending()
    assert {each["name"]: each["state"] for each in rig.call("listFollowers")} == {"agent": "paused", "bot": "idle"}


def test_a_call_with_no_cache_count_is_held_to_the_least_that_it_can_have_cost(start_capped):
    rig = start_capped(daily=1)
    rig.config["prices"]["models"]["deep"] = {"input": 3, "output": 0, "cache_read": 0.3}
    rig.write_config()
    agent = rig.attach("agent")
    agent.report([e.Call(model="deep", input=4_000_000, output=1, tier="scale")])
    said(rig, agent.target.thread_id, "cannot be priced")
    eventually(lambda: "≥$1.20 of $1.00; paused" in rig.run("budget").stdout)


def test_a_call_is_billed_once_under_a_second_name_or_a_repeated_index(start_capped):
    rig = start_capped(daily=5)
    counts = {"model": "flat", "input": 1, "cached": 0, "cache_write": 0, "output": 100_000}
    logged = e.Call(id="c1", at=time.time() - 1, **counts)
    for name in ("first", "second"):
        rig.attach(name).report([logged], origin={"source": "lingtai", "session": "scout"})
    rig.attach("third").report([e.Call(index=1, **counts)] * 2)
    assert rig.call("setBudget")["caps"][0]["spent_usd"] == pytest.approx(2)


def test_a_follower_that_works_and_reports_no_costs_is_named_and_never_shown_as_free(start_capped):
    rig = start_capped(daily=5, followers={"quiet": {"daily": 1}})
    quiet = rig.attach("quiet")
    quiet.report([e.Text("Working")])
    begin_turn(rig, quiet, "work").finish(View("done"))
    shown = rig.run("budget").stdout
    assert "quiet, daily: ? of $1.00" in shown and "no costs so far: quiet" in shown
    assert [cap["spent_usd"] for cap in rig.call("setBudget")["caps"]] == [0, None]
    with closing(sqlite3.connect(rig.home.state / "profiles" / "default.db")) as db, db:
        db.execute("UPDATE turns SET changed_at = changed_at - 60")
    said(rig, quiet.target.thread_id, "has worked and reported no costs")


def test_neither_an_old_command_nor_a_removed_exemption_comes_back(start_capped):
    rig = start_capped(daily=5, followers={"plan": {"exempt": True}})
    with rig.attach("plan") as plan:
        spend(plan, 5000)
    rig.call("removeFollower", name="plan")
    assert rig.call("setBudget")["caps"][0]["spent_usd"] == 0
    assert rig.call("setBudget", daily="off")["caps"] == []
    for dollars in (7, 5):
        rig.configure("default", rig.bot, **UNPACED, budget={"daily": dollars})
        eventually(lambda want=dollars: [cap["limit_usd"] for cap in rig.call("setBudget")["caps"]] == [want])


def test_after_stay_paused_the_buttons_still_add_and_all_means_everyone(start_capped):
    rig = start_capped(followers={"agent": {"daily": 1}})
    agent = rig.attach("agent")
    thread = agent.target.thread_id
    assert spend(agent, 100)
    rig.owner.tap(rig.chat, said(rig, thread, "New turns wait"), "Stay paused")
    rig.owner.tap(rig.chat, said(rig, thread, "Staying paused"), "Add $1.00")
    eventually(lambda: not agent.is_paused())
    rig.owner.say(rig.chat, "/budget all monthly 9", thread)
    said(rig, thread, "All followers, monthly: $1.00 of $9.00")


def test_caps_are_set_by_command_or_from_the_chat_and_the_last_change_wins(start_capped):
    rig = start_capped(daily=5)
    agent = rig.attach("agent")
    thread = agent.target.thread_id

    def limits():
        return {(cap["follower"], cap["period"]): cap["limit_usd"] for cap in rig.call("setBudget")["caps"]}

    assert "cannot hold it" in rig.run("budget", "--name", "agent", "--monthly", "$20").stdout
    rig.owner.say(rig.chat, "/budget Daily 2.50", thread)
    rig.owner.say(rig.chat, "/budget daily 9", leader_thread(rig))
    rig.owner.say(rig.chat, "/budget daily 1,000", thread)
    said(rig, thread, "'1,000' is not an amount")
    assert limits() == {(None, "daily"): 9, ("agent", "daily"): 2.5, ("agent", "monthly"): 20}
    assert "not an amount" in error_line(rig.run("budget", "--daily", "-3"))

    rig.configure("default", rig.bot, **UNPACED, budget={"daily": 7})
    eventually(lambda: limits()[None, "daily"] == 7)
    assert spend(agent, 300)
    rig.owner.say(rig.chat, "/budget add 1", thread)
    eventually(lambda: not agent.is_paused())
    assert rig.run("budget", "--name", "agent", "--daily", "off").returncode == 0
    assert ("agent", "daily") not in limits()


def test_a_misspelt_cap_is_an_error_rather_than_no_cap(make_rig):
    rig = make_rig(budget={"followers": {"api": {"dayly": 1}}})
    assert "budget.followers.api.dayly is not a setting; did you mean daily?" in error_line(rig.run("leader"))


def test_a_cap_in_the_config_is_not_lost_to_a_rename_or_a_misspelt_name(start_capped):
    rig = start_capped(followers={"agent": {"daily": 1}, "agnet": {"daily": 1}})
    rig.attach("agent")
    assert "the config has a budget for 'agent'" in error_line(rig.run("followers", "rename", "agent", "other"))
    assert "not the name of any follower yet: agnet" in rig.run("budget").stdout
