import json
import os
import sys
from contextlib import suppress

import click

from bridge.cli import common
from bridge.cli.launcher import launcher_home, serve, wake_leader
from bridge.errors import ThreadlineError

_PROXY_VARIABLES = ("http_proxy", "https_proxy", "all_proxy", "no_proxy")
_KEPT_VARIABLES = (*_PROXY_VARIABLES, "requests_ca_bundle", "curl_ca_bundle", "tz")


@click.group()
def service() -> None:
    """Start the leader, the launcher and its agents at boot."""


@service.command()
@common.ignored_profile_option
def install() -> None:
    """Write systemd user units, or launchd agents on macOS, and start them."""
    from bridge.config import load_config
    from bridge.election import election
    from bridge.follower.launcher.environment import KEY_VARIABLE, store_environment
    from bridge.home import write_private
    from bridge.upkeep.service import plan_for, run_all

    home = launcher_home()
    has_only_a_key = os.environ.get(KEY_VARIABLE) and not home.config_file.exists()
    config = None if has_only_a_key else load_config(home.config_file)
    has_leader = bool(config and config.profiles)
    plan, wanted = plan_for(home, has_leader=has_leader), set()
    if config:
        for name in config.profiles:
            config.token(name)
        wanted = {profile.token_env for profile in config.profiles.values()}
    store_environment(home, os.environ)
    # Tokens and proxy passwords stay in the home, since any user can read a unit's environment.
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
    common.say(f"The {'leader, the ' if has_leader else ''}launcher and its agents now start when you log in.")
    if sys.platform == "linux":
        common.say("To start them at boot and keep them after you log out, run: loginctl enable-linger")


@service.command()
@common.ignored_profile_option
def uninstall() -> None:
    """Stop the services and remove them. Leaders start on demand again."""
    from bridge.election import election
    from bridge.upkeep.service import plan_for, run_all

    home = launcher_home()
    plan = plan_for(home, has_leader=all(path.exists() for path in plan_for(home, has_leader=True).files))
    try:
        run_all(plan.stop)
    except ThreadlineError as error:
        common.say(str(error))
    for path in (*plan.files, election.service_record(home)):
        path.unlink(missing_ok=True)
    common.say("Removed the services.")


@service.command(hidden=True)
@click.argument("role", type=click.Choice(["leader", "launcher", "followers"]))
@click.pass_context
def run(context: click.Context, role: str) -> None:
    """What the services run. `followers` returns once a launcher is running in the background."""
    from bridge.cli.leader import leader
    from bridge.election import election
    from bridge.follower.launcher.background import launcher_pid_file, start_launcher
    from bridge.follower.launcher.commands import read_commands

    home = common.find_home()
    if role == "leader":
        if record := election.read_service_record(home):
            os.environ.update(record.environment)
        context.invoke(leader)
    elif role == "launcher":
        # It stands by while one runs in the background.
        serve(home, launcher_pid_file(home).wait_to_take())
    else:
        for problem in read_commands(home).problems.values():
            common.say(problem)
        wake_leader(home)
        start_launcher(home)
