import click

from bridge.cli import common
from bridge.errors import ThreadlineError


@click.group()
def followers() -> None:
    """List, stop, rename and remove followers."""


@followers.command("list")
@common.json_option
@common.profile_option
def list_followers(as_json: bool, profile: str) -> None:
    """List each name with its thread and generation."""
    from bridge.follower.detached import read_records
    from bridge.protocol.results import FollowerStatus

    found = common.open_session(profile).call_for(list[FollowerStatus], "listFollowers")
    if as_json:
        common.print_json(found)
    elif found:
        rows = ((each.name, each.state, each.thread_id, each.generation, each.inbox, each.outbox) for each in found)
        common.print_table(("Follower", "State", "Thread", "Generation", "Inbox", "Outbox"), rows)
    else:
        click.echo("No followers yet. Start one with `threadline follower -- COMMAND`.")
    for problem in read_records(common.find_home()).problems:
        common.say(problem)


@followers.command()
@click.argument("name")
@click.argument("new_name")
@common.profile_option
def rename(name: str, new_name: str, profile: str) -> None:
    """Rename a follower and its thread."""
    if common.detached(profile, name).is_recorded:
        flag = "" if profile == "default" else f" --profile {profile}"
        raise ThreadlineError(
            f"{name!r} is detached, and would come back under that name; run `threadline followers stop {name}{flag}`,"
            f" rename it, and start it again with `--name {new_name}`"
        )
    common.open_session(profile).call("renameFollower", {"name": name, "to": new_name})
    common.say(f"{name} is now {new_name}.")


@followers.command()
@click.argument("name")
@common.profile_option
def stop(name: str, profile: str) -> None:
    """End a detached follower, so that it does not come back at boot either."""
    detached = common.detached(profile, name)
    if not detached.is_recorded and not detached.is_running:
        raise ThreadlineError(f"no follower named {name!r} was started here with --detach; end it in its own terminal")
    detached.forget()
    detached.stop()
    common.say(f"Stopped {name}.")


@followers.command()
@click.argument("name")
@common.profile_option
def remove(name: str, profile: str) -> None:
    """Forget a name, its key and its backlog. Its thread stays in the chat."""
    common.open_session(profile).call("removeFollower", {"name": name})
    common.detached(profile, name).forget()
    common.say(f"Removed {name}.")
