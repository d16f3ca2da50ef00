"""One agent process in one session: its witness's word as events, and what the leader will charge for it."""

import itertools
import secrets

from msgspec.structs import replace

from bridge.cards import events as activity
from bridge.cards.session import known_cost
from bridge.cards.witness import RunSums as Sums
from bridge.cards.witness import witnessed_dollars
from bridge.costs.prices import Prices
from bridge.follower.agents.metering.witnesses.base import BaseWitness

MAX_WITNESSED_CALLS = 10_000


class MeteredRun:
    def __init__(self, witness: BaseWitness) -> None:
        self.witness = witness
        self._id = secrets.token_hex(8)
        self._event_ids = (f"{self._id}-{number}" for number in itertools.count())
        # How many of its calls were charged at less than they may have cost.
        self.inexact_calls = 0
        self._told: tuple[str, str] | None = None
        self._sums = Sums()
        self._last_logged = activity.Call()

    def note_logged(self, calls: list[activity.Call]) -> None:
        for call in calls:
            self._last_logged = call if call.model else self._last_logged
            if call.at is not None:
                self.witness.note_sign_of_work(call.at)

    def take(self, now: float, prices: Prices) -> list[activity.Witness]:
        """Empty unless there is news. The first time, there always is."""
        calls = [self._completed(call) for call in self.witness.take(now) if not self._is_outranked(call, prices)]
        standing = self.witness.doubt(now), self.witness.missed
        if not calls and standing == self._told:
            return []
        self._told, starts = standing, range(0, len(calls) or 1, MAX_WITNESSED_CALLS)
        return [
            activity.Witness(self._id, calls[start : start + MAX_WITNESSED_CALLS], *standing, id=next(self._event_ids))
            for start in starts
        ]

    def charge(self, events: list[activity.Event], now: float, prices: Prices) -> tuple[float, bool]:
        """What these add to the charge, by the leader's rule, and whether any call among them has no price."""
        sums, has_unpriced = self._sums, False
        before = sums.logged + sums.unlogged
        for event in events:
            if isinstance(event, activity.Call) and not event.is_history:
                cost = known_cost(event, now, prices)
                sums.logged += cost.total or 0.0 if cost else 0.0
                has_unpriced |= cost is None
                self.inexact_calls += event.is_partial or not (cost and cost.is_exact)
            for call in event.calls if isinstance(event, activity.Witness) else ():
                dollars, is_whole = witnessed_dollars(call, known_cost(call, now, prices), prices)
                sums.witnessed += dollars
                has_unpriced |= not (dollars or is_whole)
                self.inexact_calls += not is_whole
        return sums.logged + sums.unlogged - before, has_unpriced

    def _completed(self, call: activity.Call) -> activity.Call:
        """Only the log says who serves the model. A reply does not say the tier either, nor always the model."""
        last = self._last_logged
        call = replace(call, provider=last.provider, region=last.region)
        is_reply = call.is_sum and call.dollars is None and call.model in (None, last.model)
        return replace(call, model=last.model, tier=last.tier) if is_reply else call

    def _is_outranked(self, call: activity.Call, prices: Prices) -> bool:
        """A cost with no tokens cannot be worked out again at the user's own price, as the log's calls are."""
        return call.input is None and call.dollars is not None and prices.has_own(self._last_logged.model)
