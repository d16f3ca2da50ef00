"""Runs an agent's meter on a worker of its own, which reads the disk and goes on while the leader is away."""

import threading
import time
from collections.abc import Callable
from concurrent.futures import Future

from msgspec import Struct

from actors.follower.leader_calls import LeaderCalls
from actors.follower.workers import FLUSH_SECONDS, SerialWorker
from bridge.cards.events import Event
from bridge.client.turns import Turn
from bridge.follower.agents import events
from bridge.follower.agents.incoming.inbox import CapReached
from bridge.follower.agents.metering.branch import BranchWatcher
from bridge.follower.agents.metering.meter import AgentMeter
from bridge.follower.agents.metering.reporter import TAKEOVER_SECONDS, UNREPORTED, Reporter
from bridge.follower.agents.program import Program
from bridge.follower.agents.state import ports
from bridge.follower.agents.state.running_turn import RunningTurn
from bridge.protocol.results import CapStatus

# The meter hears of a turn's end within this time of being asked for its cost.
TURN_END_SECONDS = 0.1


class MeterReady(Struct, frozen=True):
    """The leader has said what was billed and what is left, so the agent may start."""


MeterEvent = MeterReady | CapReached | ports.Busy | ports.UsedElsewhere | ports.SessionChecked


class Metering:
    """Jobs run in order. Each is given the time at which it was asked for."""

    def __init__(self, program: Program, calls: LeaderCalls, tell_agent: Callable[[MeterEvent], object]) -> None:
        self.reporter = Reporter(
            self._hear_allowance, lambda: calls.reports.put(calls.attempt, self.reporter.send, calls.client)
        )
        self._tell_agent = tell_agent
        self._worker = SerialWorker(calls.console.fail)
        self._meter = AgentMeter(program, self.reporter)
        self._branch = BranchWatcher(program.folder)
        self._is_busy = self._is_turn_running = False
        self._used_elsewhere_at = 0.0
        self._calls = calls
        self._costed_turn: Turn | None = None

    def start(self) -> None:
        self._calls.reports.put(self._recall)

    def begin_process(self, program: Program, telemetry_problem: str) -> None:
        self._worker.put(self._meter.begin_process, telemetry_problem, program)

    def hear(self, message: object, work: RunningTurn | None) -> None:
        """Before the state machines act on it. `work` is the turn whose prompt the agent has."""
        meter, now = self._meter, time.time()
        if isinstance(message, events.Figures):
            self._worker.put(meter.hear, message, now)
        match message:
            case events.Opened():
                self._worker.put(meter.open, message, now)
            case events.TurnEnded("cancelled") if work and work.stop_notice:
                self._worker.put(meter.note_stop)
            case events.Exited():
                self._worker.put(meter.end_process, now)
            case events.TextChunk() | events.ToolChanged() if not work:
                self._worker.put(meter.note_unprompted_work, now)

    def note_turn(self, *, is_running: bool) -> None:
        """By the times of the agent's work, the meter tells its calls from those made at a terminal."""
        if is_running != self._is_turn_running:
            self._is_turn_running = is_running
            self._worker.put(self._meter.note_turn, time.time(), is_running=is_running)

    def report(self, rows: tuple[Event, ...], step: str | None, *, is_quiet: bool) -> None:
        self._worker.put(self._report, time.time(), rows, step, is_quiet=is_quiet)
        self._worker.put(self._review, time.time())

    def turn_cost(self) -> Future[str]:
        """Of the turn that has just ended, once its witness has had the time to count it."""
        cost = Future[str]()

        def ask() -> None:
            self._worker.put(lambda: cost.set_result(self._meter.turn_cost(time.time())))

        if delay := self._meter.witness_delay:
            timer = threading.Timer(delay + TURN_END_SECONDS, ask)
            timer.daemon = True
            timer.start()
        else:
            ask()
        return cost

    def check_session(self, turn: Turn) -> None:
        if turn is not self._costed_turn:
            self._costed_turn = turn
            self._worker.put(self._meter.reset_turn_cost, time.time())
        self._worker.put(self._check_session, turn, time.time())

    def report_all(self) -> bool:
        """For a follower that means to leave, and on a worker. False if the leader has not stored it all."""
        self._worker.put(self._meter.mark_closed, time.time(), is_closed=True)
        return self._worker.flush(FLUSH_SECONDS) and self.reporter.wait_until_sent(TAKEOVER_SECONDS)

    def go_on(self) -> None:
        """It stays after all."""
        self._worker.put(self._meter.mark_closed, time.time(), is_closed=False)

    def close(self) -> None:
        self._worker.put(self._meter.close, time.time())
        self._worker.close(FLUSH_SECONDS)

    # Workers run what follows.

    def _recall(self) -> None:
        self._worker.put(self._meter.resume, self.reporter.recall(self._calls.client))
        self._tell_agent(MeterReady())

    def _report(self, now: float, rows: tuple[Event, ...], step: str | None, *, is_quiet: bool) -> None:
        self._meter.report(now, self._branch.with_branch(rows), step, is_quiet=is_quiet)

    def _review(self, now: float) -> None:
        """Tells the agent of work in the background, and of a cap that it has reached with no leader to say so."""
        if (is_busy := self._meter.is_busy(now)) != self._is_busy:
            self._is_busy = is_busy
            self._tell_agent(ports.Busy(is_busy))
            if is_busy:
                self.reporter.ask_for_refresh()
        if self._meter.used_elsewhere_at > self._used_elsewhere_at:
            self._used_elsewhere_at = self._meter.used_elsewhere_at
            self._tell_agent(ports.UsedElsewhere())
        if self.reporter.is_overspent():
            self._tell_agent(CapReached(None, UNREPORTED))

    def _check_session(self, turn: Turn, now: float) -> None:
        self._meter.report(now)
        self.reporter.ask_for_refresh()
        is_used_elsewhere = self._meter.is_used_elsewhere()
        self.reporter.wait_until_sent(TAKEOVER_SECONDS)
        reason = self.reporter.allowance.reason or (UNREPORTED if self.reporter.is_overspent() else "")
        self._tell_agent(ports.SessionChecked(turn, is_used_elsewhere, self._meter.needs_new_limit(), reason))

    def _hear_allowance(self, allowance: CapStatus) -> None:
        if allowance.reason:
            self._tell_agent(CapReached(None, allowance.reason))
