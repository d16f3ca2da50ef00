import sys
import threading

import click

from bridge.cli import common


@click.command()
@click.option("--port", type=click.IntRange(0, 65535), default=0, help="The page's port.  [default: any free one]")
@common.ignored_profile_option
def demo(port: int) -> None:
    """Try it in a browser, with no bot and no model."""
    # A signal is only noted. Raised just anywhere, it could lose a process that was starting, or cut the clearing-up.
    signalled = threading.Event()
    common.catch_signals(signalled.set)

    def exit_if_signalled() -> None:
        if signalled.is_set():
            sys.exit(0)

    from bridge.sandbox.demo import open_demo

    with open_demo(port, exit_if_signalled) as running:
        common.say("Starting a leader, a launcher, two agents and two personas, at the pace that Telegram allows…")
        running.start()
        click.echo(f"Open {running.address} and write in a thread. Ctrl-C ends the demo.")
        signalled.wait()
