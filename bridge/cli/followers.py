from contextlib import suppress
from typing import TYPE_CHECKING

import click

from bridge.cli import common
from bridge.errors import ThreadlineError

if TYPE_CHECKING:
    from bridge.follower.launcher.children import Child


@click.group()
def followers() -> None:
    """List, stop, rename and remove followers."""


@followers.command("list")
@common.json_option
@common.profile_option
def list_followers(as_json: bool, profile: str) -> None:
    """List each name with its thread and generation."""
    from bridge.follower.launcher.commands import read_commands
    from bridge.protocol.results import FollowerStatus

    found = common.open_session(profile).call_for(list[FollowerStatus], "listFollowers")
    if as_json:
        common.print_json(found)
    elif found:
        rows = ((each.name, each.state, each.thread_id, each.generation, each.inbox, each.outbox) for each in found)
        common.print_table(("Follower", "State", "Thread", "Generation", "Inbox", "Outbox"), rows)
    else:
        click.echo("No followers yet. Start one with `threadline follower -- COMMAND`.")
    for problem in read_commands(common.find_home()).problems.values():
        common.say(problem)


@followers.command()
@click.argument("name")
@click.argument("new_name")
@common.profile_option
def rename(name: str, new_name: str, profile: str) -> None:
    """Rename a follower and its thread."""
    if _detached(profile, name).command_file.exists():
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
    """End a follower that the launcher runs, for good. Its name, thread and folder stay."""
    from bridge.follower.launcher.children import STOP_SECONDS
    from bridge.follower.launcher.pid_file import stop_all

    child = _detached(profile, name)
    is_detached = child.command_file.exists() or child.pid_file.is_held
    # With no leader, a detached follower's record goes once the launcher finds its command gone.
    child.command_file.unlink(missing_ok=True)
    released = _release(profile, name, may_wait=not is_detached)
    if not (is_detached or released):
        raise ThreadlineError(f"no follower named {name!r} was started here with --detach; end it in its own terminal")
    stop_all([(released or child).pid_file], STOP_SECONDS)
    common.say(f"Stopped {name}.")


@followers.command()
@click.argument("name")
@common.profile_option
def remove(name: str, profile: str) -> None:
    """Forget a name, its key and its backlog. Its thread stays in the chat."""
    common.open_session(profile).call("removeFollower", {"name": name})
    _detached(profile, name).command_file.unlink(missing_ok=True)
    common.say(f"Removed {name}.")


def _detached(profile: str, name: str) -> "Child":
    from bridge.follower.launcher.children import Child, children_folder, key_for_name

    return Child(children_folder(common.find_home()), key_for_name(profile, name))


def _release(profile: str, name: str, *, may_wait: bool) -> "Child | None":
    """Ends the leader's record of that name, if it has one, and returns the child that the record was for."""
    import msgspec

    from bridge.follower.launcher.children import REMOTE_LINK, Child, children_folder, key_for_record
    from bridge.protocol.launching import AgentRecords, Ending

    session = common.open_session(profile)
    with suppress(ThreadlineError):
        found = session.call("awaitAgents", {"instance": "stop", "timeout": 0}, may_wait=may_wait)
        for record in msgspec.convert(found, AgentRecords).agents:
            if record.name.lower() == name.lower():
                session.call("endAgent", {"id": record.id, "revision": record.revision, "ending": Ending.RELEASED})
                key = key_for_record(REMOTE_LINK if session.key else profile, record.id)
                return Child(children_folder(common.find_home()), key) if record.project else _detached(profile, name)
    return None
