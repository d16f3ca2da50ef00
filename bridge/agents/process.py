"""An agent's process, with everything that it starts."""

import logging
import os
import re
import signal
import threading
from collections import deque
from collections.abc import Mapping
from subprocess import PIPE, Popen

from tenacity import Retrying, retry_if_result, stop_after_delay, wait_fixed

from bridge.agents.program import Program

log = logging.getLogger(__name__)

GRACE_SECONDS = 2.0
_COLOUR = re.compile(r"\x1b\[[0-9;]*[A-Za-z]")


class ProcessGroup:
    """A group, because ending only a launcher such as npm's leaves the agent itself running."""

    def __init__(self, program: Program, environment: Mapping[str, str]) -> None:
        self._process = process = Popen(
            program.command,
            cwd=program.folder,
            env=environment,
            stdin=PIPE,
            stdout=PIPE,
            stderr=PIPE,
            start_new_session=True,
        )
        assert process.stdin and process.stdout
        self.stdin, self.stdout = process.stdin, process.stdout
        self._complaints: deque[str] = deque(maxlen=20)
        self._ending = threading.Lock()
        self._has_ended = False
        self._listener = threading.Thread(target=self._keep_complaints, name="agent-stderr", daemon=True)
        self._listener.start()

    def wait(self) -> int:
        return self._process.wait()

    def end(self) -> None:
        """Asks, then insists. Only once, since the group's id may afterwards be given to another."""
        with self._ending:
            if not self._has_ended:
                self._has_ended = True
                lingering = Retrying(
                    retry=retry_if_result(bool),
                    wait=wait_fixed(0.01),
                    stop=stop_after_delay(GRACE_SECONDS),
                    retry_error_callback=lambda _: self._signal(signal.SIGKILL),
                )
                if self._signal(signal.SIGTERM):
                    lingering(self._signal, 0)
                self._process.wait()

    def describe_exit(self) -> str:
        self._listener.join(0.5)
        status = self._process.returncode
        how = f"exited with status {status}" if status >= 0 else f"was ended by signal {-status}"
        # A stack trace often follows the line that matters.
        lines = list(self._complaints)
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

    def _keep_complaints(self) -> None:
        assert self._process.stderr
        with self._process.stderr as stream:
            while raw := stream.readline(2**16):
                if line := _COLOUR.sub("", raw.decode(errors="replace")).strip():
                    log.debug("agent: %s", line)
                    self._complaints.append(line[:500])
