import json
import subprocess

import pytest

import bridge
from bridge.delivery import View, delete_view, edit_view, send_view
from bridge.sandbox import Ending, Fault
from bridge.sandbox.rig import COMMAND, eventually
from tests.support import (
    StockBot,
    error_line,
    first_words,
    holding,
    in_background,
    leader_thread,
    long_text,
    said,
    settled,
    texts,
)

KEYBOARD = {"inline_keyboard": [[{"text": "Go", "callback_data": "go"}]]}


def answer_to(rig, tap):
    return rig.sandbox.wait_for(lambda: rig.bot.taps[tap])["text"]


def pair_group(rig, group):
    process = rig.spawn(*COMMAND, "pair", "--group", "--json", stdout=subprocess.PIPE)
    offer = json.loads(process.stdout.readline())
    assert "?startgroup=" in offer["link"]
    member = rig.sandbox.add_person("Member")
    member.say(rig.sandbox.add_group("Not the owner's", [rig.bot]), f"/start {offer['code']}")
    rig.owner.say(group, f"/start@{rig.bot.username} {offer['code']}")
    assert process.wait(15) == 0
    assert rig.call("getStatus")["group"] == group.info["title"]


def test_messages_edits_taps_and_reactions_reach_their_owner_alone(rig):
    bot, neighbour = StockBot.add(rig, "bot"), StockBot.add(rig, "neighbour")
    for each in (bot, neighbour):
        each.call("getUpdates", allowed_updates=["message", "edited_message", "callback_query", "message_reaction"])
    sent = bot.call("sendMessage", text="Ready?", reply_markup=KEYBOARD)
    typed = rig.owner.say(rig.chat, "helo", bot.thread_id)
    rig.owner.edit(rig.chat, typed["message_id"], "hello")
    rig.owner.react(rig.chat, sent["message_id"], "👍")
    rig.owner.send_tap(rig.chat, sent, "resend:1")
    rig.owner.say(rig.chat, "a reply from All", reply_to=sent["message_id"])
    rig.owner.delete(rig.chat, sent["message_id"])
    rig.owner.tap(rig.chat, sent, "Go")

    updates = bot.receive(6)
    kinds = ["message", "edited_message", "message_reaction", "callback_query", "message", "callback_query"]
    assert [[*update][1] for update in updates] == kinds
    assert updates[4]["message"]["message_thread_id"] == bot.thread_id
    assert neighbour.pending() == []


def test_a_tap_that_overtakes_the_answer_to_its_send_still_arrives(rig):
    bot = StockBot.add(rig, "bot")
    slow = rig.bot.inject(Fault("sendMessage", Ending.ANSWER, lands=True))
    sending = in_background(bot.call, "sendMessage", text="Ready?", reply_markup=KEYBOARD)
    tap = rig.owner.tap(rig.chat, said(rig, bot.thread_id, "Ready?"), "Go")
    rig.sandbox.wait_for(lambda: not len(rig.bot.updates))
    slow.clear()
    assert sending.result() and bot.receive(1)[0]["callback_query"]["id"] == tap


@pytest.mark.parametrize("typed_in", ["All", "an unbound thread", "the leader's thread"])
def test_what_is_typed_elsewhere_waits_for_the_owner_to_pick_a_follower(rig, typed_in):
    api, web = StockBot.add(rig, "api"), StockBot.add(rig, "web")
    thread = {"All": None, "the leader's thread": leader_thread(rig)}.get(typed_in, 0)
    thread = rig.owner.open_topic(rig.chat, "New chat") if thread == 0 else thread
    first = rig.owner.say(rig.chat, "deploy <it>", thread)
    rig.owner.forward(rig.chat, "and tell me", thread)
    question = said(rig, thread or leader_thread(rig), "Who should get these 2 messages, “deploy <it> and tell me”?")
    settled(rig)
    assert api.pending() == web.pending() == []

    rig.owner.tap(rig.chat, question, "web")
    again = rig.owner.tap(rig.chat, question, "api")
    assert web.heard(2) == ["deploy <it>", "and tell me"]
    assert answer_to(rig, again) == "This button is no longer active." and api.pending() == []
    assert "reply_markup" not in said(rig, question["message_thread_id"], "Sent to web.")
    assert (
        web.call("sendMessage", text="ok", reply_to_message_id=first["message_id"])["message_thread_id"]
        == web.thread_id
    )
    assert rig.chat.sent_by_bots(None) == []


