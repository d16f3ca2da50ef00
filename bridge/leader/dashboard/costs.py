"""The figures behind the charts, from the leader's record of model calls."""

import sqlite3
from collections.abc import Iterator
from datetime import date, timedelta
from pathlib import Path

from msgspec.structs import replace

from bridge.costs.prices import Prices
from bridge.database.readonly import open_readonly
from bridge.errors import StoreUnavailable
from bridge.usage.recorded import Query, recorded_entries
from bridge.usage.report import UsageEntry, UsageReport, UsageTotals, tally
from bridge.usage.wording import caveats
from routing.calls import Json

SCOPE = "It covers every bot's followers, removed ones included. In a chat, /usage covers that bot alone."


def cost_report(databases: dict[str, Path], prices: Prices, days: int) -> Json:
    """Every day of the period is listed, with or without calls."""
    dates = [date.today() - timedelta(days=ago) for ago in reversed(range(days))]

    def report(by: str) -> UsageReport:
        return tally(_entries(databases, Query(by, since=dates[0]), prices), by)

    by_day = report("day")
    return {
        "totals": by_day.totals.figures(),
        "day": _rows({str(day): by_day.groups.get(str(day), UsageTotals()) for day in dates}),
        "agent": _rows(report("agent").groups),
        "model": _rows(report("model").groups),
        "caveats": [*caveats(by_day), SCOPE],
    }


def _entries(databases: dict[str, Path], query: Query, prices: Prices) -> Iterator[UsageEntry]:
    """On connections of its own, which neither wait for the store's lock nor make a follower wait."""
    is_ambiguous = query.by == "agent" and len(databases) > 1
    for profile, path in databases.items():
        try:
            with open_readonly(path) as db:
                for entry in recorded_entries(lambda sql, *params: db.execute(sql, params).fetchall(), query, prices):
                    yield replace(entry, group=f"{profile}/{entry.group}") if is_ambiguous else entry
        except sqlite3.Error as error:
            raise StoreUnavailable(f"{path} cannot be read ({error})") from None


def _rows(groups: dict[str, UsageTotals]) -> list[Json]:
    return [{"name": name, **totals.figures()} for name, totals in groups.items()]
