"""Starts followers by forking, since Python's imports would be most of the wait for an agent.

A process with threads cannot fork safely, so the launcher forks this server before it has any. The two share their
memory, which multiprocessing's own fork server would not.
"""

import os
import signal
import sys
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from multiprocessing.connection import Connection, Pipe
from multiprocessing.reduction import recv_handle, send_handle
from pathlib import Path
from typing import NoReturn

from bridge.follower.launcher.children import Launch, open_log


class ForkServer:
    def __init__(self, main: Callable[[], NoReturn], lock: int) -> None:
        """`main` runs the command in `sys.argv`. `lock` is the launcher's, which no child may keep."""
        files = (vars(module).get("__file__") for module in sys.modules.values())
        self._sources = [file for file in files if file and Path(file).exists()]
        self._stamps = _stamps(self._sources)
        self._asking = threading.Lock()
        self._connection, theirs = Pipe()
        self._pid = os.fork()
        if self._pid == 0:
            os.close(lock)
            self._connection.close()
            _serve(theirs)
            main()
        theirs.close()

    def start(self, launch: Launch, lock: int) -> bool:
        """False if nothing was started. After an upgrade, a fork would mix old modules with new ones."""
        if _stamps(self._sources) != self._stamps:
            return False
        with self._asking:
            try:
                self._connection.send(launch)
                send_handle(self._connection, lock, self._pid)
            except (OSError, RuntimeError):
                return False
            try:
                return bool(self._connection.recv())
            except (OSError, EOFError):
                # It was killed, perhaps after forking. The lock will tell.
                return True


def _stamps(files: list[str]) -> list[int]:
    with suppress(OSError):
        return [Path(file).stat().st_mtime_ns for file in files]
    return []


def _serve(launcher: Connection) -> None:
    """Returns only in a child. The server ends with the launcher."""
    os.setsid()
    # The kernel then reaps the children.
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)
    with launcher, suppress(OSError, EOFError):
        while True:
            launch, lock = launcher.recv(), recv_handle(launcher)
            if (pid := _fork(launch, lock)) == 0:
                return
            os.close(lock)
            os.chdir("/")
            launcher.send(pid is not None)
    os._exit(0)


def _fork(launch: Launch, lock: int) -> int | None:
    """All that can fail comes before the fork. The launcher then tries for itself, and so learns why."""
    try:
        os.chdir(launch.folder)
        os.environ.clear()
        os.environ.update(launch.variables(lock))
        with open(os.devnull, "rb") as nothing, open(open_log(launch.log), "wb") as log:  # noqa: PTH123
            if (pid := os.fork()) == 0:
                os.setsid()
                signal.signal(signal.SIGCHLD, signal.SIG_DFL)
                for number, stream in enumerate((nothing, log, log)):
                    os.dup2(stream.fileno(), number)
                time.tzset()
                sys.argv[1:] = launch.arguments
    except (OSError, ValueError):
        return None
    return pid
