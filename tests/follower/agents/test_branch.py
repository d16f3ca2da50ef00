import os
import subprocess

import pytest

from bridge.cards.events import Agent, Text
from bridge.follower.agents.metering.branch import BranchWatcher, branch_of


def git(folder, *arguments):
    command = ["git", "-c", "user.name=test", "-c", "user.email=test@example.com", *arguments]
    environment = {"PATH": os.environ["PATH"], "GIT_CONFIG_NOSYSTEM": "1"}
    return subprocess.check_output(command, cwd=folder, env=environment, text=True).strip()


@pytest.fixture
def shop(tmp_path):
    git(tmp_path, "init", "-q", "-b", "fix/tax", "shop")
    git(tmp_path / "shop", "commit", "-q", "--allow-empty", "-m", "Start")
    return tmp_path / "shop"


def test_a_subfolder_a_worktree_and_a_detached_head(shop, tmp_path):
    (shop / "src").mkdir()
    git(shop, "worktree", "add", "-q", "-b", "größe", "../other")
    assert (branch_of(shop / "src"), branch_of(tmp_path / "other")) == ("fix/tax", "größe")
    (tmp_path / "other" / ".git").write_text("gitdir: ../shop/.git/worktrees/other\n")
    git(shop, "checkout", "-q", "--detach")
    assert branch_of(tmp_path / "other") == "größe"
    assert branch_of(shop) == f"detached at {git(shop, 'rev-parse', '--short=7', 'HEAD')}"


def test_a_head_that_cannot_be_read_gives_no_branch(tmp_path):
    for content in (b"", b"gitdir: gone", b"gitdir: \0\xff"):
        (tmp_path / ".git").write_bytes(content)
        assert branch_of(tmp_path) == ""
    (tmp_path / ".git").write_text("gitdir: .")
    os.mkfifo(tmp_path / "HEAD")
    assert branch_of(tmp_path) == ""


def test_the_agent_is_described_again_when_its_branch_changes(shop):
    watcher, row = BranchWatcher(shop), Text("hello")
    assert watcher.with_branch((Agent(model="m"), row)) == (Agent(model="m", branch="fix/tax"), row)
    assert watcher.with_branch((row,)) == (row,)
    git(shop, "checkout", "-q", "-b", "next")
    assert watcher.with_branch(()) == (Agent(model="m", branch="next"),)
