"""The real command, as a process."""

import json
import subprocess
import sys
import threading

import pytest

from bridge.sandbox import ApiError, Ending, Fault
from bridge.sandbox.rig import COMMAND, eventually
from bridge.sandbox.scripted_model import ScriptedReply, small_talk
from tests.follower.personas.harness import in_turn, start_servers
from tests.forking_rig import fork_with


@pytest.fixture
def servers(tmp_path, monkeypatch):
    fork_with("tests.follower.personas.preloaded", monkeypatch)
    with start_servers(tmp_path / "home") as opened:
        opened.rig.config["group"]["burst"] = 0
        opened.member = opened.rig.sandbox.add_person("Member")
        yield opened


def start(servers, command=COMMAND, **env):
    servers.rig.write_config()
    servers.rig.operator.call_leader("reload", may_wait=True)
    process = servers.rig.spawn(*command, "personas", env=env)
    eventually(lambda: "Ready" in servers.rig.output_of(process) or process.poll() is not None, 60)
    return process


def answered(servers, text, words, by=None):
    asked = (by or servers.member).say(servers.group, text)["message_id"]
    return servers.rig.sandbox.wait_for(lambda: [each for each in replies_to(servers, asked) if words in each])[0]


def replies_to(servers, asked):
    messages = list(servers.group.messages.values())
    return [each["text"] for each in messages if each.get("reply_to_message", {}).get("message_id") == asked]


def test_a_burst_commands_status_feed_and_usage(servers):
    rig, owner = servers.rig, servers.rig.owner
    key = rig.session("pip").call("addKey", {"name": "remote", "room": "whole-group"})["key"]
    rig.config["personas"]["pip"] |= {"url_env": "PIP_URL", "burst": 0.7}
    rig.config["group"]["keep_recent"] = 0
    process = start(servers, PIP_URL=f"{rig.leader.url}/bot{key}")
    feed = rig.spawn(*COMMAND, "personas", "feed")
    for text in ("Pip, one", "Pip, two", "and three"):
        servers.member.say(servers.group, text)
    eventually(lambda: "pip send: ok" in rig.output_of(feed))
    [burst] = servers.model.requests
    assert len(burst.addressed) == 2 and "three" in burst.newest

    assert "a useful reply (list-price estimate)" in answered(servers, "/status", "Replies: 1")
    answered(servers, "/set@ada_bot probability 1", f"Your user id is {servers.member.id}")
    answered(servers, "/compact", "Say which persona", owner)
    answered(servers, "/set@ada_bot probability nan", "Not set: probability must be", owner)
    answered(servers, "/set@ada_bot probability 1", "is now 1", owner)
    answered(servers, "/set@pip_bot probability 0.5", "more than 1", owner)
    assert "probability = 1.0" in rig.home.config_file.read_text() and len(servers.model.requests) == 1
    answered(servers, "/compact@pip_bot", "epoch 2", owner)
    servers.member.say(servers.group, "just chatting")
    eventually(lambda: "ada stays silent" in rig.output_of(feed))
    assert all(each in rig.output_of(feed) for each in ("Member: and three", "pip send: ok #", "pip compacted"))

    ada, pip = rig.run_json("personas", "status")["personas"]
    assert (ada["silent_runs"], pip["chat_runs"], pip["summary_runs"]) == (1, 1, 1)
    scratch = {"HOME": str(rig.home.folder("nobody"))}
    spent = json.loads(rig.run("usage", "--json", env=scratch).stdout)["totals"]
    assert (spent["calls"], spent["cost_usd"]) == (3, pytest.approx(ada["cost_usd"] + pip["cost_usd"]))
    greeting = rig.output_of(process)
    process.terminate()
    assert (process.wait(15), rig.output_of(process)) == (0, greeting)


def test_neither_an_outage_nor_a_crash_loses_a_mention_or_doubles_a_reply(servers):
    rig, bot, released = servers.rig, servers.group.bots[0], threading.Event()
    servers.model.script = in_turn(ScriptedReply("overloaded", status=503))
    process = start(servers)
    answered(servers, "Ada, in an outage", "in an outage")

    servers.model.script = lambda request: released.wait(30) and small_talk(request)
    thinking = servers.member.say(servers.group, "Ada, while it thinks")["message_id"]
    eventually(lambda: len(servers.model.requests) == 3)
    answered(servers, "/compact@ada_bot", "A turn is running", rig.owner)
    process.kill()
    process.wait()
    released.set()
    landing = bot.inject(Fault("sendMessage", Ending.ANSWER, lands=True))
    process = start(servers)
    rig.sandbox.wait_for(lambda: replies_to(servers, thinking))
    process.kill()
    process.wait()
    landing.clear()

    banned = bot.inject(Fault("sendMessage", ApiError(429, "Too Many Requests", retry_after=2)))
    waiting = servers.member.say(servers.group, "Ada, while it is down")["message_id"]
    process = start(servers)
    rig.sandbox.wait_for(lambda: banned.struck)
    process.terminate()
    assert process.wait(15) == 0
    start(servers)
    rig.sandbox.wait_for(lambda: replies_to(servers, waiting))
    answered(servers, "Ada, at last", "at last")
    assert [len(replies_to(servers, each)) for each in (thinking, waiting)] == [1, 1]
    assert "≥$" in answered(servers, "/status@ada_bot", "1 not fully priced")


