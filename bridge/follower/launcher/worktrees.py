"""Makes and removes the worktree of an agent that was given a branch. Each step is safe to repeat after a kill."""

import os
import shutil
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

import psutil  # type: ignore[import-untyped]
from msgspec import Struct

from bridge import backoff
from bridge.errors import ThreadlineError
from bridge.follower.review.git import BASE_SETTING, Git

CHECKOUT_SECONDS = 1800.0
# A worktree is locked with this reason while it is being made or removed, when it holds nothing of anyone's.
INCOMPLETE = "Threadline has not finished making or removing it"
# `core.hooksPath` often names a folder of tracked files.
_NO_HOOKS = {"GIT_CONFIG_COUNT": "1", "GIT_CONFIG_KEY_0": "core.hooksPath", "GIT_CONFIG_VALUE_0": os.devnull}


class Listed(Struct, frozen=True):
    folder: Path
    branch: str
    # The reason, if it is locked.
    lock: str | None


def worktrees_folder(project: Path) -> Path:
    """Beside the project, so that neither git nor a test runner finds it from there."""
    return project.parent / f"{project.name}.worktrees"


class Worktree:
    def __init__(self, project: Path, branch: str, environment: Mapping[str, str]) -> None:
        self.git = Git(project, environment).with_variables(**_NO_HOOKS)
        self.branch = branch
        self.ref = f"refs/heads/{branch}"
        # Git's rules for names allow no part such as `..`, so this stays inside.
        self.folder = worktrees_folder(project) / branch

    def check_name(self) -> None:
        """`--branch` would take `@{-1}` for the branch before this one."""
        is_plain = self.branch.isprintable() and self.branch not in ("HEAD", "@") and self.branch[0] not in "-+"
        if not (is_plain and self.git.succeeds("check-ref-format", self.ref)):
            raise ThreadlineError(f"{self.branch!r} cannot be the name of a branch; try one like fix-tax")

    def listed(self) -> Listed | None:
        """As git has it. Its agent may have moved it to another branch."""
        return next((each for each in self._all() if each.folder == self.folder), None)

    def base(self) -> str:
        """What the branch was made from. Empty unless it was made here."""
        return self.git.text("config", "--get", BASE_SETTING.format(branch=self.branch), ok=(0, 1))

    def open(self, roots: list[Path]) -> Path:
        """The folder in which the branch is checked out, which is made if there is none."""
        self.check_name()
        if self.folder.resolve() != self.folder:
            raise ThreadlineError(f"{self.folder} is behind a link, so no worktree is made there")
        if ours := self.listed():
            if ours.lock != INCOMPLETE and self.folder.exists():
                return self.folder
            self.remove()
        if other := next((each.folder for each in self._all() if each.branch == self.branch), None):
            if not (other.exists() and any(other.resolve().is_relative_to(root) for root in roots)):
                raise ThreadlineError(f"{self.branch} is checked out in {other}, which is not below one of the roots")
            return other
        if self.folder.exists() and any(self.folder.iterdir()):
            raise ThreadlineError(f"{self.folder} is in the way; move it, or choose another branch")
        if not self.git.commit(self.ref):
            self._make_branch()
        self._add()
        return self.folder

    def remove(self) -> None:
        """Whatever it holds."""
        if (listed := self.listed()) is None:
            return
        if listed.lock == INCOMPLETE:
            # A killed launcher's git goes on. If it then failed, it would delete what had taken the folder's place.
            backoff.wait_for(lambda: not self._is_being_checked_out(), CHECKOUT_SECONDS)
        elif listed.lock is None:
            self.git.run("worktree", "lock", "--reason", INCOMPLETE, self.folder)
        # Git would refuse a folder that an earlier try had half removed.
        if self.folder.exists():
            shutil.rmtree(self.folder)
        self.git.run("worktree", "remove", "--force", "--force", self.folder)
        top = worktrees_folder(self.git.folder)
        with suppress(OSError):
            for parent in self.folder.relative_to(top).parents[:-1]:
                (top / parent).rmdir()
            if [each.name for each in top.iterdir()] == [".gitignore"]:
                shutil.rmtree(top)

    def unmerged_commits(self) -> list[str]:
        """Those of its branch that neither its base nor the project's own folder has."""
        if not self.git.commit(self.ref):
            return []
        base = self.base()
        merged_into = [commit for commit in (self.git.commit(), base and self.git.commit(base)) if commit]
        return self.git.text("rev-list", self.ref, "--not", *merged_into, "--").split()

    def delete_branch_if_merged(self) -> bool:
        """Only if it was made here. Git itself refuses one that is checked out."""
        is_merged = bool(self.base()) and not self.unmerged_commits()
        return is_merged and self.git.succeeds("branch", "--delete", "--force", "--", self.branch)

    def _is_being_checked_out(self) -> bool:
        commands = (process.info["cmdline"] or () for process in psutil.process_iter(["cmdline"]))
        return any(INCOMPLETE in words and str(self.folder) in words for words in commands)

    def _make_branch(self) -> None:
        """From the project's present commit, unless one remote has a branch of that name."""
        if not (head := self.git.commit()):
            raise ThreadlineError(f"{self.git.folder} has no commit yet, so no branch can be made from it")
        # A branch named `origin/main` or `v1.0` would make that name mean two things in the owner's own commands.
        if self.git.commit(self.branch) or self.branch.startswith("refs/"):
            raise ThreadlineError(f"{self.branch} names a tag, a commit or a remote's branch; choose another name")
        remotes = self.git.text("for-each-ref", "--format=%(refname)", f"refs/remotes/*/{self.branch}").split()
        start = remotes[0] if len(remotes) == 1 else head
        setting = BASE_SETTING.format(branch=self.branch)
        self.git.run("config", setting, self.git.branch() or head)
        try:
            self.git.run("branch", "--", self.branch, start)
        except ThreadlineError:
            self.git.run("config", "--unset", setting)
            raise

    def _add(self) -> None:
        top = worktrees_folder(self.git.folder)
        with suppress(FileExistsError):
            top.mkdir()
            # The folder above the project may be in a repository too.
            (top / ".gitignore").write_text("*\n")
        add = ("worktree", "add", "--quiet", "--lock", "--reason", INCOMPLETE, "--", self.folder, self.branch)
        self.git.run(*without_own_filters(self.git), *add, seconds=CHECKOUT_SECONDS)
        self.git.run("worktree", "unlock", self.folder)

    def _all(self) -> list[Listed]:
        found = []
        for block in self.git.text("worktree", "list", "--porcelain").strip().split("\n\n"):
            facts = dict(line.partition(" ")[::2] for line in block.split("\n"))
            branch = facts.get("branch", "").removeprefix("refs/heads/")
            found.append(Listed(Path(facts.get("worktree", "")), branch, facts.get("locked")))
        return found


def without_own_filters(git: Git) -> list[str]:
    """Options that turn off the filters in a repository's own config. The user's, such as Git LFS, still run."""
    found = git.fields("config", "-z", "--show-scope", "--name-only", "--get-regexp", r"^filter\.", ok=(0, 1))
    own = (name for scope, name in zip(found[::2], found[1::2], strict=True) if scope in ("local", "worktree"))
    return [word for name in own for word in ("-c", f"{name}=")]
