"""A report's arithmetic: entries, each of one or more calls, add up to totals and groups."""

from collections import Counter
from collections.abc import Collection, Iterable
from typing import Any

import msgspec
from msgspec import Struct

from bridge.costs.prices import Prices, Unpriced, is_unlisted
from bridge.costs.pricing import STANDARD_TIERS, Cost, Tokens
from bridge.costs.tariff import Usage
from bridge.usage.calls import LogGap

UNKNOWN = "unknown"
ESTIMATE = "List-price estimate, not a bill."
# Why a call that has a tariff still has no exact price.
NO_COUNTS, NO_WRITE_COUNT, NO_RATE = str(LogGap.COUNTS), "cache writes not logged", "a rate is missing"


class UsageEntry(Struct, frozen=True, gc=False):
    """Calls of one model in one group. `cost` is the known part, and `gap` says why there is more.

    One with no calls is what a second source has added to a log.
    """

    group: str | None
    model: str | None
    calls: int
    tokens: Tokens
    reasoning: int | None
    cost: float | None
    gap: str | None = None
    # They are from a session's log, and no follower watched all of that session.
    is_unwatched: bool = False


class UsageTotals(Struct):
    calls: int = 0
    fresh_input: int = 0
    cache_read: int = 0
    cache_write: int = 0
    output: int = 0
    reasoning: int = 0
    # In billionths, since a sum of floats would depend on its order.
    nanodollars: int = 0
    unpriced_calls: int = 0
    partly_priced_calls: int = 0
    # Their tokens are missing from the counts above, in whole or in part.
    uncounted_calls: int = 0
    # Beside these there may be calls that no log shows, such as for titles.
    unwatched_calls: int = 0
    # Some log that could add to these cannot be read.
    has_unread_logs: bool = False
    # Why an agent that was followed may have made calls that nothing has counted.
    doubts: set[str] = set()

    def add(self, entry: UsageEntry) -> None:
        tokens, calls = entry.tokens, entry.calls
        cached, written = tokens.cached or 0, tokens.cache_write or 0
        if entry.gap and not calls:
            self.doubts.add(entry.gap)
        self.calls += calls
        self.unwatched_calls += calls if entry.is_unwatched else 0
        self.fresh_input += max(0, (tokens.input or 0) - cached - written)
        self.cache_read += cached
        self.cache_write += written
        self.output += tokens.output or 0
        self.reasoning += entry.reasoning or 0
        if tokens.input is None or tokens.output is None or entry.gap == NO_COUNTS:
            self.uncounted_calls += calls
        if entry.cost is None:
            self.unpriced_calls += calls
        else:
            self.nanodollars += round(entry.cost * 1e9)
            self.partly_priced_calls += calls if entry.gap else 0

    @property
    def input(self) -> int:
        return self.fresh_input + self.cache_read + self.cache_write

    @property
    def cost_usd(self) -> float | None:
        return None if self.unpriced_calls == self.calls > 0 and not self.nanodollars else self.nanodollars / 1e9

    @property
    def is_lower_bound(self) -> bool:
        return bool(self.unpriced_calls or self.partly_priced_calls or self.has_unread_logs or self.doubts)

    @property
    def may_be_too_low(self) -> bool:
        """`is_lower_bound` is for what is known to be missing. An unwatched session only may lack something."""
        return self.is_lower_bound or bool(self.unwatched_calls)

    def figures(self) -> dict[str, Any]:
        counts = msgspec.structs.asdict(self)
        del counts["nanodollars"], counts["has_unread_logs"], counts["doubts"]
        hit_rate = round(self.cache_read / self.input, 4) if self.input else None
        return counts | {"cache_hit_rate": hit_rate, "cost_usd": self.cost_usd, "is_lower_bound": self.is_lower_bound}


class UsageReport(Struct, frozen=True):
    by: str
    totals: UsageTotals
    groups: dict[str, UsageTotals]
    # The number of calls with no exact price, by model and reason.
    gaps: dict[tuple[str, str], int]


def tally(entries: Iterable[UsageEntry], by: str, unread: Collection[str | None] = ()) -> UsageReport:
    """Days are in order, and other groups have the dearest first.

    `unread` has the group of each log that cannot be read, or None if it could add to any.
    """
    totals, gaps = UsageTotals(has_unread_logs=bool(unread)), Counter[tuple[str, str]]()
    groups: dict[str, UsageTotals] = {}
    for entry in entries:
        totals.add(entry)
        if (name := entry.group or UNKNOWN) not in groups:
            groups[name] = UsageTotals(has_unread_logs=name in unread or None in unread)
        groups[name].add(entry)
        if entry.gap and entry.calls:
            gaps[entry.model or UNKNOWN, entry.gap] += entry.calls
    order = sorted(groups, key=lambda name: (0 if by == "day" else -groups[name].nanodollars, name))
    return UsageReport(by, totals, {name: groups[name] for name in order}, dict(sorted(gaps.items())))


def estimate(
    prices: Prices, model: str | None, usage: Usage, stated: float | None = None
) -> tuple[float | None, str | None]:
    """The cost and the gap. `stated` is the agent's own figure."""
    cost, tokens, tier = prices.quote(model, usage), usage.tokens, usage.terms.tier
    if isinstance(cost, Cost) and cost.is_exact:
        return cost.total, None
    if cost is Unpriced.LOADING:
        cost = Unpriced.UNAVAILABLE
    if stated and is_unlisted(cost):
        return stated, NO_COUNTS if usage.is_partial else None
    if isinstance(cost, Unpriced):
        return None, str(cost)
    if usage.is_partial or not tokens.input or tokens.cached is None or tokens.output is None:
        return cost.total, NO_COUNTS
    if None in (cost.missed, cost.read, cost.output):
        return cost.total, NO_RATE if tier in STANDARD_TIERS else f"no rates for the {tier} tier"
    return cost.total, str(cost.doubt or NO_WRITE_COUNT)
