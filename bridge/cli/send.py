from contextlib import ExitStack
from pathlib import Path

import click

from bridge.cli import common
from bridge.errors import ThreadlineError


@click.command()
@click.argument("text", required=False)
@click.option("--file", type=click.Path(exists=True, dir_okay=False, path_type=Path), help="Send this file too.")
@click.option(
    "--wait", type=click.FloatRange(0, 3600), default=30, show_default=True, help="Seconds to wait for delivery."
)
@common.markdown_option
@common.html_option
@common.guest_option
@common.json_option
@common.profile_option
def send(
    text: str | None, file: Path | None, wait: float, name: str | None, as_json: bool, profile: str, **markup: bool
) -> None:
    """Send TEXT, or standard input for -. It waits out any outage."""
    from bridge.client.snapshots import snapshot
    from bridge.protocol.results import PostStatus

    if text is None and file is None:
        raise click.UsageError("Give the text, - for standard input, or --file.")
    view = common.read_view(text or "", **markup)
    with ExitStack() as stack:
        files = None
        if file:
            files = {"file": (file.name.encode(errors="replace").decode(), stack.enter_context(snapshot(file)))}
        guest = common.open_session(profile).as_guest(name)
        post = guest.call_for(PostStatus, "sendPost", view.params() | {"timeout": wait}, files=files)
    if as_json:
        common.print_json(post)
    if post.problem:
        raise ThreadlineError(f"{post.problem} (the message is queued until then)")
    if not post.delivered:
        common.say("The message is queued, and will be delivered when Telegram takes it.")
