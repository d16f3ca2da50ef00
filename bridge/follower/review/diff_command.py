"""/diff and the Diff button: the last turn, everything uncommitted, or the branch."""

import os
from dataclasses import replace
from enum import IntEnum
from html import escape

from bridge.errors import ThreadlineError
from bridge.follower.agents.incoming.prompts import DIFF_TITLE
from bridge.follower.review.change_line import DIFF
from bridge.follower.review.diff_view import show_diff
from bridge.follower.review.git import Git
from bridge.follower.review.history import Changeset, History
from bridge.follower.review.patches import PATCH_OPTIONS
from bridge.follower.review.snapshots import MAX_FILE_BYTES
from bridge.follower.review.workspace import Commands
from bridge.protocol.declarations import OnCommand, OnTap
from bridge.protocol.parts import keyboard
from bridge.protocol.views import View

SCOPE = "scope"
USAGE = "Send /diff turn, /diff uncommitted or /diff branch. To ask the agent about a diff, reply to it."
USUAL_BASES = ("origin/HEAD", "main", "master")


class Scope(IntEnum):
    TURN = 1
    UNCOMMITTED = 2
    BRANCH = 3


_WORDS = {each.name.lower(): each for each in Scope} | {"last": Scope.TURN, "all": Scope.UNCOMMITTED}
_LABELS = {Scope.TURN: "Last turn", Scope.UNCOMMITTED: "Uncommitted", Scope.BRANCH: "Branch"}


class Diff(Commands):
    @OnCommand("diff", "Show what has changed")
    def _diff(self, words: str) -> None:
        if not words:
            self._show_scope(Scope.TURN if self.workspace.open_history().turns() else Scope.UNCOMMITTED)
        elif scope := _WORDS.get(words.lower()):
            self._show_scope(scope)
        else:
            raise ThreadlineError(USAGE)

    @OnTap(DIFF)
    def _show_tapped(self, number: int) -> None:
        history = self.workspace.open_history()
        self._show_changeset(history, history.get(number))

    @OnTap(SCOPE)
    def _show_scope(self, scope: int) -> None:
        git = self.workspace.git.at(self.workspace.git.top())
        if scope == Scope.UNCOMMITTED:
            self._show(Scope.UNCOMMITTED, "everything uncommitted", _patch_since(git, git.commit()))
        elif scope == Scope.BRANCH:
            base, fork = _fork_point(git)
            self._show(Scope.BRANCH, f"{git.branch() or 'HEAD'} since it left {base}", _patch_since(git, fork))
        elif turns := (history := self.workspace.open_history()).turns():
            self._show_changeset(history, turns[0])
        else:
            self._post(Scope.TURN, View("No recent turn has changed a file."))

    def _show_changeset(self, history: History, changeset: Changeset) -> None:
        title = f"{changeset.title}, which is undone" if changeset.id in history.undone() else changeset.title
        patch = history.patch(changeset)
        if changeset.problem and not patch:
            raise ThreadlineError(f"There is no diff of {title}. {changeset.problem}")
        self._show(Scope.TURN, title, patch, changeset.problem, *changeset.cautions)

    def _show(self, scope: Scope, title: str, patch: str, *notes: str) -> None:
        """A reply brings the agent the title, which therefore says just which diff this is."""
        if not patch:
            self._post(scope, View(f"{DIFF_TITLE}{title}: no changes."))
            return
        shown = show_diff(f"{DIFF_TITLE}{title}", patch)
        text = "\n\n".join([shown.view.text, *(f"<i>{escape(note)}</i>" for note in notes if note)])
        self._post(scope, replace(shown.view, text=text), shown.file)

    def _post(self, scope: Scope, view: View, file: tuple[str, bytes] | None = None) -> None:
        others = [(label, f"{SCOPE}:{each}") for each, label in _LABELS.items() if each != scope]
        self.workspace.post(replace(view, reply_markup=keyboard([others])), file)


def _fork_point(git: Git) -> tuple[str, str]:
    """The branch that this one left, and the commit at which it did."""
    for base in (git.base_branch(), *USUAL_BASES, "@{upstream}"):
        if base and base != git.branch() and (fork := git.attempt("merge-base", "--", base, "HEAD").stdout.strip()):
            return git.text("rev-parse", "--abbrev-ref", base) if base.endswith(("HEAD", "}")) else base, fork.decode()
    raise ThreadlineError("There is no other branch that this one came from. /diff uncommitted shows what is new.")


def _patch_since(git: Git, commit: str) -> str:
    """Up to the files as they are, as git would commit them. New files are named only in a copy of the index."""
    start = commit or git.text("hash-object", "-t", "tree", "--stdin")
    settings = (f"core.hooksPath={os.devnull}", "core.splitIndex=false", f"core.bigFileThreshold={MAX_FILE_BYTES}")
    options = [word for setting in settings for word in ("-c", setting)]
    with git.on_copied_index() as copied:
        # It fails for another repository that has no commit, and adds the rest all the same.
        copied.attempt(*options, "add", "--intent-to-add", "--ignore-errors", ".")
        return copied.run(*options, "diff", *PATCH_OPTIONS, start, "--").decode(errors="replace")
