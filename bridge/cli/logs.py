import os
import time
from collections import deque
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import TextIO

import click

from bridge.cli import common
from bridge.errors import ThreadlineError
from bridge.text import printable, redact

POLL_SECONDS = 0.1


@click.command()
@click.option("-f", "--follow", is_flag=True, help="Keep printing new lines.")
@click.option("-n", "--lines", type=click.IntRange(0), default=50, show_default=True, help="How many to start with.")
@click.option("--name", metavar="NAME", help="Show the log of this follower, which the launcher runs.")
@click.option("--launcher", is_flag=True, help="Show the launcher's log.")
@common.profile_option
def logs(follow: bool, lines: int, name: str | None, launcher: bool, profile: str) -> None:
    """Print the leader's log. It holds no token, key or message."""
    from bridge.follower.launcher.background import launcher_log
    from bridge.follower.launcher.children import log_file

    if launcher:
        path, absence = launcher_log(common.find_home()), "no launcher has run yet"
    elif name is None:
        path, absence = common.operator_home().log_file, "no leader has run yet"
    else:
        path, absence = (
            log_file(common.find_home(), profile, name),
            f"{name} has never been run with --detach or from the chat",
        )
    if not path.exists():
        raise ThreadlineError(f"there is no log, since {absence}")
    for line in _read_log(path, lines, follow=follow):
        click.echo(printable(redact(line)), nl=False)


def _read_log(path: Path, last: int, *, follow: bool) -> Iterator[str]:
    """The last lines, reaching into the file before if need be, and then each whole line as it is written."""
    tail = deque[str](maxlen=last)
    with suppress(FileNotFoundError), _open(Path(f"{path}.1")) as earlier:
        tail.extend(earlier)
    with _open(path) as file:
        tail.extend(file)
        yield from tail
        if follow:
            yield from _until_rotated(file, path)
    while follow:
        with _open(path) as file:
            yield from _until_rotated(file, path)


def _until_rotated(file: TextIO, path: Path) -> Iterator[str]:
    pending, is_rotated = "", False
    while not is_rotated:
        time.sleep(POLL_SECONDS)
        # Checked before reading, so that the lines written just before a rotation are not missed.
        with suppress(FileNotFoundError):
            is_rotated = not os.path.samestat(path.stat(), os.fstat(file.fileno()))
        *lines, pending = (pending + file.read()).split("\n")
        yield from (f"{line}\n" for line in lines)


def _open(path: Path) -> TextIO:
    return path.open(encoding="utf-8", errors="replace")
