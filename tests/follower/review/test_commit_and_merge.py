import os
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from bridge.errors import ThreadlineError
from bridge.follower.review import commit, merge
from bridge.sandbox.rig import eventually
from tests.follower.review.fake_thread import FakeThread
from tests.follower.review.scratch_repository import Scratch


@pytest.fixture
def shop(tmp_path):
    return Scratch.create(
        tmp_path / "shop", {"tax.py": "rate = 1\n", "cart.py": "items = []\n", ".gitignore": "*.log\n"}
    )


@pytest.fixture
def worktree(shop, tmp_path):
    shop.git("worktree", "add", "-q", "-b", "fix", tmp_path / "fix")
    return Scratch(tmp_path / "fix")


def test_a_commit_has_what_the_owner_saw_and_no_secret_or_huge_file(shop, monkeypatch):
    monkeypatch.setattr(commit, "MAX_NEW_FILE_BYTES", 100)
    shop.write({"tax.py": "rate = 2\n", "a/*.py": "", ".env": "A=b", "big": "x" * 101, "k.py": f"'ghp_{'a1' * 12}'"})
    shop.git("add", ".env")

    def edit_and_agree():
        shop.write({"tax.py": "rate = 3\n", "later.py": ""})
        return "Commit"

    said = FakeThread(shop.folder / "a").send("/commit", "diff", edit_and_agree)

    assert "+ rate = 2" in said
    assert all(why in said for why in ("named like a secret", "MiB", "line 1 looks like a secret"))
    assert shop.git("show", "--name-only", "--format=%an: %s") == "Owner: Add *.py and update tax.py\n\na/*.py\ntax.py"
    assert shop.git("show", "HEAD:tax.py") == "rate = 2"
    assert shop.git("status", "--short") == " M tax.py\n?? .env\n?? big\n?? k.py\n?? later.py"


def test_a_first_commit_takes_a_file_that_was_left_out_when_asked(tmp_path):
    new = Scratch.create(tmp_path / "new", {})
    new.write({"test.pem": "x"})
    thread = FakeThread(new.folder)

    thread.send("/commit #1 $(a) <b>", "Include", "Commit")

    assert new.git("show", "--name-only", "--format=%s") == "#1 $(a) <b>\n\ntest.pem"
    assert thread.send("/commit") == "There is nothing to commit."


@pytest.mark.parametrize("typed", ["-m “Fix it”", "-am 'Fix it'", '—message "Fix it"', "“Fix it”"])
def test_a_message_may_be_given_as_to_git(shop, typed):
    shop.write({"tax.py": "rate = 2\n"})

    assert "<blockquote>Fix it<" in FakeThread(shop.folder).send(f"/commit {typed}", "Cancel")


def test_a_secret_that_is_added_to_a_tracked_file_is_pointed_out(shop):
    shop.write({"tax.py": f"key = 'ghp_{'a1' * 12}'\n"})

    assert "adds what looks like a secret" in FakeThread(shop.folder).send("/commit", "Cancel")


def test_a_hook_that_fails_or_hangs_leaves_the_index_as_it_was(shop, monkeypatch):
    shop.write({"tax.py": "staged\n"})
    shop.git("add", "tax.py")
    shop.write({"tax.py": "unstaged\n", "new.py": ""})
    index, head, thread = (
        (shop.folder / ".git/index").read_bytes(),
        shop.git("rev-parse", "HEAD"),
        FakeThread(shop.folder),
    )

    shop.hook("pre-commit", "git add -A; echo 'lint: <bad>' >&2; exit 1")
    assert "lint: &lt;bad&gt;" in thread.send("/commit", "Commit")
    shop.hook("pre-commit", "sleep 60")
    monkeypatch.setattr(commit, "SECONDS", 0.1)
    assert "Nothing was committed: git was ended after 0.1 s" in thread.send("/commit", "Commit")

    assert ((shop.folder / ".git/index").read_bytes(), shop.git("rev-parse", "HEAD")) == (index, head)


