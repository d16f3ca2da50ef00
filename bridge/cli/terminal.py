"""What the commands that run a follower share: attaching, saying when it is ready, detaching, and ending."""

import logging
import os
import queue
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

from tenacity import RetryCallState, Retrying

from actors.follower.console import Leaving
from bridge import backoff
from bridge.cli import common
from bridge.client.follower import Follower
from bridge.client.session import if_passing
from bridge.election import election
from bridge.errors import ThreadlineError
from bridge.follower.detached import Detached, Launch, take_ready_fd
from bridge.follower.preflight import check_profile
from bridge.home import Home
from routing.failures import UNKNOWN_KEY, Reason, Refusal

if TYPE_CHECKING:
    from actors.base import Address


def _may_yet_get_a_thread(state: RetryCallState) -> bool:
    error = state.outcome and state.outcome.exception()
    return if_passing(state) or (isinstance(error, Refusal) and error.reason == Reason.TARGET_UNAVAILABLE)


class Terminal:
    """The person who ran the command. With `detach`, this process only starts the real one, and waits for it."""

    say = staticmethod(common.say)
    park_after: float | None = None

    def __init__(self, profile: str, *, detach: bool) -> None:
        self._profile = profile
        self._ready_fd = take_ready_fd()
        self._launch = Launch.of_this_process()
        if detach and self._ready_fd is None:
            sys.exit(self._launch.start())
        self._detached: Detached | None = None
        self._endings: queue.SimpleQueue[str | None] = queue.SimpleQueue()

    @contextmanager
    def attached(self, name: str | None, default_name: str, *, replace: bool, group: bool) -> Iterator[Follower]:
        session = common.open_session(self._profile)
        if not session.key:
            election.resume(Home.find())
            name = default_name if name is None else name
        if trouble := check_profile(session):
            self.say(f"Messages will wait until this passes: {trouble}")
        with Follower(session, name, replace_live=replace, group=group) as client:
            self.catch_signals()
            try:
                yield client
            finally:
                # Replaced or revoked, it is not wanted back after a reboot. Forgotten by a restore, it is.
                if self._detached and client.has_ended and client.wait_until_ended() != UNKNOWN_KEY:
                    self._detached.forget()

    @contextmanager
    def running_actors(self) -> Iterator[None]:
        import pykka

        from bridge.logs import start_logging

        if os.environ.get("THREADLINE_DEBUG"):
            start_logging()
        else:
            logging.disable()  # The SDKs log tracebacks for what the thread is told in plain words.
        try:
            yield
        finally:
            pykka.ActorRegistry.stop_all()

    def catch_signals(self) -> None:
        """The first signal or failure ends the command. Later ones cannot cut its clearing-up short."""
        common.catch_signals(lambda: self._endings.put(None))

    def announce(self, client: Follower) -> None:
        """Blocks until the follower has somewhere to write, which in Classic Mode may be up to the owner."""
        explained: set[str] = set()

        def explain(state: RetryCallState) -> None:
            if (reason := str(state.outcome and state.outcome.exception())) not in explained:
                explained.add(reason)
                self.say(f"{client.name} is waiting: {reason}")
                self.settle(client.name)

        Retrying(retry=_may_yet_get_a_thread, wait=backoff.NETWORK, before_sleep=explain)(lambda: client.target)
        self.say(f"{client.name} is ready. Write to it in Telegram; {self.how_to_end(client.name)}.")
        self.settle(client.name)

    def how_to_end(self, name: str) -> str:
        is_detached = self._ready_fd is not None
        return f"`threadline followers stop {name}` ends it" if is_detached else "Ctrl-C ends it"

    def settle(self, name: str) -> None:
        """From here on, a detached follower is on its own."""
        if self._ready_fd is not None and not self._detached:
            self._detached = Detached(Home.find(), self._profile, name)
            self._detached.settle(self._launch, self._ready_fd)

    def fail(self, problem: str) -> None:
        self._endings.put(problem)

    def on_park_request(self, callback: Callable[[], object]) -> None:
        """Nobody asks this of an agent in a terminal."""

    def leave(self, reason: Leaving) -> None:
        self.say(f"The agent was {reason}.")
        self._endings.put(None)

    def on_crash(self, address: "Address[Any]") -> None:
        self.fail(f"the {address.kind} actor crashed ({address.last_error}); THREADLINE_DEBUG=1 shows where")

    def wait(self) -> None:
        if problem := self._endings.get():
            raise ThreadlineError(problem)
