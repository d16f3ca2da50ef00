"""What the leader does when Telegram, the network or the disk misbehaves."""

import math
import os
import resource
import signal
import socket
import sqlite3
import sys
import time

import psutil
import pytest
import requests

from bridge.protocol.views import View
from bridge.sandbox import ApiError, Ending, Fault, FloodLimits
from bridge.sandbox.rig import UNPACED, eventually
from tests.support import (
    StockBot,
    error_line,
    first_words,
    follower_row,
    holding,
    in_background,
    leader_thread,
    long_text,
    said,
    sends,
    settled,
    texts,
)


def problem(rig):
    return rig.call("getStatus")["problem"] or ""


@pytest.mark.parametrize("ending", [Ending.RESET, Ending.SILENCE, ApiError(502, "Bad Gateway")], ids=str)
def test_a_send_that_may_have_landed_is_a_400_and_is_never_repeated(start_rig, ending):
    rig = start_rig(call_timeout=0.5)
    bot = StockBot.add(rig, "bot")
    rig.bot.inject(Fault("sendMessage", ending, lands=True))
    answer = bot.attempt("sendMessage", text="once")
    assert (answer["error_code"], answer["reason"]) == (400, "commit-unknown")
    bot.call("sendMessage", text="next")
    assert texts(rig, bot.thread_id) == ["once", "next"]


def test_an_edit_whose_answer_was_lost_is_repeated_and_succeeds(rig):
    bot = StockBot.add(rig, "bot")
    message_id = bot.call("sendMessage", text="before")["message_id"]
    for method, params in (("editMessageText", {"text": "after"}), ("deleteMessage", {})):
        rig.bot.inject(Fault(method, Ending.RESET, lands=True))
        assert bot.call(method, message_id=message_id, **params)
        assert len(rig.bot.calls_to(method)) == 2


def test_work_that_never_left_is_sent_in_order_and_only_a_named_call_gets_a_429(start_rig):
    rig = start_rig(raw_call_wait=0.3)
    bot = StockBot.add(rig, "bot")
    rig.sandbox.go_offline()
    queued = rig.run("send", "--name", "bot", "--wait", "0.1", "post")
    assert (queued.returncode, "queued" in queued.stderr) == (0, True)
    stored = bot.call("sendMessage", text="raw")
    bot.call("editMessageText", message_id=stored["message_id"], text="raw, edited")
    view = in_background(bot.call, "sendView", text="view")
    raw = bot.request("sendMessage", json={"text": "named"}, headers={"Idempotency-Key": "one"})
    assert (raw.status_code, raw.json()["parameters"], raw.headers["Retry-After"]) == (429, {"retry_after": 1}, "1")
    os.kill(rig.leader.pid, signal.SIGKILL)
    rig.sandbox.go_online()
    assert view.exception(15)
    rig.start_leader()
    eventually(lambda: texts(rig, bot.thread_id) == ["post", "raw, edited"])


def test_work_whose_caller_hung_up_is_withdrawn(rig):
    bot = StockBot.add(rig, "bot")
    slow = rig.bot.inject(Fault("sendMessage", Ending.ANSWER))
    first = in_background(bot.call, "sendMessage", text="first")
    rig.sandbox.wait_for(lambda: slow.struck)
    for method in ("sendMessage", "sendView"):
        with pytest.raises(requests.Timeout):
            bot.request(method, json={"text": "abandoned"}, timeout=0.2)
    eventually(lambda: follower_row(rig, "bot")["outbox"] == 1)
    slow.clear()
    assert first.result() and bot.call("sendMessage", text="last")
    assert texts(rig, bot.thread_id) == ["first", "last"]


def test_a_lost_answer_is_announced_and_can_be_resent_once(rig):
    follower = rig.attach("agent")
    thread = follower.target.thread_id
    rig.owner.say(rig.chat, "question", thread)
    rig.bot.inject(Fault("sendMessage", Ending.RESET, when=holding("B word")))
    rig.bot.inject(Fault("sendMessage", Ending.RESET, when=holding("may not have arrived")))
    next(follower.turns()).finish(View(long_text("A", "B", "C")))
    notice = said(rig, thread, "Part of a message may not have arrived")
    assert first_words(rig, thread) == ["A", "C", "⚠️"]

    for _ in range(2):
        rig.owner.tap(rig.chat, notice, "Resend")
    said(rig, thread, "Sent again")
    settled(rig)
    assert first_words(rig, thread) == ["A", "C", "Sent", "B"]


