"""Claude's own totals, which cover every call of its process and come as each piece of work ends."""

import math
from collections.abc import Callable

from bridge.cards.events import MAX_CALL_TOKENS, Call
from bridge.follower.agents import events
from bridge.follower.agents.events import ModelTotal, Totals
from bridge.follower.agents.metering.witnesses.base import CUT_CALL, NOT_YET, StatedCost

NO_BASELINE = "the agent's total before this run is unknown"
# Opening a session again costs it the approvals that were given for the session, so a limit may be this far off.
LIMIT_TOLERANCE = 0.25


class ClaudeTotals(StatedCost):
    """An adapter that sends no totals still states its cost, which is then a floor."""

    def __init__(self, opened: events.Opened, has_own_price: Callable[[str], bool]) -> None:
        self._totals = opened.totals
        super().__init__(None if opened.totals is None else sum(each.dollars for each in opened.totals.values()))
        self._has_own_price = has_own_price
        # What Claude will spend before it stops itself.
        self._limit_left = opened.limit
        self._has_spoken = False
        self._is_behind = False
        self._is_awake = False
        self._tasks = events.TasksListed()

    def hear(self, news: events.Figures, now: float) -> None:
        match news:
            case events.Totalled():
                self._has_spoken, self._is_awake = True, False
                self._take_totals(news)
            case events.Woke():
                self.has_worked = self._is_behind = self._is_awake = True
            case events.TasksListed():
                self._tasks = news
            case events.TurnFailed(is_over_limit=True):
                self._limit_left = 0.0
            case events.Gauged() if not self._has_spoken:
                super().hear(news, now)

    def begin_turn(self) -> None:
        super().begin_turn()
        self._is_behind = True

    def end_turn(self, now: float) -> None:
        super().end_turn(now)
        self._is_awake = False

    def doubt(self, now: float) -> str:
        return NOT_YET if self._is_behind else ""

    def needs_new_limit(self, left: float | None) -> bool:
        if self._limit_left is not None and self._limit_left <= 0:
            return True
        if self._tasks.count:  # They would be ended.
            return False
        if left is None or self._limit_left is None:
            return left != self._limit_left
        return not math.isclose(max(left, events.MIN_LIMIT), self._limit_left, rel_tol=LIMIT_TOLERANCE)

    def _shows_work(self, now: float) -> bool:
        return self._is_awake or self._tasks.subagents > 0 if self._has_spoken else super()._shows_work(now)

    def _take_totals(self, totalled: events.Totalled) -> None:
        if self._totals and not totalled.totals:  # A result that reports a crash is zeroed.
            return
        grown = None if self._totals is None else _growth(self._totals, totalled.totals)
        self._totals, self._is_behind = totalled.totals, self._tasks.subagents > 0
        if grown is None:
            # Only the conversation's own calls are known to be new.
            self.missed = NO_BASELINE
            main_model = max(totalled.totals, key=lambda model: totalled.totals[model].tokens, default=None)
            self._calls += [self._call(main_model, totalled.main)] if totalled.main.tokens else []
            return
        if (
            totalled.is_cut
            or totalled.is_over_limit
            or totalled.main.tokens > sum(each.tokens for each in grown.values())
        ):
            self.missed = CUT_CALL
        self._calls += [self._call(model, each) for model, each in grown.items()]
        if self._limit_left is not None:
            self._limit_left -= sum(each.dollars for each in grown.values())

    def _call(self, model: str | None, total: ModelTotal) -> Call:
        # Claude marks a model's larger context in its name.
        model = model and model.removesuffix("[1m]")
        if total.is_guess and not (model and self._has_own_price(model)):
            self.missed = self.missed or f"the agent has no price for {model}"
        counts = (total.fresh + total.read + total.written, total.read, total.output, total.written, total.written_1h)
        all_input, read, output, written, written_1h = (min(count, MAX_CALL_TOKENS) for count in counts)
        return Call(
            model=model,
            input=all_input,
            cached=read,
            output=output,
            cache_write=written,
            cache_write_1h=written_1h,
            dollars=None if total.is_guess else total.dollars or None,
            is_sum=True,
        )


def _growth(before: Totals, after: Totals) -> Totals | None:
    """None if any figure has fallen, since `before` is then not what Claude started from."""
    grown = {
        model: after.get(model, ModelTotal()).since(before.get(model, ModelTotal())) for model in {*before, *after}
    }
    if None in grown.values():
        return None
    return {model: each for model, each in sorted(grown.items()) if each and (each.tokens or each.dollars)}
