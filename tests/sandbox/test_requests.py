"""A request is read as loosely as Telegram reads it."""

import errno

import pytest

from bridge.sandbox import Sandbox

JSON = {"Content-Type": "application/json"}
FORM = {"Content-Type": "application/x-www-form-urlencoded"}
EMPTY = "400 Bad Request: message text is empty"
NOT_UTF8 = "400 Bad Request: strings must be encoded in UTF-8"
TOO_LARGE = "413 Request Entity Too Large"


@pytest.mark.parametrize(
    ("path", "options", "expected"),
    [
        ("sendMessage?text=query", {"verb": "GET"}, "query"),
        ("sendMessage", {"verb": "GET", "params": {"text": "é" * 4000}}, "é" * 4000),
        ("sendMessage", {"data": {"text": "form"}}, "form"),
        ("sendMessage", {"files": {"text": (None, "part")}}, "part"),
        ("SEND%4dessage", {"json": {"text": "any case"}}, "any case"),
        ("", {"json": {"method": "sendMessage", "text": "named"}}, "named"),
        ("sendMessage?text=first", {"json": {"text": "second"}}, "first"),
        ("sendMessage", {"data": '{"text": "first", "text": "second"}', "headers": JSON}, "first"),
        ("sendMessage", {"json": {"text": None, "unknown": 1}}, "null"),
        ("sendMessage", {"json": {"text": 5}}, "5"),
        ("sendMessage", {"json": {"text": "x", "parse_mode": None}}, "400 Bad Request: unsupported parse_mode"),
        ("sendMessage", {"json": {"Text": "x"}}, EMPTY),
        ("sendMessage", {"data": "text=x", "headers": {"Content-Type": "text/plain"}}, EMPTY),
        ("sendMessage", {"data": "{", "headers": JSON}, "400 Bad Request: can't parse JSON object"),
        ("sendMessage", {"data": b"text=%ff", "headers": FORM}, NOT_UTF8),
        ("sendMessage", {"files": {"text": (None, b"\xff")}}, NOT_UTF8),
        ("sendMessage", {"json": {"text": "x", "padding": "é" * 2**19}}, TOO_LARGE),
        ("sendMessage", {"files": {str(n): ("f", b"x") for n in range(51)}}, TOO_LARGE),
        ("sendTelegram", {}, "404 Not Found: method not found"),
        ("/bot1:wrong/getMe", {}, "401 Unauthorized"),
        ("/botwrong/getMe", {}, "401 Unauthorized: invalid token specified"),
    ],
    ids=lambda value: str(value)[:40],
)
def test_reading(api, path, options, expected):
    outcome = api.outcome(path, **options | {"params": {"chat_id": api.chat.id, **options.get("params", {})}})
    assert (outcome if isinstance(outcome, str) else outcome["text"]) == expected


def test_a_path_may_end_at_the_token(api):
    assert api.outcome(f"/bot{api.bot.token}?method=getMe")["id"] == api.bot.id


def test_thread_ids_are_cut_at_the_first_other_character_and_wrap(api):
    thread = api("createForumTopic", name="work")["message_thread_id"]
    for written, landed in [
        *[(each, thread) for each in (thread, f"{thread}abc", thread + 0.9, thread + 2**32)],
        *[(each, None) for each in (f"+{thread}", f" {thread}", True, "", 0, -thread)],
    ]:
        assert api("sendMessage", text="x", message_thread_id=written).get("message_thread_id") == landed, written


def test_booleans(api):
    for written, meant in [(True, True), (" YES ", True), (1, True), ("on", False), (2, False)]:
        sent = api("sendMessage", text="x", disable_notification=written)
        assert (sent["message_id"] in api.chat.silent_ids) == meant, written


def test_a_second_sandbox_finds_the_port_taken(telegram):
    with pytest.raises(OSError, match=f"Errno {errno.EADDRINUSE}"):
        Sandbox(int(telegram.url.rpartition(":")[2]))
