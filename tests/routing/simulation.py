"""Drives a pacer on a simulated clock, against the sandbox's flood control."""

import math
from typing import NamedTuple

from bridge.sandbox.flood import FloodControl, FloodLimits
from routing.pacer import CallRates, Demand, Pacer, Priority
from routing.targets import Target

PRIVATE, GROUP = 1, -1
ANSWER, SIGN, PROGRESS, CARD, STATUS = Priority
DEFAULT_RATES = CallRates(chat=1, group=0.33, bot=30)


class Sent(NamedTuple):
    at: float
    chat: int
    priority: Priority
    name: object


class Run:
    """The pacer is woken only when it asks to be. A call that Telegram would refuse raises ApiError."""

    def __init__(self):
        self.now, self.wake_at = 0.0, math.inf
        self.pacer, self.telegram = Pacer(DEFAULT_RATES, self.now), FloodControl(FloodLimits())
        self.sent, self.drops, self.repeating = [], [], set()
        # While this is a list, granted calls gather in it instead of leaving.
        self.stalled = None

    def submit(self, chat, priority, name, *, repeat=False, **traits):
        """The name is also the thread."""
        demand = Demand(Target(chat, name), priority, **traits)
        if repeat:
            self.repeating.add(demand)
        self.pacer.submit(demand, demand, self.now)
        self.advance()

    def advance(self):
        while True:
            plan = self.pacer.advance(self.now)
            assert plan.wake_at > self.now
            self.wake_at = plan.wake_at
            self.drops += plan.dropped
            if self.stalled is not None:
                self.stalled += plan.granted
            if self.stalled is not None or not plan.granted:
                return
            self._send(plan.granted)

    def wait(self, seconds):
        until = self.now + seconds
        while self.wake_at <= until:
            self.now = self.wake_at
            self.advance()
        self.now = until

    def stall(self, seconds):
        """The pacer carries on, while the workers wait for a lock."""
        self.stalled = []
        self.wait(seconds)
        granted, self.stalled = self.stalled, None
        self._send(granted)
        self.advance()

    def restart(self):
        usage, waiting = self.pacer.usage(), self.pacer.abandon()
        self.wait(0.3)
        self.pacer = Pacer(DEFAULT_RATES, self.now)
        self.pacer.restore(usage, self.now)
        for demand in waiting:
            self.pacer.submit(demand, demand, self.now)
        self.advance()

    def times(self, name=None, priority=None):
        return [each.at for each in self.sent if name in (None, each.name) and priority in (None, each.priority)]

    def _send(self, demands):
        for demand in demands:
            chat, name = demand.target.chat_id, demand.target.thread_id
            (self.telegram.charge_status if demand.priority == STATUS else self.telegram.charge)(chat, self.now)
            self.sent.append(Sent(self.now, chat, demand.priority, name))
            self.pacer.settle(demand, 1, self.now)
            if demand in self.repeating:
                self.pacer.submit(demand, demand, self.now)
