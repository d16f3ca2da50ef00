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

# Exit statuses.
FAILED, BAD_USAGE, OUTCOME_UNKNOWN, INTERRUPTED = 1, 2, 3, 130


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
    try:
        sys.exit(threadline.main(prog_name="threadline", standalone_mode=False))
    except click.exceptions.NoArgsIsHelpError as error:
        error.show()
        sys.exit(BAD_USAGE)
    except click.UsageError as error:
        command = error.ctx.command_path if error.ctx else "threadline"
        _fail(f"{error.format_message()} See `{command} --help`.", BAD_USAGE)
    except click.Abort:
        sys.exit(INTERRUPTED)
    except ThreadlineError as error:
        is_unknown = isinstance(error, Refusal) and error.reason == Reason.COMMIT_UNKNOWN
        _fail(str(error), OUTCOME_UNKNOWN if is_unknown else FAILED)
    except OSError as error:
        _fail(f"{error.filename or 'the system'}: {error.strerror}", FAILED)
    finally:
        gc.freeze()  # Python's last search for garbage is a seventh of a short command's time.


def _fail(problem: str, status: int) -> NoReturn:
    say(f"threadline: {' '.join(problem.splitlines())}")
    sys.exit(status)
