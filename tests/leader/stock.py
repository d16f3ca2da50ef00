"""A program with a standing key, on the in-process profile. The sandbox's own methods stand in for Telegram."""

import json
from itertools import count
from types import SimpleNamespace

from bridge.leader.inbound.router import Router
from bridge.leader.messages import Credential, Reply, Request
from bridge.leader.outbound.operations import OperationSender
from bridge.leader.requests import RequestHandler
from bridge.protocol import methods
from bridge.sandbox.bots import Bot
from bridge.sandbox.errors import ApiError
from bridge.sandbox.methods import METHODS
from bridge.sandbox.params import Params
from bridge.sandbox.people import Person
from bridge.sandbox.world_lock import WorldLock
from routing.calls import Accepted, Rejected
from routing.failures import Refusal
from routing.methods import build_call
from routing.targets import Target
from tests.leader.in_process import OWNER


class Telegram:
    def __init__(self, profile):
        self.profile, self.owner = profile, Person(OWNER, "Owner")
        self.bot = Bot(1, "test_bot", WorldLock(), threaded=True, flood=None)
        self.chat = self.owner.chat_with(self.bot)
        self.chat.is_started, self.calls, self._update_ids = True, [], count(1000)
        profile.wiring.get(Router).identify(METHODS["getme"](self.bot, Params()))
        self.bot.updates.push = self._receive

    def call(self, call):
        self.calls.append(call)
        values = {key: each if isinstance(each, str) else json.dumps(each) for key, each in call.params.items()}
        try:
            with self.bot.lock:
                result = METHODS[call.method.lower()](self.bot, Params(values))
        except ApiError as error:
            return Rejected(error.status, str(error))
        return Accepted(True if result is None else result)

    def take_all(self, seat_id, *, background=True):
        sender = self.profile.wiring.get(OperationSender)
        while sender.advance(seat_id, self) or (background and sender.advance(seat_id, self, is_background=True)):
            pass

    def _receive(self, kind, body):
        offset = self.profile.store.bot.poll_position()[0]
        self.profile.wiring.get(Router).store_batch(offset, [{"update_id": next(self._update_ids), kind: body}])


class Program:
    def __init__(self, telegram, name, **options):
        self.telegram, self.profile = telegram, telegram.profile
        self.key = self.profile.send(None, methods.AddKey(name, **options))[0]["result"]["key"]
        self.seat = self.profile.store.seats.named(name).id
        with telegram.bot.lock:
            self.thread = telegram.chat.open_topic(telegram.bot.user, name)
        self.profile.store.seats.bind_thread(self.seat, Target(OWNER, self.thread), name)

    def begin(self, method, /, *, as_guest=False, **params):
        answers = []
        pending = SimpleNamespace(reply=Reply(answers.append), answers=answers)
        try:
            request = Request(Credential(self.key, as_guest), build_call(method, params, {}), pending.reply)
        except Refusal as refusal:
            pending.reply.refuse(refusal)
        else:
            self.profile.wiring.get(RequestHandler).handle(request)
        return pending

    def attempt(self, method, /, *, is_busy=False, **params):
        """In a busy chat, its time runs out before it has a turn."""
        pending = self.begin(method, **params)
        if is_busy:
            with self.profile.store.transaction():
                pending.reply.on_give_up()
        elif not pending.answers:
            self.telegram.take_all(self.seat, background=False)
        return pending.answers[0]

    def call(self, method, /, **params):
        envelope = self.attempt(method, **params)
        assert envelope["ok"], envelope
        return envelope["result"]

    def updates(self):
        updates = self.call("getUpdates")
        self.call("deleteWebhook", drop_pending_updates=True)
        return updates

    def shown(self):
        return self.telegram.chat.sent_by_bots(self.thread)

    def texts(self):
        return [each.get("text") for each in self.shown()]
