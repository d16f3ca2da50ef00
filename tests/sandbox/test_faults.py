"""Flood control, and each fault that a test can switch on."""

from types import SimpleNamespace

import pytest
import requests

from bridge.sandbox import ApiError, Ending, Fault, FloodLimits
from bridge.sandbox.flood import FloodControl
from bridge.sandbox.methods import checks
from tests.support import in_background

RESTART = ApiError(500, "Internal Server Error: restart")


@pytest.fixture
def clock(monkeypatch):
    clock = SimpleNamespace(now=0.0, monotonic=lambda: clock.now)
    monkeypatch.setattr(checks, "time", clock)
    return clock


def wait_asked(api, chat=None):
    """The seconds that a send is told to wait, or 0 if it went out."""
    response = api.request("sendMessage", json={"chat_id": (chat or api.chat).id, "text": "x"})
    if response.ok:
        return 0
    seconds = int(response.headers["Retry-After"])
    refusal = {"ok": False, "error_code": 429, "description": f"Too Many Requests: retry after {seconds}"}
    assert (response.status_code, response.json()) == (429, refusal | {"parameters": {"retry_after": seconds}})
    return seconds


def said(api):
    return [message["text"] for message in api.chat.sent_by_bots(None)]


def test_penalties_double_for_a_repeat_and_are_forgiven_after_a_quiet_minute(make_api, clock):
    api = make_api(flood=FloodLimits())
    for pause, penalty in [(0, 5), (5, 10), (10, 20), (20, 40), (40, 80), (80, 160), (160, 160), (160 + 60, 5)]:
        clock.now += pause
        assert [wait_asked(api) for _ in range(4)] == [0, 0, 0, penalty]
    clock.now += 2
    assert wait_asked(api) == 3


def bans_at(seconds_apart, hours):
    """When each ban began and how long it was, for a bot that waits each one out and then carries on as before."""
    telegram, now, bans = FloodControl(FloodLimits()), 0, []
    while now < hours * 3600:
        try:
            telegram.charge(1, now)
            now += seconds_apart
        except ApiError as error:
            bans.append((now, error.envelope["parameters"]["retry_after"]))
            now += bans[-1][1]
    return bans


def test_a_message_a_second_is_safe_for_five_minutes_and_then_earns_bans_that_grow_to_hours():
    bans = bans_at(1, hours=12)
    assert bans[0][0] == pytest.approx(300, abs=2)
    assert [seconds for _, seconds in bans] == [50, 150, 450, 1350, 4050, 12150, 14400, 14400]


def test_twenty_a_minute_is_safe_for_good_and_a_little_more_is_not():
    assert bans_at(3, hours=12) == []
    assert bans_at(2.5, hours=1) != []


def test_typing_and_drafts_have_limits_of_their_own(make_api, clock):
    api = make_api(flood=FloodLimits())
    assert all(api("sendChatAction", action="typing") is True for _ in range(20))
    assert api("sendMessageDraft", draft_id=1, text="x") == "429 Too Many Requests: retry after 5"
    assert [wait_asked(api) for _ in range(4)] == [0, 0, 0, 5]
    clock.now = 5
    assert all(api("sendMessageDraft", draft_id=1, text="x") is True for _ in range(20))
    clock.now = 10
    assert api("sendChatAction", action="typing") == "429 Too Many Requests: retry after 20"


def test_the_first_edit_after_a_missed_deletion_fails_in_other_words(api):
    sent = api("sendMessage", text="x")["message_id"]
    api.owner.delete(api.chat, sent)
    assert api("editMessageText", message_id=sent, text="y") == "400 Bad Request: MESSAGE_ID_INVALID"
    assert api("editMessageText", message_id=sent, text="y") == "400 Bad Request: message to edit not found"


def test_sends_edits_and_topics_share_a_budget_that_tap_answers_are_free_of(make_api, clock):
    api = make_api(flood=FloodLimits())
    sent = api("sendMessage", text="x")
    api("editMessageText", message_id=sent["message_id"], text="y")
    api("createForumTopic", name="work")
    assert wait_asked(api) == 5
    assert api("answerCallbackQuery", callback_query_id=api.owner.send_tap(api.chat, sent, "go")) is True


def test_a_group_takes_20_a_minute_and_a_bot_30_a_second(make_api, telegram, clock):
    api = make_api(flood=FloodLimits())
    first, *others = (telegram.add_group("team", [api.bot]) for _ in range(32))
    assert [wait_asked(api, first) for clock.now in range(21)] == [0] * 20 + [5]
    assert [wait_asked(api, group) for group in others] == [0] * 30 + [5]


@pytest.mark.parametrize("lands", [False, True])
@pytest.mark.parametrize(
    ("ending", "seen"),
    [
        (RESTART, "500 Internal Server Error: restart"),
        (Ending.RESET, "ConnectionError"),
        (Ending.SILENCE, "ReadTimeout"),
    ],
)
def test_a_call_that_goes_wrong_may_have_landed(api, ending, seen, lands):
    api.bot.inject(Fault("sendMessage", ending, lands=lands))
    timeout = (5, 0.2 if ending == Ending.SILENCE else 5)
    try:
        outcome = api.outcome("sendMessage", json={"chat_id": api.chat.id, "text": "struck"}, timeout=timeout)
    except requests.RequestException as error:
        outcome = type(error).__name__
    api("sendMessage", text="spared")
    assert (outcome, said(api)) == (seen, ["struck"] * lands + ["spared"])


@pytest.mark.parametrize("lands", [False, True])
def test_a_held_call_is_answered_on_release(api, lands):
    fault = api.bot.inject(Fault("sendMessage", Ending.ANSWER, lands=lands))
    call = in_background(api, "sendMessage", text="held")
    api.sandbox.wait_for(lambda: fault.struck and len(said(api)) == lands)
    assert api.bot.calls_to("sendMessage")[0].status is None
    fault.released.set()
    assert (call.result(5)["text"], said(api)) == ("held", ["held"])


def test_a_fault_strikes_the_calls_that_match_until_it_is_spent_or_cleared(api):
    api.bot.inject(Fault("sendMessage", RESTART, times=2, when=lambda params: params.text("text").startswith("b")))
    for text in ("a", "b1", "b2", "b3"):
        api("sendMessage", text=text)
    assert said(api) == ["a", "b3"]
    every_method = api.bot.inject(Fault(None, ApiError.flood(51), times=9))
    assert wait_asked(api) == 51
    every_method.clear()
    assert wait_asked(api) == 0


def test_going_offline_drops_a_waiting_call_and_refuses_new_ones(api, telegram):
    fault = api.bot.inject(Fault("getMe", Ending.SILENCE))
    held = in_background(api, "getMe")
    telegram.wait_for(lambda: fault.struck)
    telegram.go_offline()
    assert isinstance(held.exception(5), requests.ConnectionError)
    with pytest.raises(requests.ConnectionError):
        api("getMe")
    telegram.go_online()
    assert api("getMe")["id"] == api.bot.id


def test_live_threads_can_go_missing_and_sends_can_stray(api):
    place = {"message_thread_id": api("createForumTopic", name="work")["message_thread_id"]}
    api.bot.loses_threads = True
    assert api("sendMessage", text="x", **place) == "400 Bad Request: message thread not found"
    api.bot.loses_threads, api.bot.lets_sends_stray = False, True
    api.chat.delete_topic(place["message_thread_id"])
    assert "message_thread_id" not in api("sendMessage", text="x", **place)
