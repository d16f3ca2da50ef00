"""The card in the leader's own thread: each follower, who is waiting on the owner, and today's cost."""

import time
from html import escape

from bridge.cards.formats import spent_dollars
from bridge.leader.access.liveness import Liveness
from bridge.leader.features.budgets.budgets import Budgets
from bridge.leader.outbound.outbox import Dispatcher
from bridge.leader.store.spend import Spent, day_of
from bridge.leader.store.turns import TurnState
from bridge.protocol.parts import view_parts
from routing.callers import Author
from routing.targets import LEADER_SEAT, Seat

MAX_LISTED = 30
# In the order in which they are listed.
STATES = {"waiting for you": "✋", "paused": "⏸", "working": "⚙️", "idle": "🟢", "away": "💤", "scripts only": "📨"}


class Overview:
    def __init__(self, dispatcher: Dispatcher, presence: Liveness, budgets: Budgets) -> None:
        self._dispatcher = dispatcher
        self._store = dispatcher.store
        self._presence = presence
        self._budgets = budgets
        self._drawn: str | None = None

    def states(self) -> dict[Seat, str]:
        asking = {question.seat_id for question in self._store.questions.open()}
        standing = self._budgets.standing()

        def state(seat: Seat) -> str:
            if seat.id in asking:
                return "waiting for you"
            if not self._presence.is_attended(seat.id):
                return "scripts only" if self._presence.is_for_scripts(seat.id) else "away"
            is_stock_bot = (generation := self._presence.current(seat.id)) and generation.stock_key_id
            if standing.pause_of(seat.id) and not is_stock_bot:
                return "paused"
            return "working" if self._store.turns.oldest(seat.id, TurnState.RUNNING) else "idle"

        return {seat: state(seat) for seat in self._store.seats.all() if seat.id != LEADER_SEAT}

    def html(self) -> str | None:
        states, today = self.states(), self._store.spend.by_seat(day_of(time.time()))
        if not states:
            return None
        seats = sorted(states, key=lambda seat: [*STATES].index(states[seat]))
        lines = [
            " · ".join([f"{STATES[states[seat]]} <b>{escape(seat.name)}</b>", states[seat], *_cost(today.get(seat.id))])
            for seat in seats[:MAX_LISTED]
        ]
        lines += [f"+{len(seats) - MAX_LISTED} more"] * (len(seats) > MAX_LISTED)
        total = _cost(Spent(*map(sum, zip(*today.values(), strict=True)))) if today else []
        footer = [f"\n<b>Today</b> · {cost} <i>(list-price estimate, not a bill)</i>" for cost in total]
        return "\n".join(["🧵 <b>FOLLOWERS</b>", *lines, *footer])

    def redraw(self) -> None:
        """Not in Classic Mode, where the leader has no thread, and its card would sit among a follower's messages."""
        chats = self._store.bot.chats()
        if chats.owner_id and chats.threaded:
            html = self.html() or (self._drawn and "No follower is left.")
            if html and html != self._drawn:
                self._store.cards.put(LEADER_SEAT, Author.LEADER, "overview", view_parts(html, "html")[0].params)
                self._dispatcher.wake(LEADER_SEAT)
                self._store.after_commit(lambda: setattr(self, "_drawn", html))


def _cost(spent: Spent | None) -> list[str]:
    if spent is None:
        return []
    shown = spent_dollars(spent.dollars, is_lower_bound=spent.is_lower_bound, exact_mark="~")
    return ["cost ?" if shown == "?" else shown]
