"""The rows of a card's brief form, as Telegram's HTML. They hold nothing that changes with every call or tool."""

from bridge.cards.fold import Activity
from bridge.cards.formats import count, percent, spent_dollars
from bridge.cards.headline import session_cost
from bridge.cards.metrics import joined
from bridge.cards.sections import labelled
from bridge.cards.session import SessionTotals
from bridge.costs.spent import Spent
from bridge.text import plural


def brief_rows(activity: Activity, state: str, today: Spent) -> str:
    agent, session = activity.agent, activity.session
    context, window = session.context, activity.window or agent.window
    reason = session.is_known and _why_partial(session)
    return joined(
        labelled("Problem", state == agent.state and agent.hint),
        labelled("Model", agent.model or activity.last_model, agent.thinking and f"thinking {agent.thinking}"),
        labelled("Mode", agent.mode),
        labelled("Branch", agent.branch),
        labelled(
            "Context", context and (f"{percent(context, window, 0)} of {count(window)}" if window else count(context))
        ),
        labelled("Today", day_cost(today, is_explained=bool(reason))),
        labelled("Session", session.is_known and session_cost(session), reason),
        by="\n",
    )


def day_cost(today: Spent, *, is_explained: bool) -> str:
    """Empty on a day with no calls, since an agent may just not report them."""
    if not any(today):
        return ""
    amount = spent_dollars(today.dollars, is_lower_bound=today.is_lower_bound, exact_mark="~")
    if is_explained or not today.is_lower_bound:
        return amount
    unpriced = today.inexact and f"{plural(today.inexact, 'call')} with no full price"
    return joined(amount, unpriced or "some calls may be missing")


def _why_partial(session: SessionTotals) -> str:
    if session.awaits_calls:
        return "the agent has reported no call"
    if session.is_complete:
        return ""
    if session.spend.unpriced:
        return f"{plural(session.spend.unpriced, 'call')} with no price"
    if session.is_missing_calls:
        return session.problem or "some calls are missing"
    return "some calls have only part of a price"
