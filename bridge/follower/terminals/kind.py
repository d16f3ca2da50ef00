"""All that `threadline terminals` knows of one agent."""

from collections.abc import Callable, Iterable, Mapping
from pathlib import Path

from msgspec import Struct

from bridge.follower.own_command import COMMAND
from bridge.follower.terminals.desk_events import TerminalSink
from bridge.follower.terminals.live_terminal import LiveTerminal
from bridge.home import Home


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
    # Why it cannot work on this machine, as "cause; fix". Empty if it can. Its command is known to be on PATH.
    find_problem: Callable[[], str]
    # What `install` writes and `uninstall` deletes, given the command. None may be a file of the user's.
    files: Callable[[tuple[str, ...]], Mapping[Path, str]] = lambda _: {}
    # For an agent that can run nothing of ours. The launcher runs this, which starts the followers until uninstalled.
    watch: Callable[[Home], None] | None = None
    # The terminals that are open now and cannot be followed, each as "cause; fix".
    find_unreachable: Callable[[], Iterable[str]] = tuple


def serve_command(agent: str, home: Home) -> tuple[str, ...]:
    """It finds this installation and this home, whatever the terminal's environment."""
    variables = (f"{name}={value}" for name, value in home.variables.items())
    return ("/usr/bin/env", *variables, *COMMAND, "terminals", "serve", agent)
