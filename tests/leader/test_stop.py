"""/stop outside a follower's thread."""

import pytest

from bridge.leader.store.turns import TurnState
from tests.leader.test_app_topics import Phone


@pytest.fixture
def phone(profile):
    profile.store.seats.set_commands(profile.seat, [{"command": "stop", "description": "Stop"}])
    return Phone(profile)


def start_turn(profile, number):
    profile.store.turns.queue(profile.seat, number, [{"message_id": number, "text": "fix it"}], TurnState.QUEUED)
    profile.store.turns.move(number, TurnState.RUNNING, None)


def test_it_says_when_there_is_nothing_that_it_can_stop(phone, profile):
    phone.write(text="/stop")
    start_turn(profile, 1)
    profile.store.seats.set_commands(profile.seat, [])
    phone.write(text="/stop")
    assert [(each["text"], each.get("reply_markup")) for each in phone.made("sendMessage")] == [
        ("No agent is in the middle of a turn.", None),
        ("agent is at work, but has no /stop.", None),
    ]


@pytest.mark.parametrize("meanwhile", ["nothing", "it ended", "the next began", "it was retried"])
def test_a_tap_stops_only_the_run_that_was_offered(phone, profile, meanwhile):
    start_turn(profile, 1)
    phone.write(text="/stop")
    profile.clock.now += 1
    if meanwhile != "nothing":
        profile.store.turns.move(1, TurnState.RUNNING if meanwhile == "it was retried" else TurnState.DONE, None)
    if meanwhile == "the next began":
        start_turn(profile, 2)
    phone.tap("agent · “fix it”")
    assert phone.inbox("stop_asked") == ([{"turn_id": 1}] if meanwhile == "nothing" else [])
