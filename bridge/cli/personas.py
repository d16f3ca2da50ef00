import time
from typing import TYPE_CHECKING

import click

from bridge.cli import common
from bridge.errors import ThreadlineError
from bridge.text import printable

if TYPE_CHECKING:
    from bridge.cli.terminal import Terminal
    from bridge.costs.loader import PriceLoader
    from bridge.follower.personas.group import PersonaGroup
    from bridge.follower.personas.store import PersonaStore
    from bridge.home import Home

DETACHED_NAME = "personas"


@click.group(invoke_without_command=True)
@click.option("--replace", is_flag=True, help="Take over from personas that are already running.")
@common.detach_option
@common.ignored_profile_option
@click.pass_context
def personas(context: click.Context, replace: bool, detach: bool) -> None:
    """Run the config's AI characters in the paired group."""
    if context.invoked_subcommand:
        return
    from bridge.cli.terminal import Terminal
    from bridge.config import load_config
    from bridge.costs.loader import PriceLoader
    from bridge.follower.personas import NEEDS_EXTRA, has_extra
    from bridge.follower.personas.config import ConfigErrors, read_settings
    from bridge.follower.personas.group import open_group

    if not has_extra():
        raise ThreadlineError(NEEDS_EXTRA)
    home, terminal = common.find_home(), Terminal("default", detach=detach)
    config = load_config(home.config_file)
    try:
        settings = read_settings(config)
    except ConfigErrors as errors:
        for problem in errors.problems:
            common.say(" ".join(problem.splitlines()))
        raise
    terminal.resume_leader()
    replace = replace and not terminal.is_launched
    loader = PriceLoader(config.prices, home)
    # A cost is frozen when its answer arrives, so the first answer must not come before the first price list.
    if loader.prices(time.time()).status == "loading":
        loader.wait_for_prices()
    with open_group(home, settings, lambda: loader.prices(time.time()), common.say, replace_live=replace) as group:
        _run(terminal, group, loader, home)


@personas.command()
@click.argument("name", required=False)
@common.json_option
@common.ignored_profile_option
def status(name: str | None, as_json: bool) -> None:
    """Show each persona's runs, context, cache, latency and cost."""
    from bridge.follower.personas.status import describe, status_of

    store = _existing_store()
    if name not in (None, *(known := store.contexts.active())):
        raise ThreadlineError(f"there is no persona {name}; choose from {', '.join(known)}")
    found = [status_of(store, key) for key in known if name in (None, key)]
    if as_json:
        common.print_json({"personas": found})
    else:
        click.echo(printable("\n\n".join(map(describe, found))))


@personas.command()
@click.option("--lines", "-n", type=click.IntRange(0, 10_000), default=30, help="How much of the past.  [default: 30]")
@click.option("--once", is_flag=True, help="Print the past, and do not follow.")
@common.json_option
@common.ignored_profile_option
def feed(lines: int, once: bool, as_json: bool) -> None:
    """Follow the conversation, and each persona's turn as it runs."""
    from bridge.follower.personas.feed import follow, line_for

    for item in follow(_existing_store(), lines, forever=not once):
        if as_json:
            common.print_json(item)
        else:
            click.echo(printable(line_for(item)))


def _existing_store() -> "PersonaStore":
    from bridge.follower.personas.store import PersonaStore

    if not PersonaStore.file_in(home := common.find_home()).exists():
        raise ThreadlineError("no persona has run here yet; start them with `threadline personas`")
    return PersonaStore(home)


def _run(terminal: "Terminal", group: "PersonaGroup", loader: "PriceLoader", home: "Home") -> None:
    from actors.base import Address
    from actors.follower.janitor import Janitor
    from actors.follower.persona import Message, Persona
    from actors.price_cache import PriceBoard, PriceCache, Watch
    from actors.timers import Timers

    timers, addresses, on_crash = Timers(), dict[str, Address[Message]](), terminal.on_crash
    terminal.catch_signals()
    for key in group.responders:
        addresses[key] = Address(Persona, key, group, addresses, timers, terminal, on_crash=on_crash)
    with terminal.running_actors():
        prices = Address(PriceCache, "prices", PriceBoard(loader=loader), home, timers, on_crash=on_crash).launch()
        prices.tell(Watch("personas", lambda: None))
        Address(Janitor, "history", group.store, group.settings.group, timers, on_crash=on_crash).launch()
        for address in addresses.values():
            address.launch()
        terminal.say(f"Ready in the group: {', '.join(addresses)}. `threadline personas feed` follows them.")
        terminal.say(f"{terminal.how_to_end(DETACHED_NAME)}.")
        terminal.settle(DETACHED_NAME)
        terminal.wait()
