from pathlib import Path

import click

from bridge.cli import common
from bridge.text import plural


@click.command()
@click.argument("folder", type=click.Path(file_okay=False, path_type=Path))
@common.ignored_profile_option
def backup(folder: Path) -> None:
    """Copy the config and the databases to a new FOLDER, while the leader runs."""
    from bridge.config import load_config
    from bridge.upkeep.backup import back_up

    home = common.operator_home()
    taken = back_up(home, load_config(home.config_file), folder)
    common.say(f"Copied the config and {plural(taken.databases, 'database')} to {folder}. It holds your token.")
    for path in taken.persona_files_left_out:
        common.say(f"Left out {path}, which is not a file in the config's folder; copy it yourself.")
    for problem in taken.problems:
        common.say(f"threadline: {problem}")
    if taken.problems:
        raise click.exceptions.Exit(1)


@click.command()
@click.argument("folder", type=click.Path(exists=True, file_okay=False, path_type=Path))
@common.ignored_profile_option
def restore(folder: Path) -> None:
    """Put back a backup. Stop the leader and any personas first."""
    from bridge.upkeep import backup

    aside = backup.restore(common.operator_home(), folder)
    common.say(f"Restored. What was there before is in {aside}. Start the leader with `threadline leader`.")
    for name in backup.databases_missing_from(folder):
        common.say(f"Left {name} as it was, since it could not be copied when this backup was taken.")
