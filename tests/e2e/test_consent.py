"""No yes that the owner did not give, and nothing of theirs for a guest."""

import os
import signal
import sqlite3
from contextlib import closing

import pytest

from bridge.protocol.views import View
from bridge.sandbox import Ending, Fault
from bridge.sandbox.rig import eventually
from tests.support import StockBot, holding, in_background, leader_thread, said, settled, texts

OPTIONS = ["Yes", "No"]


@pytest.fixture
def agent(rig):
    return rig.attach("agent")


def poll(agent, text, name=None, options=OPTIONS):
    params = {"id": "deploy", "text": text, "options": options, "timeout": 0}
    return agent._session.call("askQuestion", params, name=name)["state"]


def tap_newest(rig, thread, words, label, count=1):
    def shown():
        return [each for each in rig.chat.sent_by_bots(thread) if words in each.get("text", "")][count - 1 :]

    tap = rig.owner.tap(rig.chat, rig.sandbox.wait_for(shown)[-1], label)
    return rig.sandbox.wait_for(lambda: rig.bot.taps[tap])["text"]


def test_an_answer_is_used_once_and_the_same_id_is_then_a_new_question(rig, agent):
    thread = agent.target.thread_id
    asked = [("Deploy to staging?", 1, "Yes"), ("Drop the database?", 1, "No"), ("Deploy to staging?", 2, "No")]
    for text, count, label in asked:
        asking = in_background(agent.ask, "deploy", View(text), OPTIONS)
        tap_newest(rig, thread, text, label, count)
        assert OPTIONS[asking.result(15)] == label


@pytest.mark.parametrize(("text", "options"), [("Drop the database?", OPTIONS), ("Deploy?", ["No", "Yes"])])
def test_an_answer_that_waits_is_for_its_own_words_and_options_only(rig, agent, text, options):
    poll(agent, "Deploy?")
    tap_newest(rig, agent.target.thread_id, "Deploy?", "Yes")
    assert poll(agent, text, options=options) == "open"


def test_an_answer_waits_a_short_while_for_its_asker_and_survives_a_repeat_of_that_call(rig, agent):
    thread = agent.target.thread_id
    poll(agent, "Deploy?")
    tap_newest(rig, thread, "Deploy?", "Yes")
    assert poll(agent, "Deploy?", "call-1") == poll(agent, "Deploy?", "call-1") == "answered"
    assert poll(agent, "Drop it?", "call-1") == "open"

    tap_newest(rig, thread, "Drop it?", "Yes")
    with closing(sqlite3.connect(rig.home.state / "profiles" / "default.db")) as db, db:
        db.execute("UPDATE questions SET changed_at = changed_at - 86400")
    assert poll(agent, "Drop it?") == "open"


def test_other_words_replace_an_open_question_and_its_buttons_do_nothing(rig, agent):
    thread = agent.target.thread_id
    first = in_background(agent.ask, "deploy", View("Deploy?"), OPTIONS)
    shown = said(rig, thread, "Deploy?")
    settled(rig)
    assert poll(agent, "Drop it?") == "open" and first.result(15) is None
    tap = rig.owner.tap(rig.chat, shown, "Yes")
    assert "did nothing" in rig.sandbox.wait_for(lambda: rig.bot.taps[tap])["text"]
    assert poll(agent, "Drop it?") == "open"


def test_a_guest_learns_nothing_of_a_message_by_replying_to_it_or_changing_its_buttons(rig, agent):
    thread = agent.target.thread_id
    guest, other = (StockBot(rig.leader.url, agent.call("addGuestKey"), thread) for _ in range(2))
    private = rig.owner.send_file(rig.chat, "payroll.csv", b"figures", thread, caption="salaries")
    settled(rig)
    anchor = {"message_id": private["message_id"], "quote": "a guess"}
    sent = guest.call("sendMessage", text="mine", reply_parameters=anchor)
    edited = guest.call("editMessageText", message_id=sent["message_id"], text="still mine")
    guest.call("sendView", text="a view", reply_to_message_id=private["message_id"])
    assert (sent["text"], edited["text"]) == ("mine", "still mine") and "salaries" not in str([sent, edited])
    assert "reply_to_message" in rig.chat.messages[sent["message_id"]]
    assert "quote" not in rig.bot.calls_to("sendMessage")[-2].params.text("reply_parameters")
    assert guest.attempt("getFile", file_id=private["document"]["file_id"])["error_code"] == 403

    keyboard = {"inline_keyboard": [[{"text": "x", "callback_data": "x"}]]}
    assert other.call("editMessageReplyMarkup", message_id=sent["message_id"], reply_markup=keyboard) is True
    assert "reply_to_message" in agent.call("sendMessage", text="own", reply_to_message_id=private["message_id"])


