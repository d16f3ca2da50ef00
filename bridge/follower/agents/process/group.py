"""An agent's process, with everything that it starts."""

import logging
import os
import signal
import sys
import threading
from collections import deque
from collections.abc import Mapping, Sequence
from pathlib import Path
from subprocess import DEVNULL, PIPE, Popen, TimeoutExpired, run

from bridge import backoff
from bridge.follower.agents.process import stragglers
from bridge.follower.agents.program import Program
from bridge.text import without_colours

log = logging.getLogger(__name__)

GRACE_SECONDS = 2.0
GUARD_NAME = "threadline-guard"
# The kernel closes the guard's input when this process dies, even of SIGKILL. Unlike prctl, it works on macOS too.
_GUARD = 'read _; kill -s TERM -- "-$1" && sleep "$2" && kill -s KILL -- "-$1"; exec "$3" -P "$4" "$1"'
# Signal 0 only tests whether a process is there.
_PROBE = 0


class ProcessGroup:
    """A group, because ending only a launcher such as npm's leaves the agent itself running."""

    def __init__(self, program: Program, environment: Mapping[str, str]) -> None:
        self._process = process = Popen(
            program.command,
            cwd=program.start_folder,
            env=environment,
            stdin=PIPE,
            stdout=PIPE,
            stderr=PIPE,
            start_new_session=True,
        )
        self.id = process.pid
        self._guard = _start_guard(process.pid)
        assert process.stdin and process.stdout
        self.stdin, self.stdout = process.stdin, process.stdout
        self._stderr_lines: deque[str] = deque(maxlen=20)
        self._ending = threading.Lock()
        self._has_ended = False
        self._listener = threading.Thread(target=self._read_stderr, name="agent-stderr", daemon=True)
        self._listener.start()

    def wait(self) -> int:
        return self._process.wait()

    def end(self) -> None:
        """SIGTERM, then SIGKILL. Only once, since the group's id may afterwards be given to another."""
        with self._ending:
            if self._has_ended:
                return
            self._has_ended = True
            if self._signal(signal.SIGTERM) and not backoff.wait_for(lambda: not self._signal(_PROBE), GRACE_SECONDS):
                self._signal(signal.SIGKILL)
            stragglers.kill_session(self.id)
            with self._guard:
                self._guard.kill()
            self._process.wait()

    def describe_exit(self) -> str:
        self._listener.join(0.5)
        status = self._process.returncode
        how = f"exited with status {status}" if status >= 0 else f"was ended by signal {-status}"
        # A stack trace often follows the line that matters.
        lines = list(self._stderr_lines)
        lines = [line for line in lines if "error" in line.lower() and not line.startswith("at ")] or lines
        return f"{how}: {lines[-1]}" if lines else how

    def _signal(self, number: int) -> bool:
        """Whether any process was left to receive it."""
        self._process.poll()
        try:
            os.killpg(self._process.pid, number)
        except (ProcessLookupError, PermissionError):  # macOS raises the second for a group of zombies.
            return False
        return True

    def _read_stderr(self) -> None:
        assert self._process.stderr
        with self._process.stderr as stream:
            while raw := stream.readline(2**16):
                if line := without_colours(raw.decode(errors="replace")).strip():
                    log.debug("agent: %s", line)
                    self._stderr_lines.append(line[:500])


def output_of(command: Sequence[str], folder: Path, environment: Mapping[str, str], seconds: float) -> bytes:
    """Empty if it cannot be run, or takes too long."""
    try:
        return run(command, cwd=folder, env=environment, stdin=DEVNULL, capture_output=True, timeout=seconds).stdout
    except (OSError, TimeoutExpired):
        return b""


def _start_guard(group: int) -> Popen[bytes]:
    """A shell that ends the group if this process cannot. In a session of its own, it is not killed along with it."""
    return Popen(
        ["/bin/sh", "-c", _GUARD, GUARD_NAME, str(group), str(GRACE_SECONDS), sys.executable, stragglers.__file__],
        cwd="/",
        env={"PATH": os.pathsep.join((os.defpath, *os.get_exec_path()))},
        stdin=PIPE,
        stdout=DEVNULL,
        stderr=DEVNULL,
        start_new_session=True,
    )
