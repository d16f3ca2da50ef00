"""Kills what is left of a process group's session. A guard runs this file, so it imports nothing of Threadline."""

import os
import signal
import sys
from contextlib import suppress

import psutil  # type: ignore[import-untyped]


def kill_session(session_id: int) -> None:
    """Programs such as `timeout` move to a group of their own, but stay in the session."""
    for pid in psutil.pids():
        with suppress(OSError):
            if os.getsid(pid) == session_id:
                os.kill(pid, signal.SIGKILL)


if __name__ == "__main__":
    kill_session(int(sys.argv[1]))
