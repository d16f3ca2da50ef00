"""What a real leader sends at once, what it holds back, and what it remembers of a 429."""

import psutil
import pytest

from bridge.cards.events import State
from bridge.protocol.views import View
from bridge.sandbox import ApiError, Ending, Fault
from bridge.sandbox.rig import eventually
from tests.support import in_background, said, sends, settled, texts

# Ten times the default.
QUICK = 10


def allowance(rig):
    return next(iter(rig.call("getStatus")["chats"]), {})


def restart(rig):
    before = rig.leader
    psutil.Process(before.pid).kill()
    eventually(lambda: rig.leader != before)
    rig.start_leader()


def test_a_429_on_typing_holds_up_no_message(start_rig):
    rig = start_rig(chat_rate=QUICK)
    follower = rig.attach("agent")
    assert follower.target
    flood = rig.bot.inject(Fault("sendChatAction", ApiError.flood(60)))
    eventually(lambda: follower.call("sendViewAction", action="typing") and flood.struck)
    follower.call("sendView", text="answer", timeout=5)
    follower.call("sendViewAction", action="typing")
    assert len(rig.bot.calls_to("sendChatAction")) == 1
    eventually(lambda: allowance(rig).get("last_minute") == 4)  # Two topics, the welcome and the answer.
    assert (rig.call("getStatus")["flood_waits"], allowance(rig)["rate"]) == ({}, QUICK)


def test_a_429_on_a_message_lowers_the_rate_for_hours_and_a_restart_forgets_nothing(start_rig):
    rig = start_rig(chat_rate=QUICK)
    rig.bot.inject(Fault("sendMessage", ApiError.flood(1)))
    rig.attach("agent").call("sendView", text="answer")
    eventually(lambda: allowance(rig).get("last_minute") == 5)
    restart(rig)
    after = eventually(lambda: allowance(rig))
    assert (after["rate"], after["last_minute"]) == (QUICK / 2, 5)
    assert after["slowed_for"] == pytest.approx(3 * 3600, abs=60)
    assert f"chat {rig.chat.id} gets 50% of its usual rate for another 2h 59m" in rig.run("inspect").stdout


def test_in_a_busy_chat_only_what_the_owner_waits_for_is_sent(start_rig):
    rig = start_rig()
    follower = rig.attach("agent")
    thread = follower.target.thread_id
    follower.put_card("list", View("listed"))
    rig.sandbox.wait_for(lambda: rig.chat.pinned)
    for number in range(60):
        follower.call("sendView", text=f"message {number}")
    # At this rate, those 60 are a third of a minute's calls.
    rig.configure("default", rig.bot, chat_rate=3, overview_card=False)
    eventually(lambda: allowance(rig).get("rate") == 3)
    calls_before = len(rig.bot.calls)

    follower.put_card("card", View("news"))
    rig.call("renameFollower", name="agent", to="renamed")
    assert follower.call("askQuestion", id="late", text="Late?", options=["yes"], expires_in=1)["state"] == "expired"
    asking = in_background(follower.call, "askQuestion", id="q", text="Deploy?", options=["yes", "no"])
    rig.owner.tap(rig.chat, said(rig, thread, "Deploy?"), "yes")
    asking.result(15)
    follower.call("putCard", name="list", text="listed again", repost=True)
    said(rig, thread, "listed again")
    follower.call("sendView", text="answer")

    made = [call.method for call in rig.bot.calls[calls_before:] if call.params.text("chat_id")]
    assert sorted(made) == ["deletemessage", "editmessagereplymarkup", *["sendmessage"] * 4]
    assert allowance(rig)["is_busy"]


def test_the_thread_that_the_owner_wrote_in_has_its_card_edited_first(start_rig):
    rig = start_rig(chat_rate=QUICK)
    followers = [rig.attach(f"agent {number}") for number in range(4)]
    threads = [follower.target.thread_id for follower in followers]
    rig.owner.say(rig.chat, "how is it going?", threads[-1])
    rig.bot.inject(Fault("sendMessage", ApiError.flood(1)))
    followers[0].call("sendPost", text="refused at first", timeout=0)
    eventually(lambda: rig.call("getStatus")["flood_waits"])
    for number, follower in enumerate(followers):
        follower.put_card("card", View(f"card {number}"))
    first = rig.sandbox.wait_for(lambda: sends(rig, "card"))[0]
    assert first.params.text("text") == "card 3"


def test_a_card_can_be_left_unpinned_moved_to_the_end_and_deleted(rig):
    follower = rig.attach("agent")
    thread = follower.target.thread_id
    follower.call("putCard", name="list", text="one", pin=False)
    said(rig, thread, "one")
    follower.call("sendView", text="between")
    follower.call("putCard", name="list", text="one", pin=False, repost=True)
    rig.sandbox.wait_for(lambda: texts(rig, thread) == ["between", "one"])
    follower.call("deleteCard", name="list")
    rig.sandbox.wait_for(lambda: texts(rig, thread) == ["between"])
    settled(rig)
    assert rig.bot.calls_to("pinChatMessage", "editMessageText") == []


def test_a_card_that_is_taken_down_while_it_is_being_sent_does_not_stay(rig):
    follower = rig.attach("agent")
    thread = follower.target.thread_id
    held = rig.bot.inject(Fault("sendMessage", Ending.ANSWER, lands=True))
    follower.report([State("idle")])
    said(rig, thread, "idle")
    rig.owner.say(rig.chat, "/taskcard off", thread)
    said(rig, thread, "is off")
    held.released.set()
    rig.sandbox.wait_for(lambda: len(texts(rig, thread)) == 1)