def test_each_message_typed_in_all_goes_where_the_owner_says(rig):
    api, web = (StockBot.add(rig, name) for name in ("api", "web"))
    for text in ("fix the login", "restyle the page"):
        rig.owner.say(rig.chat, text)
    tap_newest(rig, leader_thread(rig), "“restyle the page”", "web")
    tap_newest(rig, leader_thread(rig), "“fix the login”", "api")
    assert (api.heard(1), web.heard(1), api.pending(), web.pending()) == (
        ["fix the login"],
        ["restyle the page"],
        [],
        [],
    )


@pytest.mark.parametrize("is_in_flight", [False, True])
def test_an_edited_message_is_quoted_anew_and_a_tap_on_the_old_words_sends_nothing(rig, is_in_flight):
    api = StockBot.add(rig, "api")
    slow = rig.bot.inject(Fault("sendMessage", Ending.ANSWER, lands=True, times=is_in_flight, when=holding("Who")))
    typed = rig.owner.say(rig.chat, "delete nothing")
    old = said(rig, leader_thread(rig), "“delete nothing”")
    rig.owner.edit(rig.chat, typed["message_id"], "delete everything")
    rig.sandbox.wait_for(lambda: not len(rig.bot.updates))
    slow.clear()
    new = said(rig, leader_thread(rig), "“delete everything”")
    tap = rig.owner.tap(rig.chat, old, "api")
    rig.sandbox.wait_for(lambda: rig.bot.taps[tap])
    assert new["message_id"] == old["message_id"] and api.pending() == []
    rig.owner.tap(rig.chat, new, "api")
    assert api.heard(1) == ["delete everything"]


def test_an_album_typed_in_all_is_one_question_that_counts_its_parts(rig):
    api = StockBot.add(rig, "api")
    for caption in ("these screens", "", ""):
        rig.owner.send_file(rig.chat, "a.txt", b"a", caption=caption, album="1")
    tap_newest(rig, leader_thread(rig), "these 3 messages, “these screens”", "api")
    assert len(api.receive(3)) == 3 and len(texts(rig, leader_thread(rig))) == 2


def test_a_repeat_of_a_named_change_is_not_done_again_even_by_the_next_leader(rig):
    def twice(method, **params):
        first = rig.operator.call(method, params, name="once")
        if method == "setBudget":
            os.kill((leader := rig.leader).pid, signal.SIGKILL)
            eventually(lambda: rig.leader != leader)
        return first, rig.operator.call(method, params, name="once")

    rig.call("setBudget", daily=1)
    twice("setBudget", add=5)
    assert [cap["limit_usd"] for cap in rig.call("setBudget")["caps"]] == [6]
    lost, kept = (StockBot(rig.leader.url, each["key"], None) for each in twice("addKey", name="old"))
    assert (lost.attempt("getMe")["ok"], kept.attempt("getMe")["ok"]) == (False, True)
    assert twice("renameFollower", name="old", to="new") == (True, True)
    for method in ("revokeKey", "removeFollower"):
        assert twice(method, name="new") == (True, True)
    assert twice("unpair") == (True, True)


def test_an_edit_in_a_group_never_rewords_a_held_message_that_has_the_same_id(rig, telegram, agent):
    group = telegram.add_group("Team", [rig.bot])
    rig.pair_group(group)
    held = rig.owner.say(rig.chat, "for the agent")
    question = said(rig, leader_thread(rig), "Who should get")
    twin = held | {"chat": group.info, "text": "said in the group"}
    rig.bot.updates.push("edited_message", twin)
    settled(rig)
    rig.owner.tap(rig.chat, said(rig, question["message_thread_id"], "Who should get"), "agent")
    assert next(agent.updates())["message"]["text"] == "for the agent"
