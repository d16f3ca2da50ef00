"""Wires one profile's actors to each other and to their store."""

import re
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from typing import Any, TypeVar

from actors.base import Actor, Address, Tick
from actors.leader import leader, profile, session_aggregator, target_queue
from actors.leader.pool import Pool
from actors.leader.price_cache import PriceService
from actors.timers import Timers
from bridge.config import ModelPrice, ProfileConfig, bot_id_of
from bridge.config_edit import save_price
from bridge.costs.prices import Prices
from bridge.home import Home
from bridge.leader.diagnostics import Diagnostics
from bridge.leader.features.activity.aggregator import Submission
from bridge.leader.features.activity.reports import ReportStored
from bridge.leader.messages import GiveUp, Request
from bridge.leader.outbound.job import Errand
from bridge.leader.outbound.outbox import Dispatcher
from bridge.leader.outbound.target_queue import Crew
from bridge.leader.reply import Reply
from bridge.leader.store import Store
from bridge.telegram.api import Transport
from bridge.telegram.poller import CONNECTING
from routing.calls import Call, Json, Outcome
from routing.failures import restarting
from routing.targets import Target

M = TypeVar("M")


@dataclass(frozen=True, slots=True)
class Shared:
    """What all of a leader's teams share."""

    home: Home
    timers: Timers
    supervisor: Address[Any]
    on_crash: Callable[[Address[Any]], object]
    prices: PriceService
    group_topics: set[Target] = field(default_factory=set)


