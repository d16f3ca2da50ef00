"""A child's own side: it tells its launcher whether it is ready or idle, and why it ended."""

import threading
import time
from http import HTTPStatus

from msgspec.structs import replace

from bridge.follower.launcher.children import Child, Exit, Status
from bridge.follower.launcher.pid_file import sign
from routing.failures import Refusal


class StatusReporter:
    def __init__(self, child: Child, lock: int, status: Status) -> None:
        self._child = child
        self._status = status
        self._changing = threading.Lock()
        child.write_status(status)
        sign(lock)

    def note_ready(self) -> None:
        self._change(is_ready=True)

    def note_idle(self, is_idle: bool) -> None:
        if is_idle != (self._status.idle_since is not None):
            self._change(idle_since=time.time() if is_idle else None)

    def note_exit(self, cause: Exit, problem: str = "") -> None:
        """The first cause stands, since the others follow from it."""
        if self._status.exit is None:
            self._change(exit=cause, problem=problem.encode(errors="replace").decode())

    def note_error(self, error: BaseException) -> None:
        # An error that only puts a name in front of a refusal still has it as its context.
        refusal = error if isinstance(error, Refusal) else error.__context__
        status = refusal.status if isinstance(refusal, Refusal) else 0
        if status == HTTPStatus.CONFLICT:
            self.note_exit(Exit.NAME_TAKEN)
        elif status >= HTTPStatus.SERVICE_UNAVAILABLE:
            self.note_exit(Exit.LEADER_AWAY)
        else:
            self.note_exit(Exit.FAILED, str(error))

    def _change(self, **changes: object) -> None:
        with self._changing:
            self._status = replace(self._status, **changes)
            self._child.write_status(self._status)
