"""Makes the AgentActor's and the FollowerActor's calls to the leader, on workers, so that neither waits for it."""

import threading
from collections.abc import Callable
from functools import partial
from http import HTTPStatus
from typing import ParamSpec

from actors.follower.console import Console
from actors.follower.workers import FLUSH_SECONDS, SerialWorker, Work, start_worker
from bridge import backoff
from bridge.client.follower import Follower
from routing.failures import Reason, Refusal

P = ParamSpec("P")


class LeaderCalls:
    """Any thread may use it."""

    def __init__(self, client: Follower, console: Console) -> None:
        self.client = client
        self.console = console
        # Held while the follower tries to park, and while it takes updates from its inbox, so that none is dropped.
        self.not_parking = threading.Lock()
        # Posts, claims and the ends of turns, so a turn is finished before the next is claimed.
        self.in_order = SerialWorker(self.fail)
        # For the card. These keep their own order, so that no prompt or answer waits for one.
        self.reports = SerialWorker(self.fail)
        self._retries = SerialWorker(self.fail)
        self._is_closing = False

    def send(self, call: Callable[P, object], *args: P.args, **kwargs: P.kwargs) -> None:
        """In order. A call that is refused for now is tried again, out of that order."""
        self.in_order.put(self.send_now, partial(call, *args, **kwargs))

    def start(self, call: Callable[P, object], *args: P.args, **kwargs: P.kwargs) -> None:
        """On a thread of its own, where the call may wait for as long as it likes."""
        start_worker(partial(self.attempt, call, *args, **kwargs), self.fail)

    def close(self) -> None:
        """An answer that is on its way to the leader gets a moment to arrive."""
        self._is_closing = True
        self.in_order.close(FLUSH_SECONDS)
        self.reports.close(FLUSH_SECONDS)

    # Workers run what follows.

    def fail(self, problem: str) -> None:
        """Parking ends the attachment, and what fails of that must not be the reason for leaving."""
        with self.not_parking:
            self.console.fail(problem)

    def send_now(self, call: Work) -> None:
        try:
            call()
        except Refusal as refusal:
            if _may_pass(refusal):
                self._retries.put(lambda: self.attempt(backoff.while_refused(_may_pass), call))
            else:
                self._give_up(refusal)

    def attempt(self, call: Callable[P, object], *args: P.args, **kwargs: P.kwargs) -> None:
        try:
            call(*args, **kwargs)
        except Refusal as refusal:
            self._give_up(refusal)

    def _give_up(self, refusal: Refusal) -> None:
        """Only the end of the attachment ends the follower."""
        if refusal.status == HTTPStatus.UNAUTHORIZED:
            raise refusal
        if not self._is_closing:
            self.console.say(f"A message to the thread was not sent: {refusal}")


def _may_pass(refusal: Refusal) -> bool:
    """A full queue drains, and in Classic Mode the owner may give the chat back."""
    return refusal.is_temporary or refusal.reason == Reason.TARGET_UNAVAILABLE
