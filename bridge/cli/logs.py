import click

from bridge.cli import common
from bridge.errors import ThreadlineError
from bridge.text import printable, redact


@click.command()
@click.option("-f", "--follow", is_flag=True, help="Keep printing new lines.")
@click.option("-n", "--lines", type=click.IntRange(0), default=50, show_default=True, help="How many to start with.")
@click.option("--name", metavar="NAME", help="Show this detached follower's log, not the leader's.")
@common.profile_option
def logs(follow: bool, lines: int, name: str | None, profile: str) -> None:
    """Print the leader's log. It holds no token, key or message."""
    from bridge.home import Home
    from bridge.upkeep.log_reader import read_log

    if name is None:
        path, absence = common.operator_home().log_file, "no leader has run yet"
    else:
        from bridge.follower.detached import Detached

        path, absence = Detached(Home.find(), profile, name).log_file, f"{name} has never been run with --detach"
    if not path.exists():
        raise ThreadlineError(f"there is no log, since {absence}")
    for line in read_log(path, lines, follow=follow):
        click.echo(printable(redact(line)), nl=False)
