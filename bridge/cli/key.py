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


launcher_option = click.option("--launcher", is_flag=True, help="NAME is another machine, which runs a launcher.")


@click.group()
def key() -> None:
    """Manage keys, which let any program use the bot in one thread."""


@key.command()
@click.argument("name")
@click.option("--group", is_flag=True, help="Put the thread in the paired group.")
@click.option("--whole-group", is_flag=True, help="Cover the paired group, but for other followers' topics.")
@click.option("--show-threads", is_flag=True, help="Let the program see thread ids, not a plain chat.")
@launcher_option
@common.json_option
@common.profile_option
def add(
    name: str, group: bool, whole_group: bool, show_threads: bool, launcher: bool, as_json: bool, profile: str
) -> None:
    """Make a key for NAME, and a thread if it has none."""
    from bridge.protocol.results import BotStatus, IssuedKey, PostStatus

    if launcher and (group or whole_group):
        raise click.UsageError("A launcher's agents work in the private chat, so leave out the group.")
    session = common.open_session(profile)
    if launcher:
        _show_for_launcher(session, name, session.call("addLauncherKey", {"name": name}), as_json)
        return
    room = Room.WHOLE_GROUP if whole_group else Room.GROUP if group else None
    issued = session.call_for(IssuedKey, "addKey", {"name": name, "room": room, "show_threads": show_threads})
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
@launcher_option
@common.json_option
@common.profile_option
def rotate(name: str, launcher: bool, as_json: bool, profile: str) -> None:
    """Replace NAME's key. The old one stops working at once."""
    from bridge.protocol.results import IssuedKey

    session = common.open_session(profile)
    if launcher:
        _show_for_launcher(session, name, session.call("rotateLauncherKey", {"name": name}), as_json)
    else:
        _show(session, session.call_for(IssuedKey, "rotateKey", {"name": name}), as_json)


@key.command()
@click.argument("name")
@launcher_option
@common.profile_option
def revoke(name: str, launcher: bool, profile: str) -> None:
    """End NAME's key, and drop whatever it has yet to send."""
    common.open_session(profile).call("revokeLauncherKey" if launcher else "revokeKey", {"name": name})
    common.say(f"Revoked the key of {name}.")


@key.command("list")
@common.json_option
@common.profile_option
def list_keys(as_json: bool, profile: str) -> None:
    """List the names that have a key. The keys themselves are not stored."""
    from bridge.protocol.results import FollowerStatus

    session = common.open_session(profile)
    found = session.call_for(list[FollowerStatus], "listFollowers")
    keyed = [(each, datetime.fromtimestamp(each.key_created_at)) for each in found if each.key_created_at]
    if as_json:
        common.print_json([each for each, _ in keyed])
    else:
        rows: list[tuple[object, ...]] = [(each.name, each.thread_id, f"{made:%F %R}") for each, made in keyed]
        for name, made_at in session.call("listLauncherKeys").items():
            rows.append((name, "a launcher", f"{datetime.fromtimestamp(made_at):%F %R}"))
        common.print_table(("Name", "Thread", "Key made"), rows)


def _urls(session: "Session") -> dict[str, str]:
    from bridge.config import load_config

    urls = {"base_url": session.link.locate().url}
    with suppress(ThreadlineError):
        if remote_url := load_config(common.find_home().config_file).remote.url.rstrip("/"):
            urls["remote_url"] = remote_url
    return urls


def _show_for_launcher(session: "Session", name: str, secret: str, as_json: bool) -> None:
    urls = _urls(session)
    if as_json:
        common.print_json({"key": secret, **urls})
        return
    click.echo(
        f"The key of the launcher on {name}, shown this once. On that machine, run:\n\n"
        f"  export THREADLINE_URL={urls.get('remote_url', urls['base_url'])}/bot{secret}\n"
        "  threadline projects add FOLDER"
    )
    if "remote_url" not in urls:
        common.say("That address is this machine's own. To reach it from another, use a tunnel or set [remote].")


def _show(session: "Session", issued: "IssuedKey", as_json: bool) -> None:
    secret, urls = issued.key, _urls(session)
    base_url, remote_url = urls["base_url"], urls.get("remote_url")
    if as_json:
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
