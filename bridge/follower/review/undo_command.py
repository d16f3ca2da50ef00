"""/undo and the Undo button: what the owner is asked and told, and what the agent is told."""

from functools import partial
from html import escape
from typing import Literal

from msgspec import Struct

from bridge.errors import ThreadlineError
from bridge.follower.review.change_line import DIFF, UNDO
from bridge.follower.review.diff_view import ShownDiff, show_diff
from bridge.follower.review.git import GitError
from bridge.follower.review.history import Changeset, Checkout, History, new_id
from bridge.follower.review.patches import shown_path
from bridge.follower.review.questions import ask_with_diff, under_way
from bridge.follower.review.recorder import LAST_TURN
from bridge.follower.review.snapshots import Change
from bridge.follower.review.undo import Plan, apply_edits, as_still_possible, plan_undo
from bridge.follower.review.workspace import Commands
from bridge.protocol.declarations import OnCommand, OnTap
from bridge.protocol.parts import keyboard
from bridge.protocol.views import View
from bridge.text import plural

UNDOING = "undoing"
UNDO_IT, REDO_IT = "↩️ Undo", "↪️ Redo"
MAX_LISTED = 15
MAX_TOLD = 50
ANYONES_EDITS = "This takes back all that changed while the turn ran, your own edits in that time too."
COMMITS_STAY = "Commits and branches stay as they are, so what is taken back may show as uncommitted changes."


class ApprovedUndo(Struct, frozen=True):
    """On disk while files are being changed, so that the next follower finishes what a kill has cut short."""

    undo: Changeset
    target: Changeset
    edits: list[Change]
    left: list[str]


class Undo(Commands):
    @OnCommand("undo", "Take back the last turn's changes")
    def _undo_last(self, _: str) -> None:
        history = self.workspace.open_history()
        undone = history.undone()
        if not (last := next((each for each in history.turns() if each.id not in undone), None)):
            raise ThreadlineError("There is nothing to undo: no recent turn has left changes.")
        self._undo(history, last)

    @OnTap(UNDO)
    def _undo_tapped(self, number: int) -> None:
        history = self.workspace.open_history()
        self._undo(history, history.get(number))

    def finish_interrupted(self) -> None:
        try:
            history = self.workspace.open_history()
        except (GitError, OSError):
            return
        if approved := history.read(UNDOING, ApprovedUndo):
            self._carry_out(history, approved)

    def _undo(self, history: History, target: Changeset) -> None:
        """Turns are not held while the question is open, so all is checked again after the tap."""
        with self.workspace.turns.held("undo"):
            checkout = _check_undoable(history, target)
            plan = plan_undo(history.snapshots, history.changes(target))
        yes = REDO_IT if target.kind == "undo" else UNDO_IT
        if not plan.edits:
            self.workspace.post(_view(f"Nothing of {escape(target.title)} is left to undo.", *_left_lines(plan.left)))
            return
        question, diff = _question(target, plan, checkout), partial(_diff_of, history, target, plan)
        if ask_with_diff(self.workspace, question, [yes], diff) == yes:
            with self.workspace.turns.held("undo"):
                undo = _undo_of(target, _check_undoable(history, target))
                plan = as_still_possible(history.snapshots, plan)
                history.write(UNDOING, approved := ApprovedUndo(undo, target, plan.edits, plan.left))
                self._carry_out(history, approved)

    def _carry_out(self, history: History, approved: ApprovedUndo) -> None:
        target = approved.target
        try:
            done = apply_edits(history.snapshots, approved.edits)
            left = sorted({*approved.left, *(edit.path for edit in approved.edits)} - {edit.path for edit in done})
            if done:
                history.add(history.with_changes(approved.undo, done))
                is_whole = not (left or _is_followed_by_its_rest(history, target))
                words, is_redo = _words_for_agent(target, done, left), target.kind == "undo"
                self.workspace.turns.take_back(target.turn_id if is_whole else None, words, is_redo=is_redo)
        finally:
            history.remove(UNDOING)
        self.workspace.post(_outcome(approved.undo, len(done), left))


