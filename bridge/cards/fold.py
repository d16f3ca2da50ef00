"""Adds events up, with no I/O and no clock.

`Activity` is the checkpoint, and is bounded. What grows with history is handed back for the caller to store in the
same transaction: the keys, which make a replay harmless, and the bills, which let a call be priced later.
"""

from collections.abc import Container, Iterable
from typing import assert_never

import msgspec
from msgspec import Struct, field
from msgspec.structs import replace

from bridge.cards import events as e
from bridge.cards.session import UNWITNESSED, SessionTotals, known_cost
from bridge.cards.timeline import Row, Timeline
from bridge.cards.witness import MAX_UNPRICED, UNPRICED, RunChange, witnessed_dollars
from bridge.costs.prices import Prices
from bridge.costs.pricing import Cost

# Sessions that were left, whose totals are kept in case they are resumed.
MAX_EARLIER = 16
# A report can take this long to be folded, so a smaller lag says nothing of its reporter's clock.
CLOCK_SLACK_SECONDS = 60


class Bill(Struct, frozen=True):
    """One model call. `cost` is None until some part of its price is known, and then never changes."""

    call: e.Call
    at: float
    # The serial of the session that counted it. None for a call that came too late to count in any.
    session: int | None
    cost: Cost | None = None
    run: str | None = None


class Folded(Struct):
    keys: set[str] = set()
    bills: list[Bill] = []
    posts: list[str] = []
    runs: dict[str, RunChange] = {}

    def note_run(self, session: SessionTotals, run_id: str, dollars: float = 0.0, *, is_at_work: bool) -> None:
        change = self.runs.setdefault(run_id, RunChange(run_id))
        change.dollars += dollars
        change.problem = session.runs[run_id].problem
        change.unpriced_model = session.runs[run_id].unpriced_model
        change.is_at_work |= is_at_work

    def note_missed(self, session: SessionTotals, run_id: str, reason: str) -> None:
        """Apart from its run, whose later days may be whole."""
        session.missed = session.missed or reason
        name = f"{run_id} missed {reason}"
        self.runs[name] = RunChange(name, problem=reason, is_at_work=True)


