"""Sets an agent's log against a second source of what it has spent, the witness.

A log can miss calls. For each process of the agent the larger of the two sums is charged, so nothing counts twice and
no ids need matching. A total is whole only while the witness backs it.
"""

from msgspec import Struct

from bridge.cards.events import Call
from bridge.costs.prices import Prices
from bridge.costs.pricing import Cost

# The two sides round differently, and may take their rates from lists that differ a little.
TOLERANCE = 0.01
ROUNDING_DOLLARS = 1e-6
BEHIND = "the agent's own count is behind its log"
UNPRICED = "a call that the agent counted has no price"
MAX_UNPRICED = 256


class RunSums(Struct):
    """The two sums of one process, in dollars."""

    logged: float = 0.0
    witnessed: float = 0.0
    # Why the follower says that the witness does not back the total for now.
    doubt: str = ""
    # Whether the agent may have spent anything.
    has_worked: bool = False
    # The witness's calls that wait for a price.
    unpriced: list[Call] = []
    # The sums when they last agreed. An old surplus must not hide a witness that has since gone quiet.
    logged_then: float = 0.0
    witnessed_then: float = 0.0

    @property
    def unlogged(self) -> float:
        """What is charged beyond the log."""
        surplus = self.witnessed - self.logged
        return surplus if surplus > ROUNDING_DOLLARS else 0.0

    @property
    def problem(self) -> str:
        """Why the total is only a lower bound, if it is."""
        grown = self.witnessed - self.witnessed_then
        is_behind = self.logged - self.logged_then > grown * (1 + TOLERANCE) + ROUNDING_DOLLARS
        return self.doubt or (UNPRICED if self.unpriced else BEHIND if is_behind else "")

    @property
    def unpriced_model(self) -> str | None:
        """Empty for a call that names no model, and None if every call has its price."""
        return self.unpriced[0].model or "" if self.unpriced else None

    def set_doubt(self, doubt: str) -> None:
        if doubt and not self.problem:
            self.logged_then, self.witnessed_then = self.logged, self.witnessed
        self.doubt = doubt


class RunChange(Struct):
    """What one report has done to a run, for the ledger."""

    run: str
    # The change in what is charged beyond the log. It falls as the log catches up.
    dollars: float = 0.0
    problem: str = ""
    # Whether the agent may have spent anything. An idle one does not make a day's total a lower bound.
    is_at_work: bool = False
    unpriced_model: str | None = None


def witnessed_dollars(call: Call, cost: Cost | None, prices: Prices) -> tuple[float, bool]:
    """What a witness's call is charged at, and whether that is all of it. The user's own prices outrank the agent's."""
    if call.dollars is not None and not (cost and prices.has_own(call.model)):
        return call.dollars, True
    return (cost.total or 0.0, cost.is_exact) if cost else (0.0, False)
