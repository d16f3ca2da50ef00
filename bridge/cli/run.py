"""This process becomes the program, so its signals, terminal, pid and exit status need no passing on.

The proxy is a process beside it, which ends when the program does.
"""

import json
import os
import shutil
import signal
import sys
from contextlib import suppress
from typing import NoReturn

import click

from bridge.cli import common

# As in a shell.
FAILED, CANNOT_RUN, NOT_FOUND = 1, 126, 127


@click.command()
@click.argument("name")
@click.argument("command", nargs=-1, required=True)
@click.option("--replace", is_flag=True, help="Take over from a follower that is running under this name.")
@click.option("--group", is_flag=True, help="Put the thread in the paired group.")
@click.option("--show-threads", is_flag=True, help="Let the program see thread ids, not a plain chat.")
@common.profile_option
def run(name: str, command: tuple[str, ...], profile: str, **options: bool) -> None:
    """Run a Telegram program unchanged in NAME's thread: run NAME -- COMMAND...

    Its calls to api.telegram.org go to the leader, whatever token it uses. It is given a key in
    TELEGRAM_BOT_TOKEN, and the chat in TELEGRAM_CHAT_ID.
    """
    if shutil.which(command[0]) is None:
        common.say(f"threadline: {command[0]} is not a program that can be run")
        sys.exit(NOT_FOUND)
    pid, (reader, writer) = os.getpid(), os.pipe()
    if (child := os.fork()) == 0:
        os.close(reader)
        _leave_parent()
        # After a failure the pipe stays open until this process has said why, and ended.
        _serve(pid, name, profile, options, writer)
        return
    os.close(writer)
    os.waitpid(child, 0)
    with os.fdopen(reader) as pipe:
        environment = pipe.read()
    if not environment:
        sys.exit(FAILED)
    _become(command, json.loads(environment))


def _leave_parent() -> None:
    """A program that waits for all its children must not find this one, and a Ctrl-C must not end it first."""
    os.setsid()
    if os.fork():
        os._exit(0)
    nothing = os.open(os.devnull, os.O_RDWR)
    for stream in filter(None, (sys.stdin, sys.stdout)):
        os.dup2(nothing, stream.fileno())


def _serve(pid: int, name: str, profile: str, options: dict[str, bool], writer: int) -> None:
    with common.no_collections():
        import asyncio

        import psutil  # type: ignore[import-untyped]

        from bridge.follower.run.serving import Run

    def start(environment: dict[str, str]) -> None:
        # A service manager signals every process at once, and the program may have last words.
        common.catch_signals(lambda: None)
        with suppress(BrokenPipeError), os.fdopen(writer, "w") as pipe:
            json.dump(environment, pipe)

    with suppress(psutil.NoSuchProcess):
        running = Run(common.open_session(profile), psutil.Process(pid), common.say)
        with running.attach(name, **options) as follower:
            asyncio.run(running.serve(follower, start))


def _become(command: tuple[str, ...], environment: dict[str, str]) -> NoReturn:
    # Python ignores these, and a program would inherit that.
    for number in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(number, signal.SIG_DFL)
    try:
        os.execvpe(command[0], command, environment)
    except OSError as error:
        common.say(f"threadline: {command[0]}: {error.strerror}")
        sys.exit(CANNOT_RUN)
