"""A prompt from a script or from the follower itself: who may queue one, and how it reaches the inbox."""

import pytest

from bridge.follower.agents.incoming.gestures import GestureCollector
from bridge.protocol import methods
from routing.calls import Unknown
from routing.commands import is_command


def unread(profile):
    return [update["message"] for update in profile.store.inbox.oldest(profile.seat, 100)]


def test_it_is_handed_over_once_shown_and_is_no_command(profile):
    profile.call(methods.QueuePrompt("/stop <b>"))
    profile.wait(3600)
    assert unread(profile) == []
    [shown] = profile.deliver()
    assert "/stop &lt;b&gt;" in shown["text"]
    profile.wait(1)
    [message] = unread(profile)
    assert (message["message_id"], message["text"]) == (shown["message_id"], "[Message]\n/stop <b>")
    assert not is_command(message)


def test_it_waits_for_the_running_turn_which_a_typed_message_would_steer(profile):
    profile.owner_says("first")
    profile.call(methods.QueueTurn((1,)))
    profile.call(methods.ClaimTurn())
    profile.call(methods.QueuePrompt("queued"))
    profile.deliver()
    profile.wait(1)
    profile.owner_says("typed")
    assert [profile.call(methods.SteerTurn((each,)))["state"] for each in (2, 3)] == ["queued", "steering"]


def test_it_is_never_gathered_with_another_message(profile):
    profile.call(methods.QueuePrompt("long " * 1000))
    profile.deliver()
    profile.wait(1)
    profile.owner_says("typed")
    queued, typed = unread(profile)
    gestures = GestureCollector()
    gestures.add(1, queued, now=0)
    assert gestures.add(2, typed | {"from": queued["from"]}, now=0) == (1,)


def test_a_send_in_doubt_is_not_repeated_and_the_prompt_still_runs_once(profile):
    profile.call(methods.QueuePrompt("tidy up"))
    profile.deliver(Unknown("the connection was reset"))
    profile.wait(1)
    [stand_in] = profile.deliver()
    assert "did not confirm" in stand_in["text"]
    profile.wait(1)
    assert [(each["message_id"], each["text"]) for each in unread(profile)] == [(stand_in["message_id"], "tidy up")]


@pytest.mark.parametrize(
    ("caller", "name", "text", "problem"),
    [
        ("guest", None, "spend", "only the operator or the follower itself"),
        ("guest", "agent", "spend", "only the operator or the follower itself"),
        ("follower", "other", "spend", "for 'agent' alone"),
        ("operator", "agnet", "spend", "no follower is named 'agnet'"),
        ("operator", None, "spend", "name the follower"),
        ("operator", "agent", " \n", "empty"),
        ("operator", "agent", "x" * 64_001, "at most 64,000"),
    ],
    ids=range(7),
)
def test_refusals(profile, caller, name, text, problem):
    keys = {"guest": profile.call(methods.AddGuestKey()), "follower": profile.key, "operator": None}
    [answer] = profile.send(keys[caller], methods.QueuePrompt(text, name))
    assert problem in answer["description"]
    assert profile.outgoing() == []
    assert profile.store.seats.named("agnet") is None
