"""/merge takes a worktree's commits to the branch that it came from.

The merge is worked out in git's object store, away from any folder. The one step that changes anything is a
fast-forward, which git refuses if it would overwrite uncommitted work, and finishes even if this process is killed.
If git itself stops half-way, the next merge goes on from the files that it had written.
"""

import re
from functools import partial
from html import escape
from pathlib import Path

from bridge.errors import ThreadlineError
from bridge.follower.review.commit import UNATTENDED_SIGNING, is_dirty, offer_commit
from bridge.follower.review.diff_page import totals
from bridge.follower.review.diff_view import file_list, listed, show_diff
from bridge.follower.review.git import Git, GitError, nul_separated
from bridge.follower.review.patches import PATCH_OPTIONS, read_patch, shown_path
from bridge.follower.review.questions import CANCEL, ask_with_diff, under_way
from bridge.follower.review.workspace import Commands
from bridge.protocol.declarations import OnCommand
from bridge.protocol.views import View
from bridge.text import plural, visible

# The first whose merge-tree does a real merge.
OLDEST_GIT = (2, 38)
# Long, since a checkout that is stopped leaves some files changed and others not.
CHECKOUT_SECONDS = 1800.0
MERGE, HAND_OVER = "Merge", "Ask the agent to resolve it"
COMMIT_FIRST, LEAVE_UNCOMMITTED = "Commit them first", "Merge without them"
RESOLVE = (
    "Merging this branch into `{base}` conflicts. In this folder, merge `{base}` into this branch, resolve the "
    "conflicts so that the purpose of both sides is kept, check the result, and commit. Do not change `{base}` itself."
)

_CONFLICT_STATUS = 1


class Merge(Commands):
    @OnCommand("merge", "Merge this worktree into the branch that it came from")
    def _merge(self, words: str) -> None:
        if words:
            raise ThreadlineError("Send /merge alone. It always goes to the branch that this worktree came from.")
        git = self.workspace.git.at(self.workspace.git.top())
        with self.workspace.turns.held("merge"):
            branch, base = _branches(git)
        if is_dirty(git) and not self._settle_uncommitted(git, base):
            return
        ours, theirs = _tips(git, branch, base)
        if not (count := int(git.text("rev-list", "--count", f"{theirs}..{ours}"))):
            self.workspace.say(f"{base} already has every commit of {branch}. /close ends this agent.")
            return
        merged = git.fields(
            "merge-tree", "--write-tree", "-z", "--name-only", "--no-messages", theirs, ours, ok=(0, _CONFLICT_STATUS)
        )
        if not merged:
            raise GitError(f"git could not merge {branch} into {base}.")
        tree, *conflicts = merged
        if conflicts:
            self._offer_hand_over(base, conflicts)
        elif self._agrees(git, f"Merge {plural(count, 'commit')} into {_code(base)}?", theirs, tree):
            with self.workspace.turns.held("merge"):
                if _tips(git, *_branches(git)) != (ours, theirs):
                    raise ThreadlineError(
                        "A branch has moved since you were asked, so nothing was merged. Send /merge again."
                    )
                _advance(git, base, _merge_commit(git, tree, ours, theirs, f"Merge branch '{branch}' into {base}"))
            self.workspace.say(f"✓ Merged {branch} into {base}. /close ends this agent and removes its worktree.")

    def _settle_uncommitted(self, git: Git, base: str) -> bool:
        """Whether to go on."""
        has_commits = not git.succeeds("merge-base", "--is-ancestor", "HEAD", f"refs/heads/{base}")
        labels = [COMMIT_FIRST, LEAVE_UNCOMMITTED, CANCEL] if has_commits else [COMMIT_FIRST, CANCEL]
        answer = self.workspace.ask(View("This worktree has changes that are not committed."), labels)
        return offer_commit(self.workspace) if answer == COMMIT_FIRST else answer == LEAVE_UNCOMMITTED

    def _agrees(self, git: Git, question: str, before: str, after: str) -> bool:
        text = git.run("diff", *PATCH_OPTIONS, before, after).decode(errors="replace")
        patch = read_patch(text)
        view = View(f"<b>{question}</b> {totals(patch)}\n{file_list(patch)}", "html")
        return ask_with_diff(self.workspace, view, [MERGE], partial(show_diff, "To be merged", text)) == MERGE

    def _offer_hand_over(self, base: str, conflicts: list[str]) -> None:
        files = listed([_code(shown_path(name)) for name in conflicts], len(conflicts))
        view = View(
            f"⚠️ This conflicts with {_code(base)}, so nothing was changed.\n{files}\n\nOnce resolved, /merge again.",
            "html",
        )
        if self.workspace.ask(view, [HAND_OVER, CANCEL]) == HAND_OVER:
            self.workspace.client.queue_prompt(RESOLVE.format(base=base))


