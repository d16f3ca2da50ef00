"""`doctor`, `logs`, completion, backups and services."""

import json
import os
import plistlib
import re
import shutil
import socket
import subprocess
import sys
from contextlib import suppress

import msgspec
import pytest

from bridge.config import load_config
from bridge.follower.launcher.background import launcher_pid_file
from bridge.follower.launcher.commands import Invocation, read_commands
from bridge.home import write_private
from bridge.sandbox.rig import COMMAND, eventually
from bridge.upkeep import service
from bridge.upkeep.machine_checks import check_personas
from tests.support import StockBot, error_line, in_background, said, settled, texts

AGENT = ("--", sys.executable, "-m", "bridge.sandbox.scripted_agent")


def examine(rig, **env):
    done = rig.run("doctor", "--json", env=env)
    report = json.loads(done.stdout)
    assert report["ok"] == (done.returncode == 0)
    assert all(each["fix"] for each in report["checks"] if each["status"] != "ok"), "each finding gives its fix"
    return {each["check"]: each for each in report["checks"]}


def script(folder, name, body="exit 0"):
    folder.mkdir(exist_ok=True)
    (folder / name).write_text(f"#!/bin/sh\n{body}\n")
    (folder / name).chmod(0o755)
    return str(folder)


def test_doctor_passes_a_healthy_set_up_without_disturbing_it(rig, tmp_path):
    rig.list_prices({"small": (1, 2, 0.1)})
    script(tmp_path / "bin", "ffmpeg")
    path = script(tmp_path / "bin", "codex-acp", f"exec {sys.executable} -m bridge.sandbox.scripted_agent")
    settled(rig)
    before = len(rig.bot.calls)
    checks = examine(rig, PATH=path)
    assert {name: each["status"] for name, each in checks.items()} == dict.fromkeys(
        (
            *("config", "file modes", "leader", "pairing", "network", "token", "Threaded Mode", "privacy mode"),
            *("webhook", "rival poller", "databases", "price list", "agents", "FFmpeg", "codex"),
        ),
        "ok",
    )
    # Only the leader's own polls name the kinds of update.
    doctors = [call for call in rig.bot.calls[before:] if not call.params.text("allowed_updates")]
    assert {call.method for call in doctors} == {"getme", "getwebhookinfo"}
    assert "✓ token" in rig.run("doctor").stdout


def test_doctor_names_each_fault_with_its_fix_and_starts_no_leader(rig, tmp_path):
    rig.pair_group(rig.sandbox.add_group("Team", [rig.bot]))
    rig.run("stop")
    rig.bot.threaded, rig.bot.privacy_mode = False, True
    rig.bot.updates.set_webhook("https://example.org/hook")
    (rig.home.state / "profiles" / "old.db").write_text("not a database " * 100)
    with socket.create_server(("127.0.0.1", 0)) as squatter:
        rig.config["listen"] = f"127.0.0.1:{squatter.getsockname()[1]}"
        rig.write_config()
        for path in (rig.home.state, rig.home.config_file):
            path.chmod(0o755)
        checks = examine(rig, PATH=str(tmp_path))
    fixes = {
        "file modes": "chmod go-rwx",
        "leader": "change listen",
        "Threaded Mode": "@BotFather",
        "privacy mode": "/setprivacy",
        "webhook": "deleteWebhook",
        "databases": "threadline restore",
        "price list": "[prices]",
        "agents": "npm install -g",
        "FFmpeg": "install ffmpeg",
    }
    assert {name: words in checks[name]["fix"] for name, words in fixes.items()} == dict.fromkeys(fixes, True)
    assert rig.leader is None


def test_doctor_finds_a_bad_config_token_network_and_a_rival(make_rig):
    rig = make_rig()
    rival = StockBot(rig.sandbox.url, rig.bot.token, None)
    in_background(lambda: [rival.attempt("getUpdates", timeout=30) for _ in range(2)])
    rig.sandbox.wait_for(lambda: rig.bot.updates.is_polled)
    checks = examine(rig)
    assert (checks["rival poller"]["status"], checks["pairing"]["fix"]) == ("failed", "run `threadline pair`")

    rig.bot.revoke_token()
    assert "threadline setup" in examine(rig)["token"]["fix"]
    rig.sandbox.go_offline()
    assert "HTTPS_PROXY" in examine(rig)["network"]["fix"]
    rig.home.config_file.write_text("lissen = 1")
    assert examine(rig)["config"]["fix"] == "did you mean listen?"


