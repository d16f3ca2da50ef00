"""What the commands share: their options, their output and their way to the leader."""

import gc
import json
import os
import signal
import sys
import threading
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING

import click

from bridge.errors import ThreadlineError
from bridge.text import printable, redact
from routing.failures import OPERATOR_ONLY

if TYPE_CHECKING:
    from rich.console import Console

    from bridge.client.session import Session
    from bridge.home import Home
    from bridge.protocol.views import View

MAX_TEXT_BYTES = 2**20
# Of output that goes to a pipe or a file.
PIPED_WIDTH = 200


def _profile_names(context: click.Context, parameter: click.Parameter, typed: str) -> list[str]:
    from bridge.config import load_config

    try:
        return [name for name in load_config(find_home().config_file).profiles if name.startswith(typed)]
    except ThreadlineError:
        return []


profile_option = click.option(
    "--profile",
    default="default",
    metavar="NAME",
    shell_complete=_profile_names,
    help="The bot to use.  [default: default]",
)
# For commands that concern the whole leader, so that a script can pass the same options to every command.
ignored_profile_option = click.option("--profile", expose_value=False, hidden=True)
json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON.")
guest_option = click.option("--name", metavar="NAME", help="Write in this follower's thread, not the leader's.")
prompted_option = click.option("--name", required=True, metavar="NAME", help="The follower that gets the prompt.")
detach_option = click.option("--detach", is_flag=True, help="Keep running after this terminal closes.")
markdown_option = click.option("--markdown", is_flag=True, help="The text is Markdown.")
html_option = click.option("--html", is_flag=True, help="The text is Telegram's HTML.")


def say(message: str) -> None:
    """Remarks go to standard error, which leaves standard output to results."""
    click.echo(printable(redact(message)), err=True)


def print_json(value: object) -> None:
    import msgspec

    click.echo(json.dumps(value, default=msgspec.to_builtins))


def console() -> "Console":
    from rich.console import Console

    return Console(width=None if sys.stdout.isatty() else PIPED_WIDTH)


def print_table(headings: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    from bridge.table import plain_table

    console().print(plain_table(headings, rows))


def open_session(profile: str) -> "Session":
    with no_collections():
        from bridge.client.link import find_link
        from bridge.client.session import Session

    return Session.over(find_link(profile, say), profile)


def find_home() -> "Home":
    from bridge.home import Home

    return Home.find()


def operator_home() -> "Home":
    """The home folder, for a command that no key may run."""
    if os.environ.get("THREADLINE_URL"):
        raise ThreadlineError(OPERATOR_ONLY)
    return find_home()


def catch_signals(handle: Callable[[], object], others: Mapping[int, Callable[[], object]] | None = None) -> None:
    """Calls `handle` at the first signal that asks a command to end. Under `nohup`, a hang-up stays ignored.

    The kernel may give a signal to any thread, and a Python handler would then wait for the main thread to wake.
    """
    handlers, (reader, writer) = others or {}, os.pipe()
    os.set_blocking(writer, False)
    signal.set_wakeup_fd(writer)
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP, *handlers):
        if number != signal.SIGHUP or signal.getsignal(number) != signal.SIG_IGN:
            signal.signal(number, lambda *_: None)

    def listen() -> None:
        while (number := os.read(reader, 1)[0]) in handlers:
            handlers[number]()
        handle()

    threading.Thread(target=listen, name="signals", daemon=True).start()


def read_view(text: str, *, markdown: bool, html: bool) -> "View":
    from bridge.protocol.views import View

    if markdown and html:
        raise click.UsageError("Choose one of --markdown and --html.")
    text = _read_text(text, "the text is over the limit of 256 KiB; send it with --file")
    return View(text, "markdown" if markdown else "html" if html else "plain")


def read_prompt(text: str) -> str:
    return _read_text(text, "the prompt is far too long; put it in a file, and name that")


def _read_text(text: str, if_too_long: str) -> str:
    """`-` stands for standard input. Stray bytes in a log become U+FFFD rather than a lost alert."""
    raw = sys.stdin.buffer.read(MAX_TEXT_BYTES + 1) if text == "-" else os.fsencode(text)
    if len(raw) > MAX_TEXT_BYTES:
        raise ThreadlineError(if_too_long)
    return raw.decode("utf-8-sig", errors="replace").replace("\r\n", "\n")


@contextmanager
def no_collections() -> Iterator[None]:
    """Imports and scans of logs make few cycles, and looking for them is a tenth or more of a process's start."""
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()
        gc.enable()
