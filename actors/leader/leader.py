"""The Leader actor holds a profile's token, its long poll and its pacer. Workers make the calls."""

import logging
import math
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import partial
from typing import Any, assert_never

from msgspec import Struct

from actors.base import Actor, Address, Started, Tick
from actors.leader.profile import PollReceiver
from actors.timers import Alarm, Timers
from bridge.config import ProfileConfig
from bridge.errors import StoreUnavailable, ThreadlineError
from bridge.leader.diagnostics import Diagnostics
from bridge.leader.jobs import Job
from bridge.leader.messages import DirectCall, DirectDownload, Favour
from bridge.leader.outbound.sender import Sender
from bridge.leader.outbound.transport import Leaving, ModeKnown, Silence, WatchedTransport
from bridge.leader.store import Store
from bridge.leader.wiring import Wiring
from bridge.telegram.api import BotApi
from bridge.telegram.poller import Poller
from routing.allowance import ChatUsage
from routing.calls import Accepted, ApiCall, NotSent, Outcome, messages_in
from routing.pacer import CallRates, Pacer, Priority

log = logging.getLogger(__name__)

# Made on demand. At Telegram's rates so many are busy only while calls hang.
MAX_WORKERS = 64
# Only getMe tells whether Threaded Mode is on. A thread that goes missing shows that it was switched off,
# but nothing shows that it was switched on, so Classic Mode asks more often.
THREADED_CHECK_SECONDS = 60.0
CLASSIC_CHECK_SECONDS = 5.0
CLASSIC_TRUST_SECONDS = 1.0


class JobDone(Struct, frozen=True):
    job: Job
    # None if nothing was sent.
    outcome: Outcome | None


class Submit(Struct, frozen=True, eq=False):
    job: Job
    queue: Address[Any]


class WorkerDone(Struct, frozen=True):
    work: Submit | DirectCall | DirectDownload
    outcome: Outcome | None
    has_left: bool


class Pace(Struct, frozen=True):
    pass


class Drain(Struct, frozen=True):
    """Stops polling, and answers with the number of calls that are left."""

    keep_granting: bool


FromWorker = Silence | ModeKnown | Leaving | WorkerDone
Message = Started | Tick | Submit | DirectCall | DirectDownload | Favour | FromWorker | Pace | Drain