class Activity(Struct):
    session: SessionTotals = field(default_factory=SessionTotals)
    timeline: Timeline = field(default_factory=Timeline)
    agent: e.Agent = e.Agent()
    jobs: e.Jobs = field(default_factory=e.Jobs)
    note: str = ""
    is_note_a_detail: bool = False
    last_model: str = ""
    window: int | None = None
    miss_budget: int | None = None
    updated_at: float = 0.0
    earlier: list[SessionTotals] = []
    # A resumed session has its old serial, so the present one is not always the latest.
    last_serial: int = 0
    # Its `at` is when it was last reported.
    quota: e.Quota = field(default_factory=e.Quota)

    @property
    def state(self) -> str:
        return self.agent.state or self.timeline.state

    def checkpoint(self) -> bytes:
        return msgspec.json.encode(self)

    @classmethod
    def restore(cls, checkpoint: bytes | str | None) -> "Activity":
        """One that cannot be read costs the total its completeness, and not the thread its card."""
        try:
            return msgspec.json.decode(checkpoint, type=cls) if checkpoint else cls()
        except ValueError:
            return cls(SessionTotals(serial=-1, is_known=True, has_gap=True))

    def fold(
        self,
        events: Iterable[e.Event],
        prices: Prices,
        now: float,
        seen: Container[str] = (),
        sent_at: float | None = None,
    ) -> Folded:
        """Takes events that have been through `scrub`. `seen` holds the keys that earlier folds returned."""
        folded = Folded()
        for event in events:
            if key := event.key:
                if key in folded.keys or key in seen:
                    continue
                folded.keys.add(key)
            if self._apply(event, _time_of(event, now, sent_at), prices, folded):
                self.updated_at = now
        return folded

    def settle(self, bill: Bill, prices: Prices, folded: Folded) -> Bill | None:
        """The bill with its first price, if it had none and these prices give one. Store it with the checkpoint."""
        if bill.cost or not (cost := known_cost(bill.call, bill.at, prices)):
            return None
        if session := next((each for each in (self.session, *self.earlier) if each.serial == bill.session), None):
            session.spend.add_price(cost)
            _add_logged(session, bill.run, cost, folded)
        if (group := self.timeline.find(bill.call.ref or bill.call.id)) and group.call == _as_shown(bill.call):
            group.cost = cost
        return replace(bill, cost=cost)

    def settle_witnessed(self, prices: Prices, folded: Folded) -> None:
        """Charges the witnesses' calls that had no price, if these prices give one."""
        for session in (self.session, *self.earlier):
            for run_id, run in session.runs.items():
                waiting, run.unpriced = run.unpriced, []
                if waiting and not _add_witnessed(session, run_id, waiting, prices, folded):
                    folded.note_missed(session, run_id, UNPRICED)

    def _apply(self, event: e.Event, at: float, prices: Prices, folded: Folded) -> bool:
        """Whether it is news. A card whose only change is its clock is not worth an edit."""
        match event:
            case e.Call(is_history=True):
                return self._add_history(event, at, prices)
            case e.Call():
                if bill := self._add_call(event, at, prices):
                    _add_logged(self.session, bill.run, bill.cost, folded)
                    folded.bills.append(bill)
            case e.Witness():
                self._add_witness(event, at, prices, folded)
            case e.Text(text, call):
                if not text:
                    return False
                self.timeline.add_row(Row(text), call, at)
            case e.Tool(name, action, reason, call, ref, status):
                tool = f"{name}.{action}" if action else name
                self.timeline.add_row(Row(reason, tool, ref or event.id, status), call, at)
            case e.ToolDone():
                self.timeline.finish_tool(event, at)
            case e.ToolWaiting():
                self.timeline.mark_waiting(event)
            case e.Summary():
                self.timeline.add_summary(event, at)
                self.session.add_summary(event.ref or event.id or "")
            case e.Totals():
                if self._is_current(event.session):
                    self.session.add_totals(event)
                    self.window = event.window or self.window
                    self.miss_budget = event.miss_budget or self.miss_budget
                return event.calls is None
            case e.NewSession(name=str(name)):
                self._enter(name, event)
            case e.NewSession(number):
                if number is None or self.session.number is None or number > self.session.number:
                    self._begin(number)
                    self.session.awaits_calls = event.awaits_calls
            case e.Gap(lasting):
                self.session.add_gap(lasting=lasting)
                self.timeline.last_input = None
            case e.State():
                self.timeline.change_state(event, at)
                return not self.agent.state
            case e.Restart():
                self.timeline.restart()
                return False
            case e.Agent():
                return self._keep("agent", replace(event, id=None, at=None))
            case e.Quota(meters):
                before, self.quota = self.quota.meters, replace(event, id=None, at=at)
                return meters != before
            case e.Jobs():
                return self._keep("jobs", replace(event, id=None, at=None))
            case e.Note(text, is_detail):
                self.is_note_a_detail = is_detail
                return self._keep("note", text)
            case e.Post(text):
                if text:
                    folded.posts.append(text)
                return False
            case _:
                assert_never(event)
        return True

    def _add_history(self, call: e.Call, at: float, prices: Prices) -> bool:
        if (call.at or at) <= self.session.history_from:
            return False
        self._add_call(call, at, prices)
        if self.session.runs:
            self.session.missed = self.session.missed or UNWITNESSED
        return True

    def _add_witness(self, witness: e.Witness, at: float, prices: Prices, folded: Folded) -> None:
        session, missed = self.session, witness.missed
        is_new = witness.run not in session.runs
        if is_new:
            session.begin_run(witness.run)
        run = session.runs[witness.run]
        # A new doubt comes with a turn, in which a call may be made that is never reported.
        is_at_work = bool(witness.calls or (witness.doubt and not (is_new or run.doubt)))
        run.set_doubt(witness.doubt)
        dated = [call if call.at else replace(call, at=at) for call in witness.calls]
        if is_at_work and not _add_witnessed(session, witness.run, dated, prices, folded):
            missed = missed or UNPRICED
        folded.note_run(session, witness.run, is_at_work=False)
        if missed:
            folded.note_missed(session, witness.run, missed)

    def _enter(self, name: str, event: e.NewSession) -> None:
        known = next((each for each in (self.session, *self.earlier) if each.name == name), None)
        if known is not self.session:
            self._begin(None)
        if known:
            self.session, known.history_from = known, known.counted_until
            self.earlier = [each for each in self.earlier if each is not known]
        else:
            self.session.name, self.session.awaits_calls = name, event.awaits_calls
            self.session.missed = UNWITNESSED if event.is_resumed else ""

    def _add_call(self, call: e.Call, at: float, prices: Prices) -> Bill | None:
        cost = known_cost(call, at, prices)
        if call.helper_for:
            is_current = call.session is None or self.session.number in (None, call.session)
        else:
            # The first numbered call cannot belong with more unnumbered ones than its index allows.
            is_first_numbered = self.session.number is None and call.session is not None
            if is_first_numbered and call.index and call.index <= self.session.main.calls:
                self._begin(call.session)
            is_current = self._is_current(call.session)
        missing = self.session.missing
        if not (is_current and self.session.add_call(call)):
            # With no id to tell, an index that has been counted and fills no gap marks a repeat.
            return None if is_current and not (call.id or missing) else Bill(call, at, None, cost)
        self.session.counted_until = max(self.session.counted_until, call.at or at)
        if cost:
            self.session.spend.add_price(cost)
        if self.session.missing != missing:
            self.timeline.last_input = None
        if not call.helper_for:
            self.last_model = call.model or self.last_model
        self.timeline.add_call(_as_shown(call), cost)
        return Bill(call, at, self.session.serial, cost, self.session.run_id)

    def _is_current(self, number: int | None) -> bool:
        """A higher number begins a session, since the event that should have said so may be lost."""
        if self.session.number is None:
            self.session.number = number
        elif number is not None and number > self.session.number:
            self._begin(number)
        return number in (None, self.session.number)

    def _begin(self, number: int | None) -> None:
        serial = max(self.last_serial, self.session.serial, key=abs)
        if self.session.name:
            self.earlier = [*self.earlier, self.session][-MAX_EARLIER:]
        # After a lost checkpoint the serials count down, clear of those on the stored bills.
        self.last_serial = serial + 1 if serial >= 0 else serial - 1
        self.session = SessionTotals(self.last_serial, number, is_known=True)
        self.timeline.last_input = None

    def _keep(self, name: str, value: object) -> bool:
        is_news: bool = getattr(self, name) != value
        setattr(self, name, value)
        return is_news


