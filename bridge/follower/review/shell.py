"""/sh runs the owner's command in the agent's folder."""

import re
import time
from html import escape

from bridge.errors import ThreadlineError
from bridge.follower.review.bounded_run import post_outcome, run_bounded
from bridge.follower.review.workspace import Commands
from bridge.protocol.declarations import OnCommand
from bridge.text import one_line, visible

SECONDS = 600.0
# After this long the owner has probably looked away.
RINGS_AFTER_SECONDS = 20.0
MAX_ECHO = 300

_AS_CODE = re.compile(r"```(?:\w*\n)?(.+?)\n?```|`([^`]+)`", re.DOTALL)
_QUOTED = r"""('[^']*'|"(?:\\.|[^"\\])*")"""
_CURLY = {"\u2018": "'", "\u2019": "'", "\u201a": "'", "“": '"', "”": '"', "„": '"', "…": "...", "\xa0": " "}
_CURLY_OUTSIDE_QUOTES = re.compile(f"{_QUOTED}|[{''.join(_CURLY)}]")
_DASH_OUTSIDE_QUOTES = re.compile(rf"{_QUOTED}|(?<!\S)[\u2013\u2014]")


class Shell(Commands):
    @OnCommand("sh", "Run a shell command in the agent's folder")
    def _sh(self, typed: str) -> None:
        workspace, command = self.workspace, as_meant(typed)
        if not command.strip():
            raise ThreadlineError("Give a command, as in /sh git status")
        environment, began = workspace.git.environment, time.monotonic()
        shell = environment.get("SHELL") or "/bin/sh"
        outcome = run_bounded(workspace, (shell, "-c", command), workspace.folder, environment, SECONDS)
        heading = f"<code>$ {escape(one_line(visible(command), MAX_ECHO))}</code>"
        if outcome.problem:
            heading += f"\n⚠️ It {outcome.problem}."
        elif not outcome.output:
            heading += "\n✓ It printed nothing."
        post_outcome(workspace, heading, outcome.output, rings=time.monotonic() - began > RINGS_AFTER_SECONDS)


def as_meant(typed: str) -> str:
    """Undoes a phone's typography, but not inside straight quotes, nor in a command that is formatted as code.

    Code arrives between backticks, and a shell would run whatever that code printed.
    """
    if code := _AS_CODE.fullmatch(typed):
        return code[1] or code[2]
    straightened = _CURLY_OUTSIDE_QUOTES.sub(lambda match: match[1] or _CURLY[match[0]], typed)
    return _DASH_OUTSIDE_QUOTES.sub(lambda match: match[1] or "--", straightened)
