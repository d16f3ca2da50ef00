"""/stop outside a follower's thread: asks which of those at work to stop."""

from bridge.leader.feature import Component, OnButton, OnCommand, Tap, Typed
from bridge.leader.followers import MAX_CHOICES
from bridge.leader.inbound.inbox import Inbox
from bridge.leader.outbound.notices import Notice, quoted
from bridge.leader.store.turns import StoredTurn, TurnState, TurnTable
from bridge.text import one_line
from routing.targets import Seat

MAX_LABEL = 48


class Stop(Component):
    turns: TurnTable
    inbox: Inbox

    @OnCommand("stop", "End an agent's running turn")
    def offer(self, typed: Typed) -> Notice | None:
        if typed.seat_id:
            return None
        running = {seat: turn for seat in self.seats.all() if (turn := self.turns.oldest(seat.id, TurnState.RUNNING))}
        buttons = [[self._button(seat, turn)] for seat, turn in running.items() if self._can_stop(seat)]
        lines = [f"{seat.name} is at work, but has no /stop." for seat in running if not self._can_stop(seat)]
        if buttons:
            lines.append("Which agent should stop?")
        return Notice("\n".join(lines) or "No agent is in the middle of a turn.", buttons[:MAX_CHOICES])

    @OnButton("stop")
    def stop(self, _: Tap, seat_id: int, turn_id: int, started: int) -> str | None:
        if (seat := self.seats.get(seat_id)) is None:
            return None
        turn = self.turns.oldest(seat_id, TurnState.RUNNING)
        if turn is None or (turn.id, self._started(turn)) != (turn_id, started):
            return f"{seat.name} had already ended that turn, so nothing was stopped."
        self.inbox.signal(seat_id, "stop_asked", {"turn_id": turn_id})
        return f"Told {seat.name} to stop."

    def _button(self, seat: Seat, turn: StoredTurn) -> tuple[str, str]:
        label = one_line(f"⏹ {seat.name} · {quoted(turn.messages)}", MAX_LABEL)
        return label, f"stop:{seat.id}:{turn.id}:{self._started(turn)}"

    def _can_stop(self, seat: Seat) -> bool:
        return any(each.get("command") == "stop" for each in self.seats.commands(seat.id))

    def _started(self, turn: StoredTurn) -> int:
        """In milliseconds. Retry runs a turn again under the same id, and this tells the runs apart."""
        return round(self.turns.changed_at(turn.id) * 1000)
