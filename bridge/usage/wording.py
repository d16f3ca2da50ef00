"""Puts a report into plain text. Callers escape it for a chat or a terminal."""

import json

from bridge.cards.formats import count, money, percent
from bridge.costs.prices import Unpriced
from bridge.costs.pricing import Doubt
from bridge.text import plural
from bridge.usage.report import ESTIMATE, NO_RATE, UsageReport, UsageTotals

MAX_NAMED = 8


def cost(totals: UsageTotals) -> str:
    return "?" if totals.cost_usd is None else ("≥" if totals.may_be_too_low else "") + money(totals.cost_usd)


def tokens(totals: UsageTotals, number: int) -> str:
    if not totals.uncounted_calls:
        return count(number)
    return f"{count(number)}+" if number else "?"


def hit_rate(totals: UsageTotals) -> str:
    return percent(totals.cache_read, totals.input) if totals.input else "-"


def summary(report: UsageReport) -> list[str]:
    """A few lines for a phone. The groups are listed if there are several."""
    totals = report.totals
    if not (totals.calls or totals.nanodollars or totals.doubts):
        return ["No model calls were recorded."]
    groups = [f"{name}: {cost(part)} · {plural(part.calls, 'call')}" for name, part in report.groups.items()]
    return [
        f"{cost(totals)} · {plural(totals.calls, 'call')}",
        f"in {tokens(totals, totals.input)} · out {tokens(totals, totals.output)} · cache {hit_rate(totals)}",
        *(_at_most(groups) if len(groups) > 1 else ()),
        *caveats(report),
    ]


def caveats(report: UsageReport) -> list[str]:
    unread = ["Some logs could not be read, so the total is a lower bound."] if report.totals.has_unread_logs else []
    if doubts := sorted(report.totals.doubts):
        unread.append(f"Some calls may be missing, so the total is a lower bound: {'; '.join(_at_most(doubts))}.")
    if calls := report.totals.unwatched_calls:
        unread.append(
            f"The total may be too low: for {plural(calls, 'call')} no follower watched the whole session, "
            "and logs leave out titles and cancelled calls."
        )
    if not report.gaps:
        return [ESTIMATE, *unread]
    models: dict[str, list[str]] = {}
    for (model, reason), calls in sorted(report.gaps.items(), key=lambda gap: -gap[1]):
        models.setdefault(reason, []).append(f"{model} ({calls:,})")
    counts = {"no price": report.totals.unpriced_calls, "only part of a price": report.totals.partly_priced_calls}
    lacking = " and ".join(f"{plural(calls, 'call')} with {what}" for what, calls in counts.items() if calls)
    reasons = (f"  {reason}: {', '.join(_at_most(names))}" for reason, names in models.items())
    return [ESTIMATE, *unread, f"The total is a lower bound, with {lacking}:", *reasons]


def config_lines(report: UsageReport) -> list[str]:
    """Tables for the models that rates would help. The dots are not TOML, so nothing is priced at zero by a paste."""
    reasons = (Unpriced.NOT_LISTED, Unpriced.AMBIGUOUS, Doubt.OTHER_PROVIDER, NO_RATE)
    models = dict.fromkeys(model for model, reason in report.gaps if reason in reasons)
    rates = [f"{key} = ..." for key in ("input", "output", "cache_read", "cache_write")]
    return [line for model in models for line in (f"[prices.models.{json.dumps(model, ensure_ascii=False)}]", *rates)]


def _at_most(items: list[str]) -> list[str]:
    return items if len(items) <= MAX_NAMED else [*items[:MAX_NAMED], f"and {len(items) - MAX_NAMED:,} more"]
