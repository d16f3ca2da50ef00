"""LingTai's token ledger. Each line is one call, even if it is identical to another."""

import math
import re
from collections.abc import Iterator
from contextlib import suppress
from functools import lru_cache
from typing import Any

import msgspec
from msgspec import Struct

from bridge import json_values
from bridge.cards.events import Count
from bridge.costs.pricing import Terms
from bridge.costs.providers import host_of, read_provider
from bridge.usage.calls import CONVERSATION, DELEGATION, PLANNING, LogGap, LoggedCall, terms_of, unread_of
from bridge.usage.formats.lingtai_billing import read_call
from bridge.usage.reader import LogReader
from bridge.usage.tail import read_object
from bridge.usage.times import read_time

_COUNTS = ("input", "cached", "output", "thinking")
_GROUPED = re.compile(r"\d{1,3}([,'\s]\d{3})+")


class _LedgerLine(Struct, gc=False):
    ts: Any = None
    input: Count = 0
    cached: Count = 0
    output: Count = 0
    thinking: Count = 0
    model: str | None = None
    endpoint: str | None = None
    source: str | None = None
    usage_billing: Any = None
    # Set by `repair`.
    unread: LogGap | None = None


_DECODER = msgspec.json.Decoder(_LedgerLine, strict=False)


@lru_cache(maxsize=256)
def _labels(source: str | None, endpoint: str | None) -> tuple[str, Terms | None]:
    """The activity and the terms."""
    source = (source or "main").strip().lower()
    terms = terms_of(host_of(endpoint)) if endpoint and read_provider(endpoint)[0] else None
    if source.startswith("tc_") or "wake" in source or source == "daemon":
        return DELEGATION, terms
    return PLANNING if "summar" in source else CONVERSATION, terms


class LedgerReader(LogReader):
    def read(self, block: bytes) -> Iterator[LoggedCall]:
        for line in self.rows(block, _DECODER):
            sent, cached, output = line.input, line.cached, line.output
            if cached > sent:
                sent = cached
            if not (sent or output or line.thinking or line.unread):
                self.zero += 1
                continue
            at, (activity, terms) = read_time(line.ts), _labels(line.source, line.endpoint)
            call = LoggedCall(
                None, at, line.model, activity, sent, cached, output, line.thinking, None, None, terms, line.unread
            )
            yield _with_billing(call, line.usage_billing) if line.usage_billing else call

    def may_hold_a_call(self, line: bytes) -> bool:
        return True

    def repair(self, line: bytes) -> bytes:
        """One unusable field does not lose the others."""
        if not (row := read_object(line)):
            raise ValueError("not a JSON object")
        counts = {key: _count(row.get(key, 0)) for key in _COUNTS}
        repaired = _LedgerLine(
            ts=row.get("ts"),
            model=json_values.identifier(row.get("model")),
            source=json_values.identifier(row.get("source")),
            usage_billing=row.get("usage_billing"),
            endpoint=json_values.text(row.get("endpoint")),
            unread=unread_of(*counts.values()) if None in counts.values() else None,
            **{key: count or 0 for key, count in counts.items()},
        )
        return msgspec.json.encode(repaired)


def _count(value: Any) -> int | None:
    if isinstance(value, str) and _GROUPED.fullmatch(value.strip()):
        value = re.sub(r"\D", "", value)
    with suppress(TypeError, ValueError, OverflowError):
        return None if isinstance(value, bool) else json_values.count(math.floor(float(value)))
    return None


def _with_billing(call: LoggedCall, facts: Any) -> LoggedCall:
    """Newer kernels say which model and tier were billed, and how much was written to the cache."""
    billed = read_call({"usage_billing": facts}, None, thinking_apart=False)
    call.model, call.terms = billed.model or call.model, terms_of(call.terms and call.terms.provider, billed.tier)
    if billed.cache_write is not None and billed.cache_write <= call.input - call.cached:
        call.cache_write = billed.cache_write
        call.cache_write_1h = billed.cache_write_1h and min(billed.cache_write_1h, billed.cache_write)
    return call
