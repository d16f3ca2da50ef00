import os

import click

from bridge.cli import common


@click.command()
@common.ignored_profile_option
@click.option("--lock-fd", type=int, hidden=True)
def leader(lock_fd: int | None) -> None:
    """Run the leader in the foreground. A second one stands by."""
    from bridge.config import load_config
    from bridge.election import election
    from bridge.logs import start_logging

    os.umask(0o077)
    home = common.find_home()
    load_config(home.config_file)
    home.folder()
    if lock_fd is None:
        start_logging()
    # Loaded before any wait, so that a standby has nothing left to do but open the port.
    with common.no_collections():
        from actors.leader.process import serve
    if lock_fd is None:
        election.resume(home)
        if not election.wait_to_lead(home):
            return
    elif election.halted(home) == election.Halt.STOP:
        return
    # Not before: the leader rotates the file, and a standby would be left holding an old one.
    start_logging(home.log_file)
    serve(home)