def test_a_post_whose_formatting_is_refused_goes_as_plain_text(rig):
    rig.bot.inject(Fault("sendMessage", ApiError(400, "Bad Request: ENTITIES_TOO_LONG")))
    assert rig.run("send", "--html", "<b>a &lt; b</b>").returncode == 0
    assert "entities" not in said(rig, leader_thread(rig), "a < b")


def test_a_429_silences_the_whole_chat_for_its_wait_even_across_a_restart(start_rig):
    rig = start_rig(raw_call_wait=0.2)
    bot, neighbour = StockBot.add(rig, "bot"), rig.attach("neighbour")
    asked = bot.call(
        "sendMessage", text="?", reply_markup={"inline_keyboard": [[{"text": "Go", "callback_data": "x"}]]}
    )
    assert neighbour.target
    flood = rig.bot.inject(Fault("sendMessage", ApiError.flood(4)))
    bot.call("sendPost", text="<b>bold</b>", parse_mode="html", timeout=0)
    eventually(lambda: rig.call("getStatus")["flood_waits"])
    refused_at = next(call.at for call in rig.bot.calls if call.fault is flood)

    named = bot.request("sendMessage", json={"text": "raw"}, headers={"Idempotency-Key": "one"})
    assert named.json()["parameters"]["retry_after"] in (3, 4)
    assert bot.call("sendChatAction", action="typing")
    neighbour.put_card("card", View("card"))
    tap = rig.owner.tap(rig.chat, asked, "Go")
    bot.receive(1)
    bot.call("answerCallbackQuery", callback_query_id=tap)
    psutil.Process(rig.leader.pid).kill()

    assert said(rig, bot.thread_id, "bold")["entities"][0]["type"] == "bold"
    said(rig, neighbour.target.thread_id, "card")
    during = {call.method for call in rig.bot.calls if refused_at < call.at < refused_at + 4}
    assert during - {"getupdates", "getme"} == {"answercallbackquery"}
    assert sends(rig, "raw") == []


def test_busy_threads_share_one_budget_and_never_meet_a_429(make_rig):
    # At the real rates. Sped up, the margin that covers a late call shrinks to less than a busy machine's hiccup.
    rig = make_rig(flood=FloodLimits(), chat_rate=1, bot_rate=30)
    rig.start_leader()
    rig.pair()
    followers = [rig.attach(f"agent {number}") for number in range(3)]

    def work(follower):
        for step in range(20):
            follower.put_card("card", View(f"step {step}"))
            follower.call("sendViewAction", action="typing")
            if step == 9:
                follower.call("sendView", text=f"answer {step}")

    for job in [in_background(work, follower) for follower in followers]:
        job.result()
    for thread in [follower.target.thread_id for follower in followers]:
        said(rig, thread, "step 19", timeout=40)
        assert sorted(texts(rig, thread)) == ["answer 9", "step 19"]
    assert {call.status for call in rig.bot.calls} <= {200, None}
    assert len(rig.bot.calls_to("editMessageText")) < 10, "only the newest content is sent"


def test_a_card_is_skipped_if_unchanged_and_posted_anew_if_deleted(rig):
    follower = rig.attach("agent")
    thread = follower.target.thread_id
    follower.put_card("card", View("one"))
    first = said(rig, thread, "one")
    follower.put_card("card", View("one"))
    follower.put_card("other", View("marker"))
    said(rig, thread, "marker")
    assert rig.bot.calls_to("editMessageText") == []
    rig.owner.delete(rig.chat, first["message_id"])
    follower.put_card("card", View("two"))
    said(rig, thread, "two")
    assert texts(rig, thread) == ["marker", "two"]


def test_one_malformed_update_never_blocks_the_rest(rig):
    bot = StockBot.add(rig, "bot")
    good = {"chat": rig.chat.info, "from": rig.owner.user, "message_thread_id": bot.thread_id, "message_id": 9000}
    for kind in ("message", "edited_message", "callback_query", "message_reaction", "my_chat_member"):
        for body in (None, 7, [], {}, {"chat": "x"}, good | {"from": []}, good | {"message_id": 2**70}):
            rig.bot.updates.push(kind, body)
    rig.bot.updates.push("message", good | {"text": "half an emoji \ud83d"})
    rig.owner.say(rig.chat, "fine", bot.thread_id)
    assert bot.heard(2) == ["half an emoji \ud83d", "fine"]
    assert all(actor["restarts"] == 0 for actor in rig.inspect()["actors"])