def _branches(git: Git) -> tuple[str, str]:
    """This worktree's branch, and the one that it came from."""
    if not git.is_linked_worktree():
        raise ThreadlineError(
            "This agent works in the project's own folder, not in a worktree, so there is nothing to merge."
        )
    version = git.text("version")
    if tuple(map(int, re.findall(r"\d+", version)[:2])) < OLDEST_GIT:
        raise ThreadlineError(
            f"/merge needs git {'.'.join(map(str, OLDEST_GIT))} or later, and this machine has {version}."
        )
    if operation := git.operation():
        raise ThreadlineError(f"Nothing was merged. {under_way(operation)}")
    if not (branch := git.branch()):
        raise ThreadlineError("HEAD is on no branch, so nothing was merged. Make one: /sh git switch -c NAME")
    if not (base := git.base_branch()):
        raise ThreadlineError(f"It is not known which branch {branch} came from, so nothing was merged.")
    return branch, base


def _tips(git: Git, branch: str, base: str) -> tuple[str, str]:
    ours, theirs = git.commit(f"refs/heads/{branch}"), git.commit(f"refs/heads/{base}")
    if not (ours and theirs):
        raise ThreadlineError(f"There is no branch {base if ours else branch} with a commit, so nothing was merged.")
    return ours, theirs


def _merge_commit(git: Git, tree: str, ours: str, theirs: str, message: str) -> str:
    """None is made where a fast-forward will do, unless the user's config asks for one."""
    if git.succeeds("merge-base", "--is-ancestor", theirs, ours) and _setting(git, "merge.ff") != "false":
        return ours
    signing = ["--gpg-sign"] if _setting(git, "commit.gpgSign") == "true" else []
    unattended = git.with_variables(**UNATTENDED_SIGNING)
    return unattended.text("commit-tree", *signing, "-p", theirs, "-p", ours, "-m", message, tree)


def _advance(git: Git, base: str, commit: str) -> None:
    folder = _folder_of(git, base)
    if folder and (operation := git.at(folder).operation()):
        raise ThreadlineError(f"A {operation} is under way in {folder}, so nothing was merged.")
    try:
        if folder:
            _fast_forward(git.at(folder), commit)
        else:
            # Unlike update-ref, this refuses a branch that some worktree is rebasing.
            quiet = ("--quiet", "--no-write-fetch-head", "--no-recurse-submodules", "--no-auto-gc", "--no-tags")
            git.run("fetch", *quiet, ".", f"{commit}:refs/heads/{base}")
    except GitError as error:
        # A hook that runs afterwards may be what took too long.
        if git.commit(f"refs/heads/{base}") == commit:
            return
        problem = f"Nothing was merged into {base}{f' in {folder}' if folder else ''}, since {error}"
        if folder and (written := _already_written(git.at(folder), commit)):
            problem += (
                f"\n\nBut {plural(len(written), 'file')} there already got the merged content. "
                "Once that is mended, /merge goes on from there."
            )
        raise GitError(problem) from None


def _fast_forward(git: Git, commit: str) -> None:
    """Git takes a file that already has its merged content for uncommitted work, unless it is staged."""
    careful = ("--quiet", "--ff-only", "--no-autostash", "--no-overwrite-ignore", "--no-squash")
    if written := nul_separated(_already_written(git, commit)):
        git.run("update-index", "--add", "-z", "--stdin", stdin=written)
    try:
        git.run("merge", *careful, commit, seconds=CHECKOUT_SECONDS)
    except GitError:
        if written:
            git.attempt("--literal-pathspecs", "reset", "--pathspec-from-file=-", "--pathspec-file-nul", stdin=written)
        raise


def _already_written(git: Git, commit: str) -> set[str]:
    """The files that the commit changes, that are already as it has them, and that have nothing staged."""
    names = ("diff", "-z", "--name-only", "--no-renames", "--ignore-submodules")
    incoming = set(git.fields(*names, "--diff-filter=d", "HEAD", commit, "--"))
    with git.on_copied_index() as merged:
        merged.run("read-tree", "--reset", commit)
        unlike = merged.fields(*names)
    return incoming.difference(unlike, git.fields(*names, "--cached"))


def _folder_of(git: Git, branch: str) -> Path | None:
    """Where it is checked out."""
    folder = git.text("for-each-ref", "--format=%(worktreepath)", f"refs/heads/{branch}")
    return Path(folder) if folder else None


def _setting(git: Git, name: str) -> str:
    return git.text("config", "--type=bool-or-str", name, ok=(0, 1))


def _code(name: str) -> str:
    return f"<code>{escape(visible(name))}</code>"
