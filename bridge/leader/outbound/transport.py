"""The transport that errands are given. It notices the two answers that concern more than the call that got them."""

import math
import time
from collections.abc import Callable
from dataclasses import dataclass

from bridge.leader.outbound.job import Errand, retry_until_stored
from bridge.leader.store import Store
from bridge.telegram.api import BotApi, Transport
from routing.calls import Accepted, Call, Json, NotSent, Outcome, Rejected, Throttled, describe

# Only getMe tells whether Threaded Mode is on. A thread that goes missing shows that it was switched off,
# but nothing shows that it was switched on, so Classic Mode asks more often.
THREADED_CHECK_SECONDS = 60.0
CLASSIC_CHECK_SECONDS = 5.0
CLASSIC_TRUST_SECONDS = 1.0


@dataclass(frozen=True, slots=True)
class Silence:
    """A 429. One on typing or a draft says nothing about messages."""

    chat_id: int
    seconds: float
    statuses_only: bool


class WatchedTransport:
    def __init__(
        self, api: BotApi, store: Store, identify: Callable[[Json], object], silence: Callable[[Silence], object]
    ) -> None:
        self._api = api
        self._store = store
        self._identify = identify
        self._silence = silence
        self._mode_asked_at = time.monotonic()
        self._mode_known_at = -math.inf

    def call(self, call: Call) -> Outcome:
        match outcome := self._api.call(call):
            case Throttled(seconds) if chat_id := call.params.get("chat_id"):
                self._silence(Silence(chat_id, seconds, statuses_only=call.is_status))
                if not call.is_status:
                    retry_until_stored(lambda: self._store.bot.silence(chat_id, seconds))
            case Accepted(dict(bot)) if call.method == "getMe":
                self._identify(bot)
                self._mode_known_at = time.monotonic()
        return outcome

    def download(self, file_path: str) -> Outcome:
        return self._api.download(file_path)

    def run_in_chat(self, chat_id: int, errand: Errand, transport: Transport) -> Outcome | None:
        """A Classic send would land in All if the mode had been switched, so it is checked first."""
        is_unsure = time.monotonic() - self._mode_known_at > CLASSIC_TRUST_SECONDS
        if is_unsure and chat_id > 0 and not self._store.bot.chats().threaded:
            match outcome := self.check_mode(transport):
                case Accepted():
                    pass
                case Rejected(bars_the_chat=True):
                    return outcome
                case _:
                    return NotSent(describe(outcome))
        return errand(transport)

    def claim_mode_check(self) -> bool:
        interval = THREADED_CHECK_SECONDS if self._store.bot.chats().threaded else CLASSIC_CHECK_SECONDS
        is_due = time.monotonic() - self._mode_asked_at >= interval
        if is_due:
            self._mode_asked_at = time.monotonic()
        return is_due

    def check_mode(self, transport: Transport) -> Outcome:
        return transport.call(Call("getMe"))


class Departure:
    """A transport for one errand, which says when that errand's first call leaves."""

    def __init__(self, transport: Transport, on_leaving: Callable[[], object]) -> None:
        self._transport = transport
        self._on_leaving = on_leaving
        self.has_left = False

    def call(self, call: Call) -> Outcome:
        if not self.has_left:
            self.has_left = True
            self._on_leaving()
        return self._transport.call(call)

    def download(self, file_path: str) -> Outcome:
        return self._transport.download(file_path)
