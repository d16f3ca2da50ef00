"""What a terminal's state machines need from outside, besides what any agent's do."""

from typing import Protocol

from msgspec import Struct

from bridge.follower.agents.state.ports import Effects


class RingDue(Struct, frozen=True):
    pass


class TerminalEffects(Effects, Protocol):
    def begin_desk_turn(self, text: str) -> None:
        """A `Turn` that is from the desk always follows. Any other that comes first has gone back to the queue."""

    def warn_desk(self, text: str) -> None: ...

    def show_answered_at_desk(self, question_id: str) -> None: ...

    def ring_later(self, seconds: float) -> None:
        """`RingDue` follows."""
