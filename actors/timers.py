"""One thread for every timer in the process. It only ever tells."""

import heapq
import itertools
import threading
import time
from functools import partial
from typing import Any, TypeVar

from actors.base import Address

M = TypeVar("M")


class Timers:
    def __init__(self) -> None:
        self._due: list[tuple[float, int, Address[Any], object]] = []
        self._order = itertools.count()
        self._changed = threading.Condition()
        threading.Thread(target=self._run, name="timers", daemon=True).start()

    def after(self, seconds: float, address: Address[M], message: M) -> None:
        self.at(time.monotonic() + seconds, address, message)

    def at(self, when: float, address: Address[M], message: M) -> None:
        with self._changed:
            heapq.heappush(self._due, (when, next(self._order), address, message))
            self._changed.notify()

    def _run(self) -> None:
        while True:
            with self._changed:
                while not self._due or self._due[0][0] > time.monotonic():
                    self._changed.wait(self._due[0][0] - time.monotonic() if self._due else None)
                _, _, address, message = heapq.heappop(self._due)
            address.tell(message)


class Alarm:
    """An actor's next wake-up. Setting it often costs nothing unless the time has moved closer."""

    def __init__(self, timers: Timers, address: Address[M], message: M) -> None:
        self._ring = partial(timers.at, address=address, message=message)
        self._set_for = 0.0

    def set(self, when: float) -> None:
        if when < self._set_for or self._set_for <= time.monotonic():
            self._set_for = when
            self._ring(when)
