import os
import signal
import sys

import pytest

from bridge.errors import ThreadlineError
from bridge.leader.outbound.turn_marks import REACTIONS, SEEN
from bridge.protocol.views import View
from bridge.sandbox import Ending, Fault
from bridge.sandbox.rig import eventually
from tests.support import StockBot, first_words, holding, in_background, long_text, said, settled, texts


@pytest.fixture
def agent(rig):
    return rig.attach("agent")


def shows(rig, message, state):
    rig.sandbox.wait_for(lambda: rig.chat.reactions.get(message["message_id"]) == REACTIONS.get(state, SEEN))


def toast(rig, tap):
    return rig.sandbox.wait_for(lambda: rig.bot.taps[tap])["text"]


def labels(rig, message):
    rows = rig.chat.messages[message["message_id"]]["reply_markup"]["inline_keyboard"]
    return [button["text"] for row in rows for button in row]


def test_a_prompt_shows_its_state_and_can_be_edited_or_dropped_while_it_waits(rig, agent):
    thread, updates = agent.target.thread_id, agent.updates()
    agent.set_commands({"deploy": "Deploy to staging"})
    prompts = [rig.owner.say(rig.chat, text, thread) for text in ("first", "secnod", "third")]
    agent.queue_turn(next(updates)["update_id"])
    running = agent.claim_turn()
    for _ in range(2):
        agent.queue_turn(next(updates)["update_id"])
    shows(rig, prompts[0], "running")
    shows(rig, prompts[1], "queued")

    rig.owner.edit(rig.chat, prompts[1]["message_id"], "second")
    edit = next(updates)
    assert "edited_message" in edit
    with pytest.raises(ThreadlineError, match="made of messages"):  # A mistake is not taken for a restore.
        agent.try_to_queue_turn(edit["update_id"])
    assert [(turn.state, turn.text) for turn in agent.list_turns()][1:] == [("queued", "second"), ("queued", "third")]
    assert agent.drop_turn(agent.list_turns()[2].id) and not agent.drop_turn(running.id)
    running.finish(View("done"))
    agent.claim_turn().finish(View("no"), failed=True)
    assert agent.claim_turn() is None
    for prompt, state in zip(prompts, ("done", "failed", "dropped"), strict=True):
        shows(rig, prompt, state)
    [menu] = rig.bot.commands.values()
    assert {"deploy", "status", "help"} <= {command["command"] for command in menu}


def test_an_interrupted_turn_runs_again_only_when_the_owner_taps_retry(rig, agent):
    thread = agent.target.thread_id
    rig.owner.say(rig.chat, "deploy", thread)
    next(agent.turns())
    successor = rig.attach("agent", replace=True)
    notice = said(rig, thread, "stopped before it finished")
    assert successor.claim_turn() is None
    retried = in_background(next, successor.turns())
    first, second = (rig.owner.tap(rig.chat, notice, "Retry") for _ in range(2))
    assert retried.result(15).text == "deploy"
    assert (toast(rig, first), toast(rig, second)) == ("", "This button is no longer active.")


def test_a_note_outlasts_generations(rig, agent):
    agent.remember({"session": "abc"})
    assert (rig.attach("agent", replace=True).recall(), rig.attach("other").recall()) == ({"session": "abc"}, {})


def test_only_the_owners_first_tap_answers_a_question_and_the_asker_cannot_touch_it(rig, agent):
    asking = in_background(agent.ask, "q1", View("Run `make`?"), ["Allow", "Reject"])
    question = said(rig, agent.target.thread_id, "Run `make`?")
    settled(rig)
    assert question["message_id"] not in rig.chat.silent_ids
    with pytest.raises(Exception, match="own messages only"):
        agent.call("editMessageText", message_id=question["message_id"], text="Run `ls`?")
    assert "Only the bot's owner" in toast(rig, rig.sandbox.add_person("Stranger").tap(rig.chat, question, "Allow"))

    os.kill(rig.leader.pid, signal.SIGKILL)
    rig.owner.tap(rig.chat, question, "Reject")
    assert toast(rig, rig.owner.tap(rig.chat, question, "Allow")) == "Already answered: Reject"
    assert asking.result(15) == 1
    rig.sandbox.wait_for(lambda: labels(rig, question) == ["✓ Reject"])
    assert not agent.withdraw_question("q1") and len(texts(rig, agent.target.thread_id)) == 1


@pytest.mark.parametrize("ending", ["expires", "withdrawn", "replaced"])
def test_a_tap_on_a_question_that_has_ended_says_so_and_does_nothing(rig, agent, ending):
    asking = in_background(agent.ask, "q", View("Deploy?"), ["Allow"], 0.5 if ending == "expires" else None)
    question = said(rig, agent.target.thread_id, "Deploy?")
    settled(rig)
    if ending == "withdrawn":
        assert agent.withdraw_question("q", "Stopped")
    elif ending == "replaced":
        rig.attach("agent", replace=True)
    assert asking.result(15) is None
    assert "expired" in toast(rig, rig.owner.tap(rig.chat, question, "Allow"))
    rig.sandbox.wait_for(lambda: labels(rig, question)[0].startswith("✖"))


