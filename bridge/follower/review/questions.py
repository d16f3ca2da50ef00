"""What the commands that change something ask, and why they may refuse."""

from collections.abc import Callable

from bridge.follower.review.diff_view import ShownDiff
from bridge.follower.review.workspace import Workspace
from bridge.protocol.views import View

SHOW_DIFF, CANCEL = "Show the diff", "Cancel"


def ask_with_diff(workspace: Workspace, question: View, labels: list[str], diff: Callable[[], ShownDiff]) -> str | None:
    """It adds the buttons that show the diff and that cancel. After the diff, it asks again."""
    while (answer := workspace.ask(question, [*labels, SHOW_DIFF, CANCEL])) == SHOW_DIFF:
        shown = diff()
        workspace.post(shown.view, shown.file)
    return answer


def under_way(operation: str) -> str:
    return f"A {operation} is under way. Ask the agent to finish it, or give it up with /sh git {operation} --abort"