def _time_of(event: e.Event, now: float, sent_at: float | None) -> float:
    """By our clock. If the reporter's is behind, the event keeps its age, or a live call would miss today's cap."""
    if event.at is None:
        return now
    # An event that is later than its own report was dated by some other clock.
    if sent_at is None or now - sent_at < CLOCK_SLACK_SECONDS or event.at > sent_at + CLOCK_SLACK_SECONDS:
        return event.at
    return now - (sent_at - event.at)


def _add_logged(session: SessionTotals, run_id: str | None, cost: Cost | None, folded: Folded) -> None:
    if run_id in session.runs:
        change = session.add_to_run(run_id, logged=cost.total or 0.0 if cost else 0.0)
        folded.note_run(session, run_id, change, is_at_work=True)


def _add_witnessed(session: SessionTotals, run_id: str, calls: list[e.Call], prices: Prices, folded: Folded) -> bool:
    """False if some part of their cost will never be known."""
    run, total, is_whole = session.runs[run_id], 0.0, True
    for call in calls:
        cost = known_cost(call, call.at or 0.0, prices)
        if cost is None and call.dollars is None and (call.input or call.output) and len(run.unpriced) < MAX_UNPRICED:
            run.unpriced.append(call)
        else:
            dollars, is_exact = witnessed_dollars(call, cost, prices)
            total, is_whole = total + dollars, is_whole and is_exact
    change = session.add_to_run(run_id, witnessed=total)
    session.awaits_calls &= not run.witnessed
    folded.note_run(session, run_id, change, is_at_work=True)
    return is_whole


def _as_shown(call: e.Call) -> e.Call:
    return replace(call, id=call.ref) if call.ref else call
