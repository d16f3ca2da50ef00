import os
import shlex
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

import click

from bridge.cli import common
from bridge.errors import ThreadlineError

if TYPE_CHECKING:
    from bridge.follower.terminals.kind import TerminalKind
    from bridge.home import Home

COPIED = (
    "From now on each session in such a terminal is copied to Telegram: its prompts, answers, commands and edits.\n"
    "Whoever holds your Telegram account can prompt it and approve its requests.\n"
    "`--leave-out FOLDER` keeps a folder's sessions to this machine, and `threadline terminals uninstall` ends it all."
)
WATCHED = (
    "The launcher watches for its terminals, with this shell's environment, which is kept in {file}.\n"
    "`threadline service install` brings the launcher back after a reboot."
)
LEAVE_SECONDS = 10.0

agent_argument = click.argument("agent", required=False)


@click.group()
def terminals() -> None:
    """Give the sessions in your agents' own terminals a thread each."""


@terminals.command()
@agent_argument
@click.option(
    "--leave-out",
    multiple=True,
    type=click.Path(path_type=Path, file_okay=False, resolve_path=True),
    metavar="FOLDER",
    help="Never copy the sessions in this folder, or below it.",
)
@common.profile_option
def install(agent: str | None, leave_out: tuple[Path, ...], profile: str) -> None:
    """Follow the terminals of AGENT, or of every agent on PATH."""
    import shutil

    from bridge.config import load_config
    from bridge.config_edit import leave_out_folders
    from bridge.follower.terminals import installation
    from bridge.follower.terminals.settings import load_terminal_settings

    home, problems = common.operator_home(), []
    load_config(home.config_file).profile(profile)
    load_terminal_settings(home.config_file)
    if not (kinds := [kind for kind in _kinds(agent) if agent or shutil.which(kind.name)]):
        raise ThreadlineError(f"none of {', '.join(kind.name for kind in _kinds(None))} is on PATH; install one")
    if leave_out:
        leave_out_folders(home.config_file, leave_out)
        common.say(f"Left out, under [terminals] in {home.config_file}: {', '.join(map(str, leave_out))}")
    for kind in kinds:
        if problem := kind.find_problem():
            problems.append(problem)
            continue
        files = installation.install(kind, home, profile).files
        common.say(f"{kind.title}: installed. It wrote{':' if files else ' none of that agent’s files.'}")
        for file in files:
            common.say(f"  {file}")
        if kind.watch:
            _have_launcher_watch(home)
        for line in kind.find_unreachable():
            common.say(line)
    if len(problems) < len(kinds):
        common.say(COPIED)
    for problem in problems:
        common.say(f"Not installed: {problem}")
    click.get_current_context().exit(bool(problems))


@terminals.command()
@agent_argument
@common.ignored_profile_option
def uninstall(agent: str | None) -> None:
    """Delete what `install` wrote. Terminals that are open work on by themselves."""
    from bridge.follower.terminals import installation

    home = common.operator_home()
    for kind in _kinds(agent):
        was_installed = installation.uninstall(kind.name, home)
        common.say(f"{kind.title}: {'uninstalled' if was_installed else 'was not installed'}.")


@terminals.command("list")
@agent_argument
@common.json_option
@common.ignored_profile_option
def list_terminals(agent: str | None, as_json: bool) -> None:
    """Show what is installed, the terminals that are open, and the folders that are left out."""
    from bridge.follower.terminals.installation import installation_of
    from bridge.follower.terminals.open_terminals import open_terminals
    from bridge.follower.terminals.settings import load_terminal_settings

    home, kinds = common.operator_home(), _kinds(agent)
    installed = {kind.name: installation_of(kind.name, home) for kind in kinds}
    live = [each for each in open_terminals(home) if each.agent in installed]
    left_out = load_terminal_settings(home.config_file).leave_out
    if as_json:
        common.print_json({"installed": installed, "open": live, "left_out": left_out})
        return
    rows = [
        (name, "yes" if each else "no", ", ".join(one.name for one in live if one.agent == name) or "none")
        for name, each in installed.items()
    ]
    common.print_table(("Agent", "Installed", "Open terminals"), rows)
    if left_out:
        common.say(f"Left out: {', '.join(left_out)}")


@terminals.command("open")
@click.argument("name")
@common.profile_option
def open_at_desk(name: str, profile: str) -> None:
    """Open the session of the thread NAME in this terminal. Threadline lets go of it first."""
    import shutil

    import msgspec
    import psutil  # type: ignore[import-untyped]

    from bridge import backoff
    from bridge.follower.agents.metering.sources import is_open_elsewhere
    from bridge.follower.agents.state.memory import SessionMemory
    from bridge.known_agents import SHORT_NAMES
    from bridge.protocol.results import FollowerStatus, NameRecord

    common.operator_home()
    session = common.open_session(profile)
    records = msgspec.convert(session.call("listNames"), list[NameRecord])
    memory = SessionMemory.of_note(next((each.note for each in records if each.name.lower() == name.lower()), {}))
    if memory is None or memory.agent not in SHORT_NAMES:
        raise ThreadlineError(f"no agent on this machine is named {name!r}; see `threadline followers list`")
    if not (session_id := memory.session_id):
        raise ThreadlineError(f"{name}'s session has had no prompt; run `{memory.agent}` in its folder instead")
    command = [memory.agent, *SHORT_NAMES[memory.agent].resume_words, session_id]
    if not shutil.which(memory.agent):
        raise ThreadlineError(f"`{memory.agent}` is not on PATH; install it, and try again")
    followers = session.call_for(list[FollowerStatus], "listFollowers")
    with_pid = (each.pid for each in followers if each.name.lower() == name.lower() and each.pid and each.live)
    leaving = []
    with suppress(psutil.NoSuchProcess):
        leaving = [psutil.Process(pid) for pid in with_pid]
    session.call("letGo", {"name": name})
    session.close()
    # A follower ends its agent before it goes. Until then, Codex would open the session only for reading.
    psutil.wait_procs(leaving, LEAVE_SECONDS)
    if not backoff.wait_for(lambda: not is_open_elsewhere(memory.agent, session_id), LEAVE_SECONDS):
        raise ThreadlineError("another program still has that session open; close it, and try again")
    common.say(f"{shlex.join(command)}, in {memory.path}")
    os.chdir(memory.path)
    os.execvpe(command[0], command, os.environ | {"PWD": str(memory.path)})


@terminals.command(hidden=True, context_settings={"ignore_unknown_options": True})
@click.argument("agent")
@click.argument("words", nargs=-1)
def serve(agent: str, words: tuple[str, ...]) -> None:
    """Be the follower of one terminal, which works in this folder."""
    with common.no_collections():
        from bridge.cli.terminal_follower import follow_terminal

    [kind] = _kinds(agent)
    follow_terminal(kind, words)


def _have_launcher_watch(home: "Home") -> None:
    from bridge.cli.launcher import ensure_launcher, wake_leader
    from bridge.follower.launcher.environment import environment_file

    common.say(WATCHED.format(file=environment_file(home)))
    wake_leader(home)
    ensure_launcher(home)


def _kinds(agent: str | None) -> "list[TerminalKind]":
    from bridge.follower.terminals.kinds import KINDS

    if agent and agent not in KINDS:
        raise click.UsageError(f"AGENT is one of {', '.join(KINDS)}.")
    return [KINDS[agent]] if agent else list(KINDS.values())
