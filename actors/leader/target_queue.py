"""The TargetQueue actor decides what goes next at one target, and what to do when it fails."""

import time
from collections.abc import Callable
from typing import assert_never

from actors.base import Actor, Address, Started, Tick
from actors.leader.leader import JobDone, Submit
from actors.leader.pool import Retire
from actors.timers import Alarm, Timers
from bridge.leader.messages import ShowStatus, Wake
from bridge.leader.outbound.target_queue import TargetState
from bridge.leader.wiring import Wiring

IDLE_SECONDS = 20.0

Message = Started | Tick | Wake | ShowStatus | JobDone


class TargetQueue(Actor[Message]):
    def __init__(
        self, address: Address[Message], seat_id: int, retire: Retire, wiring: Wiring, submit: Callable[[Submit], bool]
    ) -> None:
        super().__init__(address)
        self._state = wiring.make(TargetState, seat_id=seat_id)
        self._submit = submit
        self._retire = retire
        self._alarm = Alarm(wiring.get(Timers), address, Tick())
        self._active_at = time.monotonic()

    def handle(self, message: Message) -> None:
        now, state = time.monotonic(), self._state
        match message:
            case Wake():
                state.hurry()
            case ShowStatus(status=status):
                state.replace_status(status)
                state.hurry()
            case JobDone(job, outcome):
                state.finished(job, outcome)
            case Started() | Tick():
                pass
            case _:
                assert_never(message)
        for job in state.due():
            if not self._submit(Submit(job, self.address)):
                job.release_caller()
        if not state.is_idle:
            self._active_at = now
        elif now - self._active_at >= IDLE_SECONDS:
            self._retire()
        self.address.state = state.problem or ("idle" if state.is_idle else "sending")
        self._alarm.set(state.resume_at if state.resume_at > now else now + IDLE_SECONDS)

    def release(self) -> None:
        self._state.replace_status(None)
