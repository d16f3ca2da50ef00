"""Actors that exist for a seat only while it has use for them."""

import threading
from collections.abc import Callable
from functools import partial
from typing import Generic, TypeVar

from actors.base import Address

M = TypeVar("M")
Retire = Callable[[], object]


class Pool(Generic[M]):
    def __init__(self, make: Callable[[int, Retire], Address[M] | None], lock: threading.RLock) -> None:
        """`make` is given a seat's id, and the function by which its actor retires."""
        self._make = make
        self._lock = lock
        self._addresses: dict[int, Address[M]] = {}

    def tell(self, seat_id: int, message: M) -> bool:
        with self._lock:
            address = self._addresses.get(seat_id) or self._make(seat_id, partial(self._retire, seat_id))
            if address:
                if seat_id not in self._addresses:
                    self._addresses[seat_id] = address.launch()
                address.tell(message)
            return address is not None

    def addresses(self) -> list[Address[M]]:
        return list(self._addresses.values())

    def close(self) -> None:
        with self._lock:
            while self._addresses:
                self._addresses.popitem()[1].close()

    def _retire(self, seat_id: int) -> None:
        # Under the lock that `tell` takes, so that no message is left in a mailbox that nobody will read.
        with self._lock:
            if (address := self._addresses.get(seat_id)) and not address.mailbox:
                self._addresses.pop(seat_id).close()
