"""The `threadline` command. Each command imports its heavy parts when it runs, so that all of them start quickly."""

import gc
import sys
from collections import UserDict
from importlib import import_module
from typing import Any, NoReturn

import click

from bridge.cli.common import say
from routing.failures import Reason, Refusal, ThreadlineError

# Exit statuses.
FAILED, BAD_USAGE, OUTCOME_UNKNOWN, INTERRUPTED = 1, 2, 3, 130

# Each command is the function of its name, in the module of its name unless it is listed in _SHARED_MODULES.
_SETTING_UP = ("setup", "pair", "unpair", "projects", "launcher", "terminals", "key", "service", "completion", "demo")
_RUNNING = (
    "leader",
    "stop",
    "follower",
    "followers",
    "run",
    "mcp",
    "personas",
    "send",
    "ask",
    "card",
    "prompt",
    "schedule",
)
_UPKEEP = ("usage", "budget", "inspect", "doctor", "logs", "backup", "restore")
_SHARED_MODULES = {"unpair": "pair", "restore": "backup"}


class _LazyCommands(UserDict[str, Any]):
    """Holds each command's module name, and imports the module when the command is looked up."""

    def __getitem__(self, name: str) -> Any:
        return getattr(import_module(f"bridge.cli.{self.data[name]}"), name)


@click.group(
    commands=_LazyCommands({name: _SHARED_MODULES.get(name, name) for name in (*_SETTING_UP, *_RUNNING, *_UPKEEP)}),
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
