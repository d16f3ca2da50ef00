"""Which folders and commands the chat may choose, and what closing may delete."""

import os
import subprocess

import pytest
from msgspec.structs import replace

from bridge.errors import ThreadlineError
from bridge.follower.launcher.catalog import Machine
from bridge.follower.launcher.environment import store_environment
from bridge.follower.launcher.folders import close_folder, open_folder
from bridge.follower.launcher.roots import add_root, remove_root
from bridge.follower.launcher.worktrees import INCOMPLETE
from bridge.home import Home, write_private
from bridge.protocol.launching import AgentRecord, Ending, Goal
from bridge.sandbox.rig import eventually

IDENTITY = {f"GIT_{who}_{what}": "a" for who in ("AUTHOR", "COMMITTER") for what in ("NAME", "EMAIL")}
SHELL = {"PATH": os.environ["PATH"], "GIT_CONFIG_GLOBAL": os.devnull, "GIT_CONFIG_NOSYSTEM": "1"} | IDENTITY
TOKEN = "123456:" + "a" * 35


def sh(folder, script):
    return subprocess.check_output(script, shell=True, cwd=folder, env=SHELL, text=True)


@pytest.fixture
def shop(tmp_path):
    (folder := tmp_path / "code" / "shop").mkdir(parents=True)
    sh(folder, "git init -qb main; echo .env > .gitignore; echo a > a; git add .; git commit -qm first")
    return folder


@pytest.fixture
def machine(shop):
    home = Home.find()
    commands = "bot = ['true']\nown = ['./agent']\nplanted = ['planted']"
    write_private(home.config_file, f"[projects]\nroots = ['{shop.parent}']\n[agents.commands]\n{commands}")
    write_private(shop / "bin" / "planted", "#!/bin/sh", mode=0o700)
    store_environment(home, SHELL | {"PATH": f".::{shop}/bin:{SHELL['PATH']}", "TELEGRAM_BOT_TOKEN": TOKEN})
    return Machine.read(home)


def record(shop, branch="fix", agent="bot"):
    return AgentRecord(1, "shop", agent, str(shop), branch, Goal.CLOSED, 0, True)


def test_only_a_configured_agent_starts_and_only_below_a_root_on_a_plain_branch(shop, machine, tmp_path):
    sh(tmp_path, "git init -q outside; ln -s ../outside code/link")
    machine = Machine.read(Home.find())
    assert machine.projects == [shop] and TOKEN not in str(machine.environment)
    refused = [record(shop.parent / path, "") for path in ("link", "../outside", "shop/bin")]
    refused += [record(shop, agent=agent) for agent in ("own", "planted", "true")]
    refused += [record(shop, branch) for branch in ("--force", "../x", "a/../../x", "/x", "@{-1}", "HEAD", "a\nb")]
    sh(shop, "git tag v1; git update-ref refs/remotes/origin/main HEAD")
    refused += [record(shop, branch) for branch in ("v1", "origin/main", "refs/heads/new")]
    for each in refused:
        with pytest.raises(ThreadlineError):
            open_folder(each, machine)
    assert sorted(each.name for each in shop.parent.iterdir()) == ["link", "shop"]


def test_a_worktree_runs_nothing_of_the_repositorys_and_is_made_again_if_that_was_cut_short(shop, machine, tmp_path):
    write_private(shop / ".git" / "hooks" / "post-checkout", f"#!/bin/sh\ntouch {tmp_path}/ran", mode=0o700)
    sh(shop, f"echo '* filter=x' > .git/info/attributes; git config filter.x.smudge 'touch {tmp_path}/ran; cat'")
    folder = open_folder(wanted := record(shop, "feat/tax"), machine)
    sh(shop, f"git worktree lock --reason '{INCOMPLETE}' {folder}; rm {folder}/a {folder}/.git")
    assert open_folder(wanted, machine) == folder and (folder / "a").exists() and not (tmp_path / "ran").exists()
    assert "fix-2 works there" in close_folder(wanted, machine, ["fix-2"]).news
    for _ in range(2):
        assert close_folder(wanted, machine, []).ending == Ending.CLOSED
    assert list(shop.parent.iterdir()) == [shop] and sh(shop, "git branch") == "* main\n"


def test_a_checkout_that_outlives_its_launcher_is_waited_for(shop, machine, tmp_path):
    folder, began, ended = shop.with_name("shop.worktrees") / "fix", tmp_path / "began", tmp_path / "ended"
    sh(shop, "echo 'a filter=slow' > .git/info/attributes; git branch fix")
    slow = f"filter.slow.smudge=touch {began}; sleep 0.5; cat; touch {ended}"
    add = ["git", "-c", slow, "worktree", "add", "--lock", "--reason", INCOMPLETE, folder, "fix"]
    with subprocess.Popen(add, cwd=shop, env=SHELL):
        eventually(began.exists)
        assert open_folder(record(shop), machine) == folder and ended.exists()
    assert sh(folder, "git status --short; cat a") == "a\n"


@pytest.mark.parametrize(
    ("work", "words"),
    [
        ("echo b >> a", "1 uncommitted change: a"),
        ("echo b > .env", "1 ignored file: .env"),
        ("git update-index --assume-unchanged a; echo b >> a", "1 ignored file: a"),
        ("git commit -qm more --allow-empty", "1 commit not merged"),
        ("git checkout -q --detach; git commit -qm more --allow-empty", "1 commit on no branch"),
        ("GIT_SEQUENCE_EDITOR='echo break >' git rebase -qi HEAD", "a rebase that is not finished"),
        ('git -c protocol.file.allow=always submodule -q add "$PWD"/../../shop lib', "copies of the submodules"),
    ],
)
def test_closing_deletes_only_what_the_owner_was_shown(shop, machine, work, words):
    sh(folder := open_folder(wanted := record(shop), machine), f"{work}; mkdir notes; touch notes/one")
    asked = close_folder(wanted, machine, [])
    assert asked.ending == Ending.NOT_CLOSED and words in asked.news
    (folder / "notes" / "two").touch()
    again = close_folder(replace(wanted, agreed_losses=asked.losses), machine, [])
    assert again.ending == Ending.NOT_CLOSED and folder.exists()
    assert close_folder(replace(wanted, agreed_losses=again.losses), machine, []).ending == Ending.CLOSED
    assert not folder.exists() and ("fix" in sh(shop, "git branch")) == ("not merged" in words)


def test_editing_the_roots_keeps_the_file_as_it_was_written(tmp_path):
    written = b'# mine\r\n[Projects]\r\nRoots = ["/srv"]  # work\r\n'
    (config := tmp_path / "config.toml").write_bytes(written)
    assert add_root(config, tmp_path) == add_root(config, tmp_path / ".")
    assert config.read_bytes().count(b",") == 1
    remove_root(config, tmp_path)
    assert config.read_bytes() == written