def test_updates_still_arrive_when_their_ids_start_lower(rig):
    bot = StockBot.add(rig, "bot")
    settled(rig)
    rig.bot.updates.restart_ids(5)
    rig.owner.say(rig.chat, "after a quiet week", bot.thread_id)
    assert bot.heard(1) == ["after a quiet week"]


def test_a_token_that_now_belongs_to_another_bot_is_a_fresh_start_for_ids_alone(rig):
    bot = StockBot.add(rig, "bot")
    old_message = bot.call("sendMessage", text="old")["message_id"]
    successor = rig.sandbox.add_bot("successor_bot")
    chat = rig.owner.chat_with(successor)
    rig.owner.say(chat, "/start")
    rig.configure("default", successor, **UNPACED)
    thread = rig.sandbox.wait_for(lambda: chat.thread_named("bot"))
    eventually(lambda: follower_row(rig, "bot")["thread_id"] == thread)
    rig.owner.say(chat, "hello again", thread)
    assert bot.heard(1) == ["hello again"]
    assert "Forbidden" in bot.attempt("editMessageText", message_id=old_message + 100, text="x")["description"]
    assert bot.call("sendMessage", text="new")["from"]["id"] == successor.id


def test_a_hung_poll_is_replaced_and_health_is_judged_on_polls_alone(start_rig):
    rig = start_rig(poll_timeout=1, call_timeout=0.5)
    bot = StockBot.add(rig, "bot")
    hung = rig.bot.inject(Fault("getUpdates", Ending.SILENCE, times=1000))
    eventually(lambda: "no answer came in time" in problem(rig))
    bot.call("sendMessage", text="sends work")
    assert problem(rig)
    rig.owner.say(rig.chat, "heard", bot.thread_id)
    hung.times = 0
    assert bot.heard(1) == ["heard"]
    eventually(lambda: not problem(rig))


def test_a_rival_poller_and_a_webhook_are_explained_and_outlasted(rig):
    bot = StockBot.add(rig, "bot")
    settled(rig)
    rival = StockBot(rig.sandbox.url, rig.bot.token, None)
    rival.attempt("getUpdates", timeout=30)
    assert "another program is polling" in rig.run("inspect").stdout
    assert "another program is polling" in rig.home.log_file.read_text()
    rig.owner.say(rig.chat, "one", bot.thread_id)
    assert bot.heard(1) == ["one"]

    rival.call("setWebhook", url="https://example.org/hook")
    eventually(lambda: "a webhook is set" in problem(rig))
    rig.owner.say(rig.chat, "two", bot.thread_id)
    rival.call("deleteWebhook")
    assert bot.heard(1) == ["two"]
    assert len(rig.bot.calls_to("getUpdates")) < 25


def test_a_revoked_token_is_one_clear_line_and_posts_wait_for_the_new_one(rig):
    bot = StockBot.add(rig, "bot")
    rig.bot.revoke_token()
    assert "rejected the bot token" in error_line(rig.run("send", "--name", "bot", "kept"))
    assert bot.attempt("sendView", text="refused")["error_code"] == 502
    done = rig.run("setup", env={"TELEGRAM_BOT_TOKEN": rig.bot.token})
    assert "Already paired" in done.stderr
    said(rig, bot.thread_id, "kept")
    assert texts(rig, bot.thread_id) == ["kept"]


def test_posts_wait_while_the_bot_is_blocked(rig):
    rig.owner.set_blocked(rig.chat, True)
    assert "blocked by the user" in error_line(rig.run("send", "kept"))
    assert "blocked by the user" in rig.run("inspect").stdout
    rig.owner.set_blocked(rig.chat, False)
    said(rig, leader_thread(rig), "kept")
    assert len(sends(rig, "kept")) < 6


@pytest.mark.parametrize("strays", [False, True])
def test_a_deleted_thread_is_replaced_once_and_the_new_one_gets_the_reply(rig, strays):
    bot = StockBot.add(rig, "bot")
    rig.bot.lets_sends_stray = strays
    rig.chat.delete_topic(bot.thread_id)
    reply = bot.call("sendMessage", text="reply", message_thread_id=bot.thread_id)
    settled(rig)
    assert reply["message_thread_id"] == rig.chat.thread_named("bot") != bot.thread_id
    assert len(rig.chat.topics) == 2 and rig.chat.sent_by_bots(None) == []
    rig.owner.say(rig.chat, "heard", reply["message_thread_id"])
    assert bot.heard(1) == ["heard"]


