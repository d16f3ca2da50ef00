"""What a follower's actors need of the terminal that they were started from."""

from collections.abc import Callable
from enum import StrEnum
from typing import Protocol

from bridge.client.follower import Follower


class Leaving(StrEnum):
    """Why a follower ends on purpose."""

    PARKED = "parked"
    CLOSED = "closed"


class Console(Protocol):
    # Seconds of idleness after which an agent parks. None where nothing would wake it.
    park_after: float | None

    def say(self, message: str) -> None: ...

    def announce(self, client: Follower) -> None:
        """Blocks until the follower is ready, and says so."""

    def how_to_open(self, name: str) -> str:
        """The command that opens this follower's session in a terminal. Empty away from the leader's machine."""

    def fail(self, problem: str) -> None:
        """Ends the command."""

    def note_idle(self, is_idle: bool) -> None:
        """The launcher asks the agent that has been idle longest to make room."""

    def on_park_request(self, callback: Callable[[], object]) -> None:
        """Another thread runs the callback whenever the agent should park at once, if it is idle."""

    def leave(self, reason: Leaving) -> None:
        """Ends the command, with no error."""
