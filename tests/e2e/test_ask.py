import json
import signal
import subprocess

import pytest

from bridge.sandbox import Ending, Fault
from bridge.sandbox.rig import COMMAND
from tests.support import StockBot, error_line, holding, leader_thread, said, sends, settled

DEPLOY = ("ask", "Deploy *now*?", "--option", "yes", "--option", "no")


def buttons(rig, message):
    rows = rig.chat.messages[message["message_id"]]["reply_markup"]["inline_keyboard"]
    return [button["text"] for row in rows for button in row]


def test_a_script_waits_for_the_tap_and_prints_the_choice(rig):
    script = rig.spawn(*COMMAND, *DEPLOY, stdout=subprocess.PIPE)
    question = said(rig, leader_thread(rig), "Deploy *now*?")
    assert script.poll() is None
    rig.owner.tap(rig.chat, question, "no")
    assert (script.communicate(timeout=15)[0], script.returncode) == ("no\n", 0)


def test_a_key_asks_in_its_own_thread_and_an_interrupt_withdraws_the_question(rig):
    ci = StockBot.add(rig, "ci")
    script = rig.spawn(*COMMAND, *DEPLOY, env={"THREADLINE_URL": ci.url}, stdout=subprocess.PIPE)
    question = said(rig, ci.thread_id, "Deploy")
    settled(rig)
    script.send_signal(signal.SIGINT)
    assert (script.communicate(timeout=15)[0], script.returncode) == ("", 130)
    # Sooner than the leader would notice for itself that nobody is waiting.
    rig.sandbox.wait_for(lambda: buttons(rig, question) == ["✖ Withdrawn"], 3)


def test_a_question_withdrawn_during_its_send_still_loses_its_buttons(rig):
    follower = rig.attach("ci")
    held = rig.bot.inject(Fault("sendMessage", Ending.ANSWER, lands=True, when=holding("Deploy")))
    follower.call("askQuestion", id="deploy", text="Deploy?", options=["yes"], timeout=0)
    question = said(rig, follower.target.thread_id, "Deploy")
    assert follower.withdraw_question("deploy", "Stopped")
    held.clear()
    rig.sandbox.wait_for(lambda: buttons(rig, question) == ["✖ Stopped"])


def test_a_timeout_fails_and_chooses_nothing(rig):
    done = rig.run(*DEPLOY, "--timeout", "0.3", "--name", "ci", "--json")
    assert "timed out" in error_line(done)
    assert json.loads(done.stdout) == {"option": None, "index": None}


def test_a_question_that_times_out_in_an_outage_is_never_shown(rig):
    rig.sandbox.go_offline()
    assert "timed out" in error_line(rig.run("ask", "Deploy?", "--option", "yes", "--timeout", "0.2"))
    rig.sandbox.go_online()
    settled(rig)
    assert not sends(rig, "Deploy?")


@pytest.mark.parametrize("words", [("ask", "Deploy?"), (*DEPLOY, "--timeout", "0")])
def test_bad_usage_is_one_line(make_rig, words):
    assert "--" in error_line(make_rig().run(*words), 2)
