"""Ends an idle agent's follower, where a launcher will start it again for the next message."""

import time
from typing import Any

from msgspec import Struct

from actors.base import Address
from actors.follower import review
from actors.follower.console import Leaving
from actors.follower.leader_calls import LeaderCalls
from actors.follower.metering import Metering
from actors.timers import Alarm, Timers

# An agent may log a call, or send its telemetry, a moment after its turn.
SETTLE_SECONDS = 2.0


class ParkAsked(Struct, frozen=True):
    pass


class ParkDue(Struct, frozen=True):
    pass


class NotParked(Struct, frozen=True):
    pass


ParkingEvent = ParkAsked | ParkDue | NotParked


class Parking:
    """For the AgentActor's own thread."""

    def __init__(
        self,
        address: Address[Any],
        reviewer: Address[review.Message],
        calls: LeaderCalls,
        metering: Metering,
        timers: Timers,
    ) -> None:
        self._address = address
        self._reviewer = reviewer
        self._calls = calls
        self._metering = metering
        self._alarm = Alarm(timers, address, ParkDue())
        self._idle_since: float | None = None
        self._is_asked = self._is_due = self._is_trying = False
        calls.console.on_park_request(lambda: address.tell(ParkAsked()))

    def take(self, event: ParkingEvent) -> None:
        if isinstance(event, ParkAsked):
            self._is_asked = True
        elif isinstance(event, NotParked):
            self._is_trying = False
            self.note_use()

    def note_use(self) -> None:
        self._idle_since, self._is_asked, self._is_due = None, False, False

    def review(self, *, is_idle: bool) -> None:
        """After every message."""
        self._calls.console.note_idle(is_idle)
        seconds = 0.0 if self._is_asked else self._calls.console.park_after
        if not is_idle or seconds is None:
            self.note_use()
            return
        self._idle_since = self._idle_since or time.monotonic()
        due_at = self._idle_since + max(seconds, SETTLE_SECONDS)
        self._is_due = time.monotonic() >= due_at
        if not self._is_due:
            self._alarm.set(due_at)
        elif not self._is_trying:
            self._is_trying = True
            self._calls.in_order.put(self._park)

    def _park(self) -> None:
        """A worker runs this, after all that the thread and the note are still to be sent."""
        with self._calls.not_parking:
            # Whatever the inbox gave before the lock was taken is handled first.
            self._address.ask(ParkDue())
            is_idle = self._is_due and not self._reviewer.ask(review.IsBusy())
            if is_idle and self._metering.report_all() and self._calls.client.call_patiently("park"):
                self._calls.console.leave(Leaving.PARKED)
                return
        self._metering.go_on()
        self._address.tell(NotParked())
