"""Flood control, and each fault that a test can switch on."""

from types import SimpleNamespace

import pytest
import requests

from bridge.sandbox import ApiError, Ending, Fault, FloodLimits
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


def test_a_message_a_second_is_never_refused(make_api, clock):
    api = make_api(flood=FloodLimits())
    assert not any(wait_asked(api) for clock.now in range(30))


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