def test_a_question_passes_between_the_chunks_of_a_long_answer(rig, agent):
    slow = rig.bot.inject(Fault("sendMessage", Ending.ANSWER, when=holding("A ")))
    agent.post(View(long_text("A", "B")))
    rig.sandbox.wait_for(lambda: slow.struck)
    assert agent.call("askQuestion", id="q", text="Question?", options=["Yes"], timeout=0)["state"] == "open"
    slow.clear()
    settled(rig)
    assert first_words(rig, agent.target.thread_id) == ["A", "Question?", "B"]


def test_a_whole_group_key_covers_the_group_but_for_any_followers_topic(rig):
    second_bot = rig.sandbox.add_bot("second_bot")
    group = rig.sandbox.add_group("Team", [rig.bot, second_bot])
    rig.configure("second", second_bot, chat_rate=1000, group_rate=1000)
    rig.pair_group(group)
    rig.pair(profile="second", bot=second_bot)
    rig.pair_group(group, profile="second")
    taken = [rig.attach(f"{name} agent", group=True, profile=name).target.thread_id for name in ("default", "second")]
    roamer = StockBot(rig.leader.url, rig.call("addKey", name="persona", room="whole-group")["key"], None)
    member, free = rig.sandbox.add_person("Member"), rig.owner.open_topic(group, "Lunch")

    for thread in taken:
        member.say(group, "unheard", thread)
        rig.owner.say(group, "unheard too", thread)
        for sly in (thread, thread + 2**32):
            assert roamer.attempt("sendMessage", text="x", message_thread_id=sly)["error_code"] == 403
            assert (
                roamer.attempt("sendView", text="x", scope={"chat_id": group.id, "thread_id": sly})["error_code"] == 403
            )
    member.say(group, "in General")
    asked = member.say(group, "/status", free)
    assert roamer.heard(2) == ["in General", "/status"]
    roamer.call("sendMessage", text="general")
    handle = roamer.call(
        "sendView", text="x", scope={"chat_id": group.id, "thread_id": free}, reply_to_message_id=asked["message_id"]
    )
    roamer.call("editView", handle=handle, text="topic")
    assert (texts(rig, None, group), texts(rig, free, group)) == (["general"], ["topic"])
    assert roamer.attempt("sendMessage", chat_id=rig.chat.id, text="x")["error_code"] == 403
    assert "thread not found" in roamer.attempt("sendMessage", text="x", message_thread_id=9999)["description"]
    assert StockBot.add(rig, "plain").attempt("getStickerSet", name="x")["error_code"] == 403
    eventually(lambda: len(group.topics) == 3)


def test_a_follower_that_is_killed_is_reported_and_its_question_cannot_be_answered(rig):
    program = (
        "import bridge\nfrom bridge.delivery import View\nf = bridge.connect('agent')\n"
        "next(f.turns())\nf.ask('q', View('Run it?'), ['Allow'])"
    )
    process = rig.spawn(sys.executable, "-c", program)
    thread = eventually(lambda: rig.chat.thread_named("agent"))
    rig.owner.say(rig.chat, "work", thread)
    question = said(rig, thread, "Run it?")
    process.kill()
    process.wait()
    assert "did nothing" in toast(rig, rig.owner.tap(rig.chat, question, "Allow"))
    said(rig, thread, "stopped before it finished")


def test_an_edit_made_while_the_follower_was_away_is_what_it_is_prompted_with(rig, agent):
    prompt = rig.owner.say(rig.chat, "delete everything", agent.target.thread_id)
    rig.owner.edit(rig.chat, prompt["message_id"], "delete nothing")
    settled(rig)
    assert next(agent.turns()).text == "delete nothing"


def test_a_message_that_may_wait_behind_a_request_is_acknowledged(rig, agent):
    thread, updates = agent.target.thread_id, agent.updates()
    prompt = rig.owner.say(rig.chat, "migrate", thread)
    agent.queue_turn(next(updates)["update_id"])
    agent.claim_turn()
    shows(rig, prompt, "running")
    agent.call("askQuestion", id="request", text="Allow this?", options=["Yes"], typed_answer="reply", timeout=0)
    eventually(lambda: any(each.get("text") == "Allow this?" for each in rig.chat.sent_by_bots(thread)))
    message = rig.owner.say(rig.chat, "NO, use Postgres", thread)
    update_id = next(updates)["update_id"]
    settled(rig)
    assert agent.try_to_steer_turn(update_id).state == "steering"
    shows(rig, message, "steering")
