"""One thread for every timer in the process. It only ever tells."""

import sched
import threading
import time
from functools import partial
from typing import TypeVar

from actors.base import Address

M = TypeVar("M")


class Timers:
    def __init__(self) -> None:
        self._scheduler = sched.scheduler()
        self._changed = threading.Event()
        threading.Thread(target=self._run, name="timers", daemon=True).start()

    def after(self, seconds: float, address: Address[M], message: M) -> None:
        self.at(time.monotonic() + seconds, address, message)

    def at(self, when: float, address: Address[M], message: M) -> None:
        self._scheduler.enterabs(when, 0, address.tell, (message,))
        self._changed.set()

    def _run(self) -> None:
        while True:
            self._changed.wait(self._scheduler.run(blocking=False))
            self._changed.clear()


class Alarm:
    """An actor's next wake-up. Setting it often costs nothing unless the time has moved closer."""

    def __init__(self, timers: Timers, address: Address[M], message: M) -> None:
        self._ring = partial(timers.at, address=address, message=message)
        self._set_for = 0.0

    def set(self, when: float) -> None:
        if when < self._set_for or self._set_for <= time.monotonic():
            self._set_for = when
            self._ring(when)
