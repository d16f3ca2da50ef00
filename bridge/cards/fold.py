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
from bridge.cards.session import Session, quote
from bridge.cards.timeline import Row, Timeline
from bridge.costs.prices import Prices
from bridge.costs.pricing import Cost


class Bill(Struct, frozen=True):
    """One model call. `cost` is None until some part of its price is known, and then never changes."""

    call: e.Call
    at: float
    # The serial of the session that counted it. None for a call that came too late to count in any.
    session: int | None
    cost: Cost | None = None


class Folded(Struct):
    keys: set[str] = set()
    bills: list[Bill] = []
    posts: list[str] = []


class Activity(Struct):
    session: Session = field(default_factory=Session)
    timeline: Timeline = field(default_factory=Timeline)
    agent: e.Agent = e.Agent()
    jobs: e.Jobs = field(default_factory=e.Jobs)
    note: str = ""
    last_model: str = ""
    window: int | None = None
    miss_budget: int | None = None
    updated_at: float = 0.0

    def checkpoint(self) -> bytes:
        return msgspec.json.encode(self)

    @classmethod
    def restore(cls, checkpoint: bytes | str | None) -> "Activity":
        """One that cannot be read costs the total its completeness, and not the thread its card."""
        try:
            return msgspec.json.decode(checkpoint, type=cls) if checkpoint else cls()
        except ValueError:
            return cls(Session(serial=-1, is_known=True, has_gap=True))

    def fold(self, events: Iterable[e.Event], prices: Prices, now: float, seen: Container[str] = ()) -> Folded:
        """Takes events that have been through `scrub`. `seen` holds the keys that earlier folds returned."""
        folded = Folded()
        for event in events:
            if key := event.key:
                if key in folded.keys or key in seen:
                    continue
                folded.keys.add(key)
            if self._apply(event, now if event.at is None else event.at, prices, folded):
                self.updated_at = now
        return folded

    def settle(self, bill: Bill, prices: Prices) -> Bill | None:
        """The bill with its first price, if it had none and these prices give one. Store it with the checkpoint."""
        if bill.cost or not (cost := _known_cost(bill.call, bill.at, prices)):
            return None
        if bill.session == self.session.serial:
            self.session.add_cost(cost)
        if (group := self.timeline.find(bill.call.ref or bill.call.id)) and group.call == _as_shown(bill.call):
            group.cost = cost
        return replace(bill, cost=cost)

    def _apply(self, event: e.Event, at: float, prices: Prices, folded: Folded) -> bool:
        """Whether it is news. A card whose only change is its clock is not worth an edit."""
        match event:
            case e.Call():
                bill = self._add_call(event, at, prices)
                folded.bills += [bill] if bill and not event.is_history else []
            case e.Text(text, call):
                if not text:
                    return False
                self.timeline.add_row(Row(text), call, at)
            case e.Tool(name, action, reason, call, ref, status):
                tool = f"{name}.{action}" if action else name
                self.timeline.add_row(Row(reason, tool, ref or event.id, status), call, at)
            case e.ToolDone():
                self.timeline.finish_tool(event, at)
            case e.Summary():
                self.timeline.add_summary(event, at)
                self.session.add_summary(event.ref or event.id or "")
            case e.Totals():
                if self._is_current(event.session):
                    self.session.add_totals(event)
                    self.window = event.window or self.window
                    self.miss_budget = event.miss_budget or self.miss_budget
                return event.calls is None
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
            case e.Jobs():
                return self._keep("jobs", replace(event, id=None, at=None))
            case e.Note(text):
                return self._keep("note", text)
            case e.Post(text):
                folded.posts += [text] if text else []
                return False
            case _:
                assert_never(event)
        return True

    def _add_call(self, call: e.Call, at: float, prices: Prices) -> Bill | None:
        cost = _known_cost(call, at, prices)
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
        if cost:
            self.session.add_cost(cost)
        if self.session.missing != missing:
            self.timeline.last_input = None
        if not call.helper_for:
            self.last_model = call.model or self.last_model
        self.timeline.add_call(_as_shown(call), cost)
        return Bill(call, at, self.session.serial, cost)

    def _is_current(self, number: int | None) -> bool:
        """A higher number begins a session, since the event that should have said so may be lost."""
        if number is not None and self.session.number is None:
            self.session.number = number
        elif number is not None and self.session.number is not None and number > self.session.number:
            self._begin(number)
        return number in (None, self.session.number)

    def _begin(self, number: int | None) -> None:
        serial = self.session.serial
        # After a lost checkpoint the serials count down, clear of those on the stored bills.
        self.session = Session(serial + 1 if serial >= 0 else serial - 1, number, is_known=True)
        self.timeline.last_input = None

    def _keep(self, name: str, value: object) -> bool:
        is_news: bool = getattr(self, name) != value
        setattr(self, name, value)
        return is_news


def _as_shown(call: e.Call) -> e.Call:
    return replace(call, id=call.ref) if call.ref else call


def _known_cost(call: e.Call, at: float, prices: Prices) -> Cost | None:
    cost = quote(call, prices, at)
    return cost if isinstance(cost, Cost) and cost.total is not None else None