def test_doctor_lists_each_problem_with_the_personas(rig):
    rig.config |= {"personas": {"ada": {"persona": "missing.md", "probability": 7}}, "group": {"admin": [1]}}
    rig.write_config()
    assert examine(rig)["personas"]["status"] == "failed"
    found = str(list(check_personas(load_config(rig.home.config_file))))
    assert all(each in found for each in ("missing.md", "probability must be", "did you mean admins?"))


def test_a_detached_follower_cannot_be_renamed_and_is_forgotten_when_removed(rig):
    rig.session().call("addKey", {"name": "night"})
    record = rig.home.folder("detached") / "default+night.json"
    record.write_bytes(msgspec.json.encode(("default", "night", Invocation([], "/", {}))))
    assert "threadline followers stop Night" in error_line(rig.run("followers", "rename", "Night", "owl"))
    assert rig.run("followers", "remove", "night").returncode == 0
    assert read_commands(rig.home).readable == {}


def test_logs_follows_a_rotation_and_shows_no_secret(make_rig):
    rig = make_rig()
    assert "no leader has run" in error_line(rig.run("logs"))
    log = rig.home.log_file
    log.write_text("one\ntwo\n")
    assert rig.run("logs", "-n", "1").stdout == "two\n"
    following = rig.spawn(*COMMAND, "logs", "-f")
    eventually(lambda: "two" in rig.output_of(following))
    with log.open("a") as file:
        file.write(f"three {rig.bot.token} \x1b[2J\n")
    log.rename(f"{log}.1")
    log.write_text("four\n")
    eventually(lambda: "four" in rig.output_of(following))
    assert rig.output_of(following) == f"one\ntwo\nthree {rig.bot.id}:<redacted> \ufffd[2J\nfour\n"


@pytest.mark.skipif(not shutil.which("bash"), reason="needs bash")
def test_completion_works_in_bash(make_rig, tmp_path):
    rig = make_rig()
    path = script(tmp_path / "bin", "threadline", f'exec {sys.executable} -m bridge "$@"')

    def complete(*words):
        program = (
            'eval "$(threadline completion bash)"; COMP_WORDS=(threadline "$@"); COMP_CWORD=$#;'
            ' _threadline_completion threadline; echo "${COMPREPLY[@]}"'
        )
        env = rig.environment | {"PATH": f"{path}:{os.environ['PATH']}"}
        return subprocess.check_output(["bash", "-c", program, "bash", *words], env=env, text=True).split()

    assert complete("follow") == ["follower", "followers"]
    assert complete("key", "r") == ["revoke", "rotate"]
    assert complete("send", "--profile", "d") == ["default"]


def test_a_backup_of_a_running_leader_restores_threads_and_keys_and_repeats_no_send(rig, tmp_path):
    bot, backup = StockBot.add(rig, "bot"), tmp_path / "backup"
    rig.sandbox.go_offline()
    bot.call("sendPost", text="waiting at the backup", timeout=0)
    assert rig.run("backup", str(backup)).returncode == 0
    assert "not empty" in error_line(rig.run("backup", str(backup)))
    assert not any(path.stat().st_mode & 0o077 for path in (backup, *backup.glob("*.toml"), *backup.glob("*/*.db")))
    rig.sandbox.go_online()
    rig.owner.say(rig.chat, "after the backup", bot.thread_id)
    assert bot.heard(1) == ["after the backup"]
    settled(rig)
    assert "threadline stop" in error_line(rig.run("restore", str(backup)))

    rig.run("stop")
    shutil.rmtree(rig.home.state / "profiles")
    rig.home.config_file.unlink()
    assert "not a whole backup" in error_line(rig.run("restore", str(tmp_path)))
    assert rig.run("restore", str(backup)).returncode == 0
    rig.start_leader()
    rig.owner.say(rig.chat, "after the restore", bot.thread_id)
    assert bot.heard(1) == ["after the restore"]
    assert "reply_markup" in said(rig, bot.thread_id, "may not have arrived")
    assert texts(rig, bot.thread_id).count("waiting at the backup") == 1


def test_a_detached_follower_that_a_restore_has_forgotten_comes_back(rig, tmp_path):
    assert rig.run("backup", str(tmp_path / "backup")).returncode == 0
    assert rig.run("follower", "--detach", "--name", "night", *AGENT).returncode == 0
    rig.run("stop")
    shutil.rmtree(rig.home.state / "profiles")
    assert rig.run("restore", str(tmp_path / "backup")).returncode == 0
    assert rig.leader is None, "the launcher leaves a stopped leader be"
    rig.start_leader()
    eventually(lambda: rig.call("awaitAgents", instance="test", timeout=0)["agents"], 60)
    log = rig.run("logs", "--name", "night").stdout
    assert log.count("started, as pid") > 1 and "newer than a restored backup" in log


