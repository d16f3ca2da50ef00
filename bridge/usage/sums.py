"""Adds up calls that any price list would treat alike, so that each sum is priced once."""

from bisect import bisect_left
from collections.abc import Iterable
from typing import Any

from bridge.usage.calls import Call
from bridge.usage.times import local_day

# The input sizes above which listed models most often cost more. Others are added when a model in use has them.
COMMON_THRESHOLDS = (0, 100_000, 200_000, 272_000)
LABELS = ("day", "activity", "model", "tier", "least_input", "shape")
COUNTS = ("calls", "input", "cached", "output", "reasoning", "cache_write", "cache_write_1h")
# The lowest bit of a shape.
INCOMPLETE = 1

# A value for each of LABELS, and then for each of COUNTS.
Sum = tuple[Any, ...]


def add_up(calls: Iterable[Call], thresholds: tuple[int, ...]) -> list[Sum]:
    """The calls in a sum agree on which counts are zero or unknown, which is what makes their price linear."""
    groups: dict[tuple[Any, ...], list[Call]] = {}
    day, begins, ends = "", 0.0, 0.0
    for call in calls:
        at, written, for_an_hour = call.at, call.cache_write, call.cache_write_1h
        if at is not None and not begins <= at < ends:
            day, begins, ends = local_day(at)
        # One bit for each thing that `pricing.shape` tells apart, which is too slow to ask a million times.
        shape = (2 if call.input > call.cached else 0) + (4 if call.cached else 0) + call.is_incomplete
        shape += 8 if call.output else 16 if call.reasoning else 0
        if written is not None:
            shape += 32 + 64 * (written > 0) + 128 * (call.input > call.cached + written)
            if for_an_hour is not None:
                shape += 256 + 512 * (for_an_hour > 0) + 1024 * (written > for_an_hour)
        band = bisect_left(thresholds, call.input)
        key = None if at is None else day, call.activity, call.model, call.tier, band, shape
        try:
            groups[key].append(call)
        except KeyError:
            groups[key] = [call]
    least_inputs = (0, *(threshold + 1 for threshold in thresholds))
    return [(*key[:4], least_inputs[key[4]], key[5], *_counts(group)) for key, group in groups.items()]


def _counts(calls: list[Call]) -> tuple[int | None, ...]:
    sent = cached = output = reasoning = 0
    for call in calls:
        sent += call.input
        cached += call.cached
        output += call.output
        reasoning += call.reasoning
    written = calls[0].cache_write and sum(call.cache_write or 0 for call in calls)
    for_an_hour = calls[0].cache_write_1h and sum(call.cache_write_1h or 0 for call in calls)
    return len(calls), sent, cached, output, reasoning, written, for_an_hour
