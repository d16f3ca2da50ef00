"""Each section of the card, as Telegram's HTML. A row with nothing to say vanishes, and so does an empty section."""

from datetime import tzinfo

from msgspec.structs import asdict, astuple

from bridge.cards.events import Agent, Jobs, Lane
from bridge.cards.fold import Activity
from bridge.cards.formats import clock, count, escape, percent, seconds, tool_time
from bridge.cards.metrics import cost_row, joined, price_line, time_line, token_line
from bridge.cards.redaction import cut
from bridge.cards.session import Counts
from bridge.cards.timeline import REFUSED, WAITING, Row, TimelineStep
from bridge.costs.prices import Prices


def activities(groups: list[TimelineStep], prices: Prices, zone: tzinfo | None, excerpt_length: int, rows: int) -> str:
    """Shows the last `rows` rows of these groups."""
    lines: list[str] = []
    for group in reversed(groups):
        if rows > 0:
            step = [
                time_line(group.gap, group.idle, group.call),
                token_line(group.call, group.context_change) if group.call else "",
                price_line(group.call, prices, group.cost) if group.call else "",
                f"+{len(group.rows) - rows} omitted" if len(group.rows) > rows else "",
                *(_row(row, excerpt_length) for row in group.rows[-rows:]),
            ]
            lines[:0] = [f"──── {clock(group.at, zone)} ────", *map(escape, step)]
        rows -= len(group.rows)
    return _section("📋", "ACTIVITIES", *lines)


def session(activity: Activity, prices: Prices, state: str, started: str | None, *more_rows: str) -> str:
    """`started` is the clock of an agent that is at work."""
    agent, context = activity.agent, activity.session.context
    window, budget = activity.window or agent.window, activity.miss_budget
    counts = (activity.session.is_known and activity.session.counts) or Counts(0, None, None, None)
    missed = counts.input - counts.cached if counts.input and counts.cached is not None else None
    is_stale = prices.is_stale_for(activity.last_model)
    details = joined(
        state == agent.state and agent.hint,
        agent.model or activity.last_model,
        agent.mode and f"mode {agent.mode}",
        agent.thinking and f"thinking {agent.thinking}",
        agent.tier and f"tier {agent.tier}",
        agent.endpoint and f"@{agent.endpoint}",
    )
    return _section(
        "📊",
        "SESSION",
        joined("<b>Agent</b>", f"{escape(state)} (started {started})", escape(details))
        if started
        else labelled("Agent", state, details),
        labelled(
            "Context",
            context and window and f"ctx {percent(context, window, 0)}",
            context and (f"{count(context)}/{count(window)}" if window else f"ctx {count(context)}"),
            counts.input and f"tokens {count(counts.input)}",
            counts.output and f"out {count(counts.output)}",
        ),
        labelled(
            "Cache",
            _cache_rate(counts.cached, counts.input),
            missed is not None and missed >= 0 and f"miss {count(missed)}" + (f"/{count(budget)}" if budget else ""),
            counts.calls and f"calls {counts.calls}",
        ),
        labelled("Cost", activity.session.is_known and cost_row(activity.session, is_stale=is_stale)),
        *more_rows,
    )


def identity(agent: Agent) -> str:
    return _section(
        "🪪",
        "IDENTITY",
        labelled("Device", agent.device, agent.shell and f"shell {agent.shell}"),
        agent.path and f"<b>Path</b> · <code>{escape(agent.path)}</code>",
        labelled("Branch", agent.branch),
    )


def async_work(jobs: Jobs, names: int) -> str:
    """Lists at most `names` models, and as many backends."""
    everything = Lane(*map(sum, zip(astuple(jobs.daemons), astuple(jobs.shell), strict=True)))
    if everything == Lane():
        return ""
    is_lone = sum(jobs.models.values()) == 1
    models = [model if is_lone else f"{model} × {runs}" for model, runs in sorted(jobs.models.items())]
    backends = [f"{backend} {runs}" for backend, runs in sorted(jobs.backends.items())]
    usage = joined(
        jobs.input and f"in {count(jobs.input)}",
        jobs.output and f"out {count(jobs.output)}",
        jobs.cached and _cache_rate(jobs.cached, jobs.input),
        jobs.calls and f"api {jobs.calls}",
    )
    return _section(
        "⚙️",
        "ASYNC WORK",
        labelled("Status", _lane(everything)),
        labelled("Scope", "recorded jobs: running, queued, or finished in the last 10m"),
        labelled("Daemons", _lane(jobs.daemons), *_first(models, names)),
        labelled("Backends", *_first(backends, names)),
        labelled("Shell", _lane(jobs.shell)),
        labelled("Daemon stats", jobs.daemons != Lane() and (usage or "usage n/a (no positive usage reported)")),
    )


def labelled(label: str, *parts: object) -> str:
    text = joined(*parts)
    return text and f"<b>{label}</b> · {escape(text)}"


def _row(row: Row, excerpt_length: int) -> str:
    excerpt = cut(row.excerpt, excerpt_length)
    if row.tool is None:
        return f"• {excerpt}"
    elapsed = row.seconds if row.done_at is not None else 0.0
    has_run = row.status not in (WAITING, REFUSED)
    outcome = joined(has_run and elapsed is not None and tool_time(elapsed), row.status, by=", ")
    line = f"{'✓' if row.status == 'success' else '•'} {joined(row.tool, excerpt, by=': ')} ({outcome})"
    if not (row.is_summarised and row.status == "success"):
        return line
    tokens = row.summary_tokens and f"{count(row.summary_tokens[0])} in, {count(row.summary_tokens[1])} out"
    took = row.summary_seconds is not None and seconds(row.summary_seconds)
    return f"{line}\n ({joined('summary', took, tokens, by=', ')})"


def _cache_rate(cached: int | None, total: int | None) -> str:
    return f"cache {percent(cached, total)}" if total and cached is not None and cached <= total else ""


def _lane(lane: Lane) -> str:
    return joined(*(jobs and f"{state} {jobs}" for state, jobs in asdict(lane).items()))


def _first(names: list[str], limit: int) -> list[str]:
    return names if len(names) <= limit else [*names[:limit], f"+{len(names) - limit} omitted"]


def _section(icon: str, title: str, *rows: str) -> str:
    body = joined(*rows, by="\n")
    return body and f"{icon} <b>{title}</b>\n{body}"
