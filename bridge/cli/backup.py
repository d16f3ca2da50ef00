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
    databases, left_out = back_up(home, load_config(home.config_file), folder)
    common.say(f"Copied the config and {plural(databases, 'database')} to {folder}. It holds your token.")
    for path in left_out:
        common.say(f"Left out {path}, which is not a file in the config's folder; copy it yourself.")


@click.command()
@click.argument("folder", type=click.Path(exists=True, file_okay=False, path_type=Path))
@common.ignored_profile_option
def restore(folder: Path) -> None:
    """Put back a backup. Stop the leader and any personas first."""
    from bridge.upkeep import backup

    aside = backup.restore(common.operator_home(), folder)
    common.say(f"Restored. What was there before is in {aside}. Start the leader with `threadline leader`.")