def test_a_commit_that_someone_else_makes_meanwhile_is_not_taken_for_ours(shop):
    shop.write({"tax.py": "rate = 2\n"})
    shop.git("add", "tax.py")
    shop.hook("pre-commit", "git update-ref HEAD $(git commit-tree -p HEAD -m Theirs HEAD:)")

    assert "Nothing was committed" in FakeThread(shop.folder).send("/commit", "Commit")
    assert shop.git("status", "--short") == "M  tax.py"


def kill_in_hook(scratch, hook, then, command):
    """Runs the command in a process of its own, which the hook kills. `then` is the rest of the hook."""
    scratch.hook(
        hook, f'[ "$VICTIM" ] || exit 0; kill -9 $VICTIM 2>&- && while kill -0 $VICTIM 2>&-; do :; done; {then}'
    )
    program = (
        f"import os; from {FakeThread.__module__} import *; FakeThread(Path(), VICTIM=str(os.getpid())).send{command}"
    )
    source = {"PYTHONPATH": str(Path(__file__).parents[3]), "TMPDIR": str(scratch.folder.parent)}
    killed = subprocess.run(
        [sys.executable, "-c", f"from pathlib import Path; {program}"], cwd=scratch.folder, env=os.environ | source
    )
    assert killed.returncode == -signal.SIGKILL


def test_a_kill_just_after_a_commit_leaves_no_index_behind(shop):
    shop.write({"tax.py": "rate = 2\n"})

    kill_in_hook(shop, "post-commit", "sleep 60", ("/commit", "Commit"))

    eventually(lambda: not shop.git("--no-optional-locks", "status", "--short"))


def test_a_merge_that_has_begun_is_finished_though_we_are_killed(shop, worktree):
    worktree.commit({"tax.py": "rate = 2\n"})

    kill_in_hook(worktree, "reference-transaction", "echo at work", ("/merge", "Merge"))

    eventually(lambda: shop.git("rev-parse", "main") == shop.git("rev-parse", "fix"))
    assert shop.git("--no-optional-locks", "status", "--short") == ""


@pytest.mark.parametrize("failure", ["exit 1", "kill -9 $PPID"])
def test_a_merge_that_git_leaves_half_written_says_so_and_can_be_finished(shop, worktree, failure):
    worktree.commit({".gitattributes": "z filter=large", "new.py": "", "tax.py": "rate = 2\n", "z": "z"})
    for name, value in (("smudge", failure), ("clean", "cat"), ("required", "true")):
        shop.git("config", f"filter.large.{name}", value)
    shop.write({"cart.py": "mine\n"})
    thread = FakeThread(worktree.folder)

    with pytest.raises(ThreadlineError, match=r"(?s)3 files there.*merged content"):
        thread.send("/merge", "Merge")
    assert not shop.git("diff", "--cached")
    shop.git("config", "filter.large.smudge", "cat")
    (shop.folder / ".git/index.lock").unlink(missing_ok=True)
    thread.send("/merge", "Merge")

    assert shop.git("rev-parse", "main") == shop.git("rev-parse", "fix")
    assert shop.git("status", "--short") == " M cart.py"


@pytest.mark.skipif(not shutil.which("ssh-keygen"), reason="needs ssh-keygen")
def test_commits_are_signed_and_a_locked_key_fails_at_once(shop, worktree, tmp_path):
    for name, passphrase in (("locked", "a passphrase"), ("open", "")):
        subprocess.run(["ssh-keygen", "-qa1", "-t", "ed25519", "-N", passphrase, "-f", tmp_path / name], check=True)
    shop.commit({"cart.py": "moved on\n"})
    for name, value in (("gpg.format", "ssh"), ("commit.gpgSign", "yes"), ("user.signingKey", tmp_path / "locked")):
        shop.git("config", name, value)
    worktree.write({"tax.py": "rate = 2\n"})
    thread = FakeThread(worktree.folder)

    assert "passphrase" in thread.send("/commit", "Commit")
    shop.git("config", "user.signingKey", tmp_path / "open")
    thread.send("/merge", "Commit them", "Commit", "Merge")

    assert all("SSH SIGNATURE" in shop.git("cat-file", "commit", each) for each in ("main", "main^2"))


