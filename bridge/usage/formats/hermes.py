"""Hermes keeps no row for a call, but only the sums of a session's calls to each model for each task."""

from collections.abc import Iterator
from pathlib import Path
from typing import Annotated

from msgspec import Meta, Struct

from bridge.cards.events import MAX_TOTAL
from bridge.costs.providers import host_of
from bridge.usage.calls import CONVERSATION, DELEGATION, PLANNING, LogGap, LoggedCall, terms_of
from bridge.usage.databases import DatabaseReader, query
from bridge.usage.paths import expand, folders_in
from bridge.usage.times import read_time

MAX_CALLS = 10**6
_SUMS = """
    SELECT coalesce(cwd, CASE WHEN json_valid(model_config) THEN json_extract(model_config, '$.cwd') END), source,
        last_seen, task, sums.model, sums.billing_provider, sums.billing_base_url, sums.api_call_count,
        sums.input_tokens, sums.cache_read_tokens, sums.cache_write_tokens, sums.output_tokens, sums.reasoning_tokens
    FROM session_model_usage AS sums JOIN sessions ON id = session_id WHERE session_id = ?
"""
_Total = Annotated[int, Meta(ge=0, le=MAX_TOTAL)]


class _Sum(Struct, array_like=True):
    folder: str | None
    source: str | None
    last_seen: float | None
    task: str
    model: str
    provider: str
    base_url: str
    calls: Annotated[int, Meta(ge=0, le=MAX_CALLS)]
    fresh: _Total
    cached: _Total
    written: _Total
    # It includes the reasoning.
    output: _Total
    reasoning: _Total


class HermesReader(DatabaseReader):
    SESSIONS = """
        SELECT session_id, count(*), 1000 * max(coalesce(last_seen, 0)), total(api_call_count + input_tokens)
        FROM session_model_usage GROUP BY 1
    """

    @staticmethod
    def databases() -> list[Path]:
        homes = folders_in("HERMES_HOME") or [expand("~/.hermes")]
        return [path for home in homes for path in (home / "state.db", *sorted(home.glob("profiles/*/state.db")))]

    def changed_calls(self, database: Path, session: str) -> Iterator[LoggedCall]:
        for number, row in enumerate(self.checked(query(database, _SUMS, session), _Sum)):
            self.folder = row.folder
            yield from _average_calls(f"{session}:{number}", row)


def _average_calls(name: str, row: _Sum) -> Iterator[LoggedCall]:
    """They add up to the sum exactly. As one call, it would take the rates for a very long input."""
    totals = row.fresh, row.cached, row.written, row.output, row.reasoning
    calls = row.calls or int(any(totals))
    activity = PLANNING if row.task == "compression" else DELEGATION if row.source == "subagent" else CONVERSATION
    at, terms = read_time(row.last_seen), terms_of(host_of(row.base_url) or row.provider or None)
    for place in range(calls):
        fresh, cached, written, output, reasoning = ((total + place) // calls for total in totals)
        sent = fresh + cached + written
        call = LoggedCall(f"{name}:{place}", at, row.model, activity, sent, cached, output, reasoning, written)
        call.terms, call.unread = terms, None if sent else LogGap.COUNTS
        yield call
