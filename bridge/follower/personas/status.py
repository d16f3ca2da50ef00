"""What each persona has done and cost, over the retention window. It reads the store alone, and calls nothing."""

from bridge.cards.formats import count, money, percent, seconds
from bridge.follower.personas.store import PersonaStore
from bridge.follower.personas.store.runs import Purpose
from bridge.follower.personas.text import estimate
from routing.calls import Json


def status_of(store: PersonaStore, persona: str) -> Json:
    context, totals, latest = store.contexts.get(persona), store.runs.totals(persona), store.runs.latest_chat(persona)
    split = {
        "system": round(context.scale * estimate(context.system)),
        "summary": round(context.scale * estimate(context.summary)) if context.summary else 0,
        "messages": sum(each.tokens(context.scale) for each in context.entries),
    }
    # The provider's own count is better than ours, for as long as the epoch is the one that it counted.
    counted = latest["input"] if latest and latest["epoch"] == context.epoch else None
    whole = sum(totals[part] or 0 for part in ("fresh_input", "cache_read", "cache_write"))
    read, estimated = totals["cache_read"] or 0, totals["estimated_read"] or 0
    cost, replies = totals["cost_usd"], totals["replies"]
    return {
        "persona": persona,
        "epoch": context.epoch,
        "context": {"tokens": counted or sum(split.values()), "window": context.window, "estimated_parts": split},
        "owed_replies": len(store.claims.owed(persona)),
        **totals,
        "hit_rate": read / whole if whole and (read or totals["cache_write"]) else None,
        "estimated_hit_rate": (read + estimated) / whole if estimated else None,
        "cost_per_run": cost / totals["runs"] if cost is not None else None,
        "cost_per_reply": cost / replies if cost is not None and replies else None,
        "latest": latest and {name: value for name, value in latest.items() if name != "shape"},
    }


def describe(status: Json) -> str:
    latest, context = status["latest"], status["context"]
    kinds = ", ".join(f"{runs} {each}" for each in Purpose if (runs := status[f"{each}_runs"]))
    lines = [
        " · ".join(filter(None, (status["persona"], latest and latest["model"], f"epoch {status['epoch']}"))),
        f"Runs: {status['runs']}" + (f" ({kinds})" if status["runs"] else ""),
        f"Replies: {status['replies']} · silent {status['silent_runs']} · failed {status['failed_runs']}"
        f" · owed {status['owed_replies']}",
        f"Context: {count(context['tokens'])} of {count(context['window'])}"
        f" ({percent(context['tokens'], context['window'], 0)})",
    ]
    if status["runs"]:
        lines += [_cache(status), f"Output: {_count(status['output'])} · reasoning {_count(status['reasoning'])}"]
    if latest:
        lines.append(f"Latency: {seconds(status['mean_seconds'])} on average · latest {seconds(latest['seconds'])}")
    return "\n".join([*lines, _cost(status)] if status["runs"] else lines)


def _cache(status: Json) -> str:
    rates = ((status["hit_rate"], ""), (status["estimated_hit_rate"], "≈"))
    hits = ", ".join(f"{mark}{rate:.1%}" for rate, mark in rates if rate is not None) or "–"
    parts = f"miss {_count(status['fresh_input'])} · read {_count(status['cache_read'])}"
    return f"Cache: {hits} hit · {parts} · write {_count(status['cache_write'])}"


def _cost(status: Json) -> str:
    unpriced = status["unpriced_runs"]
    if status["cost_usd"] is None:
        return "Cost: n/a" + (" (no price for this model; add one under [prices.models])" if unpriced else "")
    figures = (("cost_usd", ""), ("cost_per_run", " a run"), ("cost_per_reply", " a useful reply"))
    mark = "≥" if unpriced else ""
    shown = [f"{mark}{money(status[key])}{per}" for key, per in figures if status[key] is not None]
    gap = f"; {unpriced} not fully priced" if unpriced else ""
    return f"Cost: {' · '.join(shown)} (list-price estimate{gap})"


def _count(tokens: int | None) -> str:
    return "–" if tokens is None else count(tokens)
