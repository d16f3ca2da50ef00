"""A session's running totals. They are sums, so they take the same room after any number of calls."""

from msgspec import UNSET, Struct, field

from bridge.cards.events import Call, Totals
from bridge.cards.witness import RunSums
from bridge.costs.prices import Prices, Unpriced, is_unlisted
from bridge.costs.pricing import STANDARD_TIERS, Cost, Doubt, Tokens
from bridge.costs.tariff import Usage

MAX_UNMATCHED = 32
# Only a late price concerns a run that has ended.
MAX_RUNS = 4
UNWITNESSED = "part of it was not followed"


class Stated(Cost, frozen=True):
    """The agent's own figure, which has no parts."""

    dollars: float = 0.0

    @property
    def is_exact(self) -> bool:
        return not self.doubt

    @property
    def total(self) -> float:
        return self.dollars


def quote(call: Call, prices: Prices, arrived_at: float | None = None) -> Cost | Unpriced:
    if call.estimated:
        return Unpriced.ESTIMATED
    output = call.output if call.billed_output is UNSET else call.billed_output
    tokens = Tokens(call.input, call.cached, output, call.cache_write, call.cache_write_1h)
    at = arrived_at if call.at is None else call.at
    usage = Usage(
        tokens, call.terms, at, call.thinking or 0, call.is_partial, input_per_call=1 if call.is_sum else None
    )
    cost = prices.quote(call.model, usage)
    if call.dollars is not None and is_unlisted(cost):
        return Stated(dollars=call.dollars, doubt=Doubt.PARTLY_COUNTED if call.is_partial else None)
    return cost


def known_cost(call: Call, at: float, prices: Prices) -> Cost | None:
    cost = quote(call, prices, at)
    return cost if isinstance(cost, Cost) and cost.total is not None else None


class Spend(Struct):
    """Unrounded dollars. A bucket is None until some call has a known amount in it."""

    total: float | None = None
    fresh: float | None = None
    written: float | None = None
    read: float | None = None
    output: float | None = None
    fees: float = 0.0
    unpriced: int = 0
    is_floor: bool = False
    # Whether these buckets have every priced call in them. The first is for both `fresh` and `written`.
    is_split_known: bool = True
    is_read_known: bool = True
    is_output_known: bool = True
    has_requested_tier: bool = False
    has_stated: bool = False

    def add_price(self, cost: Cost) -> None:
        self.unpriced -= 1
        for bucket in ("total", "fresh", "written", "read", "output"):
            if (dollars := getattr(cost, bucket)) is not None:
                setattr(self, bucket, (getattr(self, bucket) or 0.0) + dollars)
        self.fees += cost.fees
        self.has_stated |= isinstance(cost, Stated)
        self.is_floor |= not cost.is_exact
        self.is_split_known &= None not in (cost.fresh, cost.written) and not cost.doubt
        self.is_read_known &= cost.read is not None and not cost.doubt
        self.is_output_known &= cost.output is not None and not cost.doubt


class Counts(Struct):
    """One unknown term makes a sum unknown."""

    calls: int = 0
    input: int | None = 0
    cached: int | None = 0
    output: int | None = 0

    def __add__(self, other: "Counts") -> "Counts":
        terms = ((self.input, other.input), (self.cached, other.cached), (self.output, other.output))
        return Counts(self.calls + other.calls, *(None if a is None or b is None else a + b for a, b in terms))


