"""Holds an agent's reports until the leader has stored them, and knows meanwhile what the agent may still spend."""

import logging
import threading
import time
from collections import deque
from collections.abc import Callable

from msgspec import Struct
from tenacity import RetryCallState

from bridge import backoff
from bridge.cards.events import Event
from bridge.client.follower import Follower
from bridge.costs.prices import PriceList
from bridge.protocol.results import CapStatus
from routing.calls import Json

log = logging.getLogger(__name__)

MAX_BATCH = 2000
# A leader that is there answers within this.
ANSWER_SECONDS = 0.25
# One that is being replaced answers within this. Until then all that is left may be spent, and afterwards a share.
TAKEOVER_SECONDS = 2.0
UNREPORTED = "it has spent what it had left while the leader could not count it"


class ReportBatch(Struct, eq=False):
    events: list[Event]
    cursor: str
    origin: Json
    # What it adds to the charge, by the follower's own reckoning.
    dollars: float = 0.0
    has_unpriced_call: bool = False


class Reporter:
    """`recall` and `send` wait for the leader, so one worker runs them. Any other thread may use the rest."""

    def __init__(self, on_answer: Callable[[CapStatus], object], start_sending: Callable[[], object]) -> None:
        """`start_sending` has `send` run."""
        # As of the last report that was stored.
        self.allowance = CapStatus()
        self.price_list = PriceList()
        self._on_answer = on_answer
        self._start_sending = start_sending
        self._changed = threading.Condition()
        # The first may be on its way.
        self._batches: deque[ReportBatch] = deque()
        self._waiting_since = 0.0
        self._refreshes_asked = self._refreshes_done = 0

    @property
    def is_behind(self) -> bool:
        with self._changed:
            return not self._is_up_to_date() and time.monotonic() - self._waiting_since > TAKEOVER_SECONDS

    def put(self, batch: ReportBatch) -> None:
        with self._changed:
            self._note_work()
            last = self._batches[-1] if len(self._batches) > 1 else None
            if last and last.origin == batch.origin:
                last.events += batch.events
                last.cursor, last.dollars = batch.cursor, last.dollars + batch.dollars
                last.has_unpriced_call |= batch.has_unpriced_call
            else:
                self._batches.append(batch)

    def ask_for_refresh(self) -> None:
        """Caps and prices change while an agent has nothing to report."""
        with self._changed:
            self._note_work()
            self._refreshes_asked += 1

    def wait_until_sent(self, seconds: float | None) -> bool:
        with self._changed:
            return self._changed.wait_for(self._is_up_to_date, seconds)

    def left(self) -> float | None:
        """None with no cap."""
        with self._changed:
            left = self.allowance.left_usd
            return None if left is None else left - sum(batch.dollars for batch in self._batches)

    def is_overspent(self) -> bool:
        """Whether the agent must stop, though the leader has not said so. It may wait a moment for the leader."""
        with self._changed:
            spent = sum(batch.dollars for batch in self._batches)
            is_unknown = any(batch.has_unpriced_call for batch in self._batches)
            left, share = self.allowance.left_usd, self.allowance.share_usd or 0.0
            if left is None or not (spent > 0 or is_unknown):
                return False
            if self.is_behind:
                return is_unknown or spent >= share
            first = self._batches[0]
            return spent >= left and not self._changed.wait_for(lambda: first not in self._batches, ANSWER_SECONDS)

    def recall(self, client: Follower) -> str | None:
        """The cursor of the last report under this name."""
        self._refresh(client)
        return client.activity_cursor()

    def send(self, client: Follower) -> None:
        """A leader whose disk is full refuses at once, so a report is tried for as long as the attachment lasts."""
        patiently = backoff.while_refused(lambda _: not client.has_ended).copy(before_sleep=_log_first_refusal)
        while not self.wait_until_sent(0):
            batch, asked = self._batches[0] if self._batches else None, self._refreshes_asked
            allowance = patiently(_report, client, batch) if batch else patiently(self._refresh, client)
            # First, so that whoever waits for this answer acts after whoever hears of it.
            self._on_answer(allowance)
            with self._changed:
                self.allowance, self._waiting_since = allowance, time.monotonic()
                if batch:
                    self._batches.popleft()
                    if self.price_list.prices.status == "loading":
                        self._refreshes_asked += 1
                else:
                    self._refreshes_done = asked
                self._changed.notify_all()

    def _refresh(self, client: Follower) -> CapStatus:
        self.price_list, self.allowance = client.price_list(self.price_list), client.allowance()
        return self.allowance

    def _note_work(self) -> None:
        if self._is_up_to_date():
            self._waiting_since = time.monotonic()
            self._start_sending()

    def _is_up_to_date(self) -> bool:
        return not self._batches and self._refreshes_done == self._refreshes_asked


def _report(client: Follower, batch: ReportBatch) -> CapStatus:
    while len(batch.events) > MAX_BATCH:
        client.report(batch.events[:MAX_BATCH], more=True, origin=batch.origin)
        del batch.events[:MAX_BATCH]
    return client.report_for_allowance(batch.events, cursor=batch.cursor, origin=batch.origin)


def _log_first_refusal(state: RetryCallState) -> None:
    if state.attempt_number == 1 and state.outcome:
        log.warning("The leader refused a report, which is kept until it takes it: %s", state.outcome.exception())
