import os
import signal
import socket
import sys
import time

import psutil
import pytest

from bridge.protocol.views import View
from bridge.sandbox import Ending, Fault
from bridge.sandbox.rig import eventually
from routing.failures import Refusal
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


def kill_leader(rig):
    victim = rig.leader
    os.kill(victim.pid, signal.SIGKILL)
    eventually(lambda: rig.leader != victim)


def test_a_standby_takes_over_and_followers_keep_their_generation_and_handles(rig):
    standby = rig.start_leader()
    follower = rig.attach("agent")
    handle = follower.call("sendView", text="before")
    assert (rig.leader.epoch, rig.leader.pid != standby.pid) == (1, True)
    kill_leader(rig)
    assert follower.call("editView", handle=handle, text="after") == handle
    assert (rig.leader.epoch, rig.leader.pid) == (2, standby.pid)
    assert texts(rig, follower.target.thread_id) == ["after"]
    with pytest.raises(Refusal, match="already running"):
        rig.attach("agent")


def test_without_a_standby_followers_start_one_leader_between_them(rig):
    followers = [rig.attach(name) for name in ("one", "two", "three")]
    kill_leader(rig)
    for call in [in_background(follower.call, "sendView", text="in the gap") for follower in followers]:
        assert call.result(20)
    assert rig.leader.epoch == 2
    assert len(sends(rig, "in the gap")) == 3


def test_messages_that_arrive_with_no_leader_are_handled_in_order_once(rig):
    bot = StockBot.add(rig, "bot")
    settled(rig)
    unconfirmed = rig.bot.inject(Fault("getUpdates", Ending.SILENCE, when=lambda p: len(rig.bot.updates) > 0))
    rig.owner.say(rig.chat, "stored, not confirmed", bot.thread_id)
    rig.sandbox.wait_for(lambda: unconfirmed.struck)
    kill_leader(rig)
    for text in ("one", "two"):
        rig.owner.say(rig.chat, text, bot.thread_id)
    rig.start_leader()
    assert bot.heard(3) == ["stored, not confirmed", "one", "two"]
    settled(rig)
    assert bot.pending() == []


def test_after_a_crash_the_send_in_flight_is_unknown_and_the_rest_resume_or_are_dropped(rig):
    follower, stock = rig.attach("agent"), StockBot.add(rig, "stock")
    thread = follower.target.thread_id
    hung = rig.bot.inject(Fault("sendMessage", Ending.SILENCE, lands=True, times=2, when=holding("B ")))
    in_flight = in_background(follower.call, "sendView", text=long_text("A", "B", "C"))
    rig.sandbox.wait_for(lambda: hung.struck)
    waiting = in_background(follower.call, "sendView", text=long_text("D", "E"))
    stock.call("sendPost", text="B post", timeout=0)
    unstarted = in_background(stock.attempt, "sendMessage", text="dropped")
    eventually(
        lambda: (follower_row(rig, "agent")["outbox"], follower_row(rig, "stock")["outbox"], hung.struck) == (2, 2, 2)
    )

    kill_leader(rig)
    refusal = in_flight.exception(20)
    assert (refusal.reason, len(refusal.partial["message_ids"])) == ("commit-unknown", 1)
    assert len(waiting.result(20)["message_ids"]) == 2
    assert first_words(rig, thread) == ["A", "B", "D", "E"]
    said(rig, stock.thread_id, "may not have arrived")
    settled(rig)
    assert unstarted.exception() and first_words(rig, stock.thread_id) == ["B", "⚠️"]


def test_a_view_cut_off_between_two_calls_resumes_without_repeating_one(rig):
    follower = rig.attach("agent")
    handle = follower.call("sendView", text=long_text("a", "b"))
    hung = rig.bot.inject(Fault("editMessageText", Ending.SILENCE, lands=True, when=holding("B ")))
    edit = in_background(follower.call, "editView", handle=handle, text=long_text("A", "B", "C"))
    rig.sandbox.wait_for(lambda: hung.struck)
    kill_leader(rig)
    assert len(edit.result(20)["message_ids"]) == 3
    assert first_words(rig, follower.target.thread_id) == ["A", "B", "C"]


def test_asking_again_by_name_returns_the_first_result_across_a_restart(rig):
    bot, other = StockBot.add(rig, "bot"), StockBot.add(rig, "other")

    def ask(who):
        return who.request("sendMessage", json={"text": "once"}, headers={"Idempotency-Key": "job-7"}).json()

    first = ask(bot)
    kill_leader(rig)
    rig.start_leader()
    assert ask(bot) == first
    assert texts(rig, bot.thread_id) == ["once"]
    assert ask(other)["result"]["message_thread_id"] == other.thread_id


