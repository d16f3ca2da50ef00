import os
import sys
import time
from collections.abc import Iterator
from typing import TYPE_CHECKING

import click

from bridge.cli import common
from routing.calls import Json
from routing.failures import Refusal

if TYPE_CHECKING:
    from bridge.client.session import Session

WATCH_SECONDS = 1.0


@click.command()
@click.option("--watch", is_flag=True, help="Keep the view up to date, until Ctrl-C.")
@click.option("--web", is_flag=True, help="Open the dashboard in a browser, and print its one-time link.")
@common.json_option
@common.ignored_profile_option
def inspect(watch: bool, web: bool, as_json: bool) -> None:
    """Show the leader's actors and followers. Never starts a leader."""
    if watch and web:
        raise click.UsageError("Choose one of --watch and --web.")
    session = common.open_session("default")
    if web:
        _open_dashboard(session, as_json=as_json)
        return
    reports = _watch(session) if watch else iter([session.call_leader("inspect", may_wait=False)])
    if as_json:
        for report in reports:
            common.print_json({"leader": None, "problem": str(report)} if isinstance(report, Refusal) else report)
    else:
        _show(reports, in_place=watch and sys.stdout.isatty())


def _watch(session: "Session") -> Iterator[Json | Refusal]:
    """Each call finds the leader anew, and so follows it through a restart."""
    while True:
        try:
            yield session.call_leader("inspect", may_wait=False)
        except Refusal as refusal:
            yield refusal
        time.sleep(WATCH_SECONDS)


def _show(reports: Iterator[Json | Refusal], *, in_place: bool) -> None:
    from rich.live import Live

    from bridge.cli.inspect_screen import screen

    console = common.console()
    if in_place:
        with Live(console=console, screen=True, auto_refresh=False) as live:
            for report in reports:
                live.update(screen(report), refresh=True)
    else:
        for report in reports:
            console.print(screen(report))


def _open_dashboard(session: "Session", *, as_json: bool) -> None:
    import webbrowser

    invitation = session.call_leader("dashboard", may_wait=False)
    if as_json:
        common.print_json(invitation)
        return
    click.echo(invitation["url"])
    common.say(f"This link works once, within {invitation['expires_in']} seconds.")
    # With no desktop, `webbrowser` would fill the terminal with a text browser that cannot run the page.
    if sys.platform == "darwin" or any(map(os.environ.get, ("BROWSER", "DISPLAY", "WAYLAND_DISPLAY"))):
        # The browser gets a link of its own, so that the printed one still works.
        webbrowser.open(session.call_leader("dashboard", may_wait=False)["url"])
