"""The line that ends a turn which changed files, and its buttons."""

from bridge.cards.formats import duration
from bridge.cards.metrics import joined
from bridge.follower.review.diff_page import counts
from bridge.follower.review.recorder import TurnChanges
from bridge.protocol.parts import keyboard
from bridge.protocol.views import View
from bridge.text import plural

DIFF, UNDO = "diff", "undo"


def change_line(changes: TurnChanges, seconds: float | None = None, cost: str = "") -> View:
    changeset, rows = changes.changeset, changes.line_counts
    lines = counts(sum(added for added, _ in rows), sum(removed for _, removed in rows))
    summary = joined("At least" if changeset.problem else "", plural(len(rows), "file"), lines, by=" ")
    buttons = [("Diff", f"{DIFF}:{changeset.id}")]
    if not changeset.problem:
        buttons.append(("Undo", f"{UNDO}:{changeset.id}"))
    return View(
        joined(summary, "" if seconds is None else duration(max(seconds, 1)), cost), reply_markup=keyboard([buttons])
    )