class ProfileRuntime:
    """Lasts as long as the process. A changed config replaces the actors, and keeps the store and its callers."""

    # Set by `start`, before anything can reach the team.
    _profile: Address[profile.Message]
    _leader: Address[leader.Message]

    def __init__(self, name: str, commons: Shared) -> None:
        self.name = name
        self.spool = commons.home.folder("uploads", name)
        self.settings: tuple[ProfileConfig, str] | None = None
        self.raw_call_wait = 0.0
        self._is_telling_owner = False
        self._commons = commons
        self.database = commons.home.folder("profiles") / f"{name}.db"
        self._store = Store(self.database)
        self.diagnostics = Diagnostics(name)
        self._crew = Crew(Dispatcher(self._store, self, self.diagnostics, commons.group_topics))
        # Most wake-ups follow a commit, which still holds the store's lock, so a second lock could deadlock.
        self._queues = Pool(self._new_queue, self._store.lock)
        self._aggregators = Pool(self._new_aggregator, self._store.lock)
        self.bot_ids = self._store.bot.bot_ids()
        self._crew.operations.recover()

    def start(self, config: ProfileConfig, token: str) -> None:
        self.stop()
        commons, bot_id = self._commons, bot_id_of(token)
        with self._store.transaction():
            self._store.bot.claim_for(bot_id)
        self.diagnostics.poll_problem = CONNECTING
        self.bot_ids, self.raw_call_wait = self._store.bot.bot_ids(), config.raw_call_wait
        args = bot_id, config, self._crew, self, self.spool, commons.timers
        self._profile = Address(profile.Profile, self.name, *args, on_crash=commons.on_crash, parent=commons.supervisor)
        self._leader = self._child(leader.Leader, self.name, config, token, self._store, self, self.diagnostics)
        self.settings = config, token
        self._profile.launch()
        self._leader.launch()

    def stop(self) -> None:
        if self.settings:
            self.settings = None
            for part in (self._leader, self._aggregators, self._queues, self._profile):
                part.close()
            self._crew.dispatcher.release_callers()

    def database_loss(self) -> str | None:
        return self._store.file.loss()

    def abandon(self, problem: str) -> None:
        """Stops, and tells the owner in one call that needs no store. Telegram keeps what they send meanwhile."""
        if target := self.diagnostics.leader_target:
            self._is_telling_owner = True
            self.run_unpaced(partial(self._tell_owner, target, problem))
        self.stop()

    def _tell_owner(self, target: Target, problem: str, transport: Transport) -> Outcome:
        text = f"🛑 Threadline reads no messages for now, and Telegram keeps them for a day. The cause: {problem}."
        try:
            call = Call("sendMessage", {"chat_id": target.chat_id, "text": text})
            return transport.call(call.with_params(message_thread_id=target.thread_id))
        finally:
            self._is_telling_owner = False

    def tick(self) -> None:
        self._leader.tell(Tick())
        self._profile.tell(Tick())

    def drain(self, *, keep_granting: bool) -> int:
        """The number of calls that are left."""
        if not self.settings:
            return int(self._is_telling_owner)
        self._profile.tell(profile.ReleasePolls())
        left: int = self._leader.ask(leader.Drain(keep_granting))
        return left + sum(address.mailbox for address in self.addresses())

    def addresses(self) -> list[Address[Any]]:
        return [self._profile, self._leader, *self._queues.addresses(), *self._aggregators.addresses()]

    def store_holder(self) -> int:
        """A thread's id, or 0. Only a lock's repr names its holder, and keeping a record would cost every query."""
        owner = re.search(r"owner=(\d+)", repr(self._store.lock))
        return int(owner[1]) if owner else 0

    # For the edge.

    @property
    def is_stuck(self) -> bool:
        return self._profile.is_stuck

    def tell(self, message: Request | GiveUp | ReportStored) -> None:
        if not (self._profile.tell(message) or isinstance(message, GiveUp)):
            message.reply.refuse(restarting())

    # For the dispatcher.

    def wake(self, seat_id: int) -> None:
        self._queues.tell(seat_id, target_queue.Wake())

    def favour(self, target: Target) -> None:
        self._leader.tell(leader.Favour(target))

    def run_unpaced(self, errand: Errand) -> None:
        self._leader.tell(leader.RunUnpaced(errand))

    # For the desk that takes reports.

    def fold(self, seat_id: int, submission: Submission, reply: Reply) -> None:
        if not self._aggregators.tell(seat_id, session_aggregator.Fold(submission, reply)):
            reply.refuse(restarting())

    def redraw(self, seat_id: int) -> None:
        self._aggregators.tell(seat_id, session_aggregator.Redraw())

    def prices(self) -> Prices:
        return self._commons.prices.board.prices

    def save_price(self, model: str, price: ModelPrice) -> None:
        save_price(self._commons.home.config_file, model, price)

    # For the poll, from its own thread.

    def identify(self, bot: Json) -> None:
        self._profile.ask(profile.Identify(bot))

    def offset(self) -> int | None:
        return self._store.bot.poll_position()[0]

    def store(self, offset: int | None, updates: list[Json]) -> None:
        self._profile.ask(profile.StoreUpdates(offset, updates))
        self.diagnostics.polled_at = time.time()

    def report(self, problem: str | None) -> None:
        self.diagnostics.report_poll(problem)

    def _new_queue(self, seat_id: int, retire: Callable[[], None]) -> Address[target_queue.Message] | None:
        if name := self._actor_name(seat_id):
            return self._child(target_queue.TargetQueue, name, self._crew, seat_id, self._leader.tell, retire)
        return None

    def _new_aggregator(self, seat_id: int, retire: Callable[[], None]) -> Address[session_aggregator.Message] | None:
        if name := self._actor_name(seat_id):
            args = seat_id, retire, self._crew.dispatcher, self._commons.prices, self.tell
            return self._child(session_aggregator.SessionAggregator, name, *args)
        return None

    def _actor_name(self, seat_id: int) -> str | None:
        seat = self._store.seats.get(seat_id) if self.settings else None
        return f"{self.name}/{seat.name or '(leader)'}" if seat else None

    def _child(self, actor: type[Actor[M]], name: str, *args: object) -> Address[M]:
        return Address(actor, name, *args, self._commons.timers, on_crash=self._commons.on_crash, parent=self._profile)