class SessionTotals(Struct):
    # Ours, and never reused. `number` is the source's, if it has one.
    serial: int = 0
    number: int | None = None
    # Whether there is anything to say: a session that nobody has reported on has no total, not a total of zero.
    is_known: bool = False
    awaits_calls: bool = False
    main: Counts = field(default_factory=Counts)
    helpers: Counts = field(default_factory=Counts)
    # Main calls that the agent has counted and we never saw.
    missing: int = 0
    has_gap: bool = False
    has_lasting_gap: bool = False
    # Summaries whose call has not come yet, and calls whose summary has not.
    owed: list[str] = []
    prepaid: list[str] = []
    spend: Spend = field(default_factory=Spend)
    context: int | None = None
    name: str | None = None
    # The time of its latest call, and what that was when it was resumed. History up to then is in the total already.
    counted_until: float = 0.0
    history_from: float = 0.0
    # By the follower's name for each, the present one last. None for an agent that is its own only source.
    runs: dict[str, RunSums] = {}
    # What witnesses have added to the log's total, and why that total will never be whole, if it will not.
    unlogged: float = 0.0
    missed: str = ""

    @property
    def run_id(self) -> str | None:
        return next(reversed(self.runs), None)

    @property
    def problem(self) -> str:
        """Why no second source backs the total, if one is expected to."""
        return self.missed or (self.runs[self.run_id].problem if self.run_id else "")

    @property
    def is_missing_calls(self) -> bool:
        has_gap = self.missing or self.has_gap or self.has_lasting_gap or self.owed
        return bool(has_gap or self.spend.unpriced or self.problem)

    @property
    def is_complete(self) -> bool:
        return not (self.is_missing_calls or self.spend.is_floor)

    @property
    def total(self) -> float | None:
        """The known part. None if no call has a price, unless it is certain that there was no call."""
        if self.awaits_calls:
            return None
        return (self.spend.total or 0.0) + self.unlogged if self.unlogged or self.is_complete else self.spend.total

    @property
    def counts(self) -> Counts | None:
        return None if self.has_gap or self.owed else self.main + self.helpers

    def add_call(self, call: Call) -> bool:
        """False if its index shows that it was counted before."""
        counts = _counts(call)
        if call.helper_for:
            self.helpers += counts
            _match(call.helper_for, self.owed, self.prepaid)
        elif call.index is not None and call.index <= self.main.calls:
            return False
        else:
            if call.index is not None:
                self._catch_up(call.index - 1)
            self.main += counts
            self.context = call.input or None
        self.is_known, self.awaits_calls = True, False
        self.spend.unpriced += 1
        self.spend.has_requested_tier |= call.tier not in STANDARD_TIERS
        return True

    def begin_run(self, run_id: str) -> None:
        if self.run_id is None and (self.main.calls or self.spend.total):
            self.missed = self.missed or UNWITNESSED
        elif self.run_id and self.runs[self.run_id].has_worked:
            self.missed = self.problem
        self.runs = dict([*self.runs.items(), (run_id, RunSums())][-MAX_RUNS:])
        self.is_known = True

    def add_to_run(self, run_id: str, *, logged: float = 0.0, witnessed: float = 0.0) -> float:
        """Returns the change in what is charged beyond the log."""
        run = self.runs[run_id]
        before, run.has_worked = run.unlogged, True
        run.logged += logged
        run.witnessed += witnessed
        self.unlogged = max(0.0, round(self.unlogged + run.unlogged - before, 12))
        return run.unlogged - before

    def add_summary(self, ref: str) -> None:
        self.is_known = True
        self.has_lasting_gap |= len(self.owed) >= MAX_UNMATCHED
        _match(ref, self.prepaid, self.owed)

    def add_totals(self, totals: Totals) -> None:
        if totals.calls is not None:
            if totals.calls < self.main.calls:
                return
            self.is_known = True
            self._catch_up(totals.calls)
            for name in ("input", "cached", "output"):
                if (figure := getattr(totals, name)) is not None:
                    setattr(self.main, name, figure)
        self.context = totals.context or self.context

    def add_gap(self, *, lasting: bool) -> None:
        self.is_known = self.has_gap = True
        self.has_lasting_gap |= lasting
        self.context = None

    def _catch_up(self, calls: int) -> None:
        self.has_gap = False
        if calls > self.main.calls:
            self.missing += calls - self.main.calls
            self.main = Counts(calls, None, None, None)


def _counts(call: Call) -> Counts:
    if call.dollars is not None and call.input is None:  # It may stand for any number of calls.
        return Counts(0, None, None, None)
    is_coherent = call.input and (call.cached or 0) <= call.input
    if not is_coherent or (call.helper_for and call.estimated):
        return Counts(1, None, None, None)
    return Counts(1, call.input, call.cached, call.output)


def _match(ref: str, others: list[str], own: list[str]) -> None:
    if ref in others:
        others.remove(ref)
    else:
        own[:] = [*own, ref][-MAX_UNMATCHED:]
