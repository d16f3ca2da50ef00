"""Faults that a test can switch on."""

import math
import threading
from collections.abc import Callable
from dataclasses import dataclass, field
from enum import Enum, auto

from bridge.sandbox.errors import ApiError
from bridge.sandbox.params import Params


class Ending(Enum):
    ANSWER = auto()  # The usual answer, once the fault is released.
    RESET = auto()
    SILENCE = auto()


@dataclass(eq=False)
class Fault:
    """Strikes the next `times` calls that match. With `lands`, the call takes effect before its answer goes wrong."""

    method: str | None
    ending: Ending | ApiError
    lands: bool = False
    times: float = 1
    when: Callable[[Params], bool] = lambda _: True
    # Until this is set, Ending.ANSWER and Ending.SILENCE keep the call in flight.
    released: threading.Event = field(default_factory=threading.Event)
    struck: int = 0

    def strikes(self, method: str, params: Params) -> bool:
        if self.struck >= self.times or (self.method and self.method.lower() != method) or not self.when(params):
            return False
        self.struck += 1
        return True

    def clear(self) -> None:
        self.times = -math.inf
        self.released.set()
