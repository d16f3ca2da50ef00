"""getUpdates: confirming, filtering, and conflicts."""

import time
from types import SimpleNamespace

import pytest

from bridge.sandbox import updates
from tests.support import in_background

RIVAL = "409 Conflict: terminated by other getUpdates request; make sure that only one bot instance is running"


@pytest.fixture
def clock(monkeypatch):
    """The queue's time, which moves only when a test moves it."""
    clock = SimpleNamespace(now=0.0, monotonic=lambda: clock.now)
    monkeypatch.setattr(updates, "time", clock)
    return clock


@pytest.fixture
def poll(api, clock):
    """Polls a queue that holds updates 101 to 103, late enough not to count as a repeat."""
    api.bot.updates.restart_ids(101)
    for text in "abc":
        api.owner.say(api.chat, text)

    def poll(after=4, **params):
        clock.now += after
        return api("getUpdates", **params)

    return poll


def ids(batch):
    return [update["update_id"] for update in batch]


def kinds(batch):
    return [key for update in batch for key in update if key != "update_id"]


def waiting_poll(api, poll, offset=104):
    waiting = in_background(poll, offset=offset, timeout=10)
    api.sandbox.wait_for(lambda: api.bot.updates.is_polled)
    return waiting


@pytest.mark.parametrize(
    ("params", "answered", "left"),
    [
        ({}, [101, 102, 103], [101, 102, 103]),
        ({"offset": 103}, [103], [103]),
        ({"offset": -2}, [102, 103], [102, 103]),
        ({"offset": 114}, [], []),
        ({"offset": 115}, [101, 102, 103], [101, 102, 103]),
        ({"limit": -5}, [101], [101, 102, 103]),
        ({"limit": 500, "timeout": 500}, [101, 102, 103], [101, 102, 103]),
    ],
    ids=str,
)
def test_only_an_offset_confirms(poll, params, answered, left):
    assert (ids(poll(**params)), ids(poll())) == (answered, left)


def test_a_repeated_offset_is_throttled(api, poll):
    assert [ids(poll(after, offset=101)) for after in (4, 0.4, 0.6)] == [[101, 102, 103], [101], [101, 102, 103]]
    assert poll(offset=104) == []
    held = in_background(poll, 2, offset=104, timeout=0)
    api.sandbox.wait_for(lambda: api.bot.updates.is_polled)
    api.owner.say(api.chat, "d")
    assert ids(held.result(5)) == [104]


def test_a_tap_lasts_150_seconds_and_a_message_a_day(api, poll):
    gone = api("sendMessage", text="x")
    api("deleteMessage", message_id=gone["message_id"])
    api.owner.send_tap(api.chat, gone, "go")
    [_, tap] = poll(149, offset=103)
    assert tap["callback_query"]["message"] == {"chat": gone["chat"], "message_id": gone["message_id"], "date": 0}
    assert (ids(poll()), poll(24 * 3600)) == ([103], [])


@pytest.mark.parametrize(
    ("listed", "heard"),
    [
        (None, ["message_reaction"]),
        ("[", ["message_reaction"]),
        ('"message"', ["message_reaction"]),
        ([], ["message", "inline_query"]),
        (["nonsense"], ["message", "inline_query"]),
        (["nonsense", "message"], ["message"]),
        (["poll"], []),
    ],
    ids=str,
)
def test_allowed_updates_persist_and_spare_what_is_queued(api, poll, listed, heard):
    poll(allowed_updates=["message_reaction"])
    assert len(poll(**{} if listed is None else {"allowed_updates": listed})) == 3
    api.owner.say(api.chat, "d")
    api.owner.react(api.chat, 1, "👍")
    api.bot.updates.push("inline_query", {})
    assert kinds(poll(offset=104)) == heard


def test_a_bot_hears_its_service_messages_but_not_its_own_words(api, poll):
    api("pinChatMessage", message_id=api("sendMessage", text="x")["message_id"])
    api.chat.delete_topic(api("createForumTopic", name="work")["message_thread_id"])
    pinned, created = (update["message"] for update in poll(offset=104))
    assert (pinned["pinned_message"]["text"], created["forum_topic_created"]["name"]) == ("x", "work")


def test_privacy_mode_lets_only_commands_and_replies_through(api, poll):
    group, api.bot.privacy_mode = api.sandbox.add_group("team", [api.bot], kind="group"), True
    asked = api("sendMessage", chat_id=group.id, text="?")["message_id"]
    for text, reply_to in [("chatter", None), ("/status", None), ("answer", asked)]:
        api.owner.say(group, text, reply_to=reply_to)
    assert [update["message"]["text"] for update in poll(offset=104)] == ["/status", "answer"]


def test_only_a_poll_that_must_wait_evicts_the_older_one(api, poll):
    older = waiting_poll(api, poll)
    assert poll(offset=104) == [] and api.bot.updates.is_polled
    newer = in_background(poll, offset=104, timeout=10)
    assert older.result(5) == RIVAL
    api.owner.say(api.chat, "d")
    assert ids(newer.result(5)) == [104]


def test_a_webhook_ends_polling_and_a_quick_second_conflict_is_delayed(api, poll):
    waiting = waiting_poll(api, poll)
    api("setWebhook", url=api.sandbox.url)
    assert waiting.result(5) == "409 Conflict: terminated by setWebhook request"
    began = time.monotonic()
    assert poll(1) == (
        "409 Conflict: can't use getUpdates method while webhook is active; "
        "use deleteWebhook to delete the webhook first"
    )
    assert time.monotonic() - began > 2.9
    api.owner.say(api.chat, "d")
    api("deleteWebhook")
    assert (api("getWebhookInfo")["url"], ids(poll())) == ("", [104])
    api("deleteWebhook", drop_pending_updates=True)
    assert poll() == []


def test_revoking_the_token_ends_the_waiting_poll(api, poll):
    waiting, old = waiting_poll(api, poll), api.bot.token
    api.bot.revoke_token()
    assert waiting.result(5) == api.outcome(f"/bot{old}/getMe") == "401 Unauthorized"
