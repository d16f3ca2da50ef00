"""/commit shows what is uncommitted, and commits exactly that once the owner agrees.

It works on a copy of the index, so the user's own changes only after a commit has been made.
"""

import os
import re
from functools import partial
from html import escape
from pathlib import Path, PurePath

from msgspec import Struct

from bridge.errors import ThreadlineError
from bridge.follower.review.bounded_run import post_outcome, run_bounded
from bridge.follower.review.diff_page import totals
from bridge.follower.review.diff_view import file_list, listed, show_diff
from bridge.follower.review.git import Git, nul_separated
from bridge.follower.review.patches import PATCH_OPTIONS, read_patch, shown_path
from bridge.follower.review.questions import CANCEL, ask_with_diff, under_way
from bridge.follower.review.workspace import Commands, Workspace
from bridge.follower.secret_files import first_secret_line, is_secret_file
from bridge.protocol.declarations import OnCommand
from bridge.protocol.views import View
from bridge.text import one_line, plural, visible

# For hooks and signing.
SECONDS = 300.0
MAX_NEW_FILES = 2000
MAX_NEW_FILE_BYTES = 5 * 2**20
MAX_SUBJECT = 72
COMMIT, INCLUDE = "Commit", "Include what is left out"

# A message as it would be given to git, perhaps with a phone's dash and quotes.
_OPTION = re.compile(r"^(?:-a?m|(?:--|\u2014)message)[ =]+")
_IN_QUOTES = re.compile(r"""^["“„]([^"“”]+)["“”]$|^['\u2018]([^'\u2018\u2019]+)['\u2019]$""")
_VERBS = {"A": "add", "M": "update", "R": "rename", "D": "remove"}
# The trap lets the index be brought up to date even if we are killed just after the commit.
# One that had been left behind would take the commit back at the user's next one.
_COMMIT_SCRIPT = """
trap : TERM PIPE
GIT_INDEX_FILE=$1 git commit --quiet --cleanup=whitespace --message="$2"; status=$?
if [ "$(git rev-parse --quiet --verify HEAD)" != "$3" ] && GIT_INDEX_FILE=$1 git diff-index --cached --quiet HEAD --
then git reset --quiet -- . || exit
fi
exit $status
"""
# A passphrase that is not already unlocked fails, where it would be asked for on a terminal that nobody is at.
UNATTENDED_SIGNING = {"GPG_TTY": "", "SSH_ASKPASS_REQUIRE": "never"}


class Position(Struct, frozen=True):
    """Where a commit would go. `head` is empty before the first commit, and `merging` unless it ends a merge."""

    branch: str
    head: str
    merging: str


class Proposal(Struct, frozen=True):
    position: Position
    base_tree: str
    tree: str
    # New files, each with the reason.
    left_out: dict[str, str]

    @property
    def is_empty(self) -> bool:
        return self.tree == self.base_tree and not self.position.merging


class Commit(Commands):
    @OnCommand("commit", "Commit what has changed")
    def _commit(self, typed: str) -> None:
        message = _IN_QUOTES.sub(r"\1\2", _OPTION.sub("", typed))
        offer_commit(self.workspace, message, with_next_step=True)


def offer_commit(workspace: Workspace, message: str = "", *, with_next_step: bool = False) -> bool:
    """Whether a commit was made."""
    git = workspace.git.at(workspace.git.top())
    with workspace.turns.held("commit"):
        proposal = propose(git)
    while not proposal.is_empty or proposal.left_out:
        patch = git.run("diff", *PATCH_OPTIONS, proposal.base_tree, proposal.tree).decode(errors="replace")
        words = message or _default_message(git, proposal)
        question = _question(proposal, patch, words, is_own=bool(message))
        if proposal.is_empty:
            answer = workspace.ask(question, [INCLUDE, CANCEL])
        else:
            labels = [COMMIT, INCLUDE] if proposal.left_out else [COMMIT]
            answer = ask_with_diff(workspace, question, labels, partial(show_diff, "To be committed", patch))
        if answer == INCLUDE:
            with workspace.turns.held("commit"):
                proposal = propose(git, leaves_out=False)
        elif answer == COMMIT:
            with workspace.turns.held("commit"):
                return _make_commit(workspace, git, proposal, words, with_next_step)
        else:
            return False
    inner = " What has changed inside a submodule has to be committed there." if is_dirty(git) else ""
    workspace.say(f"There is nothing to commit.{inner if (git.folder / '.gitmodules').exists() else ''}")
    return False


def is_dirty(git: Git) -> bool:
    return bool(git.run("status", "--porcelain", "--untracked-files=normal"))


def propose(git: Git, *, leaves_out: bool = True) -> Proposal:
    """Every change, staged or not. Files that are left out are never read into the repository."""
    position = _position(git)
    base = git.text("rev-parse", f"{position.head}^{{tree}}") if position.head else git.text("mktree")
    with git.on_copied_index() as staging:
        untracked = staging.fields("ls-files", "-z", "--others", "--exclude-standard")
        if len(untracked) > MAX_NEW_FILES:
            raise ThreadlineError(
                f"{len(untracked):,} files are new, and the limit is {MAX_NEW_FILES:,}. Does .gitignore lack a line?"
            )
        # What a merge brings is already part of the history.
        staged = (
            []
            if position.merging
            else staging.fields("diff-index", "-z", "--cached", "--name-only", "--diff-filter=A", base)
        )
        reasons = {name: _reason_to_leave_out(git.folder, name) for name in (*untracked, *staged) if leaves_out}
        left_out = {name: reason for name, reason in reasons.items() if reason}
        staging.run("update-index", "-z", "--force-remove", "--stdin", stdin=nul_separated(left_out))
        staging.run("add", "--update")
        wanted = [name.removesuffix("/") for name in untracked if name not in left_out]
        staging.run("update-index", "-z", "--add", "--remove", "--replace", "--stdin", stdin=nul_separated(wanted))
        return Proposal(position, base, staging.text("write-tree"), left_out)