def test_a_post_outlasts_the_minute_in_which_telegram_still_remembers_its_deleted_thread(rig):
    bot = StockBot.add(rig, "bot")
    rig.chat.delete_topic(bot.thread_id)
    refusal, old = ApiError(400, "Bad Request: TOPIC_DELETED"), bot.thread_id
    rig.bot.inject(Fault("sendMessage", refusal, times=math.inf, when=lambda params: params.thread_id() == old))
    landed = bot.call("sendPost", text="kept")["handle"]["target"]["thread_id"]
    assert landed != old and texts(rig, landed).count("kept") == 1


def test_a_post_waits_while_the_bot_may_not_write(rig):
    bot = StockBot.add(rig, "bot")
    fault = rig.bot.inject(Fault("sendMessage", ApiError(400, "Bad Request: have no write access to the chat")))
    assert "no write access" in bot.call("sendPost", text="kept")["problem"] and fault.struck
    said(rig, bot.thread_id, "kept")


def test_threads_that_only_seem_deleted_keep_their_bindings(rig):
    bots = [StockBot.add(rig, name) for name in ("one", "two", "three")]
    rig.bot.loses_threads = True
    for bot in bots:
        bot.call("sendPost", text="patient", timeout=0)
    rig.sandbox.wait_for(lambda: len(sends(rig, "patient")) >= 6)
    rig.bot.loses_threads = False
    for bot in bots:
        said(rig, bot.thread_id, "patient")
    assert len(rig.bot.calls_to("createForumTopic")) == 4


def test_a_fault_that_ends_between_two_probes_is_not_taken_for_a_deletion(rig):
    bot = StockBot.add(rig, "one")

    def heal_at_a_sibling(params):
        rig.bot.loses_threads &= params.text("message_thread_id") == str(bot.thread_id)
        return False

    rig.bot.inject(Fault("editForumTopic", Ending.RESET, when=heal_at_a_sibling))
    rig.bot.loses_threads = True
    bot.call("sendPost", text="patient", timeout=0)
    said(rig, bot.thread_id, "patient")
    assert len(rig.chat.topics) == 2


def test_a_thread_whose_creation_went_unanswered_is_adopted_not_made_twice(rig):
    rig.bot.inject(Fault("createForumTopic", Ending.RESET, lands=True))
    assert rig.attach("agent").target.thread_id == rig.chat.thread_named("agent")
    assert len(rig.chat.topics) == 2


def test_the_owner_is_told_of_a_gap_longer_than_telegram_keeps_updates(rig):
    assert rig.run("stop").returncode == 0
    with sqlite3.connect(rig.home.state / "profiles" / "default.db") as db:
        db.execute("UPDATE bot SET polled_at = ?", [time.time() - 30 * 3600])
    db.close()
    rig.start_leader()
    said(rig, leader_thread(rig), "away for 30 hours")


@pytest.mark.skipif(sys.platform != "linux", reason="needs prlimit to shrink another process's disk")
def test_a_full_disk_refuses_new_work_and_confirms_nothing_that_it_has_not_stored(rig):
    bot = StockBot.add(rig, "bot")
    bot.call("sendMessage", text="before")
    settled(rig)
    pid, unlimited = rig.leader.pid, resource.RLIM_INFINITY
    resource.prlimit(pid, resource.RLIMIT_FSIZE, (0, unlimited))
    assert "free some disk space" in error_line(rig.run("send", "refused"))
    assert bot.attempt("sendMessage", text="refused")["error_code"] == 507
    rig.owner.say(rig.chat, "kept by Telegram", bot.thread_id)
    eventually(lambda: "free some disk space" in problem(rig))
    assert len(rig.bot.updates) == 1

    resource.prlimit(pid, resource.RLIMIT_FSIZE, (unlimited, unlimited))
    assert bot.heard(1) == ["kept by Telegram"]
    assert sends(rig, "refused") == [] and rig.leader.pid == pid


