"""After a restore each call counts once, or the total says that it is too low."""

import shutil

import pytest

from bridge.cards import events as e
from bridge.config import load_config
from bridge.sandbox.rig import eventually
from bridge.upkeep.backup import back_up, restore
from tests.e2e.budgets import spend
from tests.support import said


def take(rig, tmp_path):
    back_up(rig.home, load_config(rig.home.config_file), tmp_path / "backup")


def put_back(rig, tmp_path, *, is_state_lost=False):
    rig.run("stop")
    if is_state_lost:
        shutil.rmtree(rig.home.state / "profiles")
    restore(rig.home, tmp_path / "backup")
    rig.start_leader()


def shared_cap(rig):
    cap = rig.call("setBudget")["caps"][0]
    return round(cap["spent_usd"], 6), cap["is_lower_bound"]


def test_names_that_were_renamed_or_removed_since_keep_their_spend_once(start_capped, tmp_path):
    rig = start_capped(daily=50, followers={"brief": {"daily": 4}})
    renamed = rig.attach("old")
    renamed.report([e.Witness("run"), e.Witness("run", [e.Call(dollars=2)])])
    spend(renamed, 100)
    with rig.attach("back") as back:
        spend(back, 800)
    rig.call("removeFollower", name="back")
    take(rig, tmp_path)
    rig.call("renameFollower", name="old", to="new")
    rig.attach("back")
    with rig.attach("brief") as brief:
        spend(brief, 400)
    rig.call("removeFollower", name="brief")
    put_back(rig, tmp_path)
    assert shared_cap(rig) == (14, False) and rig.run_json("usage")["totals"]["cost_usd"] == pytest.approx(14)
    assert rig.attach("brief").is_paused()


def test_a_call_that_was_priced_since_counts_once_and_the_card_keeps_its_total(start_capped, tmp_path):
    rig = start_capped(daily=50)
    agent = rig.attach("agent")
    spend(agent, 100, model="mystery")
    take(rig, tmp_path)
    rig.owner.say(rig.chat, price := "/budget price mystery 0 10 0", thread := agent.target.thread_id)
    eventually(lambda: shared_cap(rig) == (1, False))
    spend(agent, 200)
    put_back(rig, tmp_path)
    rig.owner.say(rig.chat, price, thread)
    eventually(lambda: spend(agent, 0, model="mystery") or not shared_cap(rig)[1])
    spend(agent, 400)
    assert shared_cap(rig) == (7, False)
    said(rig, thread, "~$7.00", timeout=5)


def test_totals_are_lower_bounds_if_the_later_spend_is_lost(start_capped, tmp_path):
    rig = start_capped(daily=50)
    agent = rig.attach("agent")
    spend(agent, 100)
    take(rig, tmp_path)
    spend(agent, 200)
    put_back(rig, tmp_path, is_state_lost=True)
    spend(agent, 400)
    assert shared_cap(rig) == (5, True)
    said(rig, agent.target.thread_id, "≥$5.00", timeout=5)
