"""The time, as an object that is passed in, so that a test can set it."""

import time
from datetime import date


class Clock:
    def time(self) -> float:
        return time.time()

    def monotonic(self) -> float:
        return time.monotonic()

    def today(self) -> date:
        return date.fromtimestamp(self.time())
