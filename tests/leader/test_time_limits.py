"""The leader's rules that depend on the time, with a clock that the tests set."""

import pytest

from bridge.cards.events import Call
from bridge.leader.features.questions import COLLECT_SECONDS
from bridge.leader.ticks import DAY
from bridge.protocol import methods as m
from routing.methods import build_call
from tests.leader.in_process import Profile

DEPLOY = m.AskQuestion(id="deploy", text="Deploy?", options=("Yes", "No"), expires_in=60)


def test_a_question_expires_on_time_and_a_later_tap_answers_nothing(profile):
    answers = profile.send(profile.key, DEPLOY)
    profile.wait(59)
    assert answers == []
    profile.wait(1)
    profile.tap("answer:1:0")
    assert [each["result"] for each in answers] == [{"state": "expired", "option": None}]
    assert "expired" in profile.signals[-1].call.params["text"]


@pytest.mark.parametrize(("seconds", "is_handed_over"), [(COLLECT_SECONDS - 1, True), (COLLECT_SECONDS, False)])
def test_a_verdict_waits_only_so_long_for_an_asker_that_was_away(profile, seconds, is_handed_over):
    profile.send(profile.key, DEPLOY)
    profile.release_callers()
    profile.tap("answer:1:0")
    profile.clock.now += seconds
    verdicts = [each["result"] for each in profile.send(profile.key, DEPLOY)]
    assert verdicts == ([{"state": "answered", "option": 0}] if is_handed_over else [])


def test_a_pairing_code_expires(profile):
    code = profile.send(None, m.OpenPairing(group=True, seconds=30))[0]["result"]["code"]
    profile.wait(29)
    assert profile.send(None, m.GetPairing(code))[0]["ok"]
    profile.wait(1)
    assert "the code expired" in profile.send(None, m.GetPairing(code))[0]["description"]


def test_a_name_is_free_again_once_its_follower_has_stopped_polling(profile):
    profile.call(build_call("getUpdates", {}, {}))
    assert not profile.send(None, m.Attach("agent"))[0]["ok"]
    profile.wait(3600)
    assert profile.send(None, m.Attach("agent"))[0]["ok"]


@pytest.mark.parametrize(("period", "days_paused"), [("daily", 0), ("monthly", 3)])
def test_a_cap_holds_turns_until_its_period_is_over(tmp_path, period, days_paused):
    profile = Profile(tmp_path, budget={period: 1})
    assert profile.report(Call(dollars=2))["paused"] and profile.has_said("is reached")
    profile.owner_says("go on")
    profile.call(m.QueueTurn((profile.store.inbox.oldest(profile.seat, 9)[-1]["update_id"],)))
    profile.wait(days_paused * DAY)
    assert profile.call(m.ClaimTurn()) is None
    profile.wait(31 * DAY if days_paused else DAY)
    assert profile.call(m.ClaimTurn())["state"] == "running"