def test_a_frozen_leader_is_ended_and_replaced(rig):
    follower = rig.attach("agent")
    frozen = rig.leader
    os.kill(frozen.pid, signal.SIGSTOP)
    assert follower.call("sendView", text="patient")
    assert rig.leader.epoch == frozen.epoch + 1
    assert len(sends(rig, "patient")) == 1


def test_a_machine_that_slept_is_not_mistaken_for_a_frozen_leader(rig):
    standby, leader = rig.start_leader(), rig.leader
    rig.operator.close()  # This process stays awake, so it must not be watching.
    asleep = psutil.Process(leader.pid)
    for pid in (leader.pid, standby.pid):
        os.kill(pid, signal.SIGSTOP)
    slept_until = time.monotonic() + 9
    eventually(lambda: time.monotonic() > slept_until)
    standby.send_signal(signal.SIGCONT)
    # The leader wakes last, and only once the standby has a probe waiting on it.
    eventually(lambda: psutil.Process(standby.pid).net_connections("tcp"))
    asleep.resume()
    assert rig.run("send", "awake").returncode == 0
    assert rig.leader == leader


def test_stop_drains_ends_standbys_and_keeps_the_leader_stopped(rig):
    standby, follower = rig.start_leader(), rig.attach("agent")
    thread = follower.target.thread_id
    slow = rig.bot.inject(Fault("sendMessage", Ending.ANSWER))
    view = in_background(follower.call, "sendView", text=long_text("A", "B"))
    rig.sandbox.wait_for(lambda: slow.struck)
    stopping = in_background(rig.run, "stop")
    eventually(lambda: (rig.home.state / "halted-by-signal").exists())
    slow.clear()
    assert len(view.result(15)["message_ids"]) == 2
    assert (stopping.result().returncode, standby.wait(5)) == (0, 0)

    assert "the leader was stopped" in error_line(rig.run("send", "no"))
    with pytest.raises(Refusal, match="the leader was stopped"):
        follower.call("sendView", text="no")
    assert rig.leader is None
    rig.start_leader()
    follower.call("sendView", text="C again")
    assert first_words(rig, thread) == ["A", "B", "C"]


def test_after_sigterm_followers_leave_the_leader_be_and_a_new_command_starts_one(rig):
    follower = rig.attach("agent")
    os.kill(rig.leader.pid, signal.SIGTERM)
    eventually(lambda: rig.leader is None)
    with pytest.raises(Refusal, match="the leader was stopped"):
        follower.call("sendView", text="no")
    done = rig.run("send", "hello")
    assert (done.returncode, "Started a leader in the background" in done.stderr) == (0, True)
    follower.put_card("card", View("back"))
    said(rig, leader_thread(rig), "hello")


def test_no_leader_is_started_without_its_token(make_rig):
    rig = make_rig()
    rig.config["profiles"]["default"] = {"token_env": "UNSET_VARIABLE", "api_url": rig.sandbox.url}
    rig.write_config()
    assert "UNSET_VARIABLE, which is not set" in error_line(rig.run("send", "hi"))
    assert rig.leader is None


def test_whoever_takes_a_dead_leaders_port_learns_nothing(rig):
    port = int(rig.leader.url.rpartition(":")[2])
    kill_leader(rig)
    with eventually(lambda: _try_to_listen(port)) as squatter:
        assert rig.run("send", "secret").returncode == 0
        squatter.setblocking(False)
        with pytest.raises(BlockingIOError):
            squatter.accept()


def _try_to_listen(port):
    try:
        return socket.create_server(("127.0.0.1", port))
    except OSError:
        return None


def test_a_leader_starts_from_a_folder_that_has_packages_of_the_same_names(rig, tmp_path):
    kill_leader(rig)
    (tmp_path / "actors.py").write_text("raise SystemExit('the wrong one')")
    program = "import bridge\nwith bridge.connect('app') as follower: follower.call('sendMessage', text='hi')"
    assert rig.spawn(sys.executable, "-c", program, cwd=tmp_path).wait(20) == 0


def test_a_view_keeps_its_place_ahead_of_a_post_across_a_takeover(rig):
    follower = rig.attach("agent")
    handle = follower.call("sendView", text="a")
    hung = rig.bot.inject(Fault("editMessageText", Ending.SILENCE))
    edit = in_background(follower.call, "editView", handle=handle, text=long_text("A", "B"))
    rig.sandbox.wait_for(lambda: hung.struck)
    follower.post(View("C post"))
    kill_leader(rig)
    assert edit.result(20) and said(rig, follower.target.thread_id, "C post")
    assert first_words(rig, follower.target.thread_id) == ["A", "B", "C"]
