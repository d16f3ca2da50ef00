"""Threads that wait for the leader on an actor's behalf."""

import queue
import threading
from collections.abc import Callable

from bridge.errors import ThreadlineError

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
    """One worker that does things in order. Unlike an executor's, it cannot keep the process from exiting."""

    def __init__(self, on_error: Callable[[str], object]) -> None:
        self._work: queue.SimpleQueue[Work | None] = queue.SimpleQueue()
        self._worker = start_worker(self._run, on_error)

    def put(self, work: Work) -> None:
        self._work.put(work)

    def close(self, patience: float) -> None:
        self._work.put(None)
        self._worker.join(patience)

    def _run(self) -> None:
        while work := self._work.get():
            work()
