"""The launcher, from the chat alone, with real processes and repositories."""

import os
import signal
import subprocess
import sys
import time
from pathlib import Path
from string import Template

import psutil
import pytest

from bridge.follower.launcher.background import launcher_pid_file
from bridge.sandbox.rig import COMMAND, eventually
from tests.support import error_line, follower_row, leader_thread, said, texts

SCRIPTED = [sys.executable, "-m", "bridge.sandbox.scripted_agent"]
GIT = {"GIT_CONFIG_GLOBAL": os.devnull, "GIT_CONFIG_NOSYSTEM": "1"}


@pytest.fixture
def shop(tmp_path):
    """Its `bridge` would be run by a `python -m bridge…` that started there."""
    (folder := tmp_path / "code" / "shop" / "bridge").mkdir(parents=True)
    (folder / "__init__.py").write_text("raise SystemExit('the repository chose the command')")
    script = "git init -qb main && git add . && git -c user.name=a -c user.email=a@example.org commit -qm first"
    subprocess.run(script, shell=True, cwd=folder.parent, env=os.environ | GIT, check=True)
    return folder.parent


def offered(rig):
    """Asks until the menu has the project."""

    def has_project():
        asked = rig.owner.say(rig.chat, "/agent", thread := leader_thread(rig))["message_id"]
        rig.sandbox.wait_for(lambda: rig.chat.sent_by_bots(thread)[-1]["message_id"] > asked)
        time.sleep(0.2)
        return "shop" in str(rig.chat.sent_by_bots(leader_thread(rig)))

    eventually(has_project, 30)


def test_agents_share_the_room_outlive_kills_and_close_without_loss(rig, shop):
    rig.config |= {"agents": {"commands": {"bot": SCRIPTED}}, "projects": {"max_running": 1}}
    rig.write_config()
    assert rig.run("projects", "add", str(shop.parent), env=GIT | {"AGENT_KEY": "from-the-shell"}).returncode == 0
    assert "already running" in error_line(rig.run("launcher"))
    offered(rig)
    rig.owner.say(rig.chat, "/agent shop bot @fix !env", leader_thread(rig))
    first = eventually(lambda: next((each for each in rig.call("listFollowers") if each["pid"]), None), 30)
    name, thread = first["name"], eventually(lambda: follower_row(rig, first["name"])["thread_id"])
    said(rig, thread, "from-the-shell", timeout=30)

    launcher = launcher_pid_file(rig.home)
    os.kill(killed := launcher.pid, signal.SIGKILL)
    eventually(lambda: launcher.pid not in (killed, None), 30)
    rig.owner.say(rig.chat, "/agent shop bot second", leader_thread(rig))
    eventually(lambda: not follower_row(rig, name)["live"], 30)
    assert rig.run("logs", "--name", name).stdout.count("started, as pid") == 1, "it was adopted, and then parked"
    rig.owner.say(rig.chat, "awake again", thread)
    said(rig, thread, "“awake again”", timeout=60)

    os.kill(follower_row(rig, name)["pid"], signal.SIGKILL)
    said(rig, thread, "its process was killed")
    (secret := shop.with_name("shop.worktrees") / "fix" / "notes.txt").write_text("mine")
    rig.owner.say(rig.chat, "/close", thread)
    question = said(rig, thread, "notes.txt", timeout=30)
    assert secret.exists()
    rig.owner.tap(rig.chat, question, "Delete it, and lose these")
    said(rig, thread, "merged branch fix are removed", timeout=30)
    assert [each.name for each in shop.parent.iterdir()] == ["shop"]
    assert "has stopped" in rig.run("launcher", "--stop").stderr
    assert not any(each["live"] for each in rig.call("listFollowers"))
    assert not any("from-the-shell" in (text or "") for text in texts(rig, leader_thread(rig)))


def test_another_machine_starts_agents_with_only_its_key_and_a_failed_start_leaves_nothing(rig, shop, tmp_path):
    issued = rig.run_json("key", "add", "attic", "--launcher")
    (home := tmp_path / "attic").mkdir()
    config = f"[projects]\nroots = ['{shop}']\n[agents.commands]\nbot = {SCRIPTED}\nbroken = ['false']\n"
    (home / "config.toml").write_text(config)
    env = GIT | {"THREADLINE_HOME": str(home), "THREADLINE_URL": f"{issued['base_url']}/bot{issued['key']}"}
    # With `stdout` it starts from cold, and so the system shows this environment as its own.
    launcher = rig.spawn(
        *COMMAND, "launcher", env=env | {"TELEGRAM_BOT_TOKEN": rig.bot.token}, stdout=subprocess.DEVNULL
    )
    eventually(lambda: "started, as pid" in rig.output_of(launcher), 30)
    offered(rig)
    rig.owner.say(rig.chat, "/agent shop broken @oops hello", leader_thread(rig))
    said(rig, leader_thread(rig), "exited with status 1", timeout=30)
    eventually(lambda: not rig.call("listFollowers"))
    assert [each.name for each in shop.parent.iterdir()] == ["shop"]
    rig.owner.say(rig.chat, "/agent shop bot hello", leader_thread(rig))
    thread = eventually(lambda: next((each["thread_id"] for each in rig.call("listFollowers")), None))
    said(rig, thread, "“hello”", timeout=30)
    [fork_server] = psutil.Process(launcher.pid).children()
    for process in (fork_server.parent(), fork_server, *fork_server.children()):
        assert not any(secret in str(process.environ()) for secret in (rig.bot.token, issued["key"]))
    # As `--stop` does, only faster. A launcher that one of these ended would be taken for killed, and come back.
    while launcher.poll() is None:
        launcher.terminate()
        time.sleep(0.001)
    assert launcher.returncode == 0
    eventually(lambda: not rig.call("listFollowers")[0]["live"])


def test_what_the_first_release_recorded_is_started_by_its_unit_and_even_with_no_fork_server(rig, tmp_path):
    """Commit ed0c40b wrote the record, in which only the paths and the token have been replaced."""
    written = Template(Path(__file__).with_name("detached-0.1.0.json").read_text())
    record = written.substitute(python=sys.executable, folder=tmp_path, home=rig.home.state, token=rig.bot.token)
    (rig.home.folder("detached") / "default+night.json").write_text(record)
    assert rig.run("service", "run", "followers").returncode == 0
    eventually(lambda: rig.call("awaitAgents", instance="test", timeout=0)["agents"], 30)
    row, [fork_server] = follower_row(rig, "Night"), psutil.Process(launcher_pid_file(rig.home).pid).children()
    assert psutil.Process(row["pid"]).parent() == fork_server
    fork_server.kill()
    eventually(lambda: fork_server.status() == psutil.STATUS_ZOMBIE)
    rig.owner.say(rig.chat, "/restart", row["thread_id"])
    eventually(lambda: follower_row(rig, "Night")["pid"] not in (row["pid"], None), 30)
    rig.owner.say(rig.chat, "!env", row["thread_id"])
    assert "TELEGRAM_BOT_TOKEN" not in str(said(rig, row["thread_id"], "AGENT_KEY", timeout=30))


def test_a_failed_first_start_in_a_terminal_leaves_no_name(rig):
    assert rig.run("follower", "--name", "broken", "--", "false").returncode == 1
    assert rig.call("listFollowers") == []
