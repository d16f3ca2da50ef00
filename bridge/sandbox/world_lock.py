"""The lock on the simulated world, whose changes both threads and coroutines can wait for."""

import asyncio
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager


class WorldLock(threading.Condition):
    def __init__(self) -> None:
        super().__init__()
        self._watchers: set[Callable[[], object]] = set()

    def notify_all(self) -> None:
        super().notify_all()
        for wake in self._watchers:
            wake()

    @contextmanager
    def watch(self) -> Iterator[asyncio.Event]:
        """An event of the running loop that is set at each change. Clearing it is up to the caller."""
        loop, changed = asyncio.get_running_loop(), asyncio.Event()

        def wake() -> None:
            loop.call_soon_threadsafe(changed.set)

        with self:
            self._watchers.add(wake)
        try:
            yield changed
        finally:
            with self:
                self._watchers.remove(wake)
