"""All that `threadline terminals` knows of one agent."""

import os
import re
import shutil
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path

from msgspec import Struct

from bridge.follower.agents.process.group import output_of
from bridge.follower.own_command import COMMAND
from bridge.follower.terminals.desk_events import TerminalSink
from bridge.follower.terminals.live_terminal import LiveTerminal
from bridge.home import Home

ASK_SECONDS = 20


class TerminalKind(Struct, frozen=True):
    """Something of the agent's, or its `watch`, has to run `serve_command` for each terminal, in its folder.

    That process becomes the terminal's follower. It leaves at once, with status 0, if the agent is not installed here,
    if the folder is left out, or if it descends from one of Threadline's own agents. It starts a leader if need be.
    """

    # The agent's short name, which is also its command.
    name: str
    title: str
    # Runs in that process, and is given the words that were added to its command.
    connect: Callable[[TerminalSink, tuple[str, ...]], LiveTerminal]
    # The first that has the mechanism, and the command that brings a later one.
    oldest_version: tuple[int, ...]
    upgrade: str
    # The setting or policy that turns the mechanism off, as "cause; fix". Empty if none does.
    find_block: Callable[[], str]
    # What `install` writes and `uninstall` deletes, given the command. None may be a file of the user's.
    files: Callable[[tuple[str, ...]], Mapping[Path, str]] = lambda _: {}
    # For an agent that can run nothing of ours. The launcher runs this, which starts the followers until uninstalled.
    watch: Callable[[Home], None] | None = None
    # The terminals that are open now and cannot be followed, each as "cause; fix".
    find_unreachable: Callable[[], Iterable[str]] = tuple

    def find_problem(self) -> str:
        """Why it cannot work on this machine, as "cause; fix". Empty if it can."""
        if not shutil.which(self.name):
            return f"`{self.name}` is not on PATH; install {self.title}"
        if not (found := re.search(r"(\d+)\.(\d+)\.(\d+)", printed_by(self.name, "--version"))):
            return f"`{self.name} --version` gave no version; reinstall {self.title}"
        if tuple(map(int, found.groups())) < self.oldest_version:
            oldest = ".".join(map(str, self.oldest_version))
            return (
                f"{self.title} {found[0]} is older than {oldest}, the first that can be followed; run `{self.upgrade}`"
            )
        return self.find_block()


def printed_by(*command: str) -> str:
    return output_of(command, Path.home(), os.environ, ASK_SECONDS).decode(errors="replace")


def serve_command(agent: str, home: Home) -> tuple[str, ...]:
    """It finds this installation and this home, whatever the terminal's environment."""
    variables = (f"{name}={value}" for name, value in home.variables.items())
    return ("/usr/bin/env", *variables, *COMMAND, "terminals", "serve", agent)