def _check_undoable(history: History, target: Changeset) -> Checkout:
    git, then = history.snapshots.repository, target.checkout
    now = Checkout.of(git)
    if target.problem:
        reason = target.problem
    elif target.id in history.undone():
        reason = "That has been done already."
    elif now.operation and now != then:
        reason = under_way(now.operation)
    # A new branch that grew from there is the same line of work.
    elif (
        then.commit and now.branch != then.branch and not git.succeeds("merge-base", "--is-ancestor", then.commit, "@")
    ):
        reason = f"It began on {_place(then)}, and the folder is now on {_place(now)}."
    else:
        return now
    raise ThreadlineError(f"Cannot take back {target.title}. {reason}")


def _place(checkout: Checkout) -> str:
    return checkout.branch or f"commit {checkout.commit[:7]}"


def _undo_of(target: Changeset, checkout: Checkout) -> Changeset:
    kind: Literal["undo", "redo"] = "redo" if target.kind == "undo" else "undo"
    return Changeset(
        id=new_id(), turn_id=target.turn_id, prompt=target.prompt, kind=kind, checkout=checkout, undoes=target.id
    )


def _is_followed_by_its_rest(history: History, target: Changeset) -> bool:
    """A turn that was paused or retried has run more than once, and the conversation would lose the wrong part."""
    last = history.read(LAST_TURN, Changeset)
    return target.kind == "turn" and last is not None and last.turn_id == target.turn_id and last.id != target.id


def _question(target: Changeset, plan: Plan, checkout: Checkout) -> View:
    lines = [_edit_line(edit, is_merged=edit.path in plan.merged) for edit in plan.edits]
    cautions = [ANYONES_EDITS] if target.kind == "turn" else []
    cautions += [*target.cautions, *([COMMITS_STAY] if checkout != target.checkout else [])]
    listed = "\n".join(lines[:MAX_LISTED])
    if rest := lines[MAX_LISTED:]:
        deleted = sum(edit.new is None for edit in plan.edits[MAX_LISTED:])
        listed += f"\nand {plural(len(rest), 'more file')}, of which {deleted:,} will be deleted. The diff names them."
    return _view(
        f"{'Redo' if target.kind == 'undo' else 'Undo'} {escape(target.turn_title)}?",
        listed,
        *_left_lines(plan.left),
        *map(escape, cautions),
    )


def _diff_of(history: History, target: Changeset, plan: Plan) -> ShownDiff:
    return show_diff("What your files would lose and gain", history.patch(history.with_changes(target, plan.edits)))


def _outcome(undo: Changeset, file_count: int, left: list[str]) -> View:
    if not file_count:
        return _view("Nothing was changed.", *_left_lines(left))
    verb, reverse = ("↩️ Undid", "Redo") if undo.kind == "undo" else ("↪️ Redid", "Undo")
    news = f"{verb} {escape(undo.turn_title)} in {plural(file_count, 'file')}."
    return _view(news, *_left_lines(left), buttons=[("Diff", f"{DIFF}:{undo.id}"), (reverse, f"{UNDO}:{undo.id}")])


def _edit_line(edit: Change, *, is_merged: bool) -> str:
    action = "Delete" if edit.new is None else "Bring back" if edit.old is None else "Revert"
    return f"{action} {_code(edit.path)}{', keeping later edits' if is_merged else ''}"


def _left_lines(paths: list[str]) -> list[str]:
    more = f" and {len(paths) - MAX_LISTED:,} more" if len(paths) > MAX_LISTED else ""
    named = ", ".join(map(_code, paths[:MAX_LISTED]))
    return [f"Left alone, since they have changed again or cannot be written: {named}{more}"] if paths else []


def _words_for_agent(target: Changeset, done: list[Change], left: list[str]) -> str:
    def named(paths: list[str]) -> str:
        return ", ".join([*map(ascii, paths[:MAX_TOLD]), *(["and more"] if len(paths) > MAX_TOLD else [])])

    verb = "made again" if target.kind == "undo" else "taken back"
    words = f"The user has {verb} the file changes of {target.turn_title}, in {named([edit.path for edit in done])}."
    kept = f" These were left as they are: {named(left)}." if left else ""
    return f"{words}{kept} Read those files again before you rely on them."


def _view(*paragraphs: str, buttons: list[tuple[str, str]] | None = None) -> View:
    return View("\n\n".join(paragraphs), "html", keyboard([buttons]) if buttons else None)


def _code(path: str) -> str:
    return f"<code>{escape(shown_path(path))}</code>"
