"""The Leader actor holds a profile's token, its long poll and its pacer. Workers make the calls."""

import logging
import math
import threading
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from typing import assert_never

from actors.base import Actor, Address, Started, Tick
from actors.timers import Alarm, Timers
from bridge.config import ProfileConfig
from bridge.errors import StoreUnavailable, ThreadlineError
from bridge.leader.diagnostics import CountedApi, Diagnostics
from bridge.leader.outbound.job import Errand
from bridge.leader.outbound.target_queue import Ticket
from bridge.leader.outbound.transport import Departure, Silence, WatchedTransport
from bridge.leader.store import Store
from bridge.telegram.api import Transport
from bridge.telegram.poller import Poller, Receiver
from routing.allowance import ChatUsage
from routing.calls import Accepted, NotSent, Outcome, messages_in
from routing.pacer import CallRates, Demand, Pacer, Priority
from routing.targets import Target

log = logging.getLogger(__name__)

# Made on demand. At Telegram's rates so many are busy only while calls hang.
MAX_WORKERS = 64


@dataclass(frozen=True, slots=True)
class Submit:
    ticket: Ticket
    on_finish: Callable[[Outcome | None], object]
    on_drop: Callable[[], object]


@dataclass(frozen=True, slots=True)
class RunUnpaced:
    errand: Errand


@dataclass(frozen=True, slots=True)
class Favour:
    """The owner has just used this thread."""

    target: Target


@dataclass(frozen=True, slots=True)
class Settle:
    """A granted call is leaving, or there was none to make."""

    demand: Demand
    calls: int


@dataclass(frozen=True, slots=True)
class Correct:
    demand: Demand
    more_calls: int


@dataclass(frozen=True, slots=True)
class Pace:
    pass


@dataclass(frozen=True, slots=True)
class Drain:
    """Stops polling, and answers with the number of calls that are left."""

    keep_granting: bool


Message = Started | Tick | Submit | RunUnpaced | Favour | Silence | Settle | Correct | Pace | Drain


class Leader(Actor[Message]):
    def __init__(
        self,
        address: Address[Message],
        config: ProfileConfig,
        token: str,
        store: Store,
        receiver: Receiver,
        diagnostics: Diagnostics,
        timers: Timers,
    ) -> None:
        super().__init__(address)
        api = CountedApi(config.api_url, token, config.call_timeout, diagnostics.calls)
        self._diagnostics = diagnostics
        self._store = store
        self._poller = Poller(api, receiver, config.poll_timeout)
        self._poll_thread = threading.Thread(target=self._poller.run, name=f"poll-{address.name}", daemon=True)
        self._courier = WatchedTransport(api, store, receiver.identify, address.tell)
        self._pacer = Pacer[Submit](CallRates(config.chat_rate, config.group_rate, config.bot_rate), time.monotonic())
        self._saved_usage: dict[int, ChatUsage] = {}
        self._alarm = Alarm(timers, address, Pace())
        self._workers = ThreadPoolExecutor(MAX_WORKERS, f"call-{address.name}")
        # A tap's answer must not wait behind calls that hang.
        self._unpaced_workers = ThreadPoolExecutor(MAX_WORKERS, f"unpaced-{address.name}")
        self._in_flight: set[object] = set()
        self._is_granting = self._is_polling = True

    def on_receive(self, message: Message) -> int | None:
        now = time.monotonic()
        match message:
            case Started():
                self._pacer.restore(self._store.chat_usage.all(), now)
                for chat_id, seconds in self._store.bot.silences().items():
                    self._pacer.silence(chat_id, seconds, now)
                self._poll_thread.start()
            case Tick():
                self._tick()
            case Submit(ticket):
                self._pacer.submit(ticket.demand, message, now)
            case RunUnpaced(errand):
                self._launch(self._unpaced_workers, partial(self._attempt, errand, self._courier))
            case Favour(target):
                self._pacer.favour(target, now)
            case Silence(chat_id, seconds, statuses_only):
                self._pacer.silence(chat_id, seconds, now, statuses_only=statuses_only)
                self._save_usage()
            case Settle(demand, calls):
                self._pacer.settle(demand, calls, now)
            case Correct(demand, more_calls):
                self._pacer.correct(demand, more_calls, now)
            case Drain(keep_granting):
                self._poller.stop()
                self._is_polling, self._is_granting = False, keep_granting
                # Background work can be a minute from its turn. It is stored, and the next leader does it.
                return len(self._in_flight) + (self._pacer.waiting(Priority.ANSWER) if keep_granting else 0)
            case Pace():
                pass
            case _:
                assert_never(message)
        self._pace(now)
        return None

    def release(self) -> None:
        self._poller.stop()
        for submit in self._pacer.abandon():
            submit.on_finish(None)
        for pool in (self._workers, self._unpaced_workers):
            pool.shutdown(wait=False)
        self._save_usage()

    def _tick(self) -> None:
        if self._is_polling and not self._poll_thread.is_alive():
            raise RuntimeError("the poll has died")
        waiting = self._pacer.waiting(*Priority)
        self.address.state = f"{self._poller.problem or 'polling'}; {waiting} calls wait for their turn"
        self._diagnostics.allowances = self._pacer.allowances(time.monotonic())
        self._save_usage()
        if self._poller.problem is None and self._courier.claim_mode_check():
            self.address.tell(RunUnpaced(self._courier.check_mode))

    def _save_usage(self) -> None:
        usage = self._pacer.usage()
        if usage != self._saved_usage:
            # With a full disk, the next tick tries again.
            with suppress(StoreUnavailable):
                with self._store.transaction(is_synced=False):
                    for chat_id, used in usage.items():
                        self._store.chat_usage.save(chat_id, used)
                self._saved_usage = usage

    def _pace(self, now: float) -> None:
        if self._is_granting:
            plan = self._pacer.advance(now)
            for submit in plan.granted:
                self._launch(self._workers, partial(self._run_granted, submit))
            for submit in plan.dropped:
                submit.on_drop()
            if plan.wake_at < math.inf:
                self._alarm.set(plan.wake_at)

    def _launch(self, pool: ThreadPoolExecutor, job: Callable[[], object]) -> None:
        future = pool.submit(job)
        self._in_flight.add(future)
        future.add_done_callback(self._in_flight.discard)

    def _run_granted(self, submit: Submit) -> None:
        demand, errand = submit.ticket.demand, submit.ticket.errand
        departure = Departure(self._courier, partial(self.address.tell, Settle(demand, 1)))
        outcome = self._attempt(partial(self._courier.run_in_chat, demand.target.chat_id, errand), departure)
        if not departure.has_left:
            self.address.tell(Settle(demand, 0))
        elif (cost := _cost(outcome)) != 1:
            self.address.tell(Correct(demand, cost - 1))
        submit.on_finish(outcome)

    def _attempt(self, errand: Errand, transport: Transport) -> Outcome | None:
        try:
            return errand(transport)
        except ThreadlineError as error:
            return NotSent(str(error))
        except Exception:
            log.exception("%s: a call failed inside the leader", self.address.name)
            return NotSent("the leader hit a bug; see its log")


def _cost(outcome: Outcome | None) -> int:
    """How many calls Telegram has counted. Were failed attempts to count, an outage would use up the reserve."""
    if isinstance(outcome, Accepted):
        return max(1, len(messages_in(outcome.result)))
    return 0 if isinstance(outcome, NotSent | None) else 1
