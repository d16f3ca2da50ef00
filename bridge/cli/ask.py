import signal
import uuid
from contextlib import suppress

import click

from bridge.cli import common
from bridge.errors import ThreadlineError


@click.command()
@click.argument("question")
@click.option("--option", "options", multiple=True, required=True, metavar="LABEL", help="A button. Repeat for each.")
@click.option(
    "--timeout", type=click.FloatRange(0, 1e9, min_open=True), metavar="S", help="Fail after this many seconds."
)
@common.markdown_option
@common.html_option
@common.guest_option
@common.json_option
@common.profile_option
def ask(
    question: str,
    options: tuple[str, ...],
    timeout: float | None,
    name: str | None,
    as_json: bool,
    profile: str,
    **markup: bool,
) -> None:
    """Ask QUESTION, or standard input for -, wait for the owner's tap, and print the choice."""
    from bridge.client import session

    view = common.read_view(question, **markup)
    guest, question_id = common.open_session(profile).as_guest(name), uuid.uuid4().hex
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        choice = session.ask(guest.call, question_id, view, [*options], timeout)
    except KeyboardInterrupt:
        with suppress(ThreadlineError):
            guest.call("withdrawQuestion", {"id": question_id}, may_wait=False)
        raise
    if as_json:
        common.print_json({"option": None if choice is None else options[choice], "index": choice})
    if choice is None:
        raise ThreadlineError("the question timed out or was withdrawn, and nothing was chosen")
    if not as_json:
        click.echo(options[choice])
