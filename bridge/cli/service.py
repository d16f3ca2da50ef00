import json
import os
import sys
from contextlib import suppress

import click

from bridge.cli import common
from bridge.errors import ThreadlineError

_PROXY_VARIABLES = ("http_proxy", "https_proxy", "all_proxy", "no_proxy")
_KEPT_VARIABLES = (*_PROXY_VARIABLES, "requests_ca_bundle", "curl_ca_bundle", "tz")


@click.group()
def service() -> None:
    """Start the leader and detached followers at boot."""


@service.command()
@common.ignored_profile_option
def install() -> None:
    """Write systemd user units, or launchd agents on macOS, and start them."""
    from bridge.config import load_config
    from bridge.election import election
    from bridge.home import write_private
    from bridge.upkeep.service import plan_for, run_all

    home = common.operator_home()
    config, plan = load_config(home.config_file), plan_for(home)
    for name in config.profiles:
        config.token(name)
    # Tokens and proxy passwords stay in the home, since any user can read a unit's environment.
    wanted = {profile.token_env for profile in config.profiles.values()}
    kept = {name: value for name, value in os.environ.items() if name in wanted or name.lower() in _KEPT_VARIABLES}
    was_installed = election.service_record(home).exists()
    write_private(election.service_record(home), json.dumps({"environment": kept, "restart_hint": plan.restart_hint}))
    try:
        if was_installed:
            with suppress(ThreadlineError):
                run_all(plan.stop)
        for path, content in plan.files.items():
            write_private(path, content.decode())
            common.say(f"Wrote {path}")
        run_all(plan.start)
    except (ThreadlineError, OSError):
        election.service_record(home).unlink()
        raise
    common.say("The leader and detached followers now start when you log in.")
    if sys.platform == "linux":
        common.say("To start them at boot and keep them after you log out, run: loginctl enable-linger")


@service.command()
@common.ignored_profile_option
def uninstall() -> None:
    """Stop the services and remove them. Leaders start on demand again."""
    from bridge.election import election
    from bridge.upkeep.service import plan_for, run_all

    home = common.operator_home()
    plan = plan_for(home)
    try:
        run_all(plan.stop)
    except ThreadlineError as error:
        common.say(str(error))
    for path in (*plan.files, election.service_record(home)):
        path.unlink(missing_ok=True)
    common.say("Removed the services.")


@service.command(hidden=True)
@click.argument("role", type=click.Choice(["leader", "followers"]))
@click.pass_context
def run(context: click.Context, role: str) -> None:
    """What the services run."""
    from bridge.cli.leader import leader
    from bridge.election import election
    from bridge.follower.detached import read_records

    home = common.find_home()
    if role == "leader":
        if record := election.read_service_record(home):
            os.environ.update(record.environment)
        context.invoke(leader)
        return
    # Each that fails says why in the service's log. Failing the whole service would stop the others too.
    records = read_records(home)
    for problem in records.problems:
        common.say(problem)
    for detached, launch in records.readable:
        try:
            if not detached.is_running:
                launch.start()
        except (OSError, ValueError) as error:
            cause = error.strerror if isinstance(error, OSError) else error
            common.say(
                f"{detached.name} could not be started in {launch.folder} ({cause}); run its `--detach` command again"
            )
