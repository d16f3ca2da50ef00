"""The process that follows one live terminal. Its errors go to a log, and the terminal never waits for it."""

import os
import sys
import time
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path

import msgspec
import psutil  # type: ignore[import-untyped]

from actors.base import Actor, Address, M
from actors.follower.follower import FollowerActor
from actors.follower.leader_calls import LeaderCalls
from actors.follower.review import ReviewActor
from actors.follower.terminal_agent import TerminalAgentActor
from actors.follower.workers import start_worker
from actors.timers import Timers
from bridge import backoff
from bridge.cli import common
from bridge.cli.terminal import Terminal
from bridge.client.follower import Follower
from bridge.client.session import Session
from bridge.errors import ThreadlineError
from bridge.follower.agents.incoming.inbox import Backlog
from bridge.follower.agents.process.setup import Setup
from bridge.follower.agents.program import Program
from bridge.follower.agents.state.memory import SessionMemory
from bridge.follower.launcher.children import open_log
from bridge.follower.preflight import check_profile
from bridge.follower.terminals.installation import installation_of
from bridge.follower.terminals.kind import TerminalKind
from bridge.follower.terminals.link import TerminalLink
from bridge.follower.terminals.naming import choose_name
from bridge.follower.terminals.open_terminals import OpenTerminal, listed
from bridge.follower.terminals.settings import load_terminal_settings
from bridge.home import Home
from bridge.protocol.results import NameRecord

LOOK_SECONDS = 1.0
# How long a closed terminal's last words wait for a leader.
LAST_WORDS_SECONDS = 30.0


def follow_terminal(kind: TerminalKind, words: tuple[str, ...]) -> None:
    home, folder = Home.find(), Path.cwd()
    objection = partial(_objection, kind.name, folder, home)
    if os.environ.get("THREADLINE_URL") or objection() or not (installation := installation_of(kind.name, home)):
        return
    os.dup2(open_log(home.folder("logs") / "terminals.log"), sys.stderr.fileno())
    profile, ring_after = installation.profile, load_terminal_settings(home.config_file).ring_after
    setup, console = Setup.for_terminal(kind.name, folder, home, os.environ), Terminal(profile, detach=False)
    # Its time of creation is worked out from the time of boot, which is known only to the second.
    link = TerminalLink(lambda report: kind.connect(report, words), psutil.Process().create_time() - 1)
    common.catch_signals(link.end)
    start_worker(partial(_watch, link, objection), console.fail)
    if not (attached := _attach(profile, setup.program, link)):
        return
    session, client = attached
    with client, listed(OpenTerminal(client.name, kind.name, str(folder), os.getpid()), home):
        memory = SessionMemory.read(client.recall(), setup.program)
        client.remember(memory.note())  # It says whose folder the thread belongs to.
        session.call("hostTerminal", {"name": client.name, "agent": kind.name, "project": str(folder)})

        def launch(actor: type[Actor[M]], *args: object) -> Address[M]:
            return Address(actor, client.name, *args, on_crash=console.on_crash).launch()

        timers, calls = Timers(), LeaderCalls(client, console)
        with console.running_actors():
            reviewer = launch(ReviewActor, calls, setup, timers, profile)
            attachment = launch(FollowerActor, reviewer, calls, timers, Backlog.peek(client))
            launch(TerminalAgentActor, attachment, reviewer, calls, setup, memory, timers, link, ring_after)
            console.wait()


def _attach(profile: str, program: Program, link: TerminalLink) -> tuple[Session, Follower] | None:
    """Tries for as long as the terminal is open. Two that open together may choose one name, and one tries again."""
    failures = 0
    while (session_id := link.await_session()) and not (failures and link.closed.is_set()):
        session = common.open_session(profile)
        try:
            check_profile(session)
            records = msgspec.convert(session.call("listNames"), list[NameRecord])
            return session, Follower(session, choose_name(program, session_id, records))
        except ThreadlineError:
            session.close()
            failures += 1
            link.closed.wait(backoff.delay(backoff.NETWORK, failures))
    return None


def _objection(agent: str, folder: Path, home: Home) -> str:
    if not installation_of(agent, home):
        return "Threadline was uninstalled from it"
    return "its folder is left out" if load_terminal_settings(home.config_file).leaves_out(folder) else ""


def _watch(link: TerminalLink, objection: Callable[[], str]) -> None:
    """Lets go once the user objects, and sees to it that no wait for a leader keeps the process for ever."""
    while not link.closed.wait(LOOK_SECONDS):
        with suppress(ThreadlineError):  # The config may be half edited.
            if because := objection():
                link.let_go(because)
    time.sleep(LAST_WORDS_SECONDS)
    os._exit(1)
