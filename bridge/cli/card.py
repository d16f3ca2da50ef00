from pathlib import Path

import click

from bridge.cli import common


@click.command()
@click.argument("text", required=False)
@click.option("--card", "card_name", default="default", metavar="NAME", help="Which card, if the thread has several.")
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
    lingtai: Path | None,
    preview: bool,
    steps: int,
    markdown: bool,
    html: bool,
    name: str | None,
    profile: str,
) -> None:
    """Show TEXT, or standard input for -, in one message that is edited in place."""
    if lingtai and preview and text is None:
        _preview(lingtai, steps)
    elif text is not None and not (lingtai or preview):
        view = common.read_view(text, markdown=markdown, html=html)
        common.open_session(profile).as_guest(name).call("putCard", {"name": card_name, **view.params()})
    else:
        raise click.UsageError("Give either TEXT, or both --lingtai DIR and --preview.")


def _preview(path: Path, steps: int) -> None:
    from bridge.config import load_prices
    from bridge.costs.keeper import PriceKeeper
    from bridge.home import Home
    from bridge.lingtai.preview import preview
    from bridge.lingtai.watcher import agent_folder

    folder, home = agent_folder(path), Home.find()
    keeper = PriceKeeper(load_prices(home.config_file), home)
    prices = keeper.wait_for_prices()
    if keeper.problem:
        common.say(f"threadline: {keeper.problem}")
    click.echo(preview(folder, prices, steps))
