"""Codex's declaration, and whether its terminals here use the daemon."""

import asyncio
import os
import re
from collections.abc import Iterator

from bridge.follower.terminals.codex.processes import Desk, terminal_processes
from bridge.follower.terminals.desk_events import TerminalSink
from bridge.follower.terminals.kind import TerminalKind, printed_by
from bridge.follower.terminals.live_terminal import LiveTerminal
from bridge.home import Home

# With any of these, a terminal runs its session by itself.
OWN_SERVER_FLAGS = ("--no-daemon", "-c", "--config")


def find_block() -> str:
    features = printed_by("codex", "features", "list")
    if not (feature := re.search(r"^daemon_auto_start\s.*\s(true|false)$", features, re.MULTILINE)):
        return "Codex does not say that it has a shared daemon; see whether `codex features list` has daemon_auto_start"
    if feature[1] == "false":
        return "Codex's settings or policy turn its shared daemon off; run `codex features enable daemon_auto_start`"
    return ""


def find_unreachable() -> Iterator[str]:
    for process, words in terminal_processes():
        flags = [word for word in words if word.partition("=")[0] in OWN_SERVER_FLAGS]
        if flags and "exec" not in words:
            flag = flags[0].partition("=")[0]
            yield f"Codex (pid {process.pid}) has no thread, since {flag} keeps it from the daemon; leave that out"


# These two import late, since aiohttp would delay the start of every other agent's follower.


def _connect(report: TerminalSink, words: tuple[str, ...]) -> LiveTerminal:
    from bridge.follower.terminals.codex.daemon import socket_path
    from bridge.follower.terminals.codex.terminal import CodexTerminal

    pid, thread_id = words
    return CodexTerminal(report, socket_path(os.environ), Desk(int(pid)), thread_id)


def _watch(home: Home) -> None:
    from bridge.follower.terminals.codex.watcher import Watcher

    asyncio.run(Watcher(home).run())


CODEX = TerminalKind(
    "codex",
    "Codex",
    connect=_connect,
    oldest_version=(0, 177),
    upgrade="npm install -g @openai/codex",
    find_block=find_block,
    watch=_watch,
    find_unreachable=find_unreachable,
)