class Leader(Actor[Message]):
    def __init__(
        self, address: Address[Message], api: BotApi, config: ProfileConfig, wiring: Wiring, receiver: PollReceiver
    ) -> None:
        super().__init__(address)
        self._store, self._diagnostics, self._sender = wiring.get(Store), wiring.get(Diagnostics), wiring.get(Sender)
        self._poller = Poller(api, receiver, config.poll_timeout)
        self._poll_thread = threading.Thread(target=self._poller.run, name=f"poll-{address.name}", daemon=True)
        self._transport = partial(WatchedTransport, api, self._store.bot, receiver.identify, address.tell)
        self._pacer = Pacer[Submit](CallRates(config.chat_rate, config.group_rate, config.bot_rate), time.monotonic())
        self._saved_usage: dict[int, ChatUsage] = {}
        self._alarm = Alarm(wiring.get(Timers), address, Pace())
        self._workers = ThreadPoolExecutor(MAX_WORKERS, f"call-{address.name}")
        # A tap's answer must not wait behind calls that hang.
        self._unpaced_workers = ThreadPoolExecutor(MAX_WORKERS, f"unpaced-{address.name}")
        self._in_flight: set[object] = set()
        self._mode_asked_at, self._mode_known_at = time.monotonic(), -math.inf
        self._is_granting = self._is_polling = True

    def handle(self, message: Message) -> int | None:
        now = time.monotonic()
        match message:
            case Started():
                self._pacer.restore(self._store.bot.usage(), now)
                for chat_id, seconds in self._store.bot.silences().items():
                    self._pacer.silence(chat_id, seconds, now)
                self._poll_thread.start()
            case Tick():
                self._tick(now)
            case Submit(job):
                self._pacer.submit(job.demand, message, now)
            case DirectCall() | DirectDownload():
                self._in_flight.add(message)
                self._unpaced_workers.submit(self._work, message)
            case Favour(target):
                self._pacer.favour(target, now)
            case Silence(chat_id, seconds, statuses_only):
                self._pacer.silence(chat_id, seconds, now, statuses_only=statuses_only)
                self._save_usage()
            case ModeKnown():
                self._mode_known_at = now
            case Leaving(demand):
                self._pacer.settle(demand, 1, now)
            case WorkerDone():
                self._finish(message, now)
            case Drain(keep_granting):
                self._poller.stop()
                self._is_polling, self._is_granting = False, keep_granting
                # Background work can be a minute from its turn. It is stored, and the next leader does it.
                return len(self._in_flight) + (self._pacer.waiting(Priority.ANSWER) if keep_granting else 0)
            case Pace():
                pass
            case _:
                assert_never(message)
        # Most of the time nothing waits, and planning is a good part of a call's cost.
        if self._is_granting and (isinstance(message, Tick) or self._pacer.waiting(*Priority)):
            self._pace(now)
        return None

    def release(self) -> None:
        self._poller.stop()
        for submit in self._pacer.abandon():
            _hand_back(submit, None)
        for pool in (self._workers, self._unpaced_workers):
            pool.shutdown(wait=False)
        self._save_usage()

    def _tick(self, now: float) -> None:
        if self._is_polling and not self._poll_thread.is_alive():
            raise RuntimeError("the poll has died")
        waiting = self._pacer.waiting(*Priority)
        self.address.state = f"{self._poller.problem or 'polling'}; {waiting} calls wait for their turn"
        self._diagnostics.allowances = self._pacer.allowances(now)
        self._save_usage()
        interval = THREADED_CHECK_SECONDS if self._store.bot.chats().threaded else CLASSIC_CHECK_SECONDS
        if self._poller.problem is None and now - self._mode_asked_at >= interval:
            self._mode_asked_at = now
            self.address.tell(DirectCall(ApiCall("getMe")))

    def _save_usage(self) -> None:
        if (usage := self._pacer.usage()) != self._saved_usage:
            # With a full disk, the next tick tries again.
            with suppress(StoreUnavailable):
                with self._store.transaction(is_synced=False):
                    for chat_id, used in usage.items():
                        self._store.bot.save_usage(chat_id, used)
                self._saved_usage = usage

    def _pace(self, now: float) -> None:
        grants = self._pacer.advance(now)
        for submit in grants.granted:
            self._in_flight.add(submit)
            self._workers.submit(self._work, submit, is_mode_stale=now - self._mode_known_at > CLASSIC_TRUST_SECONDS)
        for submit in grants.dropped:
            _hand_back(submit, None)
        if grants.wake_at < math.inf:
            self._alarm.set(grants.wake_at)

    def _finish(self, done: WorkerDone, now: float) -> None:
        self._in_flight.discard(done.work)
        if isinstance(done.work, Submit):
            if not done.has_left:
                self._pacer.settle(done.work.job.demand, 0, now)
            elif (cost := _cost(done.outcome)) > 1:
                self._pacer.count_album(done.work.job.demand.target.chat_id, cost, now)
            elif cost == 0:
                self._pacer.correct(done.work.job.demand, -1, now)

    # A worker runs what follows. It touches none of the actor's state.

    def _work(self, work: Submit | DirectCall | DirectDownload, *, is_mode_stale: bool = False) -> None:
        transport = self._transport(work.job.demand if isinstance(work, Submit) else None)
        try:
            if not isinstance(work, Submit):
                outcome = self._sender.run_direct(work, transport)
            elif is_mode_stale and work.job.demand.target.chat_id > 0 and not self._store.bot.chats().threaded:
                outcome = transport.check_mode() or self._sender.run(work.job, transport)
            else:
                outcome = self._sender.run(work.job, transport)
        except ThreadlineError as error:
            outcome = NotSent(str(error))
        except Exception:
            log.exception("%s: a call failed inside the leader", self.address.name)
            outcome = NotSent("the leader hit a bug; see its log")
        self.address.tell(WorkerDone(work, outcome, transport.has_left))
        if isinstance(work, Submit):
            _hand_back(work, outcome)


def _hand_back(submit: Submit, outcome: Outcome | None) -> None:
    submit.job.release_caller()
    submit.queue.tell(JobDone(submit.job, outcome))


def _cost(outcome: Outcome | None) -> int:
    """How many calls Telegram has counted. Were failed attempts to count, an outage would use up the reserve."""
    if isinstance(outcome, Accepted):
        return max(1, len(messages_in(outcome.result)))
    return 0 if isinstance(outcome, NotSent | None) else 1