def test_a_message_with_no_follower_to_take_it_is_kept_until_there_is_one(rig):
    rig.owner.say(rig.chat, "anyone?")
    question = said(rig, leader_thread(rig), "No follower has been started yet")
    late = StockBot.add(rig, "late")
    rig.owner.tap(rig.chat, question, "Refresh")
    rig.owner.tap(rig.chat, said(rig, leader_thread(rig), "Who should get"), "late")
    assert late.heard(1) == ["anyone?"]


def test_what_telegram_itself_notes_in_a_chat_is_no_prompt(rig):
    bot = StockBot.add(rig, "bot")
    with rig.sandbox.changed:
        timer = {"message_auto_delete_timer_changed": {"message_auto_delete_time": 86400}}
        rig.bot.updates.push("message", rig.chat.add(rig.owner.user, bot.thread_id, timer))
    rig.owner.say(rig.chat, "a prompt", bot.thread_id)
    assert bot.heard(1) == ["a prompt"]


def test_the_leader_answers_its_own_commands_and_leaves_a_followers_alone(rig):
    bot = StockBot.add(rig, "bot")
    rig.owner.say(rig.chat, "/status", bot.thread_id)
    assert bot.heard(1) == ["/status"]
    rig.owner.say(rig.chat, "/Status")
    rig.owner.say(rig.chat, f"/help@{rig.bot.username}", leader_thread(rig))
    said(rig, leader_thread(rig), "🟢 bot")
    said(rig, leader_thread(rig), "/agent Start an agent")


def test_a_message_for_an_absent_follower_waits_and_its_thread_says_so_once(rig):
    follower = rig.attach("agent")
    thread = follower.target.thread_id
    follower.close()
    rig.owner.say(rig.chat, "one", thread)
    said(rig, thread, "agent is not running")
    rig.owner.say(rig.chat, "two", thread)
    witness = StockBot.add(rig, "witness")
    rig.owner.say(rig.chat, "marks a later look at absences", witness.thread_id)
    said(rig, witness.thread_id, "witness is not running")
    assert len(texts(rig, thread)) == 1

    updates = rig.attach("agent").updates()
    assert [next(updates)["message"]["text"] for _ in range(2)] == ["one", "two"]
    assert len(rig.chat.topics) == 3, "a name keeps its thread"


def test_classic_mode_gives_the_chat_to_the_first_follower_until_the_owner_switches(classic_rig):
    rig = classic_rig
    first, second = StockBot.add(rig, "first"), StockBot.add(rig, "second")
    asked = first.call("sendMessage", text="Ready?", reply_markup=KEYBOARD)
    refused = second.attempt("sendMessage", text="me too")
    assert refused["reason"] == "target-unavailable" and "turn on Threaded Mode" in refused["description"]
    assert rig.run("send", "operator").returncode == rig.run("send", "--name", "cron", "guest").returncode == 0
    rig.owner.say(rig.chat, "/help")
    assert first.heard(1) == ["/help"]

    rig.owner.say(rig.chat, "/use")
    choice = said(rig, None, "Which follower")
    settled(rig)
    rig.owner.tap(rig.chat, choice, "second")
    rig.owner.say(rig.chat, "for the second")
    rig.owner.tap(rig.chat, asked, "Go")
    assert second.heard(1) == ["for the second"]
    assert "callback_query" in first.receive(1)[0]
    assert second.attempt("deleteMessage", message_id=asked["message_id"])["error_code"] == 403
    assert first.attempt("sendMessage", text="x")["reason"] == "target-unavailable"

    rig.owner.say(rig.chat, "/use FIRST")
    said(rig, None, "first has this chat now")
    assert rig.bot.calls_to("createForumTopic") == []


