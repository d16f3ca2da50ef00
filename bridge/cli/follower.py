import os
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import TYPE_CHECKING

import click

from bridge.cli import common
from bridge.known_agents import SHORT_NAMES

if TYPE_CHECKING:
    from actors.base import Actor, M
    from bridge.cli.terminal import Terminal


@click.command(context_settings={"ignore_unknown_options": True}, epilog=f"AGENT is one of {', '.join(SHORT_NAMES)}.")
@click.argument("command", nargs=-1, metavar="AGENT | -- COMMAND...")
@click.option("--lingtai", type=click.Path(path_type=Path), metavar="DIR", help="Follow this LingTai agent instead.")
@click.option("--name", metavar="NAME", help="The follower and its thread.  [default: <folder>-<agent>]")
@click.option("--replace", is_flag=True, help="Take over from a running follower of that name.")
@click.option("--group", is_flag=True, help="Put the thread in the paired group.")
@common.detach_option
@common.profile_option
def follower(
    command: tuple[str, ...],
    lingtai: Path | None,
    name: str | None,
    replace: bool,
    group: bool,
    detach: bool,
    profile: str,
) -> None:
    """Run an ACP agent in this folder, in a thread of its own."""
    from bridge.cli.terminal import Terminal

    if command and command[0].startswith("-"):
        raise click.NoSuchOption(command[0])
    if bool(command) == bool(lingtai):
        raise click.UsageError("Give one of AGENT, -- COMMAND and --lingtai DIR.")
    terminal = Terminal(profile, detach=detach)
    if lingtai:
        _follow_lingtai(terminal, lingtai, name, replace, group)
    else:
        _run_agent(terminal, profile, command, name, replace, group)


def _run_agent(
    terminal: "Terminal", profile: str, command: tuple[str, ...], name: str | None, replace: bool, group: bool
) -> None:
    with common.no_collections():
        from bridge.follower.agents.incoming.inbox import Backlog
        from bridge.follower.agents.process.agent_process import AgentProcess
        from bridge.follower.agents.process.mcp_spare import with_mcp_spare
        from bridge.follower.agents.process.setup import Setup
        from bridge.follower.agents.state.memory import SessionMemory

    setup = Setup.prepare(command, Path.cwd(), common.find_home(), os.environ, trusts_folder=not terminal.is_from_chat)
    with ExitStack() as stack:
        client = stack.enter_context(terminal.attached(name, setup.program.default_name, replace=replace, group=group))
        setup = stack.enter_context(with_mcp_spare(setup.with_guest_key(client.guest_url())))
        memory = SessionMemory.read(client.recall(), setup.program)
        # The agent starts now, and the rest of this start overlaps its own. The actor meets any error again.
        process = None
        if not memory.stand_in:
            with suppress(OSError):
                process = AgentProcess.start(setup)
        backlog = Backlog.peek(client)
        with common.no_collections():
            from actors.base import Address
            from actors.follower.agent import AgentActor
            from actors.follower.follower import FollowerActor
            from actors.follower.leader_calls import LeaderCalls
            from actors.follower.review import ReviewActor
            from actors.timers import Timers

        def launch(actor: "type[Actor[M]]", *args: object) -> "Address[M]":
            return Address(actor, client.name, *args, on_crash=terminal.on_crash).launch()

        setup, timers, calls = setup.with_checks(), Timers(), LeaderCalls(client, terminal)
        with terminal.running_actors():
            reviewer = launch(ReviewActor, calls, setup, timers, profile)
            attachment = launch(FollowerActor, reviewer, calls, timers, backlog)
            launch(AgentActor, attachment, reviewer, calls, setup, memory, timers, process)
            terminal.wait()


def _follow_lingtai(terminal: "Terminal", path: Path, name: str | None, replace: bool, group: bool) -> None:
    from actors.follower.workers import start_worker
    from bridge.follower.agents.program import Program
    from bridge.follower.lingtai.relay import Relay
    from bridge.follower.lingtai.watcher import agent_folder
    from bridge.follower.received_files import received_folder

    folder = agent_folder(path)
    # `shop-scout` for `shop/.lingtai/scout`.
    project = folder.parents[1] if folder.parent.name == ".lingtai" else folder.parent
    default_name = Program((), project, short_name=folder.name).default_name
    with terminal.attached(name, default_name, replace=replace, group=group) as client:
        relay = Relay(client, folder, received_folder(common.find_home()), terminal.say)
        start_worker(relay.report_activity, terminal.fail)
        start_worker(relay.carry_messages, terminal.fail)
        start_worker(lambda: terminal.announce(client), terminal.fail)
        start_worker(lambda: terminal.fail(client.wait_until_ended()), terminal.fail)
        terminal.wait()
