"""A card's first line: state, step and cost in words. It is all that the bar of a pinned message shows."""

from bridge.cards import states
from bridge.cards.fold import Activity
from bridge.cards.formats import escape, spent_dollars
from bridge.cards.metrics import joined
from bridge.cards.redaction import cut
from bridge.cards.session import SessionTotals

# About what a phone's bar holds. The step is cut to fit, so that the cost stays in view.
BAR_LENGTH = 44
MIN_STEP = 12
_WORDS = {
    states.ACTIVE: "⚙️ Working",
    states.IN_BACKGROUND: "⚙️ Working in the background",
    states.IDLE: "🟢 Idle",
    states.WAITING: "✋ Waiting for you",
    states.PAUSED: "⏸ Paused by a spend cap",
    states.OUT_OF_QUOTA: "⏸ Waiting for its quota",
    states.PARKED: "🅿️ Parked until you write",
    states.OFFLINE: "💤 Offline",
    "down": "⚠️ Down",
}


def headline(activity: Activity, state: str, note: str) -> str:
    """`note` is the agent's own part as plain text, for a card that has nothing else to say."""
    label = _WORDS.get(state) or (state and f"📋 {state[0].upper()}{state[1:]}")
    cost = activity.session.is_known and session_cost(activity.session)
    cost = "cost ?" if cost == "?" else cost
    step = _step(activity, state) or ("" if label else note.partition("\n")[0])
    room = max(MIN_STEP, BAR_LENGTH - len(joined(label or "📋", " ", cost)) + 1)
    rest = escape(joined(cut(step, room), cost))
    return joined(f"<b>{escape(label)}</b>", rest) if label else f"📋 {rest or 'Nothing is reported yet'}"


def session_cost(session: SessionTotals) -> str:
    return spent_dollars(session.total, is_lower_bound=not session.is_complete, exact_mark="~")


def _step(activity: Activity, state: str) -> str:
    """For a source that names no step, it is the tool that runs. With no state either, it is the latest row."""
    if state not in (states.ACTIVE, states.WAITING, ""):
        return ""
    if activity.agent.step or not activity.timeline.groups:
        return activity.agent.step
    rows = activity.timeline.groups[-1].rows
    running = [row for row in rows if row.tool is not None and row.done_at is None]
    row = running[-1] if running else None if state else rows[-1]
    return row.excerpt or row.tool or "" if row else ""