def test_commit_says_why_not(shop):
    thread = FakeThread(shop.folder)
    shop.write({"tax.py": "rate = 2\n"})

    with pytest.raises(ThreadlineError, match="has moved"):
        thread.send("/commit", lambda: shop.git("switch", "-qc", "other") or "Commit")
    shop.git("switch", "-q", "--detach")
    with pytest.raises(ThreadlineError, match="on no branch"):
        thread.send("/commit")
    shop.git("rebase", "--autostash", "--root", "--exec", "false", check=False)
    with pytest.raises(ThreadlineError, match=r"rebase is under way.*/sh git rebase --abort"):
        thread.send("/commit")
    with pytest.raises(ThreadlineError, match="not in a git repository"):
        FakeThread(shop.folder.parent).send("/commit")
    with pytest.raises(ThreadlineError, match="git is not installed"):
        FakeThread(shop.folder, PATH=str(shop.folder)).send("/merge")


def test_a_merge_keeps_uncommitted_work_on_both_sides(shop, worktree):
    worktree.commit({"tax.py": "rate = 2\n"})
    worktree.write({"notes": "mine"})
    shop.commit({"other.py": ""})
    shop.write({"cart.py": "staged\n"})
    shop.git("add", "cart.py")

    assert "/close" in FakeThread(worktree.folder).send("/merge", "without", "Merge")

    assert (shop.folder / "tax.py").read_text() == "rate = 2\n"
    assert shop.git("log", "-1", "--format=%s") == "Merge branch 'fix' into main"
    assert (shop.git("status", "--short"), worktree.git("status", "--short")) == ("M  cart.py", "?? notes")


@pytest.mark.parametrize("name", ["tax.py", "ignored.log"])
def test_a_merge_overwrites_nothing(shop, worktree, name):
    worktree.write({name: "theirs"})
    worktree.git("add", "-f", name)
    worktree.commit({})
    shop.write({name: "mine"})
    shop.git("config", "merge.autoStash", "true")

    with pytest.raises(ThreadlineError, match=f"(?s)Nothing was merged.*{name}"):
        FakeThread(worktree.folder).send("/merge", "Merge")

    assert (shop.folder / name).read_text() == "mine"
    assert shop.git("rev-list", "--count", "main") == "1"


def test_a_conflict_changes_nothing_and_is_handed_to_the_agent(shop, worktree):
    shop.commit({"tax.py": "rate = 2\n"})
    worktree.commit({"tax.py": "rate = 3\n"})
    thread, refs = FakeThread(worktree.folder), shop.git("show-ref")

    assert "<code>tax.py</code>" in thread.send("/merge", "Ask the agent")
    assert (shop.git("show-ref"), shop.git("status", "--short"), worktree.git("status", "--short")) == (refs, "", "")
    assert "merge `main` into this branch" in thread.prompts[0]

    worktree.git("merge", "main", check=False)
    with pytest.raises(ThreadlineError, match="not resolved"):
        thread.send("/commit")
    worktree.write({"tax.py": "rate = 5\n"})
    worktree.git("add", "tax.py")
    assert "/merge" in thread.send("/commit", "Commit")
    thread.send("/merge", "Merge")
    assert shop.git("rev-parse", "main") == shop.git("rev-parse", "fix")
    assert "already has every commit" in thread.send("/merge")


def test_a_merge_goes_to_the_recorded_branch_wherever_the_project_is_now(shop, worktree, monkeypatch):
    shop.git("config", "branch.fix.threadlineBase", "main")
    shop.git("switch", "-qc", "elsewhere")
    worktree.commit({"tax.py": "rate = 2\n"})
    thread = FakeThread(worktree.folder)

    with pytest.raises(ThreadlineError, match="has moved"):
        thread.send("/merge", lambda: worktree.commit({"unseen.py": ""}) or "Merge")
    thread.send("/merge", "Merge")

    assert shop.git("rev-parse", "main") == shop.git("rev-parse", "fix") != shop.git("rev-parse", "HEAD")
    with pytest.raises(ThreadlineError, match="alone"):
        thread.send("/merge elsewhere")
    with pytest.raises(ThreadlineError, match="not in a worktree"):
        FakeThread(shop.folder).send("/merge")
    monkeypatch.setattr(merge, "OLDEST_GIT", (99, 0))
    with pytest.raises(ThreadlineError, match=r"needs git 99\.0 or later"):
        thread.send("/merge")
