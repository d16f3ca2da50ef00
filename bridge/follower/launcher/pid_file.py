"""A file that a process keeps locked for as long as it runs, so that a stale pid is never signalled."""

import fcntl
import os
import signal
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from bridge import backoff
from bridge.election.locks import open_lock, try_lock
from bridge.errors import ThreadlineError

KILL_SECONDS = 2.0
# Someone who only looks holds the lock for a moment too.
LOOK_SECONDS = 0.1


@dataclass(frozen=True, slots=True)
class PidFile:
    path: Path

    @property
    def is_held(self) -> bool:
        try:
            with self.path.open("rb", buffering=0) as file:
                return not try_lock(file.fileno(), fcntl.LOCK_SH)
        except FileNotFoundError:
            return False

    @property
    def pid(self) -> int | None:
        """None too while the holder has yet to sign."""
        written = self.path.read_text() if self.is_held else ""
        return int(written) if written.isdecimal() else None

    def take(self) -> int | None:
        """The descriptor that holds the lock, which may be passed to a child. None if another has it."""
        lock = open_lock(self.path)
        if not backoff.wait_for(lambda: try_lock(lock), LOOK_SECONDS):
            os.close(lock)
            return None
        os.ftruncate(lock, 0)
        return lock

    def wait_to_take(self) -> int:
        lock = open_lock(self.path)
        fcntl.flock(lock, fcntl.LOCK_EX)
        os.ftruncate(lock, 0)
        return lock

    def wait_until_free(self) -> None:
        with suppress(FileNotFoundError), self.path.open("rb") as file:
            fcntl.flock(file, fcntl.LOCK_SH)

    def send(self, number: signal.Signals) -> None:
        if pid := self.pid:
            with suppress(ProcessLookupError):
                os.kill(pid, number)


def sign(lock: int) -> None:
    """Says that this process holds the lock, which its own children will not."""
    os.set_inheritable(lock, False)
    os.ftruncate(lock, 0)
    os.pwrite(lock, str(os.getpid()).encode(), 0)


def stop_all(files: list[PidFile], seconds: float) -> None:
    """Asks their processes to end, and kills those that have not after so long."""

    def are_gone_after(number: signal.Signals) -> bool:
        # Sent each time, since a process that was starting has no pid there at first.
        for each in files:
            each.send(number)
        return not any(each.is_held for each in files)

    if backoff.wait_for(lambda: are_gone_after(signal.SIGTERM), seconds):
        return
    if not backoff.wait_for(lambda: are_gone_after(signal.SIGKILL), KILL_SECONDS):
        left = ", ".join(str(each.pid or each.path) for each in files if each.is_held)
        raise ThreadlineError(f"a process did not stop; end {left} yourself")
