"""The transport that errands are given. It notices the two answers that concern more than the call that got them."""

import time
from collections.abc import Callable

from bridge.outbound.errand import Errand, insist
from bridge.store import Store
from bridge.telegram.api import BotApi, Transport
from routing.calls import Accepted, Call, Json, Outcome, Throttled

# Only getMe tells whether Threaded Mode is on. A thread that goes missing shows that it was switched off,
# but nothing shows that it was switched on, so Classic Mode asks more often.
THREADED_CHECK_SECONDS = 60.0
CLASSIC_CHECK_SECONDS = 5.0


class Courier:
    def __init__(
        self, api: BotApi, store: Store, identify: Callable[[Json], object], silence: Callable[[int, float], object]
    ) -> None:
        self._api = api
        self._store = store
        self._identify = identify
        self._silence = silence
        self._mode_checked_at = time.monotonic()
        self._has_checked_mode = False

    def call(self, call: Call) -> Outcome:
        match outcome := self._api.call(call):
            case Throttled(seconds) if chat_id := call.params.get("chat_id"):
                self._silence(chat_id, seconds)
                insist(lambda: self._store.bot.silence(chat_id, seconds))
            case Accepted(dict(bot)) if call.method == "getMe":
                self._identify(bot)
        return outcome

    def download(self, file_path: str) -> Outcome:
        return self._api.download(file_path)

    def run_in_chat(self, chat_id: int, errand: Errand, transport: Transport) -> Outcome | None:
        """The mode may have been switched while no leader ran, and a Classic send would then land in All."""
        if not self._has_checked_mode and chat_id > 0 and not self._store.bot.chats().threaded:
            self.check_mode(transport)
        return errand(transport)

    def claim_mode_check(self) -> bool:
        interval = THREADED_CHECK_SECONDS if self._store.bot.chats().threaded else CLASSIC_CHECK_SECONDS
        is_due = time.monotonic() - self._mode_checked_at >= interval
        if is_due:
            self._mode_checked_at = time.monotonic()
        return is_due

    def check_mode(self, transport: Transport) -> Outcome:
        outcome = transport.call(Call("getMe"))
        self._has_checked_mode |= isinstance(outcome, Accepted)
        return outcome