@pytest.mark.parametrize("scheme", ["http", "socks5h"])
def test_telegram_is_reached_through_a_proxy_and_loopback_skips_it(make_rig, scheme, tmp_path):
    rig = make_rig()
    port = int(rig.sandbox.url.rpartition(":")[2])

    def pump(source, sink):
        with source:
            while data := source.recv(65536):
                sink.sendall(data)

    def relay(listener):
        """Whatever is asked for, it connects to the sandbox."""
        while True:
            client = listener.accept()[0]
            if scheme == "socks5h":
                for answer in (b"\5\0", b"\5\0\0\1" + bytes(6)):
                    client.recv(512)
                    client.sendall(answer)
            upstream = socket.create_connection(("127.0.0.1", port))
            in_background(pump, client, upstream)
            in_background(pump, upstream, client)

    with socket.create_server(("127.0.0.1", 0)) as listener:
        in_background(relay, listener)
        rig.environment = {name: value for name, value in rig.environment.items() if "proxy" not in name.lower()}
        rig.environment["ALL_PROXY"] = f"{scheme}://127.0.0.1:{listener.getsockname()[1]}"
        rig.configure("default", rig.bot, **UNPACED, api_url="http://telegram.invalid")
        rig.start_leader()
        rig.pair()
        bot = StockBot.add(rig, "bot")
        (file := tmp_path / "up.txt").write_text("up")
        assert rig.run("send", "--file", str(file), env={"THREADLINE_URL": bot.url}).returncode == 0
        rig.owner.send_file(rig.chat, "down.txt", b"down", bot.thread_id)
        path = bot.call("getFile", file_id=bot.receive(1)[0]["message"]["document"]["file_id"])["file_path"]
        assert bot.download(path).content == b"down"


@pytest.mark.parametrize("status", [502, 404])
def test_a_spell_of_errors_from_a_front_end_loses_no_post(rig, status):
    bot = StockBot.add(rig, "bot")
    error = ApiError(status, "Not Found" if status == 404 else "Bad Gateway")
    spell = rig.bot.inject(Fault(None, error, times=1000, when=lambda params: not params.text("timeout")))
    for text in ("one", "two", "three"):
        bot.call("sendPost", text=text, timeout=0)
    rig.sandbox.wait_for(lambda: spell.struck >= (5 if status == 502 else 2))
    spell.clear()
    said(rig, bot.thread_id, "three")
    if status == 502:
        rig.owner.tap(rig.chat, said(rig, bot.thread_id, "may not have arrived"), "Resend")
    said(rig, bot.thread_id, "one")
    settled(rig)
    assert sorted(text for text in texts(rig, bot.thread_id) if len(text) < 6) == ["one", "three", "two"]


@pytest.mark.parametrize(
    ("method", "error"),
    [
        ("sendDocument", ApiError(400, "Bad Request: not enough rights to send documents to the chat")),
        ("pinChatMessage", ApiError(500, "Internal Server Error")),
    ],
)
def test_a_file_or_a_pin_that_always_fails_holds_up_no_answer(rig, method, error):
    follower = rig.attach("agent")
    failing = rig.bot.inject(Fault(method, error, times=1000))
    follower.put_card("card", View("card"))
    follower.post(View(""), file=("a.txt", b"a"))
    rig.sandbox.wait_for(lambda: failing.struck)
    assert follower.call("sendView", text="answer")


def test_sends_that_land_in_all_are_taken_back_for_every_thread(rig):
    bots = [StockBot.add(rig, name) for name in ("one", "two")]
    rig.bot.lets_sends_stray = True
    for bot in bots:
        rig.chat.delete_topic(bot.thread_id)
    for sending in [in_background(bot.call, "sendView", text="reply") for bot in bots]:
        assert sending.result(15)["target"]["thread_id"] in rig.chat.topics
    settled(rig)
    assert rig.chat.sent_by_bots(None) == [] and len(rig.chat.topics) == 3


def test_a_reply_to_a_message_in_a_deleted_thread_reaches_the_new_one(rig):
    bot = StockBot.add(rig, "bot")
    prompt = rig.owner.say(rig.chat, "question", bot.thread_id)
    bot.receive(1)
    rig.chat.delete_topic(bot.thread_id)
    assert bot.call("sendMessage", text="reply", reply_to_message_id=prompt["message_id"])


def test_a_database_that_cannot_be_opened_at_takeover_makes_no_follower_quit(rig):
    bot = StockBot.add(rig, "bot")
    rig.run("stop")
    database = rig.home.state / "profiles" / "default.db"
    database.rename(kept := database.with_suffix(".kept"))
    database.mkdir()
    rig.start_leader()
    assert bot.attempt("getMe")["error_code"] == 503
    database.rmdir()
    kept.rename(database)
    eventually(lambda: bot.attempt("getMe")["ok"])
