"""The calls that followers reported to a leader, from a profile's `model_calls` table."""

import json
from collections.abc import Callable, Collection, Iterator
from datetime import date, datetime, time, timedelta
from typing import Any

import msgspec
from msgspec import Struct

from bridge.cards.events import Call
from bridge.costs.prices import Prices
from bridge.costs.pricing import Tokens
from bridge.costs.tariff import Usage
from bridge.usage.calls import CONVERSATION
from bridge.usage.paths import project_name
from bridge.usage.report import UsageEntry, estimate

PARTLY_RECORDED = "recorded with part of its price"
UNLOGGED = "(not in the log)"
_GROUPS = {
    "agent": "follower",
    "project": "coalesce(project, follower)",
    "model": "model",
    "day": "date(at, 'unixepoch', 'localtime')",
    "activity": f"coalesce(activity, '{CONVERSATION}')",
    "source": "source",
}

# Runs SQL with its parameters, as `Database.rows` does.
Rows = Callable[..., list[Any]]


class _Bill(Struct):
    """A row keeps its whole event for as long as it has no price."""

    call: Call


_BILL = msgspec.json.Decoder(_Bill)


class Query(Struct, frozen=True):
    """`since` and `until` are local days, and both are included."""

    by: str = "agent"
    since: date | None = None
    until: date | None = None


def recorded_entries(
    rows: Rows, query: Query, prices: Prices, *, follower: str | None = None, logged: Collection[str] = ()
) -> Iterator[UsageEntry]:
    """A call keeps its first known price, and one with none yet takes today's. `logged` sessions are left out."""
    start = midnight(query.since) if query.since else None
    end = midnight(query.until + timedelta(days=1)) if query.until else None
    sql = f"""
        SELECT {_GROUPS[query.by]}, model, is_exact, bill, at, count(*), sum(cost_usd), sum(reasoning),
            sum(input), sum(cached), sum(output), sum(cache_write), sum(cache_write_1h)
        FROM model_calls
        WHERE (?1 IS NULL OR at >= ?1) AND (?2 IS NULL OR at < ?2) AND (?3 IS NULL OR follower = ?3)
            AND coalesce(session, '') NOT IN (SELECT value FROM json_each(?4))
        GROUP BY 1, 2, 3, input IS NULL, output IS NULL, CASE WHEN cost_usd IS NULL THEN id END
    """
    for group, model, is_exact, bill, at, calls, cost, reasoning, *counts in rows(
        sql, start, end, follower, json.dumps(list(logged))
    ):
        tokens, gap = Tokens(*counts), None if is_exact else PARTLY_RECORDED
        if cost is None:
            call = _BILL.decode(bill).call if bill else Call()
            usage = Usage(tokens, call.terms, at, reasoning or 0, call.is_partial)
            cost, gap = estimate(prices, model, usage, call.dollars)
        yield UsageEntry(
            project_name(group) if query.by == "project" else group, model, calls, tokens, reasoning, cost, gap
        )
    yield from _unlogged_entries(rows, query, follower)


def _unlogged_entries(rows: Rows, query: Query, follower: str | None) -> Iterator[UsageEntry]:
    """These count for a session whose log is read too, since they are what that log lacks."""
    if not _has_second_sources(rows):
        return
    group = {"model": f"'{UNLOGGED}'", "activity": f"'{UNLOGGED}'", "day": "day"}.get(query.by, _GROUPS[query.by])
    sql = f"""
        SELECT {group}, problem, total(dollars) FROM unlogged
        WHERE day BETWEEN ?1 AND ?2 AND (?3 IS NULL OR follower = ?3) AND (dollars != 0 OR problem != '')
        GROUP BY 1, 2
    """
    for name, problem, dollars in rows(sql, str(query.since or date.min), str(query.until or date.max), follower):
        name = project_name(name) if query.by == "project" else name
        yield UsageEntry(name, None, 0, Tokens(0, 0, 0), None, dollars, problem or None)


def watched_input(rows: Rows) -> dict[str, int]:
    """The input tokens that were reported for each session whose follower also looked for what its log lacks."""
    sql = "SELECT session, total(input) FROM model_calls WHERE session IN (SELECT session FROM unlogged) GROUP BY 1"
    return {session: int(tokens) for session, tokens in rows(sql)} if _has_second_sources(rows) else {}


def _has_second_sources(rows: Rows) -> bool:
    """False until a leader of this version has opened the database."""
    return bool(rows("SELECT 1 FROM sqlite_master WHERE name = 'unlogged'"))


def midnight(day: date) -> float:
    return datetime.combine(day, time()).timestamp()
