"""The card's lines of figures, as plain text. A line with nothing known is empty."""

from bridge.cards.events import Call
from bridge.cards.formats import count, money, percent, seconds
from bridge.cards.session import SessionTotals, quote
from bridge.costs.prices import Prices, Unpriced
from bridge.costs.pricing import PRIORITY, STANDARD_TIERS, Cost

STATED = "agent's est."


def joined(*parts: object, by: str = " · ") -> str:
    """Joins the parts that are text, so that each can be written as `condition and text`."""
    return by.join(part for part in parts if part and isinstance(part, str))


def time_line(gap: float | None, idle: float | None, call: Call | None) -> str:
    call = call or Call()
    first, generating = call.first_token_seconds, call.generation_seconds
    elsewhere = speed = None
    if first is not None and generating is not None:
        # Rounded so that float noise cannot make an exact zero negative.
        elsewhere = round(gap - first - generating - (idle or 0.0), 6) if gap else None
        if generating and first + generating > 1e-6 and call.generation_tokens is not None and not call.estimated:
            speed = call.generation_tokens / (first + generating)
    return joined(
        gap and f"↻{seconds(gap)}",
        elsewhere is not None and elsewhere >= 0 and f"⏱{seconds(abs(elsewhere))}",
        idle is not None and f"☕{seconds(idle)}",
        first is not None and f"⚡{seconds(first)}",
        speed is not None and f"{speed:.0f} tok/s",
    )


def token_line(call: Call, context_change: int | None) -> str:
    if not call.input:
        return ""
    cached = call.cached if call.cached is not None and call.cached <= call.input else None
    return joined(
        call.output is not None and f"↓{count(call.output)}",
        call.output is not None and call.thinking is not None and f"({count(call.thinking)})",
        context_change is not None and f"Δ {'-' if context_change < 0 else '+'}{count(abs(context_change))}",
        cached is not None and f"↑{count(call.input - cached)}",
        f"◌ {count(call.input)}",
        cached and f"| {percent(cached, call.input)}",
        by=" ",
    )


def price_line(call: Call, prices: Prices, first_known: Cost | None = None) -> str:
    cost = first_known or quote(call, prices)
    if call.dollars is not None and isinstance(cost, Cost) and cost.output is None:
        return f"{money(call.dollars)} {STATED}"
    model = call.model_basis == "resolved" and call.model and f"model {call.model}"
    if isinstance(cost, Unpriced):
        return joined("cost loading" if cost == Unpriced.LOADING else f"cost n/a ({cost})", model, by=" ")
    return joined(
        "cost ?" if cost.total is None else _amount(cost.total, is_floor=not cost.is_exact),
        f"· ↓{_amount(cost.output)} ↑{_amount(cost.missed, is_floor=cost.missed_is_floor)} | {_amount(cost.read)}",
        cost.fees and f"fees {money(cost.fees)}",
        model,
        call.tier not in STANDARD_TIERS and (call.tier == PRIORITY or cost.total is not None) and f"{call.tier} est.",
        call.model_basis == "configured" and "configured-model est.",
        prices.is_stale_for(call.model) and "stale prices",
        by=" ",
    )


def cost_row(session: SessionTotals, *, is_stale: bool) -> str:
    if session.awaits_calls:
        return "total ?"
    spend, is_partial = session.spend, not session.is_complete
    # A complete session with no call in it has really cost nothing.
    is_empty = not (is_partial or session.main.calls or session.helpers.calls)
    is_stated = spend.has_stated or (bool(session.unlogged) and spend.total is None)
    buckets = {
        "in": (spend.fresh, spend.is_split_known),
        "write": (spend.written, spend.is_split_known),
        "read": (spend.read, spend.is_read_known),
        "out": (spend.output, spend.is_output_known),
    }
    has_more = session.is_missing_calls or bool(session.unlogged)
    return joined(
        "total ?" if session.total is None else f"total {'≥' if is_partial else '~'}{money(session.total)}",
        *(
            f"{label} {_amount(0.0 if is_empty else dollars, is_floor=has_more or not is_whole)}"
            for label, (dollars, is_whole) in ({} if is_stated else buckets).items()
        ),
        spend.fees and f"fees {money(spend.fees)}",
        not is_stated and session.unlogged and f"not in the log {money(session.unlogged)}",
        is_partial and joined("partial", session.problem, by=": "),
        is_stated and STATED,
        spend.has_requested_tier and "requested-tier est.",
        is_stale and spend.total is not None and "stale prices",
    )


def _amount(dollars: float | None, *, is_floor: bool = False) -> str:
    return "?" if dollars is None else money(dollars) + ("+" if is_floor else "")
