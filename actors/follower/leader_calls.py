"""Makes the AgentActor's and the FollowerActor's calls to the leader, on workers, so that neither waits for it."""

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
        # Posts, claims and the ends of turns, so a turn is finished before the next is claimed.
        self.in_order = SerialWorker(console.fail)
        # For the card. These keep their own order, so that no prompt or answer waits for one.
        self.reports = SerialWorker(console.fail)
        self._retries = SerialWorker(console.fail)
        self._is_closing = False

    def send(self, call: Callable[P, object], *args: P.args, **kwargs: P.kwargs) -> None:
        """In order. A call that is refused for now is tried again, out of that order."""
        self.in_order.put(self.send_now, partial(call, *args, **kwargs))

    def start(self, call: Callable[P, object], *args: P.args, **kwargs: P.kwargs) -> None:
        """On a thread of its own, where the call may wait for as long as it likes."""
        start_worker(partial(self.attempt, call, *args, **kwargs), self.console.fail)

    def close(self) -> None:
        """An answer that is on its way to the leader gets a moment to arrive."""
        self._is_closing = True
        self.in_order.close(FLUSH_SECONDS)
        self.reports.close(FLUSH_SECONDS)

    # Workers run what follows.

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
