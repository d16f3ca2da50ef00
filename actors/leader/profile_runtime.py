"""Starts and stops one profile's actors, and carries signals from its objects to them."""

import re
from collections.abc import Callable
from dataclasses import dataclass, field
from hashlib import sha256
from typing import Any, TypeVar, assert_never

import msgspec

from actors.base import Actor, Address, Tick
from actors.leader import leader, profile, session_aggregator, target_queue
from actors.leader.pool import Pool
from actors.price_cache import PriceService
from actors.timers import Timers
from bridge.config import ProfileConfig, bot_id_of
from bridge.home import Home
from bridge.leader.assembly import wire_outbound
from bridge.leader.diagnostics import CountedApi, Diagnostics
from bridge.leader.hooks import ReleasingCallers
from bridge.leader.jobs import DirectCall, DirectDownload
from bridge.leader.messages import GiveUp, Request
from bridge.leader.outbound.operations import OperationSender
from bridge.leader.profiles import RunningProfile
from bridge.leader.signals import Favour, Redraw, ShowStatus, Signal, StoreReport, Wake
from bridge.leader.store import Store
from bridge.leader.wiring import ProfileSetup
from bridge.telegram.poller import CONNECTING
from routing.calls import ApiCall
from routing.failures import restarting
from routing.targets import GroupTopics

M = TypeVar("M")


@dataclass(frozen=True, slots=True)
class Shared:
    """What all of a leader's profiles share."""

    home: Home
    timers: Timers
    supervisor: Address[Any]
    on_crash: Callable[[Address[Any]], object]
    prices: PriceService
    group_topics: GroupTopics = field(default_factory=GroupTopics)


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
        self._last_word: DirectCall | None = None
        self._database = shared.home.folder("profiles") / f"{name}.db"
        self._store, self._diagnostics = Store(self._database), Diagnostics(name)
        self.wiring = wire_outbound(self._store, self._diagnostics, shared.group_topics, self._deliver)
        # Most signals follow a commit, which still holds the store's lock, so a second lock could deadlock.
        self._queues = Pool(self._new_queue, self._store.lock)
        self._aggregators = Pool(self._new_aggregator, self._store.lock)
        self.bot_ids = self._store.bot.bot_ids()
        self.wiring.get(OperationSender).recover()

    def start(self, config: ProfileConfig, token: str) -> None:
        """Does nothing if it is running with these settings. The token goes to the Leader actor, and nowhere else."""
        config = msgspec.structs.replace(config, token="")
        settings = config, sha256(token.encode()).digest()
        if self.running and settings == self._settings:
            return
        self.stop()
        shared, store, diagnostics = self._shared, self._store, self._diagnostics
        with store.transaction():
            store.bot.claim_for(bot_id_of(token))
        diagnostics.poll_problem, self.bot_ids, self._settings = CONNECTING, store.bot.bot_ids(), settings
        spool, prices = shared.home.folder("uploads", self.name), shared.prices
        setup = ProfileSetup(bot_id_of(token), config, shared.home.config_file, spool, lambda: prices.board.prices)
        self._profile = self._address(profile.Profile, self.name, shared.supervisor, self.wiring, setup)
        api = CountedApi(config.api_url, token, config.call_timeout, diagnostics.calls)
        receiver = profile.PollReceiver(self._profile, store.bot, diagnostics)
        self._leader = self._address(leader.Leader, self.name, self._profile, api, config, self.wiring, receiver)
        self.running = RunningProfile(self.name, spool, self._database, diagnostics, config.raw_call_wait, self)
        self._profile.launch()
        self._leader.launch()

    def stop(self) -> None:
        if self.running:
            self.running = None
            self._profile.launch()  # If it has crashed, nobody else would release its callers.
            for part in (self._leader, self._aggregators, self._queues, self._profile):
                part.close()

    def tell(self, message: Request | GiveUp) -> bool:
        """To the present Profile actor, since a request can outlast the one that ran when it came."""
        return self._profile.tell(message)

    @property
    def is_stuck(self) -> bool:
        return self._profile.is_stuck

    def database_loss(self) -> str | None:
        return self._store.file.loss()

    def abandon(self, problem: str) -> None:
        """Stops, and tells the owner in one call that needs no store. Telegram keeps what they send meanwhile."""
        if target := self._diagnostics.leader_target:
            text = f"🛑 Threadline reads no messages for now, and Telegram keeps them for a day. The cause: {problem}."
            call = ApiCall("sendMessage", {"chat_id": target.chat_id, "text": text})
            self._last_word = DirectCall(call.with_params(message_thread_id=target.thread_id))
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
        owner = re.search(r"owner=(\d+)", repr(self._store.lock))
        return int(owner[1]) if owner else 0

    def _deliver(self, signal: Signal) -> None:
        match signal:
            case Wake(seat_id):
                self._queues.tell(seat_id, signal)
            case ShowStatus(seat_id, status):
                if not self._queues.tell(seat_id, signal):
                    status.reply.succeed(True)
            case Favour():
                self._leader.tell(signal)
            case DirectCall() | DirectDownload():
                if not self._leader.tell(signal):
                    signal.reply.refuse(restarting())
            case StoreReport(seat_id):
                if not self._aggregators.tell(seat_id, signal):
                    signal.reply.refuse(restarting())
            case Redraw(seat_id):
                self._aggregators.tell(seat_id, signal)
            case _:
                assert_never(signal)

    def _new_queue(self, seat_id: int, retire: Callable[[], None]) -> Address[target_queue.Message] | None:
        if name := self._actor_name(seat_id):
            args = seat_id, retire, self.wiring, self._leader.tell
            return self._address(target_queue.TargetQueue, name, self._profile, *args)
        return None

    def _new_aggregator(self, seat_id: int, retire: Callable[[], None]) -> Address[session_aggregator.Message] | None:
        if name := self._actor_name(seat_id):
            args = seat_id, retire, self.wiring, self._shared.prices, self._profile.tell
            return self._address(session_aggregator.SessionAggregator, name, self._profile, *args)
        return None

    def _actor_name(self, seat_id: int) -> str | None:
        seat = self._store.seats.get(seat_id) if self.running else None
        return f"{self.name}/{seat.name or '(leader)'}" if seat else None

    def _address(self, actor: type[Actor[M]], name: str, parent: Address[Any], *args: object) -> Address[M]:
        return Address(actor, name, *args, self._shared.timers, on_crash=self._shared.on_crash, parent=parent)
