import click

from bridge.cli import common


@click.command()
@click.argument("text")
@click.option("--card", "card_name", default="default", metavar="NAME", help="Which card, if the thread has several.")
@common.markdown_option
@common.html_option
@common.guest_option
@common.profile_option
def card(text: str, card_name: str, markdown: bool, html: bool, name: str | None, profile: str) -> None:
    """Show TEXT, or standard input for -, in one message that is edited in place."""
    view = common.read_view(text, markdown=markdown, html=html)
    common.open_session(profile).as_guest(name).call("putCard", {"name": card_name, **view.params()})
