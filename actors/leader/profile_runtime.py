"""Starts and stops one profile's actors, and carries signals from its objects to them."""

import re
from collections.abc import Callable
from hashlib import sha256
from typing import Any, TypeVar, assert_never

import msgspec

from actors.base import Actor, Address, Tick
from actors.leader import leader, profile, session_aggregator, target_queue
from actors.leader.pool import Pool, Retire
from actors.price_cache import PriceService
from actors.timers import Timers
from bridge.config import ProfileConfig, bot_id_of
from bridge.home import Home
from bridge.leader import messages
from bridge.leader.assembly import wire_outbound
from bridge.leader.diagnostics import CountedApi, Diagnostics
from bridge.leader.hooks import ReleasingCallers
from bridge.leader.outbound.operations import OperationSender
from bridge.leader.profiles import RunningProfile
from bridge.leader.store import Store
from bridge.leader.wiring import ProfileSetup
from bridge.telegram.poller import CONNECTING
from routing.calls import ApiCall
from routing.failures import restarting
from routing.targets import GroupTopics

M = TypeVar("M")


class Shared(msgspec.Struct, frozen=True):
    """What all of a leader's profiles share."""

    home: Home
    timers: Timers
    supervisor: Address[Any]
    on_crash: Callable[[Address[Any]], object]
    prices: PriceService
    group_topics: GroupTopics = msgspec.field(default_factory=GroupTopics)


class ProfileRuntime:
    """Lasts as long as the process. A changed config replaces the actors, and keeps the store and its callers."""

    # Set by `start`, before anything can reach the profile.
    _profile: Address[profile.Message]
    _leader: Address[leader.Message]

    def __init__(self, name: str, shared: Shared) -> None:
        self.name = name
        # None while the actors are stopped.
        self.running: RunningProfile | None = None
        self._shared = shared
        self._settings: tuple[ProfileConfig, bytes] | None = None
        self._last_word: messages.DirectCall | None = None
        self._path = shared.home.folder("profiles") / f"{name}.db"
        self.store, self._diagnostics = Store(self._path), Diagnostics(name)
        self.wiring = wire_outbound(self.store, self._diagnostics, shared.group_topics, self._deliver)
        # Most signals follow a commit, which still holds the store's lock, so a second lock could deadlock.
        self._queues = Pool(self._new_queue, self.store.lock)
        self._aggregators = Pool(self._new_aggregator, self.store.lock)
        self.bot_ids = self.store.bot.bot_ids()
        self.wiring.get(OperationSender).recover()

    def start(self, config: ProfileConfig, token: str) -> None:
        """Does nothing if it is running with these settings. The token goes to the Leader actor, and nowhere else."""
        config = msgspec.structs.replace(config, token="")
        settings = config, sha256(token.encode()).digest()
        if self.running and settings == self._settings:
            return
        self.stop()
        shared, store, diagnostics = self._shared, self.store, self._diagnostics
        store.claim_for(bot_id_of(token))
        diagnostics.poll_problem, self.bot_ids, self._settings = CONNECTING, store.bot.bot_ids(), settings
        spool, prices = shared.home.folder("uploads", self.name), shared.prices
        setup = ProfileSetup(bot_id_of(token), config, shared.home.config_file, spool, lambda: prices.board.prices)
        self.wiring = self.wiring.extended({ProfileSetup: setup, Timers: shared.timers, PriceService: prices})
        self._profile = self._address(profile.Profile, self.name, shared.supervisor, self.wiring)
        api = CountedApi(config.api_url, token, config.call_timeout, diagnostics.calls)
        receiver = profile.PollReceiver(self._profile, store.bot, diagnostics)
        self._leader = self._address(leader.Leader, self.name, self._profile, api, config, self.wiring, receiver)
        tell, is_stuck = lambda message: self._profile.tell(message), lambda: self._profile.is_stuck
        self.running = RunningProfile(self.name, spool, self._path, diagnostics, config.raw_call_wait, tell, is_stuck)
        self._profile.launch()
        self._leader.launch()

    def stop(self) -> None:
        if self.running:
            self.running = None
            self._profile.launch()  # If it has crashed, nobody else would release its callers.
            for part in (self._leader, self._aggregators, self._queues, self._profile):
                part.close()

    def abandon(self, problem: str) -> None:
        """Stops, and tells the owner in one call that needs no store. Telegram keeps what they send meanwhile."""
        if target := self._diagnostics.leader_target:
            text = f"🛑 Threadline reads no messages for now, and Telegram keeps them for a day. The cause: {problem}."
            call = ApiCall("sendMessage", {"chat_id": target.chat_id, "text": text})
            self._last_word = messages.DirectCall(call.with_params(message_thread_id=target.thread_id))
            self._leader.tell(self._last_word)
        self.stop()

    def tick(self) -> None:
        self._leader.tell(Tick())
        self._profile.tell(Tick())

    def drain(self, *, keep_granting: bool) -> int:
        """The number of calls that are left."""
        if not self.running:
            return 1 if self._last_word and not self._last_word.reply.is_sent else 0
        self._profile.tell(ReleasingCallers())
        left: int = self._leader.ask(leader.Drain(keep_granting))
        return left + sum(address.mailbox for address in self.addresses())

    def addresses(self) -> list[Address[Any]]:
        return [self._profile, self._leader, *self._queues.addresses(), *self._aggregators.addresses()]

    def store_holder(self) -> int:
        """A thread's id, or 0. Only a lock's repr names its holder, and keeping a record would cost every query."""
        owner = re.search(r"owner=(\d+)", repr(self.store.lock))
        return int(owner[1]) if owner else 0

    def _deliver(self, signal: messages.Signal) -> None:
        match signal:
            case messages.Wake(seat_id):
                self._queues.tell(seat_id, signal)
            case messages.ShowStatus(seat_id, status):
                if not self._queues.tell(seat_id, signal):
                    status.reply.succeed(True)
            case messages.Favour():
                self._leader.tell(signal)
            case messages.DirectCall() | messages.DirectDownload():
                if not self._leader.tell(signal):
                    signal.reply.refuse(restarting())
            case messages.StoreReport(seat_id):
                if not self._aggregators.tell(seat_id, signal):
                    signal.reply.refuse(restarting())
            case messages.Redraw(seat_id):
                self._aggregators.tell(seat_id, signal)
            case _:
                assert_never(signal)

    def _new_queue(self, seat_id: int, retire: Retire) -> Address[target_queue.Message] | None:
        return self._for_seat(target_queue.TargetQueue, seat_id, retire, self._leader.tell)

    def _new_aggregator(self, seat_id: int, retire: Retire) -> Address[session_aggregator.Message] | None:
        return self._for_seat(session_aggregator.SessionAggregator, seat_id, retire, self._profile)

    def _for_seat(self, actor: type[Actor[M]], seat_id: int, retire: Retire, peer: object) -> Address[M] | None:
        if not (self.running and (seat := self.store.seats.get(seat_id))):
            return None
        name = f"{self.name}/{seat.name or '(leader)'}"
        return self._address(actor, name, self._profile, seat_id, retire, self.wiring, peer)

    def _address(self, actor: type[Actor[M]], name: str, parent: Address[Any], *args: object) -> Address[M]:
        return Address(actor, name, *args, on_crash=self._shared.on_crash, parent=parent)
