"""Which of the daemon's threads are open in a terminal, and in which. The daemon keeps them after it has closed."""

from contextlib import suppress
from pathlib import Path
from urllib.parse import urlsplit

import psutil  # type: ignore[import-untyped]
from msgspec import Struct

from bridge.follower.terminals.codex.daemon import Daemon
from bridge.follower.terminals.codex.processes import terminal_processes
from bridge.json_values import dig, items_at, moment, text_at
from routing.calls import Json

# Each terminal serves a few tools on a port of its own, and gives them to its threads under this name.
TERMINALS_TOOLS = "codex_tui"


class Thread(Struct, frozen=True):
    id: str
    folder: Path
    # A subagent's is that of the thread which began it all.
    session_id: str
    is_subagent: bool
    # Not one that Codex keeps for itself, as for finding a title.
    is_users: bool
    is_new: bool
    updated_at: float
    model: str
    effort: str | None


class Arrivals:
    """Picks out the threads that a terminal may just have turned to: those that are loaded, or begin a turn."""

    def __init__(self) -> None:
        self._statuses: dict[str, str] = {}

    async def already_loaded(self, daemon: Daemon) -> list[Thread]:
        """Those that are news, the oldest first."""
        loaded = items_at(await daemon.call("thread/loaded/list"), "data")
        threads = [await read_thread(daemon, each) for each in loaded if self._note(each, "idle")]
        return sorted(filter(None, threads), key=lambda each: (each.updated_at, each.id))

    async def take(self, daemon: Daemon, message: Json) -> Thread | None:
        match message:
            case {"method": "thread/started", "params": {"thread": {"id": str(thread_id)}}}:
                status = "idle"
            case {"method": "thread/status/changed", "params": {"threadId": str(thread_id), "status": described}}:
                status = text_at(described, "type")
            case _:
                return None
        return await read_thread(daemon, thread_id) if self._note(thread_id, status) else None

    def _note(self, thread_id: str, status: str) -> bool:
        before = self._statuses.pop(thread_id, None)
        if status == "notLoaded":
            return False
        self._statuses[thread_id] = status
        return before is None or before != status == "active"


async def read_thread(daemon: Daemon, thread_id: str) -> Thread | None:
    if not (thread := dig(await daemon.try_call("thread/read", threadId=thread_id), "thread")):
        return None
    is_subagent = bool(dig(thread, "parentThreadId"))
    return Thread(
        thread_id,
        Path(text_at(thread, "cwd")).resolve(),
        text_at(thread, "sessionId"),
        is_subagent,
        is_users=not (is_subagent or dig(thread, "ephemeral")) and dig(thread, "threadSource") in ("user", None),
        is_new=not dig(thread, "preview"),
        updated_at=moment(dig(thread, "updatedAt")) or 0.0,
        model=text_at(thread, "model"),
        effort=text_at(thread, "reasoningEffort") or None,
    )


async def terminal_of(daemon: Daemon, thread: Thread) -> int | None:
    """Its pid. None if the terminal has closed, or the thread is another program's, such as an editor's."""
    if not thread.is_users:
        return None
    which = {"threadId": thread.id, "serverName": TERMINALS_TOOLS, "detail": "toolsAndAuthOnly"}
    servers = items_at(await daemon.try_call("mcpServerStatus/list", **which), "data")
    ports = {urlsplit(text_at(each, "httpOrigin")).port for each in servers if dig(each, "name") == TERMINALS_TOOLS}
    resumed_by = None
    for process, words in terminal_processes():
        with suppress(psutil.Error):
            listening = (each for each in process.net_connections("tcp") if each.status == psutil.CONN_LISTEN)
            if served := {each.laddr.port for each in listening}:
                if served & ports:
                    return int(process.pid)
                # A thread that is resumed in the middle of a turn keeps the tools of its last terminal.
                resumed_by = process.pid if thread.id in words else resumed_by
    return resumed_by
