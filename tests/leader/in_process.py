"""A profile with no actors, no HTTP and no Telegram. A test sets the time, and the order in which things happen."""

from itertools import count
from types import SimpleNamespace

import msgspec

from bridge.clock import Clock
from bridge.config import ProfileConfig
from bridge.costs.prices import Prices
from bridge.leader.assembly import wire_features, wire_outbound
from bridge.leader.diagnostics import Diagnostics
from bridge.leader.features.activity.aggregator import Aggregator
from bridge.leader.hooks import ReleasingCallers
from bridge.leader.inbound.buttons import ButtonRouter
from bridge.leader.inbound.router import Router
from bridge.leader.messages import Credential, Reply, ReportStored, Request
from bridge.leader.outbound.operations import OperationSender
from bridge.leader.registry import Registry
from bridge.leader.requests import RequestHandler
from bridge.leader.store import Store
from bridge.leader.ticks import Ticks
from bridge.leader.wiring import ProfileSetup
from bridge.protocol import methods
from routing.calls import Accepted
from routing.targets import GroupTopics, Target

OWNER, THREAD = 7, 70
NOON = 1_800_014_400.0


class SetClock(Clock):
    def __init__(self):
        self.now = NOON

    def time(self):
        return self.now

    def monotonic(self):
        return self.now - NOON


class Profile:
    """It is paired, and one follower is attached to a thread. `signals` holds what other actors would be told."""

    def __init__(self, folder, **settings):
        self.clock, self.signals, self.spool = SetClock(), [], folder / "spool"
        self.spool.mkdir()
        self.store = Store(folder / "default.db", self.clock)
        self.store.bot.set_owner(OWNER, "Owner")
        diagnostics = Diagnostics("default")
        diagnostics.report_poll(None)
        outbound = wire_outbound(self.store, diagnostics, GroupTopics(), self.signals.append)
        setup = ProfileSetup("1", msgspec.convert(settings, ProfileConfig), folder / "config.toml", self.spool, Prices)
        self.wiring = wire_features(outbound, setup)
        self.wiring.get(Router).identify({"id": 1, "username": "test_bot", "has_topics_enabled": True})
        self.key = self.attach()
        self.seat = self.store.seats.named("agent").id
        self.store.seats.bind_thread(self.seat, Target(OWNER, THREAD), "agent")
        self._update_ids, self._sent_ids = count(1), count(10**6)

    def send(self, key, action):
        """Returns the list that the answer is put in, now or later."""
        return self.request(key, action, action.render({}) if isinstance(action, methods.LeaderMethod) else [])

    def request(self, key, action, parts=()):
        answers = []
        self.wiring.get(RequestHandler).handle(Request(Credential(key), action, Reply(answers.append), list(parts)))
        return answers

    def call(self, action):
        [answer] = self.send(self.key, action)
        return answer["result"]

    def attach(self):
        [answer] = self.send(None, methods.Attach("agent", replace=True))
        return answer["result"]["key"]

    def receive(self, offset, update_id, text):
        message = {"message_id": update_id, "date": int(self.clock.now), "text": text, "message_thread_id": THREAD}
        message |= {"chat": {"id": OWNER}, "from": {"id": OWNER}}
        if text.startswith("/"):
            message["entities"] = [{"type": "bot_command", "offset": 0, "length": len(text.split()[0])}]
        self.wiring.get(Router).store_batch(offset, [{"update_id": update_id, "message": message}])

    def owner_says(self, text):
        self.receive(self.store.bot.poll_position()[0], next(self._update_ids), text)

    def report(self, *events):
        """Does the SessionAggregator's part too."""
        answers = self.send(self.key, methods.ReportActivity(list(events)))
        signal = self.signals.pop()
        calls = self.aggregator().fold(signal, Prices())
        self.wiring.get(RequestHandler).answer_report(ReportStored(self.seat, calls, signal.reply))
        return answers[0]["result"]

    def aggregator(self):
        return self.wiring.make(Aggregator, seat_id=self.seat)

    def wait(self, seconds):
        self.wiring.get(Ticks).tick()
        self.clock.now += seconds
        self.wiring.get(Ticks).tick()

    def release_callers(self):
        self.wiring.get(Registry).emit(ReleasingCallers())

    def tap(self, data):
        query = {"id": "tap", "data": data}
        arrival = SimpleNamespace(chat_id=OWNER, message_id=1, body=query)
        with self.store.transaction():
            self.wiring.get(ButtonRouter).take_tap(arrival, self.seat)

    def outgoing(self):
        """The parameters of the calls that wait to go to Telegram, oldest first."""
        operations = self.store.operations
        return [operations.part(op.id, 0).params for op in sorted(operations.all(), key=lambda op: op.id)]

    def deliver(self, outcome=None):
        """Does Telegram's part for all that waits in the thread. Returns each call's parameters, with a message id."""
        calls = []

        def answer(call):
            calls.append({"message_id": next(self._sent_ids)} | call.params)
            return outcome or Accepted(calls[-1])

        while self.wiring.get(OperationSender).advance(self.seat, SimpleNamespace(call=answer)):
            pass
        return calls

    def has_said(self, words):
        return any(words in params.get("text", "") for params in self.outgoing())
