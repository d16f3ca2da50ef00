import sys

import pytest

from bridge.protocol.views import View
from bridge.sandbox import Ending, Fault
from bridge.sandbox.rig import eventually
from routing.failures import Refusal
from tests.support import StockBot, first_words, follower_row, holding, in_background, long_text, said, settled, texts


def attached_by(bot):
    return StockBot(bot.base_url, bot.call("attach")["key"], bot.thread_id)


ENDINGS = {
    "replace": lambda rig, bot: rig.attach("bot", replace=True),
    "rotate": lambda rig, bot: rig.call("rotateKey", name="bot"),
    "revoke": lambda rig, bot: rig.call("revokeKey", name="bot"),
    "detach": lambda rig, bot: bot.call("detach"),
}


@pytest.mark.parametrize(
    ("ending", "attaches"), [*((ending, True) for ending in ENDINGS), *((e, False) for e in ENDINGS if e != "detach")]
)
def test_an_ended_generation_does_nothing_more(rig, ending, attaches):
    bot = StockBot.add(rig, "bot")
    bot = attached_by(bot) if attaches else bot
    handle = bot.call("sendView", text="first")
    poll = in_background(bot.attempt, "getUpdates", timeout=50)
    slow = rig.bot.inject(Fault("sendMessage", Ending.ANSWER, when=holding("A ")))
    in_flight = in_background(bot.attempt, "sendView", text=long_text("A", "B"))
    rig.sandbox.wait_for(lambda: slow.struck)
    queued = [in_background(bot.attempt, method, text="never") for method in ("sendMessage", "sendView")]
    eventually(lambda: follower_row(rig, "bot")["outbox"] == 3)

    ENDINGS[ending](rig, bot)
    assert not poll.result(5)["ok"]
    assert [each.result(5)["reason"] for each in queued] == ["runtime-unavailable"] * 2
    slow.clear()
    assert in_flight.result(5)["reason"] == "runtime-unavailable"
    assert not bot.attempt("sendMessage", text="never")["ok"]
    assert not bot.attempt("editView", handle=handle, text="never")["ok"]
    with pytest.raises(Refusal) as stale:
        rig.attach("bot", replace=True).call("editView", handle=handle, text="never")
    assert stale.value.reason == "stale-handle"
    settled(rig)
    assert first_words(rig, bot.thread_id) == ["first", "A"]


def test_an_ended_generation_is_not_retried(rig):
    bot = attached_by(StockBot.add(rig, "bot"))
    sent = bot.call("sendMessage", text="before")
    failing = rig.bot.inject(Fault("editMessageText", Ending.RESET, times=1000))
    edit = in_background(bot.attempt, "editMessageText", message_id=sent["message_id"], text="after")
    rig.sandbox.wait_for(lambda: failing.struck >= 2)
    bot.call("detach")
    assert edit.result(5)["reason"] == "runtime-unavailable"
    failing.clear()
    settled(rig)
    assert texts(rig, bot.thread_id) == ["before"]


@pytest.mark.parametrize(
    ("ending", "expected"), [("detach", {"post", "card"}), ("rotate", {"post", "card"}), ("revoke", set())]
)
def test_stored_posts_and_cards_still_go_out_unless_the_key_was_revoked(rig, ending, expected):
    bot = attached_by(StockBot.add(rig, "bot"))
    rig.sandbox.go_offline()
    assert bot.call("sendPost", text="post", timeout=0)["delivered"] is False
    bot.call("putCard", text="card")
    ENDINGS[ending](rig, bot)
    rig.sandbox.go_online()
    assert rig.run("send", "--name", "bot", "marker").returncode == 0
    rig.sandbox.wait_for(lambda: set(texts(rig, bot.thread_id)) == expected | {"marker"})


def test_a_live_name_is_refused_with_the_fix_and_its_follower_never_notices(rig):
    key = StockBot.add(rig, "agent")
    first = rig.attach("agent")
    with pytest.raises(Refusal, match=r"already running \(pid \d+\).*--replace"):
        rig.attach("AGENT")
    assert key.attempt("getUpdates")["error_code"] == 409
    first.call("sendView", text="still mine")

    second = rig.attach("agent", replace=True)
    assert "took over" in first.wait_until_ended()
    assert second.target.thread_id == key.thread_id and second.generation != first.generation
    second.close()
    assert key.call("getUpdates") == [], "a standing key outlasts the generations under its name"


def test_a_follower_whose_process_is_gone_is_replaced_at_once_and_loses_no_update(rig):
    program = "import bridge, time\nf = bridge.connect('agent')\nprint(next(f.updates()), flush=True)\ntime.sleep(99)"
    process = rig.spawn(sys.executable, "-c", program)
    rig.owner.say(rig.chat, "fetched, never confirmed", eventually(lambda: rig.chat.thread_named("agent")))
    eventually(lambda: "fetched" in rig.output_of(process))
    process.kill()
    process.wait()
    assert next(rig.attach("agent").updates())["message"]["text"] == "fetched, never confirmed"


def test_ending_a_generation_interrupts_its_turn_and_the_prompt_is_not_run_again(rig):
    first = rig.attach("agent")
    thread = first.target.thread_id
    for text in ("one", "two"):
        rig.owner.say(rig.chat, text, thread)
    turn = next(first.turns())
    second = rig.attach("agent", replace=True)
    assert said(rig, thread, "stopped before it finished")["reply_to_message"]["text"] == "one"
    with pytest.raises(Refusal):
        turn.finish(View("too late"))
    assert next(second.turns()).text == "two"


def test_a_guest_touches_only_what_guests_sent_and_ends_with_its_parent(rig):
    parent = rig.attach("agent")
    base_url, _, key = parent.guest_url().partition("/bot")
    guest = StockBot(base_url, key, parent.target.thread_id)
    parents = parent.call("sendMessage", text="parent's")["message_id"]
    own = guest.call("sendMessage", text="guest's")["message_id"]
    parent.put_card("status", View("parent's card"))
    guest.call("putCard", name="status", text="guest's card")

    guest.call("editMessageText", message_id=own, text="guest's, edited")
    refused = [
        guest.attempt("deleteMessage", message_id=parents),
        guest.attempt("deleteWebhook", drop_pending_updates=True),
        *map(guest.attempt, ("getUpdates", "claimTurn", "detach", "holdAttachment", "addGuestKey", "listFollowers")),
    ]
    assert {answer["error_code"] for answer in refused} == {403}
    assert guest.call("attach", replace=True)["key"] is None
    assert follower_row(rig, "agent")["generation"] == parent.generation
    expected = {"parent's", "guest's, edited", "parent's card", "guest's card"}
    rig.sandbox.wait_for(lambda: set(texts(rig, guest.thread_id)) == expected)

    parent.close()
    assert guest.attempt("sendMessage", text="orphan")["error_code"] == 401


def test_an_attach_whose_process_is_not_to_be_seen_holds_the_name_only_once_it_polls(rig):
    """It may come from a container, or from a follower that was killed before a leader read its call."""
    gone = rig.spawn("true")
    gone.wait()
    rig.call("attach", name="agent", pid=gone.pid)
    contained = StockBot(rig.leader.url, rig.call("attach", name="agent", pid=gone.pid)["key"], None)
    contained.call("holdAttachment", timeout=0.01)
    with pytest.raises(Refusal, match="already running"):
        rig.attach("agent")
