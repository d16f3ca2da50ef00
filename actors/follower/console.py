"""What a follower's actors need of the terminal that they were started from."""

from typing import Protocol

from bridge.client.follower import Follower


class Console(Protocol):
    def say(self, message: str) -> None: ...

    def announce(self, client: Follower) -> None:
        """Blocks until the follower is ready, and says so."""

    def fail(self, problem: str) -> None:
        """Ends the command."""
