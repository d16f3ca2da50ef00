"""Joins an agent's meter, on a worker of its own, to the Agent actor and to the Follower's worker for reports."""

import time
from collections.abc import Callable
from dataclasses import dataclass

from actors.follower.follower import FLUSH_SECONDS, Report
from actors.follower.workers import SerialWorker
from bridge.client.follower import Follower as Client
from bridge.client.follower import Turn
from bridge.errors import ThreadlineError
from bridge.follower.agents.incoming.inbox import CapReached
from bridge.follower.agents.metering.meter import AgentMeter
from bridge.follower.agents.metering.reporter import TAKEOVER_SECONDS, UNREPORTED, Reporter
from bridge.follower.agents.program import Program
from bridge.follower.agents.state import ports
from bridge.protocol.results import CapStatus


@dataclass(frozen=True, slots=True)
class MeterReady:
    """The leader has said what was billed and what is left, so the agent may start."""


MeterEvent = MeterReady | CapReached | ports.Busy | ports.SessionChecked


class Metering:
    def __init__(
        self,
        program: Program,
        tell_agent: Callable[[MeterEvent], object],
        tell_follower: Callable[[Report], object],
        fail: Callable[[str], object],
    ) -> None:
        self.reporter = Reporter(self._hear_allowance, lambda: tell_follower(Report(self.reporter.send)))
        self._program = program
        self._tell_agent = tell_agent
        self._tell_follower = tell_follower
        self._fail = fail
        self._worker = SerialWorker(fail)
        self._meter: AgentMeter | None = None
        self._is_busy = False

    def start(self) -> None:
        def recall(client: Client) -> None:
            try:
                self._meter = AgentMeter(self._program, self.reporter, self.reporter.recall(client))
                self._tell_agent(MeterReady())
            except ThreadlineError as error:
                self._fail(str(error))

        self._tell_follower(Report(recall))

    def do(self, job: Callable[[AgentMeter, float], object]) -> None:
        """Jobs run in order. Each is given the time at which it was asked for."""
        if meter := self._meter:
            now = time.time()
            self._worker.put(lambda: job(meter, now))

    def review(self) -> None:
        """Tells the agent of work in the background, and of a cap that it has reached with no leader to say so."""

        def review(meter: AgentMeter, now: float) -> None:
            if (is_busy := meter.is_busy(now)) != self._is_busy:
                self._is_busy = is_busy
                self._tell_agent(ports.Busy(is_busy))
                if is_busy:
                    self.reporter.ask_for_refresh()
            if self.reporter.is_overspent():
                self._tell_agent(CapReached(None, UNREPORTED))

        self.do(review)

    def check_session(self, turn: Turn) -> None:
        def check(meter: AgentMeter, now: float) -> None:
            meter.report(now)
            self.reporter.ask_for_refresh()
            is_used_elsewhere = meter.is_used_elsewhere()
            self.reporter.wait_until_sent(TAKEOVER_SECONDS)
            reason = self.reporter.allowance.reason or (UNREPORTED if self.reporter.is_overspent() else "")
            self._tell_agent(ports.SessionChecked(turn, is_used_elsewhere, meter.needs_new_limit(), reason))

        self.do(check)

    def close(self) -> None:
        self.do(AgentMeter.close)
        self._worker.close(FLUSH_SECONDS)

    def _hear_allowance(self, allowance: CapStatus) -> None:
        if allowance.reason:
            self._tell_agent(CapReached(None, allowance.reason))
