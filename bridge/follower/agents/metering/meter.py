"""Turns an agent's log and its witness into reports. It waits on the disk, so one worker runs all of it.

It never waits for the leader, so that an agent is metered, and held to its cap, while there is none.
"""

from contextlib import suppress

import msgspec
from msgspec.structs import replace

from bridge.cards import events as activity
from bridge.cards.formats import spent_dollars
from bridge.follower.agents import events
from bridge.follower.agents.metering.account import BillingCursor, SessionAccount
from bridge.follower.agents.metering.reporter import ReportBatch, Reporter
from bridge.follower.agents.metering.run import MeteredRun
from bridge.follower.agents.metering.sources import SOURCES, is_open_elsewhere, source_of
from bridge.follower.agents.metering.telemetry.exporting import OUT_OF_REACH
from bridge.follower.agents.metering.witnesses.base import CUT_CALL, BaseWitness, StatedCost
from bridge.follower.agents.metering.witnesses.claude_totals import ClaudeTotals
from bridge.follower.agents.metering.witnesses.telemetry_counts import ReplyCounts, TelemetryCounts
from bridge.follower.agents.program import Program
from bridge.usage.calls import ID_VERSION

FAILED_TURN = "a turn ended in an error"
ENDED_AT_WORK = "the agent ended while it was at work"
MIN_SHOWN_DOLLARS = 0.0001


