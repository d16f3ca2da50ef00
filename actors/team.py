"""Wires one profile's actors to each other and to their store."""

import threading
from collections.abc import Callable
from functools import partial
from typing import Any

from actors import leader, profile, target_queue
from actors.base import Address, Tick
from actors.timers import Timers
from bridge.config import ProfileConfig, bot_id_of
from bridge.home import Home
from bridge.outbound.diagnostics import Diagnostics
from bridge.outbound.dispatcher import Dispatcher
from bridge.outbound.errand import Errand
from bridge.outbound.line import Crew
from bridge.profile.requests import GiveUp, Request
from bridge.store import Store
from bridge.telegram.poller import CONNECTING
from routing.calls import Json
from routing.targets import Target


class Team:
    """Lasts as long as the process. A changed config replaces the actors, and keeps the store and its callers."""

    def __init__(
        self,
        name: str,
        home: Home,
        timers: Timers,
        supervisor: Address[Any],
        on_crash: Callable[[Address[Any]], object],
        group_topics: set[Target],
    ) -> None:
        self.name = name
        self.spool = home.folder("uploads", name)
        self._store = Store(home.folder("profiles") / f"{name}.db")
        self._diagnostics = Diagnostics(name)
        self._crew = Crew(Dispatcher(self._store, self, self._diagnostics, group_topics))
        self._timers = timers
        self._supervisor = supervisor
        self._on_crash = on_crash
        self._queues: dict[int, Address[target_queue.Message]] = {}
        self._queues_lock = threading.Lock()
        self._leader: Address[leader.Message] | None = None
        self._profile: Address[profile.Message] | None = None
        self.settings: tuple[ProfileConfig, str] | None = None
        self.bot_ids = self._store.bot.bot_ids()
        self.raw_call_wait = 0.0
        self._crew.operations.recover()

    def start(self, config: ProfileConfig, token: str) -> None:
        self.stop()
        bot_id = bot_id_of(token)
        with self._store.transaction():
            self._store.bot.claim_for(bot_id)
        self._diagnostics.poll_problem = CONNECTING
        self.bot_ids, self.raw_call_wait = self._store.bot.bot_ids(), config.raw_call_wait
        self._profile = Address(
            profile.Profile,
            *(self.name, bot_id, config, self._crew, self.spool, self._timers),
            on_crash=self._on_crash,
            parent=self._supervisor,
        )
        self._leader = Address(
            leader.Leader,
            *(self.name, config, token, self._store, self, self._timers),
            on_crash=self._on_crash,
            parent=self._profile,
        )
        self.settings = config, token
        self._profile.launch()
        self._leader.launch()

    def stop(self) -> None:
        self.settings = None
        with self._queues_lock:
            for address in self.addresses():
                address.close()
            self._queues.clear()

    def tick(self) -> None:
        for address in (self._leader, self._profile):
            if address:
                address.tell(Tick())

    def drain(self, *, keep_granting: bool) -> int:
        """The number of calls that are left."""
        assert self._leader and self._profile
        self._profile.tell(profile.ReleasePolls())
        left: int = self._leader.ask(leader.Drain(keep_granting))
        return left + sum(queue.mailbox for queue in list(self._queues.values()))

    def addresses(self) -> list[Address[Any]]:
        everyone: list[Address[Any] | None] = [self._profile, self._leader, *list(self._queues.values())]
        return [address for address in everyone if address]

    # For the edge.

    def tell(self, message: Request | GiveUp) -> None:
        assert self._profile
        self._profile.tell(message)

    # For the dispatcher.

    def wake(self, seat_id: int) -> None:
        # The store's lock comes first everywhere: most wake-ups follow a commit, which still holds it.
        with self._store.lock, self._queues_lock:
            if queue := self._queues.get(seat_id):
                queue.tell(target_queue.Wake())
            elif self.settings and self._leader and (seat := self._store.seats.get(seat_id)):
                self._queues[seat_id] = Address(
                    target_queue.TargetQueue,
                    *(f"{self.name}/{seat.name or '(leader)'}", self._crew, seat_id),
                    *(self._leader.tell, partial(self._retire, seat_id), self._timers),
                    on_crash=self._on_crash,
                    parent=self._profile,
                ).launch()

    def run_unpaced(self, errand: Errand) -> None:
        assert self._leader
        self._leader.tell(leader.RunUnpaced(errand))

    # For the poll, from its own thread.

    def identify(self, bot: Json) -> None:
        assert self._profile
        self._profile.ask(profile.Identify(bot))

    def offset(self) -> int | None:
        return self._store.bot.poll_position()[0]

    def store(self, offset: int | None, updates: list[Json]) -> None:
        assert self._profile
        self._profile.ask(profile.StoreUpdates(offset, updates))

    def report(self, problem: str | None) -> None:
        self._diagnostics.report_poll(problem)

    def _retire(self, seat_id: int) -> None:
        # Under the lock that wake-ups take, so that none is left in a mailbox that nobody will read.
        with self._queues_lock:
            if (queue := self._queues.get(seat_id)) and not queue.mailbox:
                self._queues.pop(seat_id).close()