def _position(git: Git) -> Position:
    if (operation := git.operation()) not in ("", "merge"):
        raise ThreadlineError(f"Nothing was committed. {under_way(operation)}")
    if git.run("ls-files", "--unmerged"):
        raise ThreadlineError(
            "Some conflicts are not resolved, so nothing was committed. Ask the agent to finish them."
        )
    if not (branch := git.branch()):
        raise ThreadlineError("HEAD is on no branch, where a commit is easily lost. Make one: /sh git switch -c NAME")
    return Position(branch, git.commit(), git.commit("MERGE_HEAD"))


def _reason_to_leave_out(top: Path, name: str) -> str:
    path = top / name
    if name.endswith("/"):
        return "another repository"
    if is_secret_file(name):
        return "named like a secret"
    if path.is_symlink() or not path.is_file():
        return ""
    if (size := path.stat().st_size) > MAX_NEW_FILE_BYTES:
        return f"{size / 2**20:,.0f} MiB"
    with path.open("rb") as file:
        number = first_secret_line(name, file)
    return f"line {number} looks like a secret" if number else ""


def _default_message(git: Git, proposal: Proposal) -> str:
    if proposal.position.merging:
        return git.own_file("MERGE_MSG").read_text(errors="replace").partition("\n")[0]
    clauses, folders = [], []
    for status, verb in _VERBS.items():
        kinds = f"--diff-filter={'MT' if status == 'M' else status}"
        names = git.fields(
            "diff-tree", "-r", "-z", "--name-only", "--find-renames", kinds, proposal.base_tree, proposal.tree
        )
        folders += [PurePath(name).parent for name in names]
        if names:
            clauses.append(f"{verb} {', '.join(shown_path(PurePath(name).name) for name in names)}")
    subject = " and ".join(clauses)
    if len(subject) > MAX_SUBJECT:
        folder = shown_path(os.path.commonpath(folders))
        subject = f"change {plural(len(folders), 'file')}" + (f" in {folder}" if folder else "")
    return subject[:1].upper() + subject[1:]


def _question(proposal: Proposal, patch_text: str, message: str, *, is_own: bool) -> View:
    patch, branch = read_patch(patch_text), escape(visible(proposal.position.branch))
    if proposal.is_empty:
        parts = ["There is nothing to commit but what is left out."]
    else:
        parts = [
            f"<b>Commit to <code>{branch}</code>?</b> {totals(patch)}\n{file_list(patch)}".rstrip(),
            f"<blockquote>{escape(visible(message))}</blockquote>"
            + ("" if is_own else "\nOr send <code>/commit MESSAGE</code>."),
        ]
    if left_out := proposal.left_out:
        lines = [f"<code>{escape(shown_path(name))}</code> <i>{why}</i>" for name, why in left_out.items()]
        parts.append(f"<b>Left out</b>\n{listed(lines, len(lines))}")
    return View("\n\n".join(parts), "html")


def _make_commit(workspace: Workspace, git: Git, proposal: Proposal, message: str, with_next_step: bool) -> bool:
    if _position(git) != proposal.position:
        raise ThreadlineError(
            "The branch has moved since you were asked, so nothing was committed. Send /commit again."
        )
    if (lock := git.own_file("index.lock")).exists():
        raise ThreadlineError(f"Another git command is at work, or has left {lock} behind. Nothing was committed.")
    with git.on_copied_index() as staging:
        staging.run("read-tree", "--reset", proposal.tree)
        index = staging.variables["GIT_INDEX_FILE"]
        command = ("/bin/sh", "-c", _COMMIT_SCRIPT, "sh", index, message, proposal.position.head)
        outcome = run_bounded(workspace, command, git.folder, git.process_environment | UNATTENDED_SIGNING, SECONDS)
        # Someone else may have committed while the hooks ran.
        is_ours = not outcome.problem or staging.succeeds("diff-index", "--cached", "--quiet", "HEAD", "--")
    if git.commit() == proposal.position.head or not is_ours:
        post_outcome(workspace, f"⚠️ Nothing was committed: git {outcome.problem}.", outcome.output, rings=True)
        return False
    made = escape(one_line(visible(git.text("log", "-1", "--no-show-signature", "--format=%h %s")), 2 * MAX_SUBJECT))
    lines = [f"✓ Committed <code>{made}</code>"]
    if altered := git.fields("diff-tree", "-r", "-z", "--name-only", proposal.tree, "HEAD", "--"):
        lines.append(f"Your hooks changed {plural(len(altered), 'file')} in it.")
    if outcome.problem:
        lines.append(f"⚠️ After that, git {outcome.problem}.")
    if with_next_step and git.is_linked_worktree():
        lines.append("/merge takes it to the branch that this one came from.")
    post_outcome(workspace, "\n".join(lines), outcome.output if outcome.problem else "", rings=False)
    return True