class AgentMeter:
    def __init__(self, program: Program, reporter: Reporter) -> None:
        self._program = program
        self._reporter = reporter
        self._account: SessionAccount | None = None
        self._run: MeteredRun | None = None
        # By session, for the present process. An agent may give one before it has said that the session is open.
        self._gauges: dict[str, events.Gauged] = {}
        self._fill: activity.Totals | None = None
        self._cursor: str | None = None
        self._telemetry_problem = OUT_OF_REACH
        self._opened_at = 0.0
        self._is_turn_running = self._is_in_terminal = False
        self._turn_dollars, self._is_turn_exact = 0.0, True

    def resume(self, cursor: str | None) -> None:
        """From the last report under this name. Its follower may have been killed with calls unreported."""
        self._cursor = cursor
        with suppress(msgspec.DecodeError):
            mark = msgspec.json.decode(cursor or "", type=BillingCursor)
            # Reported calls are known by their ids. Under other ids they would count twice, so the session is then
            # opened as one that nobody followed.
            if mark.basis != "log" or mark.id_version == ID_VERSION:
                self._account = SessionAccount(replace(mark, id_version=ID_VERSION))

    def begin_process(self, telemetry_problem: str, program: Program | None = None) -> None:
        """`program` is for another agent than the last."""
        self._gauges, self._telemetry_problem, self._program = {}, telemetry_problem, program or self._program

    def open(self, opened: events.Opened, now: float) -> None:
        if opened.is_unchanged:
            return
        last, opening = self._account, list[activity.Event]()
        self._is_in_terminal, since = opened.in_terminal_since is not None, opened.in_terminal_since or now
        if last and not last.mark.is_closed:
            self.report(now, is_quiet=True)
        if not last or last.mark.session != opened.session_id or opened.is_new:
            source = source_of(opened.agent, self._program.agent_name)
            last = self._account = SessionAccount(
                BillingCursor(source, opened.session_id, since, id_version=ID_VERSION)
            )
            # After an undo the card's total goes on, with what the undone turn cost and without the fork's copies.
            opening = [] if opened.is_rewound else last.opening(is_new=opened.is_new)
        elif last.mark.is_closed:
            opening = last.reopening(since)
        if self._is_in_terminal:
            last.begin_turn(since)
        self._run, self._opened_at = MeteredRun(self._witness_for(opened, last, now)), now
        # The run is named before any of its calls.
        self._put([*opening, *self._run.take(now, self._reporter.price_list.prices)], now)
        self.note_turn(now, is_running=False)

    def note_turn(self, now: float, *, is_running: bool) -> None:
        """Stored at once, so that the next follower knows whose calls it finds if this one is killed."""
        if not (self._account and self._run):
            return
        if is_running:
            self.report(now, is_quiet=not self.is_busy(now))  # The last turn's calls are no part of this one.
            self._account.begin_turn(now)
            self._run.witness.begin_turn()
        else:
            if not self._is_in_terminal:  # Its turns may be heard of late, and all of its calls are its own.
                self._account.idle_times.end_turn(now)
            self._run.witness.end_turn(now if self._is_turn_running else 0.0)
        self._is_turn_running = is_running
        self.report(now)

    def note_unprompted_work(self, now: float) -> None:
        if self._account and self._run:
            self._account.idle_times.note_unprompted_work(now)
            self._run.witness.note_sign_of_work(now)

    def note_stop(self) -> None:
        """A turn has ended because it was cancelled. No source has all of a call that was then under way."""
        self._miss(CUT_CALL)

    def end_process(self, now: float) -> None:
        if self._is_turn_running or self.is_busy(now):
            self._miss(ENDED_AT_WORK)
        self.note_turn(now, is_running=False)
        if self._run:
            self._run.witness.end_process()
        self.report(now, is_quiet=True)

    def close(self, now: float) -> None:
        """Once the agent has ended."""
        if self._account and self._run:
            self.end_process(now)
            self.mark_closed(now, is_closed=True)

    def mark_closed(self, now: float, *, is_closed: bool) -> None:
        """Says whether the follower is leaving with everything reported."""
        if self._account and self._run:
            self.report(now, is_quiet=True)
            self._account.mark.is_closed = is_closed
            self.report(now)

    @property
    def used_elsewhere_at(self) -> float:
        return self._account.used_elsewhere_at if self._account else 0.0

    def hear(self, news: events.Figures, now: float) -> None:
        if isinstance(news, events.Gauged):
            self._gauges[news.session_id] = news.after(self._gauges.get(news.session_id))
        if not (self._account and self._run):
            return
        if self._is_in_terminal and isinstance(news, events.TurnEnded | events.TurnFailed):
            self._account.begin_turn(now)
        match news:
            case events.Gauged(session_id) if session_id != self._account.mark.session:
                return
            case events.Gauged(dollars=dollars):
                self._account.mark.dollars = dollars or self._account.mark.dollars
            case activity.Call():
                self._account.counted.append(news)
                self._run.witness.note_sign_of_work(now)
            case events.TurnFailed(is_over_limit=False):
                self._miss(FAILED_TURN)
        self._run.witness.hear(news, now)

    def reset_turn_cost(self, now: float) -> None:
        self.report(now, is_quiet=not self.is_busy(now))
        self._turn_dollars, self._is_turn_exact = 0.0, True

    @property
    def witness_delay(self) -> float:
        """How long after a turn the agent may still be telling of its calls."""
        account = self._account
        return (account and SOURCES[account.mark.source].telemetry_delay) or 0.0

    def turn_cost(self, now: float) -> str:
        """Empty if nothing is known to have been spent. It is whole only if the witness already backs it."""
        self.report(now)
        if not self._run or self._turn_dollars < MIN_SHOWN_DOLLARS:
            return ""
        is_whole = self._is_turn_exact and not (self._run.witness.doubt(now) or self._run.witness.missed)
        return spent_dollars(self._turn_dollars, is_lower_bound=not is_whole, exact_mark="~")

    def is_busy(self, now: float) -> bool:
        return self._run is not None and not self._is_in_terminal and self._run.witness.is_busy(now)

    def needs_new_limit(self) -> bool:
        return self._run is not None and self._run.witness.needs_new_limit(self._reporter.left())

    def is_used_elsewhere(self) -> bool:
        """Whether another program has added to the session since the agent opened it, or has it open now."""
        if not (account := self._account):
            return False
        account.read_ahead()
        mark = account.mark
        return account.used_elsewhere_at > self._opened_at or is_open_elsewhere(mark.source, mark.session)

    def report(
        self, now: float, rows: tuple[activity.Event, ...] = (), step: str | None = None, *, is_quiet: bool = False
    ) -> None:
        if not (account := self._account):
            return
        if self.is_busy(now):
            account.idle_times.note_unprompted_work(now)
        calls = [replace(call, ref=step) for call in account.take(is_quiet=is_quiet)]
        figures: list[activity.Event] = [*calls]
        if run := self._run:
            run.note_logged([call for call in calls if not call.is_history])
            figures += run.take(now, self._reporter.price_list.prices)
        gauge = self._gauges.get(account.mark.session)
        fill = activity.Totals(context=gauge.used, window=gauge.size) if gauge else None
        # After the calls, each of which sets the fill to its own input, though it may be a subagent's.
        if fill and (calls or fill != self._fill):
            figures.append(fill)
        self._fill = fill
        self._put([*rows, *figures], now)

    def _put(self, reported: list[activity.Event], now: float) -> None:
        assert self._account
        mark = self._account.mark
        cursor = msgspec.json.encode(mark).decode()
        if reported or cursor != self._cursor:
            origin = {"source": mark.source, "session": mark.session, "project": str(self._program.folder)}
            self._reporter.put(ReportBatch(reported, cursor, origin, *self._charge(reported, now)))
            self._cursor = cursor

    def _charge(self, reported: list[activity.Event], now: float) -> tuple[float, bool]:
        if not (run := self._run):
            return 0.0, False
        inexact_before = run.inexact_calls
        dollars, has_unpriced = run.charge(reported, now, self._reporter.price_list.prices)
        self._turn_dollars += dollars
        self._is_turn_exact &= run.inexact_calls == inexact_before and not run.witness.missed
        return dollars, has_unpriced

    def _miss(self, reason: str) -> None:
        if self._run:
            self._run.witness.missed = self._run.witness.missed or reason

    def _witness_for(self, opened: events.Opened, account: SessionAccount, now: float) -> BaseWitness:
        rule = SOURCES[account.mark.source]
        if self._is_in_terminal:
            return StatedCost(0.0 if opened.is_new else None)
        if rule.has_totals:
            return ClaudeTotals(opened, lambda model: self._reporter.price_list.prices.has_own(model))
        if rule.telemetry_delay is None:
            return StatedCost(0.0 if opened.is_new else self._stated_before(account))
        if self._telemetry_problem:
            return ReplyCounts(self._telemetry_problem)
        return TelemetryCounts(opened.session_id, now, rule.telemetry_delay)

    def _stated_before(self, account: SessionAccount) -> float | None:
        """How much of a resumed session's next running cost is old. Where nothing says, none of it, so none is free."""
        mark, gauge = account.mark, self._gauges.get(account.mark.session)
        if mark.basis == "log":  # It has the next turn, and tells that from turns that were made elsewhere.
            return None
        if gauge and gauge.dollars:
            return gauge.dollars
        return (mark.dollars or 0.0) if SOURCES[mark.source].keeps_cost else 0.0
