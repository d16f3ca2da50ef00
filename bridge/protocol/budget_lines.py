"""Words the state of the budgets, for the chat and for the terminal."""

from bridge.cards.formats import dollars, spent_dollars
from bridge.protocol.results import BudgetSummary, CapFigures


def budget_lines(summary: BudgetSummary) -> list[str]:
    lines = [_line(cap) for cap in summary.caps] or ["No spend cap is set."]
    if summary.exempt:
        lines.append(f"Left out: {', '.join(summary.exempt)}")
    if summary.silent and any(cap.follower is None for cap in summary.caps):
        lines.append(f"Not counted, having reported no costs so far: {', '.join(summary.silent)}")
    for each in summary.missing_prices:
        lines.append(f"{each.follower} is paused for want of a price for {each.model or 'a call with no model'}")
    if summary.unmatched:
        lines.append(f"In the config, but not the name of any follower yet: {', '.join(summary.unmatched)}")
    return [*lines, "Figures are list-price estimates, not a bill."] if summary.caps else lines


def _line(cap: CapFigures) -> str:
    spent = spent_dollars(cap.spent_usd, is_lower_bound=cap.is_lower_bound)
    remarks = {
        "paused": cap.reached,
        f"{cap.uncounted} calls not fully priced": cap.uncounted,
        "an agent may have made calls that went uncounted": cap.is_lower_bound and not cap.uncounted,
        "it has reported no costs so far, and until it does this cap cannot hold it": cap.spent_usd is None,
    }
    said = "".join(f"; {remark}" for remark, applies in remarks.items() if applies)
    return f"{cap.follower or 'All followers'}, {cap.period}: {spent} of {dollars(cap.limit_usd)}{said}"