def test_a_kill_while_the_leader_holds_the_reply_loses_no_mention(servers):
    sandbox, process = servers.rig.sandbox, start(servers)
    banned = servers.group.bots[0].inject(
        Fault("sendMessage", ApiError(429, "Too Many Requests", retry_after=1), times=99)
    )
    waiting = servers.member.say(servers.group, "Ada, during a ban")["message_id"]
    sandbox.wait_for(lambda: banned.struck)
    process.kill()
    process.wait()
    start(servers)
    banned.clear()
    sandbox.wait_for(lambda: replies_to(servers, waiting))
    answered(servers, "Ada, at last", "at last")
    assert len(replies_to(servers, waiting)) == 1


def test_a_spend_cap_holds_a_mention_until_it_is_raised(servers):
    rig = servers.rig
    rig.config["profiles"]["ada"]["budget"] = {"daily": 0.0001}
    start(servers)
    answered(servers, "Ada, first", "first")
    held = servers.member.say(servers.group, "Ada, second")["message_id"]
    answered(servers, "Pip, and you?", "and you")
    answered(servers, "/status@ada_bot", "owed 1")
    assert len(servers.model.requests) == 2
    rig.config["profiles"]["ada"]["budget"] = {"daily": 5}
    rig.write_config()
    rig.sandbox.wait_for(lambda: replies_to(servers, held))


def test_a_persona_that_keeps_warm_refreshes_its_cache_and_goes_on_answering(servers):
    servers.rig.config["group"] |= {"api": "anthropic", "keep_warm": True}
    hasty = "from bridge.follower.personas import schedule; schedule.REFRESH_AFTER_SECONDS = 0.3"
    start(servers, (sys.executable, "-c", f"{hasty}; from bridge.cli import main; main()"))
    answered(servers, "Ada, first", "first")
    eventually(lambda: len(servers.model.requests) == 2)
    answered(servers, "Ada, second", "second")
    assert [each.body["max_tokens"] > 0 for each in servers.model.requests[:3]] == [True, False, True]


def test_what_would_fail_in_silence_is_named_at_the_start(servers):
    rig = servers.rig
    rig.bot.privacy_mode = True
    rig.configure("default", rig.bot, chat_rate=1000)
    eventually(lambda: not rig.call("getMe")["can_read_all_group_messages"])
    rig.pair()
    plain = rig.sandbox.add_group("Plain", [rig.bot], kind="group")
    rig.pair_group(plain)
    rig.config["personas"] = {"eve": {"persona": "ada.md"}}
    rig.config["group"]["media"] = "context"
    assert "eve: the paired group is not a supergroup" in rig.output_of(start(servers))
    rig.owner.upgrade_group(plain, forum=False)
    servers.model.script = lambda _: ScriptedReply("image input is not supported", status=500)
    failed = start(servers)
    assert failed.wait(15) == 1
    assert all(each in rig.output_of(failed) for each in ("privacy mode on", "eve: scripted takes no images"))


def test_a_missing_extra_gets_one_line():
    hidden = "import sys; sys.modules['openai'] = None; from bridge.cli import main; main()"
    done = subprocess.run([sys.executable, "-c", hidden, "personas"], capture_output=True, text=True, check=False)
    assert (done.returncode, done.stderr.count("\n")) == (1, 1) and ".[personas]" in done.stderr


def test_a_restore_waits_for_the_personas_to_end_and_brings_back_their_files(servers, tmp_path):
    rig, backup, process = servers.rig, str(tmp_path / "backup"), start(servers)
    ada = rig.home.config_file.parent / rig.config["personas"]["ada"]["persona"]
    text, elsewhere = ada.read_text(), tmp_path / "pip.md"
    elsewhere.write_text("You are Pip.")
    rig.config["personas"]["pip"]["persona"] = str(elsewhere)
    rig.write_config()
    assert f"Left out {elsewhere}" in rig.run("backup", backup).stderr
    rig.run("stop")
    assert "personas are running" in rig.run("restore", backup).stderr
    process.kill()
    process.wait()
    ada.write_text("Newer")
    assert rig.run("restore", backup).returncode == 0
    assert ada.read_text() == text
    assert [each.read_text() for each in rig.home.state.glob(f"before-restore-*/**/{ada.name}")] == ["Newer"]
