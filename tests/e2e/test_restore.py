"""A restore under a running follower: nothing runs again unasked, and nothing vanishes."""

import shutil
import threading

import pytest

from bridge.config import load_config
from bridge.follower.agents.incoming.inbox import Backlog, InboxReader
from bridge.protocol.views import View
from bridge.sandbox.rig import eventually
from bridge.upkeep.backup import back_up, restore
from tests.support import StockBot, in_background, leader_thread, said, settled, texts


@pytest.fixture
def backup(tmp_path):
    return tmp_path / "backup"


def take(rig, backup):
    settled(rig)
    back_up(rig.home, load_config(rig.home.config_file), backup)


def put_back(rig, backup, *, is_state_lost):
    assert rig.run("stop").returncode == 0
    if is_state_lost:
        shutil.rmtree(rig.home.state / "profiles")
    restore(rig.home, backup)
    rig.start_leader()


def prompt(rig, agent, updates, text):
    rig.owner.say(rig.chat, text, agent.target.thread_id)
    agent.queue_turn(next(updates)["update_id"])


@pytest.mark.parametrize("is_state_lost", [False, True])
def test_what_a_backup_had_unfinished_runs_again_only_at_a_tap_and_a_later_turn_keeps_its_answer(
    rig, backup, is_state_lost
):
    agent = rig.attach("agent")
    thread, updates = agent.target.thread_id, agent.updates()
    for text in ("was running", "was queued"):
        prompt(rig, agent, updates, text)
    running = agent.claim_turn()
    rig.owner.say(rig.chat, "was unread", thread)
    take(rig, backup)
    running.finish(View("done"))
    agent.queue_turn(next(updates)["update_id"])
    for _ in range(2):
        agent.claim_turn().finish(View("done"))
    prompt(rig, agent, updates, "later")
    later = agent.claim_turn()
    settled(rig)

    put_back(rig, backup, is_state_lost=is_state_lost)
    later.finish(View("the later answer"))
    said(rig, thread, "the later answer")
    notices = [said(rig, thread, f"“was {state}”") for state in ("running", "queued", "unread")]
    assert agent.claim_turn() is None
    settled(rig)
    rig.owner.tap(rig.chat, notices[0], "Discard")
    rig.owner.tap(rig.chat, notices[1], "Send again")
    assert next(updates)["message"]["text"] == "was queued"


def test_no_new_message_is_passed_over_however_often_one_backup_is_restored(rig, backup):
    bot = StockBot.add(rig, "bot")
    take(rig, backup)
    for round_ in range(2):
        put_back(rig, backup, is_state_lost=True)
        words = [f"{round_}.{number}" for number in range(4)]
        for each in words:
            rig.owner.say(rig.chat, each, bot.thread_id)
        settled(rig)
        assert bot.heard(4) == words and bot.pending() == []


def test_a_follower_that_is_newer_than_the_backup_goes_on_with_all_that_waits_for_it(rig, backup):
    take(rig, backup)
    agent = rig.attach("newer")
    thread, updates = agent.target.thread_id, agent.updates()
    for text in ("running", "queued"):
        prompt(rig, agent, updates, text)
    running = agent.claim_turn()
    file = rig.owner.send_file(rig.chat, "notes.txt", b"unread", thread)
    asking = in_background(agent.ask, "q", View("Allow?"), ["Yes"])
    said(rig, thread, "Allow?")
    settled(rig)
    rig.owner.set_blocked(rig.chat, True)
    agent.post(View("not yet delivered"))

    put_back(rig, backup, is_state_lost=False)
    rig.owner.set_blocked(rig.chat, False)
    said(rig, thread, "not yet delivered")
    rig.sandbox.wait_for(lambda: texts(rig, thread).count("Allow?") == 2)
    *_, again = (each for each in rig.chat.sent_by_bots(thread) if each.get("text") == "Allow?")
    rig.owner.tap(rig.chat, again, "Yes")
    assert asking.result(15) == 0
    running.finish(View("the answer"))
    assert said(rig, thread, "the answer")["reply_to_message"]["text"] == "running"
    assert agent.claim_turn().text == "queued" and agent.target.thread_id == thread
    assert next(updates)["message"]["message_id"] == file["message_id"]
    assert agent.download(file["document"]["file_id"]) == b"unread"


def test_a_restore_between_reading_a_prompt_and_queueing_it_does_not_end_the_follower(rig, backup, monkeypatch):
    agent = rig.attach("agent")
    take(rig, backup)
    rig.owner.say(rig.chat, "deploy", agent.target.thread_id)

    def poll_and_restore(*args):
        monkeypatch.undo()
        updates = agent.poll(*args)
        put_back(rig, backup, is_state_lost=True)
        rig.owner.say(rig.chat, "next", agent.target.thread_id)
        return updates

    monkeypatch.setattr(agent, "poll", poll_and_restore)
    stopped = threading.Event()
    in_background(InboxReader(agent, [], lambda _: None, Backlog()).read_until, stopped, threading.Lock())
    assert [turn.text for turn in eventually(agent.list_turns)] == ["next"]
    stopped.set()


def test_an_emptied_database_is_not_taken_for_a_backup(rig, backup):
    assert rig.run("stop").returncode == 0
    (rig.home.state / "profiles" / "default.db").write_bytes(b"")
    taken = back_up(rig.home, load_config(rig.home.config_file), backup)
    assert "it is empty" in taken.problems[0] and not list(backup.glob("*/*.db"))


def test_a_message_that_waits_to_be_routed_is_asked_about_again(rig, backup):
    agent = rig.attach("agent")
    take(rig, backup)
    rig.owner.say(rig.chat, "typed in All")
    before = said(rig, thread := leader_thread(rig), "Who should get")
    put_back(rig, backup, is_state_lost=False)
    rig.sandbox.wait_for(lambda: texts(rig, thread).count(before["text"]) == 2, 5)
    settled(rig)
    rig.owner.tap(rig.chat, rig.chat.sent_by_bots(thread)[-1], "agent")
    assert next(agent.updates())["message"]["text"] == "typed in All"
