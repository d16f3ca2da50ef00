"""What a program that knows nothing of threads sees: a plain chat, its reply keyboards and its own commands."""

import json

import aiogram.types
import pytest

from bridge.protocol import methods
from routing.plain_chat import without_threads
from tests.leader.in_process import OWNER
from tests.leader.stock import Program


def commands(*names):
    return [{"command": name, "description": f"Does {name}"} for name in names]


def all_that_it_sees(chat, bot):
    sent = bot.call(
        "sendMessage", text="Hi", reply_markup={"inline_keyboard": [[{"text": "Go", "callback_data": "x"}]]}
    )
    chat.owner.say(chat.chat, "Hello", bot.thread, reply_to=sent["message_id"])
    chat.owner.tap(chat.chat, bot.shown()[-1], "Go")
    return json.dumps([sent, bot.call("sendMessage", is_busy=True, text="Stored"), bot.updates()])


@pytest.mark.parametrize("show_threads", [False, True])
def test_a_new_key_sees_no_threads_unless_it_asks_and_a_rotated_one_sees_the_same(profile, chat, show_threads):
    bot = Program(chat, "bot", show_threads=show_threads)
    for _ in range(2):
        seen = all_that_it_sees(chat, bot)
        assert ("thread" in seen, "topic" in seen, bot.call("getMe")["has_topics_enabled"]) == (show_threads,) * 3
        bot.key = profile.send(None, methods.RotateKey("bot"))[0]["result"]["key"]


def test_a_forums_plain_message_is_no_reply_to_its_topic():
    message = {"chat": {"id": -1, "is_forum": True}, "reply_to_message": {"forum_topic_created": {}}}
    assert without_threads([{"message": message}]) == [{"message": {"chat": {"id": -1}}}]


@pytest.mark.parametrize("encode", [dict, json.dumps])
def test_a_reply_keyboards_tap_arrives_as_a_message_that_can_be_answered(chat, bot, encode):
    rows = [["Boy", {"text": "/skip it", "hide": False}], [str(each) for each in range(12)]]
    bot.call("sendMessage", text="Which?", reply_markup=encode({"keyboard": rows, "one_time_keyboard": True}))
    [asked] = bot.shown()
    assert [len(row) for row in asked["reply_markup"]["inline_keyboard"]] == [2, 8, 4]

    for label in ("Boy", "/skip"):
        chat.owner.tap(chat.chat, asked, label)
    boy, skip = (aiogram.types.Update(**each).message for each in bot.updates())
    bot.call(
        "sendMessage", text="Noted", reply_to_message_id=boy.message_id, reply_markup=encode({"remove_keyboard": True})
    )
    bot.call("deleteMessage", message_id=skip.message_id)

    assert (boy.text, boy.from_user.id, boy.entities) == ("Boy", OWNER, None)
    assert skip.entities[0].extract_from(skip.text) == "/skip"
    assert bot.texts() == ["Which?", "👉 Boy", "Noted"] and bot.shown()[2]["reply_to_message"]["text"] == "👉 Boy"


def test_no_text_comes_of_a_request_a_guests_keyboard_or_data_that_no_button_has(chat, bot):
    bot.call("sendMessage", text="Where?", reply_markup={"keyboard": [[{"text": "Here", "request_location": True}]]})
    bot.call("sendMessage", as_guest=True, text="Well?", reply_markup={"keyboard": [["Yes, delete it all"]]})
    own, guests = bot.shown()

    chat.owner.tap(chat.chat, own, "Here")
    chat.owner.tap(chat.chat, guests, "Yes")
    chat.owner.send_tap(chat.chat, own, guests["reply_markup"]["inline_keyboard"][0][0]["callback_data"])

    assert [each for each in bot.updates() if "message" in each] == []


@pytest.mark.parametrize("is_run_for_it", [False, True])
def test_commands_are_kept_by_scope_and_help_lists_those_in_effect(profile, chat, bot, is_run_for_it):
    if is_run_for_it:
        bot.key = profile.send(None, methods.Attach("bot", is_stock=True))[0]["result"]["key"]
    in_groups, in_chat = {"type": "all_group_chats"}, {"type": "chat", "chat_id": OWNER}
    bot.call("setMyCommands", commands=commands("/start", "usage"))
    bot.call("setMyCommands", commands=commands("ban"), scope=in_groups)
    bot.call("setMyCommands", commands=commands("anfang"), language_code="de")
    bot.call("setMyCommands", commands=commands("mine"), scope=in_chat)
    bot.call("deleteMyCommands", scope=in_chat)
    assert bot.call("getMyCommands", scope=in_groups) == commands("ban") and not bot.call(
        "getMyCommands", scope=in_chat
    )

    chat.owner.say(chat.chat, "/help", bot.thread)
    chat.take_all(bot.seat)

    assert bot.texts() == ["/start Does /start\n/usage Does usage\n\nFor Threadline's own, send /threadline_usage."]
    assert [each["message"]["text"] for each in bot.updates()] == ["/help"]


def test_a_listed_command_wins_over_the_leaders_but_never_over_the_caps(profile, chat, bot):
    bot.call("setMyCommands", commands=commands("taskcard", "agent", "budget"))
    for text in ("/taskcard off", "/agent shop", "/threadline_taskcard", "/budget", "/schedules"):
        chat.owner.say(chat.chat, text, bot.thread)

    assert [each["message"]["text"] for each in bot.updates()] == ["/taskcard off", "/agent shop"]
    assert profile.has_said("The task card is on")
