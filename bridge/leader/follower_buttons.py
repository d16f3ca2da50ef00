"""Lets the owner pick one of the followers in their private chat."""

from collections.abc import Callable

from bridge.leader.access.liveness import Liveness
from bridge.leader.outbound.outbox import Dispatcher
from bridge.protocol.parts import Buttons
from routing.targets import LEADER_SEAT, Room, Seat

MAX_CHOICES = 60


class FollowerButtons:
    def __init__(self, dispatcher: Dispatcher, presence: Liveness) -> None:
        self._dispatcher = dispatcher
        self._store = dispatcher.store
        self._presence = presence

    def buttons(self, data_for: Callable[[Seat], str]) -> Buttons:
        """Two to a row, those that are running first."""
        seats = [seat for seat in self._store.seats.all() if seat.id != LEADER_SEAT and seat.room == Room.PRIVATE]
        seats.sort(key=lambda seat: not self._presence.is_attended(seat.id))
        buttons = [(self._label(seat), data_for(seat)) for seat in seats[:MAX_CHOICES]]
        return [buttons[start : start + 2] for start in range(0, len(buttons), 2)]

    def give_chat_to(self, seat: Seat) -> str:
        """In Classic Mode. Returns what to tell the owner."""
        self._store.bot.set_classic_seat(seat.id)
        self._dispatcher.wake_all()
        return f"{seat.name} has this chat now."

    def _label(self, seat: Seat) -> str:
        return f"{'🟢' if self._presence.is_attended(seat.id) else '💤'} {seat.name}"
