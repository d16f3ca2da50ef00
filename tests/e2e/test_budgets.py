import os
import signal

import pytest

from bridge.cards import events as e
from bridge.client.views import View
from bridge.sandbox.rig import UNPACED, eventually
from tests.support import error_line, in_background, leader_thread, said, settled, texts


def spend(follower, cents, model="flat"):
    """Returns whether the follower is paused. The model costs a cent for each thousand tokens of output."""
    return follower.report([e.Call(model=model, input=1, cached=0, cache_write=0, output=1000 * cents)])


@pytest.fixture
def start(make_rig):
    def start(**budget):
        rig = make_rig(budget=budget)
        rig.config["prices"]["models"] = {"flat": {"input": 0, "output": 10}}
        rig.write_config()
        rig.start_leader()
        rig.pair()
        return rig

    return start


def begin_turn(rig, follower, text):
    rig.owner.say(rig.chat, text, follower.target.thread_id)
    return next(follower.turns())


def test_two_agents_under_a_shared_cap_stay_paused_across_a_restart_until_the_owner_adds_more(start):
    rig = start(daily=1)
    one, two = rig.attach("one"), rig.attach("two")
    turns = [begin_turn(rig, follower, "work") for follower in (one, two)]
    assert not spend(one, 60)
    assert spend(two, 60)
    assert two.poll(0)[-1]["stop_turn"] == {"turn_id": turns[1].id, "reason": "the shared daily cap is reached"}
    assert one.poll(0, timeout=0) == [], "its turn goes on until its own next call"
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


def test_there_is_one_warning_at_four_fifths(start):
    rig = start(followers={"Agent": {"monthly": 1}})
    agent, other = rig.attach("agent"), rig.attach("other")
    assert not spend(other, 500)
    for cents in (79, 1, 5):
        assert not spend(agent, cents)
    settled(rig)
    [warning] = [text for text in texts(rig, agent.target.thread_id) if "cap" in text]
    assert "The monthly cap of agent is nearly reached: $0.80 of $1.00" in warning


def test_an_agent_on_a_subscription_is_left_out(start):
    rig = start(daily=1, followers={"plan": {"exempt": True}})
    plan, metered = rig.attach("plan"), rig.attach("metered")
    assert not spend(plan, 500) and not spend(metered, 50)
    assert spend(metered, 50) and not plan.is_paused()


def test_a_follower_that_cannot_be_paused_or_priced_gets_an_alert_that_says_so(start):
    rig = start(daily=1)
    agent = rig.attach("agent")
    for _ in range(2):
        spend(agent, 1, model="mystery")
    said(rig, agent.target.thread_id, "calls on mystery, which cannot be priced")
    spend(agent, 100)
    said(rig, agent.target.thread_id, "Threadline cannot pause agent")
    assert sum("cannot be priced" in text for text in texts(rig, agent.target.thread_id)) == 1
    assert "≥$1.00 of $1.00; paused; 2 calls not fully priced" in rig.run("budget").stdout


def test_caps_are_set_by_command_or_from_the_chat_and_the_last_change_wins(start):
    rig = start(daily=5)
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


def test_a_cap_in_the_config_is_not_lost_to_a_rename_or_a_misspelt_name(start):
    rig = start(followers={"agent": {"daily": 1}, "agnet": {"daily": 1}})
    rig.attach("agent")
    assert "the config has a budget for 'agent'" in error_line(rig.run("followers", "rename", "agent", "other"))
    assert "not the name of any follower yet: agnet" in rig.run("budget").stdout
