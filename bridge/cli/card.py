import time
from pathlib import Path
from typing import TYPE_CHECKING

import click

from bridge.cli import common

if TYPE_CHECKING:
    from bridge.client.session import Session

WATCH_SECONDS = 0.25


@click.command()
@click.argument("text", required=False)
@click.option("--card", "card_name", default="default", metavar="NAME", help="Which card, if the thread has several.")
@click.option(
    "--watch",
    type=click.Path(exists=True, file_okay=False, path_type=Path),
    metavar="DIR",
    help="Keep showing DIR/taskcard.md on the task card while DIR/status says active.",
)
@click.option("--lingtai", type=click.Path(path_type=Path), metavar="DIR", help="A LingTai agent's folder.")
@click.option("--preview", is_flag=True, help="Print that agent's task card here, with no leader and no bot.")
@click.option("--steps", type=click.IntRange(1, 10), default=1, metavar="N", help="How many steps the preview shows.")
@common.markdown_option
@common.html_option
@common.guest_option
@common.profile_option
def card(
    text: str | None,
    card_name: str,
    watch: Path | None,
    lingtai: Path | None,
    preview: bool,
    steps: int,
    name: str | None,
    profile: str,
    **markup: bool,
) -> None:
    """Show TEXT, or standard input for -, in one message that is edited in place."""
    if [text, watch, lingtai].count(None) != 2 or preview != bool(lingtai):
        raise click.UsageError("Give one of TEXT, --watch DIR, or --lingtai DIR with --preview.")
    if lingtai:
        _preview(lingtai, steps)
    elif watch:
        _watch(watch, common.open_session(profile).as_guest(name))
    elif text is not None:
        view = common.read_view(text, **markup)
        common.open_session(profile).as_guest(name).call("putCard", {"name": card_name, **view.params()})


def _watch(folder: Path, guest: "Session") -> None:
    import msgspec
    from tenacity import Retrying

    from bridge import backoff
    from bridge.cards.authored import AuthoredSlot
    from bridge.client.session import if_passing

    slot, retrying = AuthoredSlot(folder), Retrying(retry=if_passing, wait=backoff.NETWORK)
    guest.call("reportActivity", {"events": []})
    common.say(f"Watching {folder}. Ctrl-C ends it.")
    while True:
        if note := slot.poll():
            retrying(guest.call, "reportActivity", {"events": [msgspec.to_builtins(note)]})
        time.sleep(WATCH_SECONDS)


def _preview(path: Path, steps: int) -> None:
    from bridge.config import load_prices
    from bridge.costs.loader import PriceLoader
    from bridge.follower.lingtai.preview import preview
    from bridge.follower.lingtai.watcher import agent_folder

    folder, home = agent_folder(path), common.find_home()
    loader = PriceLoader(load_prices(home.config_file), home)
    prices = loader.wait_for_prices()
    if loader.problem:
        common.say(f"threadline: {loader.problem}")
    click.echo(preview(folder, prices, steps))
