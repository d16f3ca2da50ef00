"""Finds this home's one launcher, starts it in the background, and stops it."""

import os
import subprocess
from pathlib import Path
from typing import NoReturn

from bridge.follower.launcher.children import STOP_SECONDS, all_children
from bridge.follower.launcher.environment import KEY_VARIABLE, stored_environment
from bridge.follower.launcher.pid_file import PidFile, stop_all
from bridge.follower.own_command import COMMAND
from bridge.home import Home

CRASHED = os.EX_SOFTWARE
GUARD_NAME = "threadline-launcher-guard"
# A shell, which costs next to no memory, holds the lock and brings back a launcher that was killed or has crashed.
_GUARD = f'while "$@"; status=$?; [ $status -gt 128 ] || [ $status = {CRASHED} ]; do sleep 1; done'


def launcher_pid_file(home: Home) -> PidFile:
    return PidFile(home.folder() / "launcher.pid")


def launcher_log(home: Home) -> Path:
    return home.state / "launcher.log"


def start_launcher(home: Home) -> bool:
    """False if one runs already. The child inherits the lock, so however many try at once, one starts."""
    environment = _own_environment(home)
    if (lock := launcher_pid_file(home).take()) is None:
        return False
    errors = os.open(home.state / "launcher.err", os.O_WRONLY | os.O_CREAT | os.O_TRUNC, 0o600)
    try:
        subprocess.Popen(
            ["/bin/sh", "-c", _GUARD, GUARD_NAME, *COMMAND, "launcher", "--lock-fd", str(lock)],
            cwd="/",
            env=environment,
            stdin=subprocess.DEVNULL,
            stdout=errors,
            stderr=errors,
            pass_fds=[lock],
            start_new_session=True,
        )
    finally:
        os.close(errors)
        os.close(lock)
    return True


def become_launcher(home: Home, lock: int) -> NoReturn:
    """The system shows the environment that a process began with, so only a new program is rid of a token there."""
    environment = _own_environment(home)
    os.set_inheritable(lock, True)
    os.chdir("/")
    os.execve(COMMAND[0], [*COMMAND, "launcher", "--lock-fd", str(lock), "--in-terminal"], environment)


def _own_environment(home: Home) -> dict[str, str]:
    """Its followers are forked from it, and must not show its key."""
    return stored_environment(home) | {"PATH": os.defpath, KEY_VARIABLE: ""}


def stop_launcher(home: Home) -> bool:
    """With its children, which may have outlived one. False if none of them was running."""
    launcher = launcher_pid_file(home)
    was_running = launcher.is_held
    stop_all([launcher], 2 * STOP_SECONDS)
    return stop_children(home) or was_running


def stop_children(home: Home) -> bool:
    running = [child.pid_file for child in all_children(home) if child.pid_file.is_held]
    stop_all(running, STOP_SECONDS)
    return bool(running)
