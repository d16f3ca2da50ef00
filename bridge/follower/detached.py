"""Commands that run with no terminal, and the records by which they are started again after a reboot."""

import fcntl
import os
import signal
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path
from urllib.parse import quote

import msgspec
from msgspec import Struct

from bridge import backoff
from bridge.election.locks import is_locked, open_lock
from bridge.errors import ThreadlineError
from bridge.home import Home, write_private

# `-P` keeps a project's own `bridge` or `actors` from standing in for ours.
COMMAND = (sys.executable, "-P", "-m", "bridge")
READY_FD = "THREADLINE_READY_FD"
STOP_SECONDS = 15.0
MAX_LOG_BYTES = 5 * 2**20


class Launch(Struct, frozen=True):
    """The environment is kept because an agent's API key is in it, and no shell runs at boot to set it again."""

    arguments: list[str]
    folder: str
    environment: dict[str, str]

    @classmethod
    def of_this_process(cls) -> "Launch":
        return cls(
            sys.argv[1:], str(Path.cwd()), {name: value for name, value in os.environ.items() if name != READY_FD}
        )

    def start(self) -> int:
        """Returns 0 once the command has settled, or its status if it ended first. Until then it shares our output."""
        readable, writable = os.pipe()
        process = subprocess.Popen(
            [*COMMAND, *self.arguments],
            cwd=self.folder,
            env=self.environment | {READY_FD: str(writable)},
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


class Detached:
    """One detached follower's files. Its process holds a lock, so that a stale pid is never signalled."""

    def __init__(self, home: Home, profile: str, name: str) -> None:
        self._home = home
        self._profile = profile
        self.name = name
        self._stem = quote(f"{profile}+{name.lower()}", safe="+")
        self.log_file = home.folder("logs") / f"{self._stem}.log"

    @property
    def is_running(self) -> bool:
        return is_locked(self._file("pid"))

    @property
    def is_recorded(self) -> bool:
        return self._file("json").exists()

    def settle(self, launch: Launch, ready_fd: int) -> None:
        """Called by the follower itself: leaves the terminal for its log, and lets the waiting command return."""
        lock = open_lock(self._file("pid"))
        fcntl.flock(lock, fcntl.LOCK_EX)  # One that this has just replaced may still be on its way out.
        os.ftruncate(lock, 0)
        os.write(lock, str(os.getpid()).encode())
        write_private(self._file("json"), msgspec.json.encode((self._profile, self.name, launch)).decode())
        with suppress(FileNotFoundError):
            if self.log_file.stat().st_size > MAX_LOG_BYTES:
                self.log_file.replace(f"{self.log_file}.1")
        log = os.open(self.log_file, os.O_WRONLY | os.O_APPEND | os.O_CREAT, 0o600)
        os.write(log, f"{time.strftime('%F %T')} started, as pid {os.getpid()}\n".encode())
        for stream in (sys.stdout, sys.stderr):
            stream.flush()
            os.dup2(log, stream.fileno())
        with suppress(BrokenPipeError):
            os.write(ready_fd, b"1")

    def forget(self) -> None:
        self._file("json").unlink(missing_ok=True)

    def stop(self) -> None:
        if self.is_running:
            os.kill(int(self._file("pid").read_text()), signal.SIGTERM)
        if not backoff.wait_for(lambda: not self.is_running, STOP_SECONDS):
            raise ThreadlineError(f"the follower did not stop; end pid {self._file('pid').read_text()} yourself")

    def _file(self, extension: str) -> Path:
        return self._home.folder("detached") / f"{self._stem}.{extension}"


class Records(Struct, frozen=True):
    readable: list[tuple[Detached, Launch]]
    # One for each of the others, as "cause; fix".
    problems: list[str]


def read_records(home: Home) -> Records:
    readable, problems = [], []
    for path in sorted(home.state.glob("detached/*.json")):
        try:
            profile, name, launch = msgspec.json.decode(path.read_bytes(), type=tuple[str, str, Launch])
            readable.append((Detached(home, profile, name), launch))
        except FileNotFoundError:
            continue  # It was stopped in the meantime.
        except (OSError, ValueError) as error:
            cause = f"cannot be read ({error.strerror})" if isinstance(error, OSError) else "is damaged"
            problems.append(
                f"{path} {cause}, so that detached follower does not start at boot; "
                "delete the file, and run the follower's `--detach` command again"
            )
    return Records(readable, problems)


def take_ready_fd() -> int | None:
    """Set in a process that `Launch.start` has started. Its own children get neither the variable nor the pipe."""
    if (written := os.environ.pop(READY_FD, None)) is None:
        return None
    os.set_inheritable(int(written), False)
    return int(written)
