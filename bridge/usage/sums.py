"""Adds up calls that any price list would treat alike, so that each sum is priced once."""

import math
from bisect import bisect_left, bisect_right
from collections.abc import Iterable
from functools import lru_cache
from typing import Any

import msgspec
from msgspec import Struct

from bridge.costs.pricing import Terms
from bridge.costs.tariff import WEEK_SECONDS, Tariff
from bridge.usage.calls import LoggedCall
from bridge.usage.times import local_day

LABELS = ("day", "moment", "activity", "model", "terms", "unread", "least_input", "shape")
COUNTS = ("calls", "input", "cached", "output", "reasoning", "cache_write", "cache_write_1h", "dollars")

# Stands for a count of None, which SQLite's driver is slow to take.
NOT_LOGGED = -1

# A value for each of LABELS, and then for each of COUNTS.
Sum = tuple[Any, ...]


class RateBoundaries(Struct, frozen=True):
    """Where sums are parted, because some model's rates change there. Each is in order."""

    # Sizes of input. These are the common ones, and others are added when a model in use has them.
    thresholds: tuple[int, ...] = (0, 100_000, 200_000, 272_000)
    # Epoch seconds.
    changes: tuple[float, ...] = (0,)
    # Seconds into a week.
    weekly: tuple[int, ...] = ()

    def covering(self, tariffs: Iterable[Tariff]) -> "RateBoundaries":
        thresholds, changes, weekly = set(self.thresholds), set(self.changes), set(self.weekly)
        for version in (each for tariff in tariffs for each in tariff.versions()):
            tiers = (version.standard, version.priority, *(bands for _, bands in version.other_tiers))
            thresholds.update(threshold for bands in tiers for threshold, _ in bands)
            changes.update(start for start, _ in version.changes)
            weekly.update(version.off_peak_times and (0, *version.off_peak_times))
        return RateBoundaries(tuple(sorted(thresholds)), tuple(sorted(changes)), tuple(sorted(weekly)))

    def period(self, at: float) -> tuple[str, float, float, float]:
        """Its local day, the earliest moment with the same rates, and a span in which neither of those changes."""
        day, begins, ends = local_day(at)
        moment, next_change = _around(self.changes, at, math.inf)
        begins, ends = max(begins, moment), min(ends, next_change)
        if self.weekly:
            week = at - at % WEEK_SECONDS
            start, end = _around(self.weekly, at - week, WEEK_SECONDS)
            begins, ends = max(begins, week + start), min(ends, week + end)
            if not start <= moment % WEEK_SECONDS < end:
                moment += (start - moment) % WEEK_SECONDS
        return day, moment, begins, ends


def _around(edges: tuple[float, ...], value: float, last: float) -> tuple[float, float]:
    place = bisect_right(edges, value)
    return edges[place - 1], edges[place] if place < len(edges) else last


def add_up(calls: Iterable[LoggedCall], basis: RateBoundaries) -> list[Sum]:
    """The calls in a sum agree on which counts are zero or unknown, which is what makes their price linear."""
    periods: dict[tuple[str | None, float | None], dict[tuple[Any, ...], list[LoggedCall]]] = {}
    undated = dated = periods[None, None] = {}
    thresholds, begins, ends = basis.thresholds, 0.0, 0.0
    for call in calls:
        at, written, for_an_hour = call.at, call.cache_write, call.cache_write_1h
        if at is not None and not begins <= at < ends:
            day, moment, begins, ends = basis.period(at)
            dated = periods.setdefault((day, moment), {})
        groups = undated if at is None else dated
        # One bit for each thing that `pricing.price` branches on.
        shape = (2 if call.input > call.cached else 0) + (4 if call.cached else 0) + (1 if call.dollars else 0)
        shape += 8 if call.output else 16 if call.reasoning else 0
        if written is not None:
            shape += 32 + (64 if written > 0 else 0) + (128 if call.input > call.cached + written else 0)
            if for_an_hour is not None:
                shape += 256 + (512 if for_an_hour > 0 else 0) + (1024 if written > for_an_hour else 0)
        key = call.activity, call.model, call.terms, call.unread, bisect_left(thresholds, call.input), shape
        try:
            groups[key].append(call)
        except KeyError:
            groups[key] = [call]
    least_inputs = (0, *(threshold + 1 for threshold in thresholds))
    return [
        (*period, activity, model, _pack(terms), str(unread or ""), least_inputs[band], shape, *_counts(group))
        for period, groups in periods.items()
        for (activity, model, terms, unread, band, shape), group in groups.items()
    ]


@lru_cache(maxsize=256)
def _pack(terms: Terms | None) -> str:
    return msgspec.json.encode(terms).decode() if terms else ""


@lru_cache(maxsize=256)
def unpack_terms(packed: str) -> Terms:
    return msgspec.json.decode(packed, type=Terms) if packed else Terms()


def _counts(calls: list[LoggedCall]) -> tuple[float, ...]:
    sent = cached = output = reasoning = 0
    for call in calls:
        sent += call.input
        cached += call.cached
        output += call.output
        reasoning += call.reasoning
    written = NOT_LOGGED if calls[0].cache_write is None else sum([call.cache_write or 0 for call in calls])
    for_an_hour = NOT_LOGGED if calls[0].cache_write_1h is None else sum([call.cache_write_1h or 0 for call in calls])
    dollars = sum(call.dollars or 0 for call in calls) if calls[0].dollars else 0
    return len(calls), sent, cached, output, reasoning, written, for_an_hour, dollars
