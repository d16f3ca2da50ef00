"""The TargetQueue actor keeps one target's work in order. The work itself waits in the store."""

import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import assert_never

from actors.base import Actor, Address, Started, Tick
from actors.leader.leader import Submit
from actors.timers import Alarm, Timers
from bridge.leader.outbound.target_queue import Crew, TargetState
from routing.calls import Outcome
from routing.pacer import Priority

IDLE_SECONDS = 20.0


@dataclass(frozen=True, slots=True)
class Wake:
    pass


@dataclass(frozen=True, slots=True)
class Finished:
    slot: Priority
    outcome: Outcome | None
    dropped: bool = False


Message = Started | Tick | Wake | Finished


class TargetQueue(Actor[Message]):
    def __init__(
        self,
        address: Address[Message],
        crew: Crew,
        seat_id: int,
        submit: Callable[[Submit], object],
        retire: Callable[[], object],
        timers: Timers,
    ) -> None:
        super().__init__(address)
        self._line = TargetState(crew, seat_id, time.monotonic)
        self._submit = submit
        self._retire = retire
        self._alarm = Alarm(timers, address, Tick())
        self._active_at = time.monotonic()

    def on_receive(self, message: Message) -> None:
        now = time.monotonic()
        match message:
            case Wake():
                self._line.hurry()
            case Finished(slot, outcome, dropped):
                self._line.finished(slot, outcome, dropped=dropped)
            case Started() | Tick():
                pass
            case _:
                assert_never(message)
        for ticket in self._line.due():
            self._submit(
                Submit(ticket, partial(self._report, ticket.slot), partial(self._report, ticket.slot, None, True))
            )
        if not self._line.is_idle:
            self._active_at = now
        elif now - self._active_at >= IDLE_SECONDS:
            self._retire()
        self.address.state = self._line.problem or ("idle" if self._line.is_idle else "sending")
        self._alarm.set(self._line.resume_at if self._line.resume_at > now else now + IDLE_SECONDS)

    def _report(self, slot: Priority, outcome: Outcome | None, dropped: bool = False) -> None:
        self.address.tell(Finished(slot, outcome, dropped))
