"""The Profile actor runs a profile's features: it takes their requests, updates and ticks, one at a time."""

import time
from contextlib import suppress
from dataclasses import dataclass, field
from typing import assert_never

from msgspec import Struct

from actors.base import Actor, Address, Started, Tick
from actors.timers import Alarm, Timers
from bridge.errors import StoreUnavailable
from bridge.leader.assembly import wire_features
from bridge.leader.diagnostics import Diagnostics
from bridge.leader.hooks import ProfileStarted, ReleasingCallers
from bridge.leader.inbound.router import Router
from bridge.leader.messages import GiveUp, ReportStored, Request
from bridge.leader.outbound.outbox import Outbox
from bridge.leader.registry import Registry
from bridge.leader.requests import RequestHandler
from bridge.leader.store.bot import BotTable
from bridge.leader.ticks import Ticks
from bridge.leader.wiring import ProfileSetup, Wiring
from routing.calls import Json
from routing.failures import unavailable
from routing.targets import LEADER_SEAT

UNCLAIMED_RETRY_SECONDS = 0.02


class Identify(Struct, frozen=True):
    bot: Json


@dataclass(frozen=True, slots=True)
class StoreUpdates:
    polled_with: int | None
    updates: list[Json] = field(repr=False)


class RetryUnclaimed(Struct, frozen=True):
    pass


Message = Started | Tick | Request | GiveUp | ReportStored | Identify | StoreUpdates | RetryUnclaimed | ReleasingCallers


class PollReceiver(Struct, frozen=True):
    """The long poll's way to a Profile actor, from its own thread."""

    profile: Address[Message]
    bot: BotTable
    diagnostics: Diagnostics

    def identify(self, bot: Json) -> None:
        self.profile.ask(Identify(bot))

    def offset(self) -> int | None:
        return self.bot.poll_position()[0]

    def store(self, offset: int | None, updates: list[Json]) -> None:
        self.profile.ask(StoreUpdates(offset, updates))
        self.diagnostics.polled_at = time.time()

    def report(self, problem: str | None) -> None:
        self.diagnostics.report_poll(problem)


class Profile(Actor[Message]):
    def __init__(self, address: Address[Message], outbound: Wiring) -> None:
        super().__init__(address)
        wiring = wire_features(outbound, outbound.get(ProfileSetup))
        self._requests, self._router, self._ticks = wiring.get(RequestHandler), wiring.get(Router), wiring.get(Ticks)
        self._registry, self._outbox = wiring.get(Registry), wiring.get(Outbox)
        self._unclaimed_alarm = Alarm(wiring.get(Timers), address, RetryUnclaimed())

    def handle(self, message: Message) -> None:
        match message:
            case Request():
                self._serve(message)
            case GiveUp(reply):
                self._ticks.run(reply.on_give_up)
            case ReportStored():
                self._requests.answer_report(message)
            case StoreUpdates(polled_with, updates):
                self._router.store_batch(polled_with, updates)
            case Identify(bot):
                self._router.identify(bot)
            case RetryUnclaimed():
                self._ticks.run(self._router.retry_unclaimed)
            case ReleasingCallers():
                self._registry.emit(message)
            case Started():
                with suppress(StoreUnavailable):
                    self._outbox.wake_all()
                    self._registry.emit(ProfileStarted())
                self._tick()
            case Tick():
                self._tick()
            case _:
                assert_never(message)
        if self._router.has_unclaimed:
            self._unclaimed_alarm.set(time.monotonic() + UNCLAIMED_RETRY_SECONDS)

    def release(self) -> None:
        self._registry.emit(ReleasingCallers())

    def on_stop(self) -> None:
        super().on_stop()
        self._ticks.run(self._outbox.release_callers)

    def _serve(self, request: Request) -> None:
        try:
            self._requests.handle(request)
        except Exception:
            request.reply.refuse(unavailable("the leader hit a bug and did nothing; see its log", 500))
            raise

    def _tick(self) -> None:
        with suppress(StoreUnavailable):
            chats = self._outbox.bot.chats()
            target = self._outbox.diagnostics.leader_target = self._outbox.target(LEADER_SEAT)
            mode = "Threaded" if chats.threaded else "Classic"
            unready = "opening its thread" if chats.owner_id else "not paired"
            self.address.state = f"paired, {mode} Mode" if target else unready
        self._ticks.tick()
