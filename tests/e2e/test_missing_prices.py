"""A price ends the pause that waited for it, however late it comes."""

import sys

from bridge.cards import events as e
from bridge.sandbox.rig import eventually
from tests.e2e.budgets import begin_turn, spend
from tests.support import said

SOON_IDLE = """
import runpy, actors.leader.session_aggregator
actors.leader.session_aggregator.IDLE_SECONDS = 0.05
runpy.run_module("bridge", run_name="__main__")
"""


def pause_for_a_price(rig, *earlier):
    agent = rig.attach("agent")
    begin_turn(rig, agent, "work")
    agent.report(earlier)
    eventually(lambda: spend(agent, 1, model="mystery"))
    said(rig, agent.target.thread_id, "/budget price mystery")
    return agent


def give_the_price(rig, agent):
    rig.owner.say(rig.chat, "/budget price mystery 0 1 0", agent.target.thread_id)
    eventually(lambda: not agent.is_paused(), 5)


def test_a_call_that_gave_no_counts_does_not_keep_the_pause(start_capped):
    rig = start_capped(daily=5)
    give_the_price(rig, pause_for_a_price(rig, e.Call(model="mystery")))


def test_a_price_counts_after_the_follower_has_long_been_idle(make_rig):
    def aggregators():
        return [actor["name"] for actor in rig.inspect()["actors"] if actor["kind"] == "SessionAggregator"]

    rig = make_rig(budget={"daily": 5})
    rig.spawn(sys.executable, "-c", SOON_IDLE, "leader")
    eventually(lambda: rig.leader)
    rig.pair()
    agent = pause_for_a_price(rig)
    rig.attach("later").report([e.Note("idle")])
    eventually(lambda: "default/later" not in aggregators())
    give_the_price(rig, agent)


def test_a_call_that_only_the_second_source_saw_pauses_too_and_is_charged_once_it_has_a_price(start_capped):
    rig = start_capped(daily=5)
    agent = rig.attach("agent")
    begin_turn(rig, agent, "work")
    title = e.Call(model="mystery", input=1, cached=0, cache_write=0, output=500_000)
    agent.report([e.NewSession(name="s"), e.Witness("run", [title])])
    eventually(agent.is_paused)
    give_the_price(rig, agent)
    [cap] = rig.call("setBudget")["caps"]
    assert (cap["spent_usd"], cap["is_lower_bound"]) == (0.5, False)
    said(rig, agent.target.thread_id, "total ~$0.5000")
