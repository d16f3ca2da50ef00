from contextlib import suppress
from datetime import datetime
from typing import TYPE_CHECKING

import click
from msgspec.structs import replace

from bridge.cli import common
from routing.failures import Refusal, ThreadlineError
from routing.targets import Room

if TYPE_CHECKING:
    from bridge.client.session import Session
    from bridge.protocol.results import IssuedKey


@click.group()
def key() -> None:
    """Manage keys, which let any program use the bot in one thread."""


@key.command()
@click.argument("name")
@click.option("--group", is_flag=True, help="Put the thread in the paired group.")
@click.option("--whole-group", is_flag=True, help="Cover the paired group, but for other followers' topics.")
@common.json_option
@common.profile_option
def add(name: str, group: bool, whole_group: bool, as_json: bool, profile: str) -> None:
    """Make a key for NAME, and a thread if it has none."""
    from bridge.protocol.results import BotStatus, IssuedKey, PostStatus

    session = common.open_session(profile)
    room = Room.WHOLE_GROUP if whole_group else Room.GROUP if group else None
    issued = session.call_for(IssuedKey, "addKey", {"name": name, "room": room})
    # The key is shown only once, so nothing that goes wrong from here on may hide it.
    with suppress(Refusal):
        lacks_thread = issued.thread_id is None and not whole_group
        if lacks_thread and (group or session.call_for(BotStatus, "getStatus").mode == "threaded"):
            guest = session.as_guest(name)
            # Telegram's apps may hide a thread until it holds a message.
            greeting = {"text": f"🧵 This is the thread of {issued.name}.", "silent": True, "timeout": 5}
            if not guest.call_for(PostStatus, "sendPost", greeting).delivered:
                common.say("Telegram is slow or away. The key is good, and its thread will follow.")
            issued = replace(issued, **guest.call("getTarget") or {})
    _show(session, issued, as_json)


@key.command()
@click.argument("name")
@common.json_option
@common.profile_option
def rotate(name: str, as_json: bool, profile: str) -> None:
    """Replace NAME's key. The old one stops working at once."""
    from bridge.protocol.results import IssuedKey

    session = common.open_session(profile)
    _show(session, session.call_for(IssuedKey, "rotateKey", {"name": name}), as_json)


@key.command()
@click.argument("name")
@common.profile_option
def revoke(name: str, profile: str) -> None:
    """End NAME's key, and drop whatever it has yet to send."""
    common.open_session(profile).call("revokeKey", {"name": name})
    common.say(f"Revoked the key of {name}.")


@key.command("list")
@common.json_option
@common.profile_option
def list_keys(as_json: bool, profile: str) -> None:
    """List the names that have a key. The keys themselves are not stored."""
    from bridge.protocol.results import FollowerStatus

    found = common.open_session(profile).call_for(list[FollowerStatus], "listFollowers")
    keyed = [(each, datetime.fromtimestamp(each.key_created_at)) for each in found if each.key_created_at]
    if as_json:
        common.print_json([each for each, _ in keyed])
    else:
        rows = ((each.name, each.thread_id, f"{made:%F %R}") for each, made in keyed)
        common.print_table(("Name", "Thread", "Key made"), rows)


def _show(session: "Session", issued: "IssuedKey", as_json: bool) -> None:
    from bridge.config import load_config

    secret, base_url = issued.key, session.link.locate().url
    remote_url = ""
    with suppress(ThreadlineError):
        remote_url = load_config(common.find_home().config_file).remote.url.rstrip("/")
    if as_json:
        urls = {"base_url": base_url} | ({"remote_url": remote_url} if remote_url else {})
        common.print_json({"key": secret, **urls, "chat_id": issued.chat_id, "thread_id": issued.thread_id})
        return
    click.echo(
        f"The key of {issued.name}, shown this once. Give it to any Telegram library in place of the bot token:\n\n"
        f"  token     {secret}\n"
        f"  base URL  {base_url}\n\n"
        "For `threadline` commands, `bridge.connect` and curl:\n\n"
        f"  export THREADLINE_URL={base_url}/bot{secret}"
    )
    if remote_url:
        click.echo(f"\nOn another machine:\n\n  export THREADLINE_URL={remote_url}/bot{secret}")
