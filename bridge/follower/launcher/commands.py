"""The command of each follower that was started with `--detach`, which is kept so that it can be started again."""

import os
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple

import msgspec
from msgspec import Struct

from bridge.errors import ThreadlineError
from bridge.follower.launcher.environment import KEY_VARIABLE, without_tokens
from bridge.follower.own_command import COMMAND
from bridge.home import Home, write_private

READY_FD = "THREADLINE_READY_FD"


class Invocation(Struct, frozen=True):
    arguments: list[str]
    folder: str
    environment: dict[str, str]

    @classmethod
    def of_this_process(cls, home: Home) -> "Invocation":
        return cls(sys.argv[1:], str(Path.cwd()), without_tokens(os.environ, home))

    @property
    def can_have_record(self) -> bool:
        """A plain key may not ask the leader for one, and personas have no one name to keep it under."""
        return self.arguments[:1] == ["follower"] and not self.environment.get(KEY_VARIABLE)

    @property
    def can_park(self) -> bool:
        own = self.arguments[: self.arguments.index("--")] if "--" in self.arguments else self.arguments
        return self.can_have_record and not any(word.startswith("--lingtai") for word in own)


class DetachedCommand(NamedTuple):
    profile: str
    name: str
    invocation: Invocation

    @classmethod
    def read(cls, path: Path) -> "DetachedCommand":
        try:
            return msgspec.json.decode(path.read_bytes(), type=cls)
        except (OSError, ValueError) as error:
            cause = f"cannot be read ({error.strerror})" if isinstance(error, OSError) else "is damaged"
            raise ThreadlineError(
                f"{path} {cause}, so that detached follower cannot be started; "
                "delete the file, and run the follower's `--detach` command again"
            ) from None

    def write(self, path: Path) -> None:
        write_private(path, msgspec.json.encode(self).decode())


class Commands(Struct, frozen=True):
    """By each child's key."""

    readable: dict[str, DetachedCommand]
    # For each of the others, "cause; fix".
    problems: dict[str, str]


def read_commands(home: Home) -> Commands:
    commands = Commands({}, {})
    for path in sorted(home.state.glob("detached/*.json")):
        try:
            commands.readable[path.stem] = DetachedCommand.read(path)
        except ThreadlineError as error:
            if path.exists():  # Otherwise it was stopped in the meantime.
                commands.problems[path.stem] = str(error)
    return commands


def run_until_ready() -> int:
    """Runs this process's command again, in a session of its own. Until it is ready it shares our output.

    Returns 0 once it is, or its status if it ended first.
    """
    readable, writable = os.pipe()
    process = subprocess.Popen(
        [*COMMAND, *sys.argv[1:]],
        env=os.environ | {READY_FD: str(writable)},
        stdin=subprocess.DEVNULL,
        pass_fds=[writable],
        start_new_session=True,
    )
    os.close(writable)
    try:
        return 0 if os.read(readable, 1) else process.wait() or 1
    except KeyboardInterrupt:
        process.terminate()
        raise
    finally:
        os.close(readable)


def take_ready_fd() -> int | None:
    """Set in a process that `run_until_ready` has started. Its own children get neither the variable nor the pipe."""
    if (written := os.environ.pop(READY_FD, None)) is None:
        return None
    os.set_inheritable(int(written), False)
    return int(written)
