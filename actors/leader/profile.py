"""The Profile actor decides: who is paired, who is attached, and who owns what comes in."""

import time
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import assert_never

from actors.base import Actor, Address, Started, Tick
from actors.timers import Alarm, Timers
from bridge.config import ProfileConfig
from bridge.errors import StoreUnavailable
from bridge.leader.features.activity.reports import Aggregators, ReportStored
from bridge.leader.features.housekeeping import tidy
from bridge.leader.messages import GiveUp, Request
from bridge.leader.outbound.target_queue import Crew
from bridge.leader.requests import RequestHandler
from routing.calls import Json
from routing.failures import unavailable
from routing.targets import LEADER_SEAT

REVIEW_SECONDS = 3.0
TIDY_SECONDS = 600.0
UNCLAIMED_RETRY_SECONDS = 0.02


@dataclass(frozen=True, slots=True)
class Identify:
    bot: Json


@dataclass(frozen=True, slots=True)
class StoreUpdates:
    polled_with: int | None
    updates: list[Json] = field(repr=False)


@dataclass(frozen=True, slots=True)
class RetryUnclaimed:
    pass


@dataclass(frozen=True, slots=True)
class ReleasePolls:
    pass


Message = Started | Tick | Request | GiveUp | ReportStored | Identify | StoreUpdates | RetryUnclaimed | ReleasePolls


class Profile(Actor[Message]):
    def __init__(
        self,
        address: Address[Message],
        bot_id: str,
        config: ProfileConfig,
        crew: Crew,
        aggregators: Aggregators,
        spool: Path,
        timers: Timers,
    ) -> None:
        super().__init__(address)
        self._desk = RequestHandler(bot_id, config, crew, aggregators)
        self._dispatcher = crew.dispatcher
        self._spool = spool
        self._unclaimed_alarm = Alarm(timers, address, RetryUnclaimed())
        self._review_at = time.monotonic() + REVIEW_SECONDS
        self._tidy_at = time.monotonic() + 15

    def on_receive(self, message: Message) -> None:
        match message:
            case Request():
                self._serve(message)
            case GiveUp(reply):
                self._desk.give_up(reply)
            case ReportStored():
                self._desk.finish_report(message)
            case StoreUpdates(polled_with, updates):
                self._desk.intake.store(polled_with, updates)
            case Identify(bot):
                self._desk.intake.identify(bot)
            case RetryUnclaimed():
                with suppress(StoreUnavailable):
                    self._desk.intake.retry_unclaimed()
            case ReleasePolls():
                self._desk.release_polls()
            case Started():
                self._desk.resume()
                self._tick()
            case Tick():
                self._tick()
            case _:
                assert_never(message)
        if self._desk.intake.has_unclaimed:
            self._unclaimed_alarm.set(time.monotonic() + UNCLAIMED_RETRY_SECONDS)

    def release(self) -> None:
        self._desk.release_polls()

    def _serve(self, request: Request) -> None:
        try:
            self._desk.handle(request)
        except Exception:
            request.reply.refuse(unavailable("the leader hit a bug and did nothing; see its log", 500))
            raise

    def _tick(self) -> None:
        with suppress(StoreUnavailable):
            chats = self._dispatcher.store.bot.chats()
            self.address.state = (
                f"paired, {'Threaded' if chats.threaded else 'Classic'} Mode" if chats.owner_id else "not paired"
            )
            self._dispatcher.diagnostics.leader_target = self._dispatcher.target(LEADER_SEAT)
            self._desk.tick()
            if time.monotonic() >= self._review_at:
                self._review_at = time.monotonic() + REVIEW_SECONDS
                self._desk.review()
            if time.monotonic() >= self._tidy_at:
                self._tidy_at = time.monotonic() + TIDY_SECONDS
                self._desk.end_departed_operators()
                tidy(self._dispatcher, self._spool)
