import time

import click

from bridge.cli import common
from routing.targets import THREADED_MODE_HELP

POLL_SECONDS = 0.1


@click.command()
@click.option("--group", is_flag=True, help="Pair one of your groups as well.")
@click.option(
    "--expires", type=click.FloatRange(1, 3600), default=600, show_default=True, help="Seconds that the code lasts."
)
@common.json_option
@common.profile_option
def pair(group: bool, expires: float, as_json: bool, profile: str) -> None:
    """Make yourself the bot's owner, with a one-time link."""
    import segno

    from bridge.protocol.results import PairingLink, PairingStatus

    session = common.open_session(profile)
    session.call_leader("reload", may_wait=True)
    offer = session.call_for(PairingLink, "openPairing", {"group": group, "seconds": expires})
    if as_json:
        common.print_json(offer)
    else:
        segno.make_qr(offer.link, error="l").terminal(compact=True, border=2)
        then = "pick the group" if group else "press Start"
        click.echo(f"Scan the code or open the link, then {then}:\n\n  {offer.link}\n")
        by_hand = "add the bot to the group, and send there" if group else "send the bot"
        click.echo(f"Or {by_hand}: /start {offer.code}")
        if group:
            click.echo("If you are an anonymous admin there, turn that off first: the bot cannot tell that it is you.")
        click.echo(f"Waiting, for up to {expires / 60:.3g} min…")
    told: set[str | None] = {None}
    while not (progress := session.call_for(PairingStatus, "getPairing", {"code": offer.code})).paired_with:
        if progress.problem not in told:
            told.add(progress.problem)
            common.say(f"The bot cannot hear you yet: {progress.problem}")
        time.sleep(POLL_SECONDS)
    common.say(f"Paired with {progress.paired_with}.")
    if not progress.has_threads:
        how = "turn on Topics in the group's settings" if group else THREADED_MODE_HELP
        common.say(f"To give each follower a thread there, {how}.")


@click.command()
@click.option("--group", is_flag=True, help="Unpair the group alone.")
@common.profile_option
def unpair(group: bool, profile: str) -> None:
    """Stop hearing the paired chat, and drop what has yet to be sent to it."""
    common.open_session(profile).call("unpair", {"group": group})
    common.say(f"Unpaired. `threadline pair{' --group' if group else ''}` pairs again.")
