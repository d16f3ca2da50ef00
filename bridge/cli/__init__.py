"""The `threadline` command. Each command imports its heavy parts when it runs, so that all of them start quickly."""

import gc
import sys
from typing import NoReturn

import click

from bridge.cli.ask import ask
from bridge.cli.backup import backup, restore
from bridge.cli.budget import budget
from bridge.cli.card import card
from bridge.cli.common import say
from bridge.cli.completion import completion
from bridge.cli.demo import demo
from bridge.cli.doctor import doctor
from bridge.cli.follower import follower
from bridge.cli.followers import followers
from bridge.cli.inspect import inspect
from bridge.cli.key import key
from bridge.cli.leader import leader
from bridge.cli.logs import logs
from bridge.cli.mcp import mcp
from bridge.cli.pair import pair, unpair
from bridge.cli.personas import personas
from bridge.cli.send import send
from bridge.cli.service import service
from bridge.cli.setup import setup
from bridge.cli.stop import stop
from bridge.cli.usage import usage
from routing.failures import Reason, Refusal, ThreadlineError


@click.group(
    commands=[
        setup,
        pair,
        unpair,
        leader,
        stop,
        follower,
        followers,
        key,
        send,
        ask,
        card,
        mcp,
        personas,
        usage,
        budget,
        inspect,
        doctor,
        logs,
        service,
        backup,
        restore,
        completion,
        demo,
    ],
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
@click.version_option(package_name="threadline")
def threadline() -> None:
    """One Telegram bot, many AI agents, a thread each.

    Try it with `threadline demo`, and connect a real bot with `threadline setup`.
    """


def main() -> NoReturn:
    """Exits with 0 when done, 1 on failure, 2 on bad usage and 3 when the outcome is unknown."""
    try:
        sys.exit(threadline.main(prog_name="threadline", standalone_mode=False))
    except click.exceptions.NoArgsIsHelpError as error:
        error.show()
        sys.exit(2)
    except click.UsageError as error:
        _fail(f"{error.format_message()} See `{error.ctx.command_path if error.ctx else 'threadline'} --help`.", 2)
    except click.Abort:
        sys.exit(130)
    except ThreadlineError as error:
        _fail(str(error), 3 if isinstance(error, Refusal) and error.reason == Reason.COMMIT_UNKNOWN else 1)
    except OSError as error:
        _fail(f"{error.filename or 'the system'}: {error.strerror}", 1)
    finally:
        gc.freeze()  # Python's last search for garbage is a seventh of a short command's time.


def _fail(problem: str, status: int) -> NoReturn:
    say(f"threadline: {' '.join(problem.splitlines())}")
    sys.exit(status)
