"""Threads that wait for the leader on an actor's behalf."""

import threading
from collections import deque
from collections.abc import Callable
from functools import partial
from typing import ParamSpec

from bridge.errors import ThreadlineError

# How long a worker keeps its thread with nothing to do.
IDLE_SECONDS = 5.0
# How long anything waits for the jobs that a worker has in hand.
FLUSH_SECONDS = 2.0

P = ParamSpec("P")
Work = Callable[[], object]


def start_worker(work: Work, on_error: Callable[[str], object]) -> threading.Thread:
    """The client rides out a missing leader, so an error that reaches a worker is final."""

    def run() -> None:
        try:
            work()
        except Exception as error:
            on_error(str(error) if isinstance(error, ThreadlineError) else repr(error))

    worker = threading.Thread(target=run, name="worker", daemon=True)
    worker.start()
    return worker


class SerialWorker:
    """Runs jobs in order, and none after one has failed. It holds a thread only while it is in use.

    Unlike an executor's, that thread cannot keep the process from exiting.
    """

    def __init__(self, on_error: Callable[[str], object]) -> None:
        self._on_error = on_error
        self._changed = threading.Condition()
        # None ends the worker for good.
        self._jobs: deque[Work | None] = deque()
        self._thread: threading.Thread | None = None

    def put(self, job: Callable[P, object], /, *args: P.args, **kwargs: P.kwargs) -> None:
        self._append(partial(job, *args, **kwargs))

    def flush(self, seconds: float) -> bool:
        """Waits for the jobs that have been put so far, and says whether they are done."""
        is_done = threading.Event()
        self.put(is_done.set)
        return is_done.wait(seconds)

    def close(self, seconds: float) -> None:
        self._append(None).join(seconds)

    def _append(self, job: Work | None) -> threading.Thread:
        with self._changed:
            self._jobs.append(job)
            self._changed.notify()
            self._thread = self._thread or start_worker(self._run, self._on_error)
            return self._thread

    def _run(self) -> None:
        while job := self._next_job():
            job()

    def _next_job(self) -> Work | None:
        with self._changed:
            if self._changed.wait_for(lambda: self._jobs, IDLE_SECONDS):
                return self._jobs.popleft()
            self._thread = None
            return None
