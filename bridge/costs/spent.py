"""What was spent in a day or a month."""

from typing import NamedTuple


class Spent(NamedTuple):
    dollars: float = 0.0
    # Calls with no price, or with only a lower bound.
    inexact: int = 0
    # Runs of an agent whose total no second source backs.
    unbacked: int = 0

    @property
    def is_lower_bound(self) -> bool:
        return bool(self.inexact or self.unbacked)


NOTHING_SPENT = Spent()