@pytest.mark.skipif(sys.platform != "linux", reason="systemd is Linux's")
def test_a_service_brings_back_the_leader_and_detached_followers(rig, tmp_path):
    calls, units = tmp_path / "calls", tmp_path / "100% $config" / "systemd" / "user"
    path = script(tmp_path / "bin", "systemctl", f'echo "$@" >> {calls}')
    env = {"PATH": f"{path}:{os.environ['PATH']}", "XDG_CONFIG_HOME": str(units.parents[1])}
    try:
        assert (
            rig.run(
                "follower", "--detach", "--name", "night", *AGENT, env={"AGENT_KEY": "kept-for-the-reboot"}
            ).returncode
            == 0
        )
        assert "already running" in error_line(rig.run("follower", "--detach", "--name", "night", *AGENT))
        assert rig.run("service", "install", env=env).returncode == 0
        assert "--user enable --now threadline.service threadline-followers.service" in calls.read_text()
        assert "100%% $config" in (units / "threadline.service").read_text()
        if analyser := shutil.which("systemd-analyze"):
            assert (
                subprocess.run([analyser, "verify", *units.iterdir()], capture_output=True, check=False).returncode == 0
            )

        # A reboot: every process dies, and the services run what their units say.
        [row] = rig.call("listFollowers")
        assert rig.run("launcher", "--stop").returncode == 0
        os.kill(rig.leader.pid, 9)
        eventually(lambda: not rig.leader)
        assert examine(rig)["leader"]["fix"] == "run `systemctl --user start threadline`"
        starts = [
            next(line for line in (units / name).read_text().splitlines() if line.startswith("ExecStart="))
            for name in ("threadline.service", "threadline-followers.service")
        ]
        leader, launcher = (rig.spawn("sh", "-c", f"exec {line.removeprefix('ExecStart=')}") for line in starts)
        eventually(lambda: launcher_pid_file(rig.home).pid == launcher.pid and rig.leader)
        assert rig.leader.pid == leader.pid
        rig.owner.say(rig.chat, "!env", row["thread_id"])
        said(rig, row["thread_id"], "kept-for-the-reboot")
    finally:
        stopped = rig.run("followers", "stop", "night")
    assert stopped.returncode == 0 and not rig.call("listFollowers")[0]["live"]
    assert "was started here with --detach" in error_line(rig.run("followers", "stop", "night"))
    assert rig.run("service", "uninstall", env=env).returncode == 0 and not list(units.iterdir())


@pytest.mark.skipif(sys.platform != "linux", reason="systemd is Linux's")
def test_a_machine_with_no_bot_gets_no_leaders_service(rig, tmp_path):
    """A launcher's key is stored, so the shell that installs or removes the service need not have it."""
    write_private(tmp_path / "attic" / "config.toml", "[projects]")
    path = script(tmp_path / "bin", "systemctl", f'echo "$@" >> {tmp_path / "calls"}')
    env = {"PATH": str(path), "XDG_CONFIG_HOME": str(tmp_path), "THREADLINE_HOME": str(tmp_path / "attic")}
    assert [rig.run("service", action, env=env).returncode for action in ("install", "uninstall")] == [0, 0]
    assert re.findall(r"--now (.*)", (tmp_path / "calls").read_text()) == ["threadline-followers.service"] * 2


def test_a_service_that_cannot_be_enabled_leaves_leaders_starting_on_demand(rig, tmp_path):
    env = {"PATH": str(tmp_path), "XDG_CONFIG_HOME": str(tmp_path), "HOME": str(tmp_path)}
    assert "under your own supervisor" in rig.run("service", "install", env=env).stderr
    with suppress(ProcessLookupError):
        os.kill(rig.leader.pid, 9)
    assert rig.run("send", "hello").returncode == 0


def test_launchd_agents_restart_a_leader_that_failed_and_not_one_that_was_stopped():
    leader, followers = map(plistlib.loads, service.plan({"THREADLINE_HOME": "/a & b"}, "darwin").files.values())
    assert leader["KeepAlive"] == {"SuccessfulExit": False} and leader["RunAtLoad"] and followers["RunAtLoad"]
    assert leader["ProgramArguments"][-3:] == ["service", "run", "leader"]
    assert followers["EnvironmentVariables"] == {"THREADLINE_HOME": "/a & b"}
