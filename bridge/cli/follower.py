import logging
import os
import queue
import signal
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from bridge.cli import common
from bridge.errors import ThreadlineError

if TYPE_CHECKING:
    from bridge.agents.setup import Setup
    from bridge.client.follower import Follower as Client


@click.command(context_settings={"ignore_unknown_options": True})
@click.argument("command", nargs=-1, metavar="AGENT | -- COMMAND...")
@click.option("--lingtai", type=click.Path(path_type=Path), metavar="DIR", help="Follow this LingTai agent instead.")
@click.option("--name", metavar="NAME", help="The follower and its thread.  [default: <folder>-<agent>]")
@click.option("--replace", is_flag=True, help="Take over from a running follower of that name.")
@click.option("--group", is_flag=True, help="Put the thread in the paired group.")
@common.profile_option
def follower(
    command: tuple[str, ...], lingtai: Path | None, name: str | None, replace: bool, group: bool, profile: str
) -> None:
    """Run an ACP agent in this folder, in a thread of its own.

    AGENT is claude, codex, gemini, opencode or pi.
    """
    if bool(command) == bool(lingtai):
        raise click.UsageError("Give one of AGENT, -- COMMAND and --lingtai DIR.")
    if lingtai:
        from bridge.cli.lingtai import run_lingtai

        run_lingtai(lingtai, name, replace, group, profile)
        return

    from bridge.agents.preflight import check_profile
    from bridge.agents.setup import Setup
    from bridge.client.follower import Follower
    from bridge.home import Home
    from bridge.leadership import office

    if command[0].startswith("-"):
        raise click.NoSuchOption(command[0])
    home = Home.find()
    setup = Setup.prepare(command, Path.cwd(), home, os.environ)
    session = common.open_session(profile)
    if not session.key:
        office.resume(home)
        name = setup.program.default_name if name is None else name
    if trouble := check_profile(session):
        common.say(f"Messages will wait until this passes: {trouble}")
    with Follower(session, name, replace_live=replace, group=group) as client:
        _run(client, setup.with_guest_key(client.guest_url()))


def _run(client: "Client", setup: "Setup") -> None:
    import pykka

    from actors.agent import Agent
    from actors.base import Address
    from actors.follower import Follower
    from actors.timers import Timers
    from bridge.agents.memory import Memory
    from bridge.logs import start_logging

    def on_crash(address: Address[Any]) -> None:
        terminal.fail(f"the {address.kind} actor crashed ({address.last_error}); THREADLINE_DEBUG=1 shows where")

    if os.environ.get("THREADLINE_DEBUG"):
        start_logging()
    else:
        logging.disable()  # The SDK logs tracebacks for what the thread is told in plain words.
    memory = Memory.read(client.recall(), setup.program)
    terminal, timers = _Terminal(), Timers()
    attachment = Address(Follower, client.name, client, timers, terminal, on_crash=on_crash)
    agent = Address(Agent, client.name, attachment, setup, memory, timers, terminal, on_crash=on_crash)
    try:
        attachment.launch()
        agent.launch()
        terminal.wait()
    finally:
        pykka.ActorRegistry.stop_all()


class _Terminal:
    """The first signal or failure ends the command. Later ones cannot cut its clearing-up short."""

    say = staticmethod(common.say)

    def __init__(self) -> None:
        self._endings: queue.SimpleQueue[str | None] = queue.SimpleQueue()
        for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
            is_nohup = number == signal.SIGHUP and signal.getsignal(number) == signal.SIG_IGN
            if not is_nohup:
                signal.signal(number, lambda *_: self._endings.put(None))

    def fail(self, problem: str) -> None:
        self._endings.put(problem)

    def wait(self) -> None:
        if problem := self._endings.get():
            raise ThreadlineError(problem)
