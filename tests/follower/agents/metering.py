"""A meter and its reporter against the real fold, with no process between them."""

import json
from pathlib import Path

from bridge.cards.fold import Activity
from bridge.cards.metrics import cost_row
from bridge.costs.prices import PriceList, Prices
from bridge.costs.pricing import Rates
from bridge.costs.tariff import Tariff
from bridge.follower.agents.events import Opened
from bridge.follower.agents.metering.meter import AgentMeter
from bridge.follower.agents.metering.reporter import Reporter
from bridge.follower.agents.program import Program
from bridge.protocol.results import CapStatus

# A dollar for each token of output, and ten in a long context.
TARIFF = Tariff(((1000, Rates(0.0, 10.0, 0.0)), (-1, Rates(0.0, 1.0, 0.0))))
PRICES = Prices("ok", listed={"listed": TARIFF})


class Leader:
    """It stores whatever is waiting when one of its figures is asked for."""

    has_ended = False

    def __init__(self, prices=PRICES):
        self.prices, self.reporter = prices, None
        self._activity, self.keys, self.bills, self.cursor, self.origin = Activity(), set(), [], None, None
        self.unlogged = 0.0

    def activity_cursor(self):
        return self.cursor

    def allowance(self):
        return CapStatus()

    def price_list(self, _):
        return PriceList("1", self.prices)

    def report(self, events, *, cursor=None, more=False, origin=None):
        folded = self._activity.fold(events, self.prices, 0.0, self.keys)
        self.keys |= folded.keys
        self.bills += folded.bills
        self.unlogged += sum(change.dollars for change in folded.runs.values())
        self.cursor, self.origin = cursor or self.cursor, origin
        return CapStatus()

    report_for_allowance = report

    def follow(self, session, now, *, command="claude-agent-acp", telemetry_problem="", **opened):
        self.catch_up()
        self.reporter = Reporter(lambda _: None, lambda: None)
        meter = AgentMeter(Program((command,), Path("/shop")), self.reporter)
        meter.resume(self.reporter.recall(self))
        meter.begin_process(telemetry_problem)
        meter.open(Opened(session, **{"totals": {} if opened.get("is_new") else None} | opened), now)
        return meter

    def follow_in_a_turn(self, session, now, **options):
        meter = self.follow(session, now, **options)
        meter.note_turn(now, is_running=True)
        return meter

    def catch_up(self):
        if self.reporter:
            self.reporter.send(self)

    @property
    def activity(self):
        self.catch_up()
        return self._activity

    @property
    def dollars(self):
        """On the card, and charged."""
        session = self.activity.session
        on_card = None if session.awaits_calls else (session.spend.total or 0.0) + session.unlogged
        return on_card, sum(bill.cost.total for bill in self.bills if bill.cost) + self.unlogged

    @property
    def cost_row(self):
        return cost_row(self.activity.session, is_stale=False)


def append(name, **line):
    (path := Path.home() / name).parent.mkdir(parents=True, exist_ok=True)
    with path.open("a") as log:
        print(json.dumps(line, separators=(",", ":")), file=log)


def log_claude(session, at, output):
    usage = {"input_tokens": 100, "output_tokens": output}
    message = {"id": f"call-{at}", "model": "listed", "stop_reason": "end_turn", "usage": usage}
    append(f".claude/projects/shop/{session}.jsonl", type="assistant", timestamp=at, message=message)
