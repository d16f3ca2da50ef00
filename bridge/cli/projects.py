import os
from pathlib import Path

import click

from bridge.cli import common
from bridge.cli.launcher import ensure_launcher, launcher_home, wake_leader
from bridge.errors import ThreadlineError
from bridge.text import plural


@click.group()
def projects() -> None:
    """Choose the folders in which the chat may start agents."""


@projects.command()
@click.argument("folder", type=click.Path(exists=True, file_okay=False, path_type=Path))
@common.ignored_profile_option
def add(folder: Path) -> None:
    """Open each git repository at, or directly below, FOLDER to the chat, and start the launcher."""
    from bridge.follower.launcher.catalog import Machine, find_projects
    from bridge.follower.launcher.environment import KEY_VARIABLE, store_environment, stored_environment
    from bridge.follower.launcher.roots import add_root

    home = launcher_home()
    if not (home.config_file.exists() or os.environ.get(KEY_VARIABLE) or KEY_VARIABLE in stored_environment(home)):
        raise ThreadlineError("there is no bot here; run `threadline setup`, or set THREADLINE_URL to a launcher's key")
    root = add_root(home.config_file, folder)
    store_environment(home, os.environ)
    catalog = Machine.read(home).catalog
    common.say(f"{root} has {plural(len(find_projects([root])), 'project')}.")
    common.say(catalog.problem or f"Send /agent in Telegram to start one of: {', '.join(catalog.agents)}.")
    wake_leader(home)
    ensure_launcher(home)


@projects.command("list")
@common.json_option
@common.ignored_profile_option
def list_projects(as_json: bool) -> None:
    """List the projects and agents that the chat is offered."""
    from bridge.follower.launcher.background import launcher_pid_file
    from bridge.follower.launcher.catalog import Machine

    machine = Machine.read(home := common.find_home())
    catalog, roots = machine.catalog, machine.settings.roots
    if as_json:
        common.print_json({"roots": roots, "projects": catalog.projects, "agents": catalog.agents})
    elif roots:
        common.print_table(("Project", "Folder"), ((each.name, each.path) for each in catalog.projects))
        common.print_table(("Roots", "Agents"), [(", ".join(roots), ", ".join(catalog.agents))])
    if catalog.problem:
        common.say(catalog.problem)
    if roots and not launcher_pid_file(home).is_held:
        common.say("The launcher is not running. Start it with `threadline launcher`.")


@projects.command()
@click.argument("folder", type=click.Path(path_type=Path))
@common.ignored_profile_option
def remove(folder: Path) -> None:
    """Close FOLDER to the chat. No file in it is touched."""
    from bridge.follower.launcher.roots import remove_root

    remove_root(launcher_home().config_file, folder)
    common.say(f"Removed {folder}. Agents that are running there go on, but none starts or wakes there again.")