def test_switching_threaded_mode_on_ends_writes_to_all(classic_rig):
    rig = classic_rig
    with bridge.connect("agent") as follower:
        handle = send_view(View("classic")).value
        rig.bot.threaded = True
        said(rig, eventually(lambda: leader_thread(rig)), "Threaded Mode is on")
        assert edit_view(handle, View("edited")).reason == "target-unavailable"
        with pytest.raises(bridge.ThreadlineError, match="nothing is written to All"):
            follower.call("editMessageText", message_id=handle.message_ids[0], text="edited")
        assert send_view(View("threaded")).value.target == follower.target != handle.target
        assert delete_view(handle).ok


def test_switching_threaded_mode_off_and_on_keeps_every_thread(rig):
    bot = StockBot.add(rig, "bot")
    rig.bot.threaded = False
    assert "message_thread_id" not in bot.call("sendMessage", text="classic", message_thread_id=bot.thread_id)
    said(rig, None, "Threaded Mode is off")
    rig.bot.threaded = True
    said(rig, leader_thread(rig), "Threaded Mode is on")
    assert bot.call("sendMessage", text="threaded")["message_thread_id"] == bot.thread_id
    assert len(rig.bot.calls_to("createForumTopic")) == 2


def test_in_a_forum_the_owner_is_heard_and_listed_users_may_only_prompt(make_rig, telegram):
    listed, stranger = telegram.add_person("Listed"), telegram.add_person("Stranger")
    rig = make_rig(group_users=[listed.id])
    rig.start_leader()
    rig.pair()
    assert "pair --group" in error_line(rig.run("key", "add", "team", "--group"))
    group = telegram.add_group("Team", [rig.bot])
    pair_group(rig, group)
    issued = rig.run_json("key", "add", "team", "--group")
    assert (issued["chat_id"], issued["thread_id"]) == (group.id, group.thread_named("team"))
    bot = StockBot(issued["base_url"], issued["key"], issued["thread_id"])

    asked = bot.call("sendMessage", text="Ready?", reply_markup=KEYBOARD)
    assert bot.attempt("sendMessage", chat_id=rig.chat.id, text="x")["error_code"] == 403
    stranger.say(group, "stranger's prompt", bot.thread_id)
    listed.say(group, "/stop", bot.thread_id)
    listed.say(listed.chat_with(rig.bot), "listed, in private")
    rig.owner.say(group, "chatting in General")
    for person in (stranger, listed):
        assert "Only the bot's owner" in answer_to(rig, person.tap(group, asked, "Go"))
    listed.say(group, "listed prompt", bot.thread_id)
    for command in ("/stop@another_bot", "/stop", named := f"/stop@{rig.bot.username.upper()}"):
        rig.owner.say(group, command, bot.thread_id)
    assert bot.heard(3) == ["listed prompt", "/stop", named]
    assert bot.pending() == group.sent_by_bots(None) == []

    assert rig.run("unpair", "--group").returncode == 0
    assert bot.attempt("sendMessage", text="x")["reason"] == "target-unavailable"


def test_a_group_is_followed_when_it_becomes_a_forum(rig):
    group = rig.sandbox.add_group("Team", [rig.bot], kind="group")
    pair_group(rig, group)
    assert "turn on Topics" in error_line(rig.run("key", "add", "team", "--group"))
    forum = rig.owner.upgrade_group(group, forum=True)
    settled(rig)
    assert rig.run_json("key", "add", "team", "--group")["chat_id"] == forum.id


def test_in_classic_mode_the_operators_post_waits_for_a_followers_long_view(classic_rig):
    rig, follower = classic_rig, classic_rig.attach("agent")
    slow = rig.bot.inject(Fault("sendMessage", Ending.ANSWER, when=holding("A word")))
    view = in_background(follower.call, "sendView", text=long_text("A", "B"))
    rig.sandbox.wait_for(lambda: slow.struck)
    assert rig.call("sendPost", text="C post", timeout=0.2)["delivered"] is False
    slow.clear()
    assert view.result(15) and said(rig, None, "C post")
    assert first_words(rig, None)[-3:] == ["A", "B", "C"]
